"""The default ranker, as it serves. Reply vectors are precomputed, so a new message costs one short encoding."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
from msgspec import Struct

from shared.bundle import Array, Bundle, pack, unpack
from shared.chat import Anonymized, Message, Role, words
from shared.placeholders import PLACEHOLDER
from workers.arrays import sigmoid, unit
from workers.encoder import Encoder
from workers.encoder.cache import TextCache
from workers.encoder.onnx_runtime import Graph
from workers.ranker import Context, Pick, Wish, consensus
from workers.ranker.curation import Curation
from workers.ranker.library import Template
from workers.ranker.second_pass import Matcher
from workers.ranker.served import ServedLibrary, Shortlist
from workers.ranker.turn_inputs import ECHO_WIDTH, STYLE_WIDTH, WINDOW, Inputs, speakers
from workers.vocabulary import Vocabulary

PART = "turn_model"
CONTEXT_GRAPH = "context_tower.onnx"
REPLY_GRAPH = "reply_tower.onnx"

Tower = Callable[..., Array]

_SHORTLIST = 160
_SHARPNESS = 0.65
"""Below 1, so that the consensus is that of many replies and not of the first few."""
_BLANK_DISCOUNT = 0.7
"""For each placeholder that the agent would have to fill."""
_REWORDS, _REPEATS = 0.5, 0.7
"""The cosines from which a suggestion only rewords another, and from which it repeats what the agent has said."""
_JUST_SAID = 2
"""The agent's latest messages, which are not offered again."""
_STRANGE_DISCOUNT = 0.1
_TYPICAL_REPLIES = 2048


class Calibration(Struct, frozen=True):
    """What is fitted on chats that the towers did not learn from. A pair is a slope and an intercept of log-odds."""

    score: tuple[float, float] = (1, 0)
    confidence: tuple[float, float] = (1, 0)
    min_confidence: float = 0
    second_pass: tuple[float, ...] = ()
    """The weights of its features, beside the towers' evidence at 1."""
    familiarity: float = -1
    """The cosine with the nearest of the customers' topics, below which a turn is off topic."""


class Config(Struct):
    issue_types: int
    templates: list[Template]
    calibration: Calibration


