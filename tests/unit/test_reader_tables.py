import csv
import gzip
import io
from datetime import datetime

import pytest

from ingest.readers import read_chats
from shared import limits
from tests.unit.reader_samples import TABLE, TWEETS, clean, read, said, workbook

ROWS = list(csv.reader(io.StringIO(TABLE)))


def saved(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def test_interleaved_rows_become_chats_with_their_labels_times_and_names():
    first, second = clean(TABLE)
    assert said(first) == ["customer: My kettle leaks, sadly", 'agent: Sorry!\nIs it the "Fern" one?']
    assert [message.role for message in second.messages] == ["customer", "system", "agent"]
    assert (second.id, second.issue_type, second.messages[0].sent_at) == ("13", "delivery", "2026-03-04T14:05:30Z")
    assert (second.names, second.agent_names) == (("Tom Ek",), ("Sam Oke",))


SAVED = {
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "a BOM and CRLF": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "CR": TABLE.replace("\n", "\r"),
    "a title": "sep=,\nChats of March, 2026\n\n" + TABLE,
    "empty rows": TABLE.replace("\n13,bot", "\n,,,,,\n  \n13,bot") + ",,,,,\n",
    "headers as words": TABLE.replace("chat_id,role,text,sent_at", " Chat ID ,ROLE,Text ,Sent At"),
    "ids as floats": TABLE.replace("\n12,", "\n12.0,", 1),
    "reversed columns": saved([row[::-1] for row in ROWS]),
    "a separator after each row": saved([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
    "a repeated header": saved([*ROWS[:3], ROWS[0], *ROWS[3:]]),
    "decomposed accents": TABLE.replace("è", "e\u0300"),
    "the day first": TABLE.replace("2026-03-24", "24/03/2026").replace("2026-03-04", "04/03/2026"),
    "the month first": TABLE.replace("2026-03-24", "3/24/26").replace("2026-03-04", "3/4/26"),
    "a workbook": workbook(
        About=[["Exported today"]],
        Chats=[
            ["March"],
            [],
            ROWS[0],
            *([float(r[0]), *r[1:3], datetime.fromisoformat(r[3]), *r[4:]] for r in ROWS[1:]),
        ],
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_saved_another_way_gives_the_same_chats(way):
    assert clean(SAVED[way]) == clean(TABLE)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_read_when_named_and_refused_when_not(encoding):
    assert clean(TABLE.encode(encoding), encoding=encoding) == clean(TABLE)
    chats, [rejection] = read(TABLE.encode(encoding))
    assert "12" not in [chat.id for chat in chats]
    assert "--encoding" in rejection


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-04T15:05:00+01:00", "2026/03/04 14:05", "04.03.2026 14:05", "4 Mar 2026 14:05", "20260304140500"),
        *("March 4, 2026 9:05 AM EST", "2026-03-04 16:05 GMT+2", "1772633100", "1772633100000", "46085.5868056"),
    ],
)
def test_every_spelling_of_a_time_gives_that_time(cell):
    [chat] = clean(f"role;text;time\ncustomer;hi;{cell}")
    assert chat.messages[0].sent_at == "2026-03-04T14:05:00Z"


@pytest.mark.parametrize("cell", ["March 4", "31/31/2026", "1.77263E+12", "soon", "7", "4 Mar 2026 14:05 IST"])
def test_a_time_that_would_be_a_guess_is_refused(cell):
    chats, [rejection] = read(f"role;text;time\ncustomer;hi;{cell}")
    assert (chats, rejection[:33]) == ([], "2: column 3 (time) is not a date ")


def test_dates_that_could_be_either_way_round_wait_for_the_option():
    table = "role,text,date\ncustomer,hi,03/04/2026"
    chats, [rejection] = read(table)
    assert not chats
    assert "--dates" in rejection
    assert clean(table, dates="month-first")[0].messages[0].sent_at == "2026-03-04T00:00:00Z"
    assert "check --dates" in read(table.replace("04", "24"), dates="day-first")[1][0]


def test_an_unknown_column_or_role_is_named_until_an_option_maps_it():
    table = "Vorgang,Wer,Inhalt\n1,Kunde,Hallo\n1,agent,Guten Tag\n2,Kunde,Hi"
    assert "not known: Vorgang, Wer, Inhalt" in read(table)[1][0]
    columns = {"wer": "role", "Inhalt": "text"}
    assert "no column for id" in read(table, columns=columns)[1][0]
    columns["Vorgang"] = "id"
    assert "--role Kunde=ROLE" in read(table, columns=columns)[1][0]
    assert said(clean(table, columns=columns, roles={"kunde": "customer"})[0]) == [
        "customer: Hallo",
        "agent: Guten Tag",
    ]
    assert "no column is called Intern" in read(table, columns=columns | {"Intern": "private"})[1][0]


def test_an_id_that_numbers_the_messages_is_not_taken_for_the_chat():
    table = "id,role,text,case_ref\n1,customer,hi,a\n2,agent,hello,a"
    chats, [rejection] = read(table)
    assert not chats
    assert "not known: case_ref" in rejection
    assert [chat.id for chat in clean(table, columns={"case_ref": "id"})] == ["a"]


@pytest.mark.parametrize(
    ("column", "sent", "internal"), [("private", "0", "TRUE"), ("public", "yes", "no"), ("type", "comment", "Note")]
)
def test_internal_notes_are_dropped(column, sent, internal):
    [chat] = clean(f"role,text,{column}\ncustomer,hi,{sent}\nagent,a pest,{internal}\nnote,again,\nagent,hello,{sent}")
    assert said(chat) == ["customer: hi", "agent: hello"]


@pytest.mark.parametrize(
    ("column", "cells"),
    [("seq", ["3", "2", "1"]), ("time", ["2026-03-04 14:06", "2026-03-04 14:05", "2026-03-04 14:05"])],
)
def test_an_export_that_runs_newest_first_is_put_in_order(column, cells):
    [chat] = clean(saved([["role", "text", column], *zip(["agent"] * 3, "cba", cells, strict=True)]))
    assert [message.text for message in chat.messages] == ["a", "b", "c"]


def test_messages_that_share_a_turn_number_are_both_kept():
    [chat] = clean("role,text,turn\ncustomer,hi,1\nagent,hello,1")
    assert [(message.text, message.seq) for message in chat.messages] == [("hi", None), ("hello", None)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,agent,Ana Ruiz, 5 Elm St", "4 cells under 3 headers"),
        ("2,Ana Ruiz", "2 cells under 3 headers"),
        ("2,Ana Ruiz,agent", "column 2 (role) must be customer"),
        ('2,agent,"Ana Ruiz', "a quote is left open"),
        ('2,agent,"Ana" Ruiz', "a quote is left open"),
        ("2,agent,Ana" + "a" * limits.TEXT_CHARACTERS, "column 3 (text) is longer"),
        ("2,agent,Ana" + "a" * 3 * limits.DOCUMENT_BYTES, "the row is longer"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_row_costs_its_own_chat_and_is_not_quoted(row, cause):
    chats, [rejection] = read(f'id,role,text\n1,customer,a\n2,customer,b\n{row}\n1,agent,c\n3,agent,"d, e"\n')
    assert [said(chat) for chat in chats] == [["customer: a", "agent: c"], ["agent: d, e"]]
    assert rejection.startswith(f"4: {cause}")
    assert "Ana" not in rejection


@pytest.mark.parametrize("table", ["a,customer,Ana\n", "Ana,Ruiz\n", "sender,text\nAna,hi\n", "1,Ana Ruiz,Ana\n"])
def test_a_name_is_not_mistaken_for_a_label_to_repeat(table):
    chats, [rejection] = read(table)
    assert not chats
    assert "Ana" not in rejection


def test_ids_that_a_spreadsheet_rounded_are_refused():
    chats, [rejection] = read("chat,role,text\n1.23457E+17,customer,hi\n1.2E+01,customer,hi\n0012,customer,hi")
    assert [chat.id for chat in chats] == ["12", "0012"]
    assert "rounded by a spreadsheet" in rejection


def test_tab_separated_text_that_quotes_nothing_keeps_its_quotes():
    [chat] = clean('role\ttext\ncustomer\t"Fern" leaks\nagent\tSorry')
    assert said(chat) == ['customer: "Fern" leaks', "agent: Sorry"]


def test_a_chat_past_the_limit_is_refused_and_the_next_is_read():
    chats, [rejection] = read("chat,role,text\n" + "1,agent,a\n" * (limits.CHAT_MESSAGES + 1) + "2,agent,b")
    assert [chat.id for chat in chats] == ["2"]
    assert "limit of 2,000 rows" in rejection


def test_a_file_of_open_quotes_is_refused_early():
    chats, rejections = read("chat,role,text\n" + '1",agent,"a\n' * 20_000)
    assert not chats
    assert len(rejections) < 20
    assert "export the file again" in rejections[-1]


def test_a_table_that_breaks_off_gives_no_partial_chats(tmp_path):
    rows = "".join(f"{number % 50},agent,{number**3}\n" for number in range(5000))
    (path := tmp_path / "chats.csv.gz").write_bytes(gzip.compress(f"chat,role,text\n{rows}".encode())[:-2000])
    rejections = []
    assert list(read_chats([path], rejections.append)) == []
    assert "cut short" in rejections[0].cause


def test_a_workbook_with_two_tables_needs_its_sheet_named():
    book = workbook(March=ROWS, April=ROWS[:2])
    assert read(book) == ([], ["1: several sheets hold a table (March, April); name one with --sheet"])
    assert len(clean(book, sheet="april")) == 1
    assert "name one of March, April" in read(book, sheet="May")[1][0]


def test_a_damaged_old_or_oversized_workbook_is_refused_with_a_remedy(monkeypatch):
    assert "damaged" in read(workbook(Chats=ROWS)[:-200])[1][0]
    assert "save it as .xlsx" in read(b"\xd0\xcf\x11\xe0" + bytes(100))[1][0]
    monkeypatch.setattr(limits, "WORKBOOK_HELD_BYTES", 1000)
    assert "unpacks to more" in read(workbook(Chats=ROWS))[1][0]


def test_tweets_become_a_chat_for_each_customer_without_handles_and_initials():
    first, second = clean(TWEETS)
    assert said(first) == ["customer: my kettle leaks", "agent: Sorry! Which one?", "customer: the green & white one"]
    assert said(second) == ["customer: mine too", "agent: Send us a DM"]
    assert [(chat.id, chat.user_id) for chat in (first, second)] == [("1", "901"), ("4", "902")]


def test_a_thread_whose_first_tweet_is_missing_starts_at_the_next():
    header = TWEETS.partition("\n")[0]
    [chat] = clean(f"{header}\n3,FernHelp,False,,Which one?,,1.0\n2,901,True,,The green,,3.0")
    assert said(chat) == ["agent: Which one?", "customer: The green"]


def test_a_bad_tweet_or_a_circle_of_replies_costs_its_own_chat():
    chats, rejections = read(TWEETS.replace("5,FernHelp,False", "5,FernHelp,maybe") + "8,9,True,,a,,8\n")
    assert [chat.id for chat in chats] == ["1"]
    assert rejections[0] == "6: column 3 (inbound) is neither true nor false"
    assert "circle" in rejections[1]


def test_the_rows_of_several_customers_are_not_one_chat_for_want_of_an_id():
    table = "customer_id,role,text\n1,customer,hi\n2,customer,hello"
    assert "--column HEADER=id" in read(table)[1][0]
    assert len(clean(table, columns={"customer_id": "id"})) == 2
