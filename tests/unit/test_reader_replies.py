import openpyxl
import pytest

from ingest.readers import read_replies
from ingest.readers.macros import from_macro
from ingest.wording import tidied

TEXTS = ["Hello, how can I help?", "It costs 1,000 points; sorry."]


def read(path):
    rejections = []
    return [row.text for row in read_replies([path], rejections.append)], [(r.line, r.cause) for r in rejections]


@pytest.mark.parametrize(
    "layout",
    [
        "{}\n{}\n",
        "\ufeffReply\r\n{}\r\n\r\n{}",
        'Our macros\ntext\n"{}"\n"{}"\n',
        'text;;\n{};;\n"{}";;\n',
        'ID,Title,Active,Body\n360001,Hello,true,"{}"\n360002,Old,false,Gone\n360003,Cost,true,"{}"\n',
        "name\tstatus\tcontent\nHello\tactive\t{}\nOld\tarchived\tGone\nCost\t\t{}\n",
    ],
)
def test_a_plain_list_or_a_table_of_macros_gives_its_replies(tmp_path, layout):
    (path := tmp_path / "replies.csv").write_bytes(layout.format(*TEXTS).encode())
    assert read(path) == (TEXTS, [])


@pytest.mark.parametrize("header", [[], ["Canned replies"]])
def test_a_workbook_may_be_a_plain_list(tmp_path, header):
    book = openpyxl.Workbook()
    for text in header + TEXTS:
        book.active.append([None, text])
    book.save(path := tmp_path / "replies.xlsx")
    assert read(path) == (TEXTS, [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"Label,Wording\nHello,How can I help?\n", "--column HEADER=text"),
        (b'{"macros": []}', "not read from JSON"),
        ("Hello there\n".encode("utf-16"), "--encoding"),
        (b"text\n#NAME?\n", "spreadsheet's error"),
    ],
)
def test_what_is_not_a_list_of_replies_never_becomes_one(tmp_path, content, cause):
    (path := tmp_path / "replies.csv").write_bytes(content)
    texts, [(_, found)] = read(path)
    assert texts == []
    assert cause in found


def test_a_macro_loses_its_markup_and_keeps_its_links_and_placeholders():
    body = (
        '<p>Hi {{ticket.requester.first_name}}, see <a href="https://shop.example/r">returns</a> for <ORDER_ID>.</p>'
        '<p>{{ current_user.name | default: "us" }} {{ticket.due}}</p>'
    )
    assert from_macro(body) == (
        "Hi <NAME>, see returns (https://shop.example/r) for <ORDER_ID>.\n<AGENT_NAME> {{ticket.due}}"
    )


def test_a_placeholder_may_be_typed_in_any_case():
    assert tidied(" <name>, <Order id> is <b\0> ") == "<NAME>, <ORDER_ID> is <b >"
