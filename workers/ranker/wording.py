"""Making a mined reply fit to send again, and telling when two replies are one."""

import itertools
import re
from collections.abc import Sequence

from shared.chat import Anonymized, words
from shared.lexicon import word_set
from shared.lexicon.spelling import meant

_HANDLES = re.compile(r"^(?:\s*\.?<USERNAME>)+[\s,:]*")
_SIGNATURE = re.compile(r"(?:(?<=[^\w\s,])|(?<=[^\w\s,]\s)|\s[-~^*/]|(?<=\w\s\s))\s*<AGENT_NAME>(?:\s+<DATE>)?\s*$")
_LOOSE_MARK = re.compile(r" (?=[,.?!](?: |$))")
_LONE_I = re.compile(r"(?<![\w.'’-])i(?=['’](?:m|ll|ve|d)\b| \w)")
_OPEN_END = re.compile(r"[\w>]\Z")
_QUESTION = re.compile(
    r"(?:^|[.!,] )(?:(?:can|could|may|would|do|did|are|is) (?:i|you|there|it)|what|how|when)\b[^.!?]*$", re.I
)
_CUT_OFF = re.compile(r"(?:\b(?:and|or|but|the|an|your|our|because)|[,:(])\s*$")
_SPELLED_OUT = {
    "ok": "okay",
    "thanks": "thank you",
    "cannot": "can not",
    "can't": "can not",
    "cant": "can not",
    "won't": "will not",
    "im": "i am",
    "i'm": "i am",
    "dont": "do not",
    "it's": "it is",
    "that's": "that is",
    "what's": "what is",
    "e": "",
    "mail": "email",
    "u": "you",
    "pls": "",
    "plz": "",
}
_ENDINGS = {"n't": " not", "'ll": " will", "'ve": " have", "'re": " are"}
_CONTRACTION = re.compile("|".join(_ENDINGS))
_OPENERS = word_set("okay alright so well oh ah and")
_SKIPPED = word_set("a an the please")


def tidied(text: str) -> Anonymized:
    """Without the handle of whom it answered or the signature of who wrote it, and with its capitals."""
    text = _SIGNATURE.sub("", _HANDLES.sub("", text)).rstrip(" -~^*").lstrip(" .^*")
    text = _LONE_I.sub("I", _LOOSE_MARK.sub("", " ".join(text.split())))
    return Anonymized(text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text)


def as_one(messages: Sequence[str]) -> Anonymized:
    """An agent's consecutive messages as one text. Sending a message ended a sentence, so a mark must now."""
    parts = [message.strip() for message in messages]
    for place, (part, following) in enumerate(itertools.pairwise(parts)):
        if _OPEN_END.search(part) and following[:1].isupper() and not is_cut_off(part):
            parts[place] += "?" if _QUESTION.search(part) else "."
    return Anonymized(" ".join(parts))


def is_cut_off(text: str) -> bool:
    return bool(_CUT_OFF.search(text[-12:]))


def gist(text: str) -> str:
    """Equal for replies that differ only in typos, contractions, articles, "please" or an opening "okay"."""
    spelled = (_SPELLED_OUT.get(word, meant(word)) for word in words(text))
    said = _CONTRACTION.sub(lambda found: _ENDINGS[found[0]], " ".join(spelled)).split()
    start = next((place for place, word in enumerate(said) if word not in _OPENERS), 0)
    return " ".join(word for word in said[start:] if word not in _SKIPPED) or text


def typos(text: str) -> int:
    return sum(meant(word) != word or word in ("im", "dont", "cant", "u", "pls", "plz") for word in words(text))
