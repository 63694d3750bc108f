import gzip
import json

import pytest

from ingest.readers import read_chats
from shared import limits
from shared.errors import SetupError
from tests.support.product import customer, json_lines


def chats(*ids):
    return json_lines({"id": name, "messages": [customer("héllo\u2028there")]} for name in ids).encode()


def read(*paths):
    rejections = []
    return [chat.id for chat in read_chats(paths, rejections.append)], rejections


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    (path := tmp_path / "chats.jsonl").write_bytes(b"\xef\xbb\xbf" + chats("a", "b").replace(b"\n", b"\r\n\r\n"))
    assert read(path) == (["a", "b"], [])


def test_a_folder_means_its_files_in_order_without_hidden_ones(tmp_path):
    (tmp_path / "march").mkdir()
    (tmp_path / "march" / "b.jsonl.gz").write_bytes(gzip.compress(chats("b")))
    (tmp_path / "a.jsonl").write_bytes(chats("a"))
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    assert read(tmp_path) == (["a", "b"], [])


def test_a_bad_line_costs_that_line_alone(tmp_path):
    huge = b'"' + b"x" * 3 * limits.DOCUMENT_BYTES + b'"\n'
    (path := tmp_path / "chats.jsonl").write_bytes(chats("a") + b"{oops\n" + huge + b"{}\n" + chats("b"))
    ids, rejections = read(path)
    assert ids == ["a", "b"]
    assert [rejection.line for rejection in rejections] == [2, 3, 4]
    assert str(rejections[2]) == f"{path}:4: messages is required"


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_reads_like_json_lines(tmp_path, indent):
    (path := tmp_path / "chats.json").write_text(json.dumps([json.loads(chats(n)) for n in "abc"], indent=indent))
    assert read(path) == (["a", "b", "c"], [])


def test_a_cut_off_gzip_file_gives_what_it_holds_and_says_so(tmp_path):
    (path := tmp_path / "chats.gz").write_bytes(gzip.compress(chats(*range(5000)))[:-2000])
    ids, [rejection] = read(path)
    assert ids == list(range(rejection.line - 1))
    assert ids
    assert "cut short" in rejection.cause


def test_a_missing_path_stops_the_reading_before_it_starts(tmp_path):
    (path := tmp_path / "chats.jsonl").write_bytes(chats("a"))
    with pytest.raises(SetupError, match="typo does not exist"):
        next(read_chats([path, tmp_path / "typo"], print))
