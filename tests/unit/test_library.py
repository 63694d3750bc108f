import pytest

from shared.chat import Chat, Message, Role
from shared.placeholders import Kind
from workers.ranker import Wish
from workers.ranker.library import ids_of, mine, template_id
from workers.ranker.wording import as_one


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


def test_near_duplicates_merge_into_their_cleanest_wording():
    replies = [
        *["i dont see the recieved parcel"] * 3,
        "Okay, I do not see a received parcel.",
        "I don't see the received parcel .",
    ]
    [template] = library(*replies, "I don't see the received parcel.")
    assert (template.text, template.count) == ("I don't see the received parcel.", 6)
    assert {template_id(reply) for reply in replies} <= {template.id, *template.variants}


@pytest.mark.parametrize(
    "other",
    [
        "I can not refund it.",
        "I can refund them.",
        "Can I refund it?",
        "I can refund it, <NAME>.",
        "I can't refund it.",
    ],
)
def test_replies_that_say_different_things_stay_apart(other):
    assert len(library("I can refund it.", other)) == 2


def test_a_template_keeps_its_id_when_another_wording_becomes_commoner():
    [first] = library("Please hold the line.")
    replies = [Message(Role.AGENT, text) for text in ("Please hold the line.", *["Hold the line."] * 5)]
    assert [template.id for template in mine(replies, [], {first.id})] == [first.id]


@pytest.mark.parametrize(
    ("written", "offered"),
    [
        ("<USERNAME> Sorry about that! <AGENT_NAME>", "Sorry about that!"),
        ("We are on it. - <AGENT_NAME>", "We are on it."),
        ("Safe travels 😊 <AGENT_NAME> <DATE>", "Safe travels 😊"),
        ("Hi, my name is <AGENT_NAME>", "Hi, my name is <AGENT_NAME>"),
        ("^ yes i can , one moment", "Yes I can, one moment"),
    ],
)
def test_a_template_has_no_handle_or_signature_and_has_its_capitals(written, offered):
    [template] = library(written)
    assert template.text == offered
    assert template.id in ids_of(written)


def test_a_turns_messages_are_joined_as_sentences_and_half_sentences_are_left_out():
    turn = ["Thank you", "Can I have your name", "And your email and", "Phone number", "please"]
    assert as_one(turn) == "Thank you. Can I have your name? And your email and Phone number please"
    assert library("May I have your name and", "Here is what I found:") == []
