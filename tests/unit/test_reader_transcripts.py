import json

import pytest

from ingest.readers import read_chats
from ingest.readers.markup import plain_text
from shared import limits
from tests.support.product import agent, customer, json_lines
from tests.unit.reader_samples import CCAI, CHAT_MODEL, CONNECT, INTERCOM, TEXT, clean, contact_item, read, said

GOOD = {"id": "a", "messages": [customer("hi")]}


def test_the_chat_model_layout_keeps_what_was_said_and_drops_tools():
    [chat] = clean(CHAT_MODEL)
    assert said(chat) == ["system: Be brief.", "customer: It leaks", "agent: Sorry!"]


def test_role_words_apply_to_json_too_and_its_other_fields_stay():
    record = {"id": 5, "names": ["Ana"], "messages": [{"role": "visitor", "text": "hi", "seq": 4}, agent("hello")]}
    [chat] = clean(record, roles={"agent": "system"})
    assert (said(chat), chat.id, chat.names, chat.messages[0].seq) == (
        ["customer: hi", "system: hello"],
        5,
        ("Ana",),
        4,
    )


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "customer", "body": "hi"}, "messages[0].text is required"),
        ({"role": "customer", "text": None}, "messages[0].text: expected str, got null"),
        ({"text": "hi"}, "messages[0].role is required"),
        ({"role": "patron", "text": "hi"}, "--role patron=ROLE"),
        ({"role": "Zubeldia", "text": "hi"}, "--role WORD=ROLE"),
        ({"role": "Grace", "text": "hi"}, "--role WORD=ROLE"),
        ({"role": "I am Ana Ruiz", "text": "hi"}, "--role WORD=ROLE"),
        (customer("hi", sent_at="soon"), "messages[0].sent_at must be like"),
    ],
)
def test_a_fault_in_a_message_is_named_by_its_place(message, cause):
    chats, [rejection] = read({"messages": [message]})
    assert not chats
    assert cause in rejection


@pytest.mark.parametrize("record", [GOOD, CHAT_MODEL, CCAI, CONNECT, INTERCOM])
def test_every_json_format_reads_alike_on_a_line_indented_in_an_array_and_in_utf_16(record):
    indented = json.dumps(record, indent=2).replace("\n", "\r\n")
    expected = clean(record)
    assert len(expected) == 1
    assert clean("\ufeff" + indented) == clean([record]) == clean(f"\n[\n{indented}\n]") == expected
    assert clean(indented.encode("utf-16"), encoding="utf-16") == expected


def test_a_bad_or_huge_record_of_an_array_costs_that_record_alone():
    huge = {"messages": [customer("x" * limits.DOCUMENT_BYTES)]}
    chats, rejections = read("[\n" + ",\n".join(map(json.dumps, [GOOD, {}, 7, huge, GOOD])) + "\n]")
    assert len(chats) == 2
    assert [r[:19] for r in rejections] == ["3: record 2: messag", "4: record 3: the do", "5: record 4: larger"]


@pytest.mark.parametrize("ending", [', {"Ana', ', Ana"]', ",]", "," + "[" * 10**5, ',"' + "Ana" * 4_000_000], ids=len)
def test_an_array_that_breaks_gives_the_records_before_and_quotes_nothing(ending):
    chats, [rejection] = read("[" + json.dumps(GOOD) + ending)
    assert len(chats) == 1
    assert "Ana" not in rejection


@pytest.mark.parametrize("shift", range(1, 14, 3))
def test_an_emoji_survives_the_cut_in_a_very_long_line_and_half_of_one_is_replaced(shift):
    record = json.dumps({"messages": [customer("😀\udc00")]})
    padding = " " * (limits.DOCUMENT_BYTES - record.index("\\") - shift)
    assert said(clean(f"[{padding}{record}]")[0]) == ["customer: 😀\ufffd"]


@pytest.mark.parametrize("first", ['{"id":"x",', "```json", '{"id":"\xe9"}'])
def test_a_damaged_first_line_of_json_lines_costs_that_line_alone(first):
    chats, [rejection] = read(f"{first}\n{json_lines([GOOD, GOOD])}".encode("cp1252"))
    assert (len(chats), rejection[:6]) == (2, "1: not")


def test_a_named_format_is_not_second_guessed():
    assert read(GOOD, format="intercom") == ([], ["1: conversation_parts is required"])
    assert "no line begins with" in read(GOOD, format="text")[1][0]


def test_a_file_of_no_known_format_says_so_and_an_empty_one_holds_no_chats():
    assert read("Dear Ana\n") == ([], ["1: the format is not recognized; name it with --format"])
    assert read("\n \n") == ([], [])


def test_google_entries_have_roles_times_and_the_first_category():
    [chat] = clean(CCAI)
    assert said(chat) == ["system: Hello", "customer: It leaks", "agent: Sorry!"]
    assert (chat.id, chat.issue_type, chat.messages[1].sent_at) == (None, "faults", "2026-03-24T14:06:00Z")


