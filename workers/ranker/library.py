"""The replies that may be suggested, mined from what agents wrote."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from shared.chat import WORD, Anonymized, Chat, Message, Role, words
from shared.lexicon import Trait, fold, traits
from shared.placeholders import PLACEHOLDER, Kind
from workers.ranker.wording import gist, is_cut_off, tidied, typos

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


def mine(replies: Iterable[Message], chats: Sequence[Chat], known_ids: Collection[str] = ()) -> list[Template]:
    """Near-duplicates are one template, in their cleanest and commonest wording unless a known one is among them."""
    groups: defaultdict[str, list[Message]] = defaultdict(list)
    for reply in replies:
        if len(reply.text) <= _LONGEST and any(map(str.isalpha, PLACEHOLDER.sub("", reply.text))):
            if not is_cut_off(text := tidied(reply.text)):
                groups[gist(text)].append(reply)
    safe = SafeWords(chats)
    return [template for group in groups.values() if (template := _template(group, safe, known_ids))]


def ids_of(text: str) -> set[str]:
    """The ids that a template mined from this reply can have."""
    return {template_id(text), template_id(tidied(text))}


def _template(group: Sequence[Message], safe: SafeWords, known_ids: Collection[str]) -> Template | None:
    written = Counter(reply.text for reply in group)
    spellings: Counter[Anonymized] = Counter()
    for text, count in written.items():
        spellings[tidied(text)] += count
    if not (allowed := {text: template_id(text) for text in spellings if safe.allow(text)}):
        return None
    text = max(allowed, key=lambda t: (allowed[t] in known_ids, -typos(t), spellings[t], t[-1] in ".?!"))
    foreign = Counter(kind for reply in group for kind in reply.foreign if kind.placeholder in text)
    doubtful = frozenset(kind for kind, count in foreign.items() if 4 * count > len(group))
    variants = {name for text in written for name in ids_of(text)} - {allowed[text]}
    return Template(allowed[text], text, len(group), doubtful, tuple(sorted(variants)))
