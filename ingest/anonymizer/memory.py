"""What the anonymizer has learned of one chat, so that a name given once is masked wherever it stands."""

from collections.abc import Callable, Iterable

import msgspec

from shared.placeholders import Kind

_CAPACITY = 500


class _State(msgspec.Struct, array_like=True):
    words: dict[str, Kind] = {}
    """Words to mask wherever they stand."""
    own: dict[str, Kind] = {}
    """Values that are clearly the customer's own, and the names that agents gave as theirs."""
    told_names: bool = False
    """Whether the platform has supplied any."""


class Memory:
    """Holds each value only as its `fingerprint`: a keyed hash, if the memory is to be stored."""

    def __init__(self, fingerprint: Callable[[str], str] = str, stored: bytes | None = None) -> None:
        self._fingerprint = fingerprint
        self._state = msgspec.json.decode(stored, type=_State) if stored else _State()
        self.has_new_words = False

    def dump(self) -> bytes:
        return msgspec.json.encode(self._state)

    def knows_any(self, words: Iterable[str]) -> bool:
        return bool(self._state.words) and not self._state.words.keys().isdisjoint(map(self._fingerprint, words))

    def add_word(self, word: str, kind: Kind, certain: bool = False) -> None:
        key = self._fingerprint(word)
        if certain or key not in self._state.words:
            self.has_new_words |= key not in self._state.words
            self._state.words[key] = kind

    def kind_of_word(self, word: str) -> Kind | None:
        return self._state.words.get(self._fingerprint(word))

    def add_own(self, value: str, kind: Kind) -> None:
        if len(self._state.own) < _CAPACITY:
            self._state.own.setdefault(self._fingerprint(value), kind)

    def kind_of_own(self, value: str) -> Kind | None:
        return self._state.own.get(self._fingerprint(value))

    def note_supplied_name(self) -> None:
        self._state.told_names = True

    def has_any(self, kind: Kind) -> bool:
        """Whether the chat has a value of this kind that is surely the customer's or a participant's."""
        return kind in self._state.own.values() or (kind is Kind.NAME and self._state.told_names)

    def has_only_one(self, kind: Kind) -> bool:
        return list(self._state.own.values()).count(kind) == 1
