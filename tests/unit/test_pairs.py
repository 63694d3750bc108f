import pytest

from ingest.pairs import build_pairs, is_chit_chat
from shared.chat import Message, Pair, Role


def chat(*lines):
    roles = {"C": Role.CUSTOMER, "A": Role.AGENT, "S": Role.SYSTEM}
    return [Message(roles[line[0]], line[3:]) for line in lines]


def test_one_sides_messages_merge_across_automated_lines_and_lose_their_greetings():
    messages = chat(
        "A: Hi! How can I help you today?",
        "C: hello",
        "C: my parcel never came",
        "A: Thanks <NAME>!",
        "A: Let me check.",
        "S: The agent is typing a long answer",
        "A: It left on <DATE>.",
        "C: ok thanks",
        "A: Is there anything else I can help with?",
    )
    assert build_pairs(messages) == [Pair(3, "Let me check. It left on <DATE>.")]


@pytest.mark.parametrize(
    "lines",
    [
        ("C: my parcel never came", "A: Checking now."),
        ("C: refund", "A: Which order is that about?"),
        ("A: We are closed for the holidays.",),
        ("C: my parcel never came", "S: An agent will be with you shortly."),
    ],
)
def test_a_pair_needs_a_customer_and_four_words_on_each_side(lines):
    assert build_pairs(chat(*lines)) == []


def test_a_short_answer_has_the_whole_earlier_conversation_as_context():
    messages = chat("C: my parcel never came", "A: Shall I send another?", "C: yes", "A: It will ship today.")
    assert [pair.context_length for pair in build_pairs(messages)] == [1, 3]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You're welcome, have a great day!", True),
        ("Thank you for contacting Acme. How may I help you?", True),
        ("Thanks, your refund is on its way", False),
        ("Hi, I need a refund", False),
        ("yes", False),
    ],
)
def test_chit_chat_is_courtesy_and_nothing_else(text, expected):
    assert is_chit_chat(text) is expected
