"""Each test is a kind of fault, with model-written examples. [Brackets] mark what must go; all else must stay."""

import re
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.anonymizer import Anonymizer
from ingest.anonymizer.memory import Memory
from ingest.conversation import add_messages, place_messages
from shared.chat import Role
from shared.errors import InvalidInputError
from shared.messages import RawMessage
from shared.placeholders import PLACEHOLDER

ANONYMIZER = Anonymizer()
HIDDEN = re.compile(r"\[(.*?)\]", re.DOTALL)


def whole(messages, names, anonymizer):
    return [result.message.text for result in anonymizer.mask(messages, names, Memory())]


def live(messages, names, anonymizer):
    """One message at a time, with nothing kept between them but what the store would hold."""
    history, stored = {}, None
    for message in messages:
        memory = Memory(lambda word: str(hash(word)), stored)
        add_messages(history, place_messages([message], history), names, anonymizer, memory)
        stored = memory.dump()
    return [history[place].text for place in sorted(history)]


def check(chat, names=(), anonymizer=ANONYMIZER):
    """Messages are parted by " / ", and an agent's begins with "A: "."""
    lines = [
        (Role.AGENT if line[:3] == "A: " else Role.CUSTOMER, line.removeprefix("A: ")) for line in chat.split(" / ")
    ]
    messages = [RawMessage(role, HIDDEN.sub(r"\1", text)) for role, text in lines]
    left = partial(re.findall, r"\w+")
    for path in (whole, live):
        found = path(messages, names, anonymizer)
        assert [left(PLACEHOLDER.sub(" ", text)) for text in found] == [left(HIDDEN.sub(" ", t)) for _, t in lines], (
            found
        )


def each(*chats):
    return pytest.mark.parametrize("chat", chats)


@each(
    "the parcel was signed for by [thandiwe mokoena] yesterday",
    "PLEASE PUT IT UNDER [GIORGOS PAPADAKIS]",
    "Please send [$40] to [Xiaoling].",
    "my nmae is [rukmini] and i need a refund",
    "[Ngozi] told me it would arrive on Monday",
    "it belongs to [fatima bint khalid al-mansouri], my neighbour",
    "I have an appointment with [Dr. Haraldsdóttir] tomorrow",
    "name on the booking is [nguyen thi lan]",
    "my name is [田中 太郎]",
    "A: Could I take your surname? / [price]",
    "A: Who should I send it to? / to [wanjiru] please",
    "A: Full name / [river stone]",
    "A: How do you spell that? / [k-o-w-a-l]",
    "A: Thanks [Mr. Achterberg], that is done.",
)
def test_names_go_in_any_case_and_from_any_tradition(chat):
    check(chat)


@each(
    "deliver to [Flat 2, 18 Marchmont Crescent, Edinburgh EH9 1HL] please",
    "i moved to [calle de alcala 145, 28009 madrid]",
    "my address is [27 mg road indiranagar bangalore 560038]",
    "A: The store is at [4100 Redwood Highway #12]. / thanks",
    "A: What is the new address? / [ul. Długa 14/3, 80-827 Gdańsk]",
    "send it to [po box 912, tulsa ok 74101]",
    "I LIVE AT [88 KING WILLIAM ST ADELAIDE SA 5000]",
    "my address is [four twelve maple avenue]",
    "we are at [Keizersgracht 210, 1016 DX Amsterdam]",
)
def test_addresses_go_whole_from_any_country(chat):
    check(chat)


@each(
    "my number is [९८७६५४३२१०]",
    "call [۰۹۱۲۳۴۵۶۷۸۹]",
    "[一三八零零一三八零零零]",
    "its [double seven oh nine forty two eighteen]",
    "the reference is [bravo tango seven nine kilo]",
    "mail [jo underscore park at example dot net] today",
    "its [jopark (at) example (dot) net]",
    "[jo.park at gmail]",
    "my profile is [example.social/u/77120]",
    "the booking code is [kqz 48 w]",
)
def test_numbers_and_emails_go_however_they_are_written(chat):
    check(chat)


