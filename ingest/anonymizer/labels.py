"""Words that say what a value is: in its own message ("order 4021"), or in the agent's question."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ingest.anonymizer.spans import Span
from ingest.anonymizer.tokens import Line
from shared.lexicon import word_set
from shared.placeholders import Kind

_PHRASES = {
    Kind.USERNAME: """username, user name, user id, userid, login name, login id, screen name, display name, gamertag,
        your handle, my handle""",
    Kind.SECRET: """password, pass word, passcode, pass code, passphrase, pass phrase, passwd, pwd, pw, pin, cvv, cvv2,
        cvc, otp, 2fa, ssn, social security, security question, security answer, security word, security code,
        secret question, secret answer, secret word, memorable word, memorable answer, memorable place, maiden name,
        verification code, one time code, access code, login code, digit code, authentication code, auth code,
        backup code, recovery code, sms code, code we sent, code we just sent, code we texted, code i sent,
        first pet, pet name, first school, first car, first teacher, childhood, were you born, you were born, grow up,
        grew up, favorite color, favourite colour, favorite food, favourite food, favorite teacher, favourite teacher,
        favorite movie, favourite film, favorite book, favourite book""",
    Kind.EMAIL: "email, e mail, email address, e mail address, mail id",
    Kind.PHONE: """phone, telephone, cellphone, mobile, cell, tel, whatsapp, contact number, contact no, call me,
        call us, callback number, best number, number to reach, number to call""",
    Kind.ORDER_ID: "order, purchase, booking, confirmation, reservation, pnr, record locator",
    Kind.ACCOUNT_ID: """account, acct, acc, member id, member number, membership id, membership number, customer id,
        customer number, policy id, policy number, flyer number, loyalty number""",
    Kind.CARD: "card, iban, last 4, last four, sort code, routing number",
    Kind.POSTCODE: "zip, zipcode, postcode, post code, postal code, postalcode",
    Kind.ADDRESS: "address, addr, do you live, should we send, should i send, should we ship, should we deliver",
    Kind.DATE: "date of birth, dob, birthday, birthdate, birth date",
    Kind.NAME: """name, names, surname, firstname, lastname, fullname, account holder, card holder, cardholder,
        who am i, whom am i, who do i have, whom do i have, who i am, who i'm, whom i am, who is this, who calling,
        who is calling, who is speaking, i call you, address you""",
    Kind.ID: "tracking, reference, ticket, case, claim, invoice, passport, licence, license, serial, plate, code",
    None: """brand name, product name, item name, company name, name of the, name of this, name of that, order status,
        promo code, discount code, coupon code""",
}
_SUFFIXES = word_set("id number num no nbr code")

RELATIVES = "wife|husband|partner|son|daughter|mother|mom|mum|father|dad|sister|brother|friend|colleague|boss"
ANOTHER = rf"(?:his|her|their|recipient|{RELATIVES})s?\b"
_ANOTHER_PERSON = re.compile(rf"\b{ANOTHER}", re.IGNORECASE)
_REQUESTS = word_set("please provide need give tell send share confirm verify enter type spell what can may could")
_PROMPT_WORDS = 4
"""A line this short asks for its label even with no question mark: "Your full name"."""
_DANGLING = re.compile(r"(?:\s(?:is|was|will be|would be)|'s)?[\s:=.-]*$", re.IGNORECASE)
_LABEL_FOLLOWS = re.compile(r"\s(?:is|was)\s(?:my|the)\s", re.IGNORECASE)
_VALUE = re.compile(r"[\d@]")
_REACH = 30
"""How many characters may stand between a label and its value."""


def _by_first_word() -> dict[str, list[tuple[list[str], Kind | None]]]:
    table = defaultdict(list)
    phrases = [(phrase.split(), kind) for kind, listed in _PHRASES.items() for phrase in listed.split(",")]
    for words, kind in sorted(phrases, key=lambda phrase: -len(phrase[0])):
        table[words[0]].append((words, kind))
    return dict(table)


_LABELS = _by_first_word()
_FIRST_WORDS = frozenset(_LABELS)


class Question(NamedTuple):
    kinds: frozenset[Kind] = frozenset()
    about_another: bool = False


NO_QUESTION = Question()


class Labelled(Line):
    """A line with its labels, and with the kinds of value that were asked of its author."""

    __slots__ = ("asked", "labels")

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.asked = NO_QUESTION.kinds
        self.labels: Sequence[Span] = () if _FIRST_WORDS.isdisjoint(self.meant) else self._find_labels()

    def label_of(self, start: int, end: int) -> Kind | None:
        """What the nearest label before a value, or the one in "... is my order number", calls it."""
        if not self.labels:
            return None
        after = bisect_right(self.labels, start, key=lambda label: label.end)
        if after < len(self.labels) and (follows := _LABEL_FOLLOWS.match(self.text, end)):
            if self.labels[after].start == follows.end():
                return self.labels[after].kind
        if after and start - (label := self.labels[after - 1]).end <= _REACH:
            return None if _VALUE.search(self.text, label.end, start) else label.kind
        return None

    def announces(self) -> Kind | None:
        """The kind of value that the line leaves for the next one to give: "my password is"."""
        return self.labels[-1].kind if self.labels and _DANGLING.match(self.text, self.labels[-1].end) else None

    def _find_labels(self) -> list[Span]:
        labels, words, stop = [], self.meant, 0
        for first, word in enumerate(words):
            if word in _FIRST_WORDS and first >= stop:
                for phrase, kind in _LABELS[word]:
                    if words[first : first + len(phrase)] == phrase:
                        stop = first + len(phrase)
                        stop += stop < len(words) and words[stop] in _SUFFIXES and self.parts[2 * stop] in " -"
                        labels += [Span(*self.extent(first, stop), kind)] if kind else []
                        break
        return labels


def question_in(turn: Iterable[Labelled]) -> Question:
    """What an agent's turn asks for."""
    if not (requests := [line for line in turn if line.labels and _is_request(line)]):
        return NO_QUESTION
    kinds = frozenset(label.kind for line in requests for label in line.labels)
    return Question(kinds, about_another=any(_ANOTHER_PERSON.search(line.text) for line in requests))


def _is_request(line: Labelled) -> bool:
    return "?" in line.text or not _REQUESTS.isdisjoint(line.meant) or len(line.words) <= _PROMPT_WORDS
