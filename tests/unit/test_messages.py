import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.conversation import place_messages
from shared import limits
from shared.chat import Role
from shared.errors import InvalidInputError
from shared.messages import REQUEST_TYPES, RawMessage, parse_heading, parse_request, started_at
from shared.placeholders import Kind, fill
from tests.support.product import customer

SECRET = "zq-secret"


def suggest(**fields):
    return json.dumps({"type": "suggest", "id": "r", "messages": [customer("hi")]} | fields).encode()


@pytest.mark.parametrize(
    ("body", "code", "message"),
    [
        (suggest(messages=[{"role": SECRET, "text": ""}]), "invalid_request", "messages[0].role must be customer, "),
        (suggest(type=SECRET), "invalid_request", "type must be append, "),
        (suggest(messages=[{"role": "agent"}]), "invalid_request", "messages[0].text is required"),
        (suggest(top_k=SECRET), "invalid_request", "top_k: expected int, got str"),
        (suggest(min_confidence=2), "invalid_request", "min_confidence: expected float <= 1"),
        (suggest(fields={SECRET: []}), "invalid_request", "fields[...]: expected"),
        (suggest(messages=[customer("", sent_at=SECRET)]), "invalid_request", "messages[0].sent_at must be like"),
        (suggest(type="append"), "invalid_request", "conversation_id is required"),
        (b"[1]", "invalid_request", "expected object, got array"),
        (SECRET.encode(), "invalid_request", "not valid JSON"),
        (suggest().replace(b"hi", b"\xff"), "invalid_request", "UTF-8"),
        (
            suggest(messages=[customer("x" * 20_001)]),
            "too_large",
            "messages[0].text is longer than the limit of 20,000",
        ),
        (suggest(padding="x" * limits.DOCUMENT_BYTES), "too_large", "larger than the limit"),
        (b'{"a":' + b"[" * 100_000, "too_large", "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_names_the_cause_and_quotes_nothing(body, code, message):
    with pytest.raises(InvalidInputError) as caught:
        parse_request(body)
    assert caught.value.code == code
    assert message in str(caught.value)
    assert SECRET not in str(caught.value)


def test_unknown_fields_and_the_case_of_a_role_do_not_matter():
    request = parse_request(suggest(tomorrow=1, messages=[{"role": "Customer", "text": "hi", "mood": "calm"}]))
    assert request.messages == (RawMessage(Role.CUSTOMER, "hi"),)


def test_the_id_of_an_oversized_request_is_still_read():
    assert parse_heading(suggest(padding="x" * limits.DOCUMENT_BYTES)).id == "r"


@given(st.text(st.characters() | st.sampled_from("\\u0d8\0\ud83d\ude00")))
def test_text_arrives_whole_except_what_cannot_be_stored(text):
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert parse_request(suggest(messages=[customer(text)])).messages[0].text == paired.replace("\0", "\ufffd")


KEYS = st.sampled_from(["id", "messages", "role", "text", "seq", "sent_at", "names", "fields", "candidates", "top_k"])
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5) | st.just("agent"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)
DOCUMENTS = st.builds(
    lambda kind, fields: suggest(type=kind, **fields),
    st.sampled_from(REQUEST_TYPES),
    st.dictionaries(KEYS, VALUES, max_size=2),
)


@given(st.binary() | DOCUMENTS)
def test_any_bytes_give_a_request_or_our_own_error(body):
    heading = parse_heading(body)
    with suppress(InvalidInputError):
        assert parse_request(body).id == heading.id


@pytest.mark.parametrize(
    "sent_at", ["2026-03-31T14:05:00Z", "2026-03-31 16:05+02:00", "2026-03-31T14:05", 1774965900, "1774965900000"]
)
def test_a_time_may_be_spelled_in_several_ways(sent_at):
    assert started_at((RawMessage(Role.AGENT, "", sent_at=sent_at),)) == 1774965900


@given(st.lists(st.lists(st.none() | st.integers(0, 8), max_size=4), max_size=5))
def test_only_a_repeated_seq_loses_its_place_and_unnumbered_messages_keep_their_order(requests):
    history, count = {}, 0
    for seqs in requests:
        history |= place_messages([RawMessage(Role.AGENT, str(count + n), seq) for n, seq in enumerate(seqs)], history)
        count += len(seqs)
    ordered, sent = [history[place] for place in sorted(history)], [seq for seqs in requests for seq in seqs]
    assert [m.seq for m in ordered if m.seq is not None] == sorted(set(sent) - {None})
    unnumbered = [int(m.text) for m in ordered if m.seq is None]
    assert unnumbered == [place for place, seq in enumerate(sent) if seq is None]


def test_a_filled_value_stays_text_and_an_unfilled_placeholder_stays_visible():
    values = {Kind.NAME: r"<EMAIL> \1", Kind.EMAIL: "a@example.com"}
    assert fill("<NAME>, <EMAIL>, <DATE>", values) == r"<EMAIL> \1, a@example.com, <DATE>"
