"""The second pass over a chat: a name given once is masked wherever else it stands."""

from collections.abc import Iterable, Iterator, Sequence

from ingest.anonymizer.memory import Memory
from ingest.anonymizer.owners import TITLES, is_used_as_name, with_title
from ingest.anonymizer.spans import Span, disjoint
from ingest.anonymizer.tokens import Line, Token
from shared.lexicon import Trait, fold, word_set
from shared.placeholders import Kind

NAMES = (Kind.NAME, Kind.AGENT_NAME)
_REMEMBERED = (*NAMES, Kind.USERNAME, Kind.SECRET)
_NO_NAMES = TITLES | word_set("miss the and of customer agent support team visitor guest user bot admin")


def identity(value: str, kind: Kind) -> str:
    """What two spellings of one value have in common. Of a name, that is its first word."""
    return "".join(filter(str.isalnum, fold(value.strip().partition(" ")[0] if kind in NAMES else value)))


def remember_names(names: Iterable[str], kind: Kind, memory: Memory) -> None:
    """Those that the platform or the export supplies."""
    for name in names:
        _remember_words(Line(name).tokens, kind, memory, certain=False)
        if kind is Kind.NAME:
            memory.note_supplied_name()


def remember_spans(line: Line, spans: Iterable[Span], memory: Memory) -> None:
    for span in spans:
        if span.kind in _REMEMBERED:
            _remember_words(line.tokens[line.place(span.start) : line.place(span.end)], span.kind, memory, span.own)


def with_recalled(line: Line, spans: list[Span], memory: Memory) -> list[Span]:
    if memory.knows_any(line.words):
        spans = disjoint((*spans, *_recalled(line, memory)))
    return _joined(line.text, spans) if len(spans) > 1 else spans


def _remember_words(tokens: Iterable[Token], kind: Kind, memory: Memory, certain: bool) -> None:
    for token in tokens:
        # A number is masked by its shape wherever it stands, and a hash of a PIN would be easy to undo.
        if len(token.text) > 1 and not any(map(str.isdigit, token.text)) and token.folded not in _NO_NAMES:
            if kind in NAMES or not token.traits & Trait.COMMON:
                memory.add_word(token.folded, kind, certain)


def _recalled(line: Line, memory: Memory) -> Iterator[Span]:
    """Two known words in a row are a name even if both are common ones."""
    tokens, kinds = line.tokens, [*map(memory.kind_of_word, line.words), None]
    for place, kind in enumerate(kinds):
        if kind:
            token = tokens[place]
            paired = (kinds[place - 1] and token.gap == " ") or (kinds[place + 1] and tokens[place + 1].gap == " ")
            first = with_title(line, place)
            if paired or first < place or is_used_as_name(line.text, token):
                yield Span(*line.extent(first, place + 1), kind)


def _joined(text: str, spans: Sequence[Span]) -> list[Span]:
    """One span for a first name and a surname that were found apart."""
    joined: list[Span] = []
    for span in spans:
        if joined and span.kind in NAMES and joined[-1].kind is span.kind and text[joined[-1].end : span.start] == " ":
            joined[-1].end = span.end
        else:
            joined.append(span)
    return joined