def test_google_times_that_count_from_the_start_give_order_and_no_date():
    entries = [{"text": text, "role": "AGENT", "start_timestamp_usec": at} for text, at in [("b", 5 * 10**8), ("a", 0)]]
    [chat] = clean({"entries": entries})
    assert [(message.text, message.sent_at) for message in chat.messages] == [("a", None), ("b", None)]


def test_intercom_loses_its_html_and_notes_and_keeps_every_author_name():
    [chat] = clean(INTERCOM)
    assert said(chat) == [
        "customer: It leaks & hums\nHelp",
        "system: We reply soon.",
        "agent: A new one\nis on its way.",
    ]
    assert (chat.id, chat.user_id, chat.names, chat.agent_names) == ("77", 5, ("Tom Ek",), ("Sam Oke", "Lee Park"))


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<style>p {}</style><!-- <p>x</p> --><ul><li>a&nbsp;b<li>c</ul>", "a b\nc"),
        ("1 < 2, write to <ana@example.com>", "1 < 2, write to <ana@example.com>"),
        ("<a " * 20_000, ("<a " * 20_000).strip()),
    ],
    ids=["blocks", "brackets", "open tags"],
)
def test_html_becomes_the_text_that_a_reader_sees(markup, text):
    assert plain_text(markup) == text


def test_a_transfer_in_another_file_joins_its_chat_and_repeats_count_once(tmp_path):
    items = [CONNECT["Transcript"][-1], contact_item(4, "SUPERVISOR", "Refunded.", "Agent")]
    (tmp_path / "1.json").write_text(json.dumps({"ContactId": "b", "InitialContactId": "a", "Transcript": items}))
    (tmp_path / "2.json").write_text(json.dumps(CONNECT))
    [chat] = read_chats([tmp_path], pytest.fail)
    assert said(chat) == ["system: Hello", "customer: It leaks", "agent: I will transfer you.", "agent: Refunded."]
    assert (chat.id, chat.names, chat.agent_names) == ("a", ("Tom Ek",), ("Sam", "Lee"))


def test_a_bad_transfer_costs_its_whole_chat():
    bad = {"ContactId": "b", "InitialContactId": "a", "Transcript": [contact_item(4, "AGENT", None)]}
    chats, rejections = read([CONNECT, bad, CONNECT | {"InitialContactId": "c"}])
    assert ([chat.id for chat in chats], rejections) == (["c"], ["1: record 2: Transcript[0].Content is required"])


def test_contact_lens_has_its_id_and_roles_in_other_places():
    [chat] = clean(
        {
            "CustomerMetadata": {"ContactId": "c"},
            "Participants": [{"ParticipantId": "p", "ParticipantRole": "CUSTOMER"}],
            "Transcript": [{"ParticipantId": "p", "Content": "hi"}, {"ParticipantId": "AGENT", "Content": "hello"}],
        }
    )
    assert (chat.id, said(chat)) == ("c", ["customer: hi", "agent: hello"])


def test_plain_text_has_messages_that_run_over_lines_and_a_blank_line_between_chats():
    first, second = clean(TEXT)
    assert said(first)[:2] == ["customer: My kettle leaks.\nIt is new.\n\nOrder: 5512", "system: An agent will join."]
    assert said(second) == ["customer: Où est mon colis?", "agent: It left today."]
    assert clean("\ufeffMarch\r\n" + TEXT.replace("\n", " \r\n").replace("CX:", "cx :")) == [first, second]


@pytest.mark.parametrize("between", ["\n\n\n", "\n\n---\n", "\n\nChat 2\n"])
def test_double_spaced_text_is_split_only_at_a_wider_gap_or_a_divider(between):
    chats = clean(between.join(["[14:05] Customer: hi\n\nAgent (Sam): hello"] * 2))
    assert [(said(chat), chat.agent_names) for chat in chats] == [(["customer: hi", "agent: hello"], ("Sam",))] * 2


def test_a_line_that_may_begin_with_a_speaker_waits_for_the_option():
    text = "Customer: hi\nSam: hello\n\nCustomer: hi\nCX: log in as\nUser: ana7"
    chats, rejections = read(text)
    assert (chats, [rejection[:13] for rejection in rejections]) == ([], ["1: line 2 may", "4: line 6 may"])
    first, second = clean(text, roles={"Sam": "agent", "user": "text"})
    assert (said(first)[1], said(second)[1]) == ("agent: hello", "agent: log in as\nUser: ana7")


def test_an_intercom_opening_is_left_out_when_the_parts_after_it_are_missing():
    [chat] = clean(INTERCOM | {"conversation_parts": INTERCOM["conversation_parts"] | {"total_count": 700}})
    assert ([message.role for message in chat.messages], chat.names) == (["system", "agent"], ("Tom Ek",))


def test_a_document_under_a_comment_is_refused_once():
    commented = "// chats\n" + json.dumps([GOOD], indent=1)
    assert read(commented) == (
        [],
        ["2: JSON starts here; remove the lines around it"],
    )


def test_a_number_of_thousands_of_digits_in_an_array_is_refused():
    chats, [rejection] = read(f"[{json.dumps(GOOD)}, {'9' * 5000}]")
    assert len(chats) == 1
    assert "64 bits" in rejection
