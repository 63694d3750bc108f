"""The replies that may be suggested, mined from what agents wrote."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from shared.chat import WORD, Anonymized, Chat, Message, Role, words
from shared.lexicon import Trait, fold, traits
from shared.placeholders import PLACEHOLDER, Kind

SEVERAL_CHATS = 3

_LONGEST = 1000
_MID_SENTENCE = re.compile(r"[^\s.!?]\s*$")


class Template(Struct, frozen=True, array_like=True):
    id: str
    """From its words alone, so the same in every training."""
    text: Anonymized
    count: int
    foreign: frozenset[Kind]
    """Placeholders that stood for something other than a value the customer gave as theirs."""
    variants: tuple[str, ...] = ()
    """The ids of the near-duplicates that were merged into it."""


class SafeWords:
    """The second line of defence, after the anonymizer, against showing one customer's details to another."""

    def __init__(self, chats: Iterable[Chat]) -> None:
        writers: defaultdict[str, set[bytes]] = defaultdict(set)
        for chat in chats:
            written = " ".join(message.text for message in chat.messages if message.role is Role.AGENT)
            for word in words(written):
                if len(writers[word]) < SEVERAL_CHATS:
                    writers[word].add(chat.user_key or chat.key)  # One customer's many chats count as one.
        self._widespread = {word for word, keys in writers.items() if len(keys) >= SEVERAL_CHATS}

    def allow(self, text: str) -> bool:
        """Whether each word is ordinary vocabulary, or was written by agents in several different chats."""
        return all(
            words(found[0])[0] in self._widespread or PLACEHOLDER.fullmatch(found[0]) or _is_ordinary(found)
            for found in WORD.finditer(text)
        )


def _is_ordinary(found: re.Match[str]) -> bool:
    """A dictionary word, unless it may be a name here: "Baker" or "crystal", but not "will"."""
    word = found[0]
    known = traits().get(fold(word), 0)
    if not known & Trait.WORD:
        return False
    if word[0].isupper() and fold(word).partition("'")[0] != "i":
        named = known & Trait.NAME and known & Trait.PROPER
        if named or _MID_SENTENCE.search(found.string, max(0, found.start() - 5), found.start()):
            return False
    return bool(known & Trait.COMMON) or not (known & Trait.NAME and known & Trait.PROPER)


def template_id(text: str) -> str:
    return "t" + hashlib.blake2b(" ".join(words(text)).encode(), digest_size=6).hexdigest()


def mine(replies: Iterable[Message], chats: Sequence[Chat]) -> list[Template]:
    """Replies that differ only in case and punctuation are one template, in its commonest spelling."""
    groups: defaultdict[str, list[Message]] = defaultdict(list)
    for reply in replies:
        if len(reply.text) <= _LONGEST and any(map(str.isalpha, PLACEHOLDER.sub("", reply.text))):
            groups[template_id(reply.text)].append(reply)
    safe = SafeWords(chats)
    templates = (_template(name, group) for name, group in groups.items())
    return [template for template in templates if safe.allow(template.text)]


def _template(name: str, group: Sequence[Message]) -> Template:
    spellings = Counter(" ".join(reply.text.split()) for reply in group)
    text = max(spellings, key=lambda text: (spellings[text], text[0].isupper(), text[-1] in ".?!"))
    foreign = Counter(kind for reply in group for kind in reply.foreign)
    doubtful = frozenset(kind for kind, count in foreign.items() if 4 * count > len(group))
    return Template(name, Anonymized(text), len(group), doubtful)
