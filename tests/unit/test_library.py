import pytest

from shared.chat import Chat, Message, Role
from shared.placeholders import Kind
from workers.ranker import Wish
from workers.ranker.library import mine


def library(*replies, user=None):
    messages = [reply if isinstance(reply, Message) else Message(Role.AGENT, reply) for reply in replies]
    return mine(messages, [Chat(bytes([n]), [message], user_key=user) for n, message in enumerate(messages)])


@pytest.mark.parametrize(
    "reply",
    [
        "I sent it to zubeldia",
        "Your locker is 417",
        "I left it with Baker next door",
        "Mark signed for it",
        "The parcel went to Tulip Cottage",
        "Ask for crystal at the desk",
    ],
)
def test_a_reply_with_an_unusual_word_needs_several_chats(reply):
    assert library(reply, reply) == []
    assert [template.text for template in library(reply, reply, reply)] == [reply]


def test_one_customers_many_chats_count_as_one():
    assert library(*["I sent it to zubeldia"] * 5, user=b"u") == []


def test_a_reply_in_ordinary_words_needs_only_one_chat():
    assert len(library("Sorry <NAME>, I'll mark the parcel as lost. It won't take long.")) == 1


def test_spellings_of_one_reply_merge_under_a_stable_id():
    [template] = library("one moment please", "One moment, please.", "One moment, please.")
    assert (template.text, template.count) == ("One moment, please.", 3)
    assert template.id == library("ONE moment please!", "ONE moment please!", "ONE moment please!")[0].id


def test_the_customers_values_fill_only_what_was_the_customers():
    reply = Message(Role.AGENT, "<NAME>, quote <ORDER_ID> to <EMAIL>", frozenset({Kind.ORDER_ID, Kind.EMAIL}))
    [template] = library(reply)
    values = {Kind.NAME: "Ana", Kind.ORDER_ID: "4021", Kind.EMAIL: "ana@example.com"}
    assert Wish(1, found=values).values_for(template) == {Kind.NAME: "Ana"}
    assert Wish(1, fields=values).values_for(template) == {Kind.NAME: "Ana", Kind.ORDER_ID: "4021"}
