"""The default ranker, as it serves. Reply vectors are precomputed, so a new message costs one short encoding."""

import itertools
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from msgspec import Struct

from shared.bundle import Array, Bundle, pack, unpack
from shared.chat import Anonymized
from shared.placeholders import PLACEHOLDER, Kind
from workers.arrays import sigmoid, top
from workers.encoder import Encoder
from workers.encoder.cache import TextCache
from workers.encoder.onnx_runtime import Graph
from workers.ranker import Context, Pick, Wish
from workers.ranker.consensus import Phrases, choose
from workers.ranker.curation import Curation
from workers.ranker.library import Template
from workers.ranker.turn_inputs import STYLE_WIDTH, WINDOW, Inputs, speakers

PART = "turn_model"
CONTEXT_GRAPH = "context_tower.onnx"
REPLY_GRAPH = "reply_tower.onnx"

_SHORTLIST = 64
_SHARPNESS = 0.45
"""Below 1, so that the consensus is that of many replies and not of the first few."""
_BLANK_DISCOUNT = 0.7
"""For each placeholder that the agent would have to fill."""


class Calibration(Struct, frozen=True):
    """Slopes and intercepts that turn evidence into log-odds."""

    score: tuple[float, float] = (1, 0)
    confidence: tuple[float, float] = (1, 0)
    min_confidence: float = 0


class Config(Struct):
    issue_types: int
    templates: list[Template]
    calibration: Calibration


class TurnModel:
    def __init__(self, bundle: Bundle, encoder: Encoder) -> None:
        self._config, arrays = unpack(bundle, PART, Config)
        self._context_tower, self._reply_tower = Graph(bundle[CONTEXT_GRAPH]), Graph(bundle[REPLY_GRAPH])
        self._mined, self._mined_replies = self._config.templates, arrays["replies"].astype(np.float32)
        inputs = Inputs(arrays["mean"], arrays["whitening"])
        self._width = encoder.width + STYLE_WIDTH
        self._inputs: TextCache[Array] = TextCache(
            lambda texts: map(np.copy, inputs.of(texts, encoder.encode(texts))), 20_000
        )
        self.curate(Curation())

    def curate(self, curation: Curation) -> None:
        served = curation.apply(self._mined)
        self._config.templates = templates = [template for _, template in served]
        rows = [self._embed([t.text])[0] if place is None else self._mined_replies[place] for place, t in served]
        self._replies = np.array(rows, dtype=np.float32).reshape(-1, self._mined_replies.shape[1])
        self._phrases = Phrases.of([template.text for template in templates])
        # The towers learn how much likelier a reply is in this context than anywhere, so its count is the prior.
        counts = np.array([3 if place is None else self._mined[place].count for place, _ in served], dtype=np.float32)
        self._prior = np.log(counts / counts.sum())
        self._blanks = [tuple(map(Kind, PLACEHOLDER.findall(template.text))) for template in templates]

    @staticmethod
    def templates(bundle: Bundle) -> list[Template]:
        return unpack(bundle, PART, Config)[0].templates

    @staticmethod
    def without(bundle: Bundle, ids: Collection[str]) -> dict[str, bytes]:
        """The files that change when these templates go."""
        config, arrays = unpack(bundle, PART, Config)
        kept = np.array([template.id not in ids for template in config.templates], dtype=bool)
        config.templates = list(itertools.compress(config.templates, kept))
        phrases = Phrases.of([template.text for template in config.templates])
        arrays |= {"replies": arrays["replies"][kept], "phrases": phrases.hashes, "phrase_starts": phrases.starts}
        return pack(PART, config, **arrays)

    def suggest(self, contexts: Sequence[Context], wishes: Sequence[Wish]) -> list[list[Pick]]:
        if not self._config.templates:
            return [[] for _ in contexts]
        scores = self._read(contexts) @ self._replies.T + self._prior
        return [
            list(itertools.islice(self._picks(row, wish), wish.top_k)) for row, wish in zip(scores, wishes, strict=True)
        ]

    def score(self, contexts: Sequence[Context], candidates: Sequence[Sequence[Anonymized]]) -> list[Array]:
        vectors = self._read(contexts)
        # Each context's scores have an offset of their own. Measure from the library, never from the candidates.
        typical = np.logaddexp.reduce(vectors @ self._replies.T + self._prior, axis=1)
        typical = np.nan_to_num(typical, neginf=0)  # Erasure can leave the library empty.
        slope, intercept = self._config.calibration.score
        return [
            sigmoid(slope * (self._embed(texts) @ vector - offset) + intercept) if texts else np.empty(0)
            for vector, offset, texts in zip(vectors, typical, candidates, strict=True)
        ]

    def _embed(self, replies: Sequence[Anonymized]) -> Array:
        return self._reply_tower(inputs=np.array(self._inputs.get(replies)))

    def _read(self, contexts: Sequence[Context]) -> Array:
        windows = [context.messages[-WINDOW:] for context in contexts]
        rows = iter(self._inputs.get([message.text for window in windows for message in window]))
        inputs = np.zeros((len(contexts), WINDOW + 1, self._width), dtype=np.float32)
        who = np.zeros((len(contexts), WINDOW + 1), dtype=np.int64)
        issue = np.zeros((len(contexts), self._config.issue_types), dtype=np.float32)
        for number, (context, window) in enumerate(zip(contexts, windows, strict=True)):
            for step in range(len(window)):
                inputs[number, step + 1] = next(rows)
            who[number, : len(window) + 1] = speakers(window)
            issue[number, : len(context.probabilities)] = context.probabilities
        last = np.array([len(window) for window in windows], dtype=np.int64)
        return self._context_tower(inputs=inputs, speakers=who, last=last, issue=issue)

    def _picks(self, scores: Array, wish: Wish) -> Iterator[Pick]:
        shortlist = top(scores, _SHORTLIST)
        chances = np.exp(_SHARPNESS * (scores[shortlist] - scores[shortlist[0]]))
        chances /= chances.sum()
        overlaps = self._phrases.overlaps(shortlist)
        appeal = np.array([self._appeal(row, wish) for row in shortlist.tolist()], dtype=np.float32)

        calibration = self._config.calibration
        slope, intercept = calibration.confidence
        confidences = sigmoid(slope * np.log(overlaps @ chances + 1e-9) + intercept)
        floor = calibration.min_confidence if wish.min_confidence is None else wish.min_confidence
        ceiling = 1.0
        for place in choose(overlaps, chances, appeal * (confidences >= floor)):
            ceiling = min(ceiling, float(confidences[place]))  # A list reads best from the surest down.
            yield Pick(self._config.templates[shortlist[place]], ceiling)

    def _appeal(self, row: int, wish: Wish) -> float:
        if not (blanks := self._blanks[row]):
            return 1
        values = wish.values_for(self._config.templates[row])
        return _BLANK_DISCOUNT ** sum(kind not in values for kind in blanks)