class TurnModel:
    def __init__(self, bundle: Bundle, encoder: Encoder, towers: tuple[Tower, Tower] | None = None) -> None:
        """`towers` stand in for the bundle's graphs, which take seconds to export."""
        self._config, arrays = unpack(bundle, PART, Config)
        self._arrays = arrays
        self._context_tower: Tower = towers[0] if towers else Graph(bundle[CONTEXT_GRAPH])
        self._reply_tower: Tower = towers[1] if towers else Graph(bundle[REPLY_GRAPH])
        inputs = Inputs(arrays["mean"], arrays["whitening"])
        self._meaning_width = encoder.width
        self._echo_width = min(ECHO_WIDTH, encoder.width)
        self._inputs: TextCache[Array] = TextCache(
            lambda texts: map(np.copy, inputs.of(texts, encoder.encode(texts))), 20_000
        )
        self._vocabulary = Vocabulary(arrays.get("words", np.empty(0)))
        self._matcher = Matcher(self._vocabulary, arrays.get("idf", np.empty(0)), arrays.get("habits", np.empty(0)))
        # A score is measured from these, and so depends neither on the other drafts nor on what is blocked.
        counts = np.cumsum([template.count for template in self._config.templates])
        drawn = np.searchsorted(counts, np.linspace(0, counts.max(initial=0), _TYPICAL_REPLIES if len(counts) else 0))
        self._typical = arrays["replies"][drawn].astype(np.float32)
        self.curate(Curation())

    def curate(self, curation: Curation) -> None:
        vars(self).pop("_library", None)  # Or a large one would be held twice.
        self._library = ServedLibrary(self._config.templates, self._arrays, curation, self._embed)

    @staticmethod
    def templates(bundle: Bundle) -> list[Template]:
        return unpack(bundle, PART, Config)[0].templates

    @staticmethod
    def without(bundle: Bundle, ids: Collection[str]) -> dict[str, bytes]:
        """The files that change when these templates go."""
        config, arrays = unpack(bundle, PART, Config)
        kept = np.array([template.id not in ids for template in config.templates], dtype=bool)
        config.templates, sizes = list(itertools.compress(config.templates, kept)), np.diff(arrays["phrase_starts"])
        arrays |= {name: arrays[name][kept] for name in ("replies", "clusters") if name in arrays}
        arrays |= {"phrases": arrays["phrases"][kept.repeat(sizes)], "phrase_starts": np.cumsum([0, *sizes[kept]])}
        return pack(PART, config, **arrays)

    def suggest(self, contexts: Sequence[Context], wishes: Sequence[Wish]) -> list[list[Pick]]:
        if not self._library.templates:
            return [[] for _ in contexts]
        found = self._library.shortlists(self._read(contexts), _SHORTLIST)
        return [
            list(itertools.islice(self._picks(best, context.messages, wish), wish.top_k))
            for best, context, wish in zip(found, contexts, wishes, strict=True)
        ]

    def score(self, contexts: Sequence[Context], candidates: Sequence[Sequence[Anonymized]]) -> list[Array]:
        calibration = self._config.calibration
        (slope, intercept), weights = calibration.score, np.array([1, *calibration.second_pass])
        evidence = self.evidence(contexts, candidates, with_matches=bool(calibration.second_pass))
        # Not a matrix product, whose rounding would depend on a draft's place among the others.
        return [
            sigmoid(slope * (rows * weights).sum(axis=1) + intercept) if len(rows) else np.empty(0) for rows in evidence
        ]

    def evidence(
        self, contexts: Sequence[Context], candidates: Sequence[Sequence[Anonymized]], with_matches: bool
    ) -> Iterator[Array]:
        """For each context, a row a draft: the towers' log-ratio, and then the second pass's features."""
        for context, vector, texts in zip(contexts, self._read(contexts), candidates, strict=True):
            if not texts:
                yield np.empty(0)
                continue
            typical = (
                np.logaddexp.reduce(self._typical @ vector) - np.log(_TYPICAL_REPLIES) if len(self._typical) else 0
            )
            columns = [(self._embed(texts) @ vector - typical)[:, None]]
            if with_matches:
                said = self._meanings([message.text for message in context.messages[-WINDOW:]])
                columns.append(self._matcher.features(context.messages, said, texts, self._meanings(texts)))
            yield np.hstack(columns)

    def familiarity(self, messages: Sequence[Message]) -> float:
        """How near the customer's latest turn is to what customers have written before. At most 1."""
        by_customer = itertools.takewhile(lambda message: message.role is Role.CUSTOMER, reversed(messages[-WINDOW:]))
        if "topics" not in self._arrays or not (turn := [message.text for message in by_customer]):
            return 1
        # Random letters look like a name or a code, and so become a placeholder, which is familiar.
        said = (words(PLACEHOLDER.sub("", m.text)) for m in messages[-WINDOW:] if m.role is Role.CUSTOMER)
        if not any(self._vocabulary.place(word) >= 0 for word in itertools.chain.from_iterable(said)):
            return -1
        return float((self._meanings(turn) @ self._arrays["topics"].T).max())

    def _meanings(self, texts: Sequence[Anonymized]) -> Array:
        rows = np.array(self._inputs.get(texts), dtype=np.float32).reshape(
            len(texts), self._meaning_width + STYLE_WIDTH
        )
        return unit(rows[:, : self._meaning_width])

    def _embed(self, replies: Sequence[Anonymized]) -> Array:
        return self._reply_tower(inputs=np.array(self._inputs.get(replies)))

    def _read(self, contexts: Sequence[Context]) -> Array:
        windows = [context.messages[-WINDOW:] for context in contexts]
        rows = iter(self._inputs.get([message.text for window in windows for message in window]))
        inputs = np.zeros((len(contexts), WINDOW + 1, self._meaning_width + STYLE_WIDTH), dtype=np.float32)
        who = np.zeros((len(contexts), WINDOW + 1), dtype=np.int64)
        issue = np.zeros((len(contexts), self._config.issue_types), dtype=np.float32)
        for number, (context, window) in enumerate(zip(contexts, windows, strict=True)):
            for step in range(len(window)):
                inputs[number, step + 1] = next(rows)
            who[number, : len(window) + 1] = speakers(window)
            issue[number, : len(context.probabilities)] = context.probabilities
        last = np.array([len(window) for window in windows], dtype=np.int64)
        return self._context_tower(inputs=inputs, speakers=who, last=last, issue=issue)

    def _picks(self, best: Shortlist, messages: Sequence[Message], wish: Wish) -> Iterator[Pick]:
        calibration, count = self._config.calibration, len(best.offered)
        strange = self.familiarity(messages) < calibration.familiarity
        if strange and wish.min_confidence is None:
            return
        chances = np.exp(_SHARPNESS * (best.scores - best.scores.max())) * consensus.worth(best.phrases)
        chances /= chances.sum()
        overlaps = consensus.overlaps(best.phrases)[:count]
        slope, intercept = calibration.confidence
        confidences = sigmoid(slope * np.log(overlaps @ chances + 1e-9) + intercept)
        confidences *= _STRANGE_DISCOUNT if strange else 1
        floor = calibration.min_confidence if wish.min_confidence is None else wish.min_confidence

        meanings = unit(best.vectors[:, -self._echo_width :])
        just_said = [message.text for message in messages[-WINDOW:] if message.role is Role.AGENT][-_JUST_SAID:]
        repeats = (meanings @ unit(self._meanings(just_said)[:, : self._echo_width]).T >= _REPEATS).any(axis=1)
        appeal = (
            np.array([_appeal(template, wish) for template in best.offered], "f") * ~repeats * (confidences >= floor)
        )
        ceiling = 1.0
        for place in consensus.choose(overlaps, meanings @ meanings.T >= _REWORDS, chances, appeal):
            ceiling = min(ceiling, float(confidences[place]))  # A list reads best from the surest down.
            yield Pick(best.offered[place], ceiling)


def _appeal(template: Template, wish: Wish) -> float:
    if "<" not in template.text:
        return 1
    values = wish.values_for(template)
    return _BLANK_DISCOUNT ** sum(kind not in values for kind in PLACEHOLDER.findall(template.text))