@each(
    "my pasword is [sunflower]",
    "my password is [hello]",
    'the passphrase is "[correct purple kettle]" i think',
    "password: [Tr0ub&dor!]",
    "the password for my account is [velvetOtter]",
    "my security answer is [new delhi]",
    "A: What city were you born in? / [port elizabeth]",
    "A: What was the name of your first pet? / it was [biscuit]",
    "A: Please read me the code we sent. / [481 220]",
    "the otp is [907]",
    "i log in as [greyheron_x]",
    "A: Your temporary password is [maplecloud]. Please change it.",
)
def test_passwords_codes_and_logins_go(chat):
    check(chat)


@each(
    "A: What is your phone number? / [06] / [12 34] / [56] / [78]",
    "my card is [5555 5555 5555] / [44] / [44] / thanks",
    "[marisol.vega] / [@example.com]",
    "its [tkowalski@] / [example.com]",
    "my password is / [lantern]",
    "my name is / [sunny] / [Okonkwo]",
    "ship to [19 Harbor View Road] / [Apt 7] / [Tacoma] / [WA 98402] / is that ok",
    "[two one two five five] / [five oh] / [one eight seven]",
)
def test_a_value_split_over_messages_goes_in_all_of_them(chat):
    check(chat)


@each(
    "A: Exchanges take 10-14 working days, and the warranty runs for 365 days.",
    "A: You will get 500 points within 48 hours, or twenty four hours by express.",
    "A: We have it in S, M, L and XL, with 256 GB.",
    "A: Go to Settings and tap Privacy. Thank you for contacting AcmeOutlet!",
    "A: What is your password? / i forgot it",
    "my password is expired and my username is not working",
    "i recieved the wrong jaket, its realy dissapointing",
    "I paid with PayPal and want it shipped to Canada by FedEx",
    "order [40213377] / ok / thanks",
    "mi pedido no ha llegado todavía",
)
def test_replies_stay_usable(chat):
    check(chat)


def test_a_supplied_name_goes_even_if_both_its_words_are_common():
    check("A: is [will best] there / i will do my best", names=["Will Best"])


def test_an_agents_supplied_name_has_the_agents_placeholder():
    [result] = ANONYMIZER.mask([RawMessage(Role.CUSTOMER, "please tell Sky it broke")], (), Memory(), ["Sky Support"])
    assert result.message.text == "please tell <AGENT_NAME> it broke"


RULES = Anonymizer(
    rules="""
    keep = ["Jennifer", "1-800-555-0100", "help@example.com", "SAVE20NOW"]
    [mask]
    account_id = ['\\bmember (\\w+)', 'zz-[a-z]+']
    """
)


@each(
    "A: Use SAVE20NOW, call 1-800-555-0100 or write to help@example.com.",
    "I want the Jennifer sofa / my name is [Jennifer Okafor]",
    "my email is [not.help@example.com]",
    "member [table], also known as [ZZ-chair]",
)
def test_an_operator_can_add_patterns_and_keep_terms(chat):
    check(chat, anonymizer=RULES)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("keep = 3", "keep"),
        ("kep = []", "kep"),
        ("[mask]\nPET = 'a'", "PET"),
        ("[mask]\nID = '(?<=a)b'", "RE2"),
        ("[", "TOML"),
    ],
)
def test_faulty_rules_are_refused_with_the_cause(rules, cause):
    with pytest.raises(InvalidInputError, match=cause):
        Anonymizer(rules=rules)


LINES = st.lists(st.sampled_from(["tell", "Ana", "ruiz", "at", "12", "Oak", "Road", "kz", ",", "will"]), max_size=8)


@given(st.lists(LINES.map(" ".join), max_size=5))
def test_no_draft_affects_another(drafts):
    together = RULES.mask_drafts(drafts, Memory())
    assert together == [message for draft in drafts for message in RULES.mask_drafts([draft], Memory())]
