"""The stored models, ready to serve. A method's libraries are imported only when a model needs them."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from cachetools import LRUCache, TTLCache, cached

from shared.bundle import Bundle
from shared.errors import SetupError
from shared.logs import log
from shared.store.models import ModelStore, StoredBundle, Version
from workers.classifier import Classifier
from workers.encoder import GRAPH, Encoder
from workers.ranker import Ranker

if TYPE_CHECKING:
    from workers.ranker.dual_encoder import RetrieveAndRank
    from workers.ranker.turn_model import TurnModel
    from workers.recommender.model import Recommender

DEFAULT, PAPER = METHODS = ("default", "paper")

_CHECK_SECONDS = 1
_KEPT = 2
"""Models of a kind held in memory: while one replaces another, requests for both are on their way."""


class Models:
    def __init__(self, store: ModelStore) -> None:
        self._store = store
        self._encoders: LRUCache[str, Encoder] = LRUCache(_KEPT)
        self._recently_active = cached(TTLCache(1, _CHECK_SECONDS))(store.active)
        self.version = cached(TTLCache(64, _CHECK_SECONDS))(store.version)  # Erasure changes a version's files.
        self.classifier = lru_cache(_KEPT)(self._load_classifier)
        self._ranker = lru_cache(_KEPT)(self._load_ranker)
        self._recommender = lru_cache(1)(self._load_recommender)  # A dialog is tied to no version.

    def ranker(self, version_id: int) -> Ranker:
        return self._ranker(self.version(version_id))

    def recommender(self, version_id: int) -> "Recommender":
        return self._recommender(self.version(version_id))

    def active(self) -> Mapping[str, Version]:
        """As of a second ago; but the first training shows at once."""
        return self._recently_active() or self._store.active()

    def common_encoder(self, ranker: Version) -> Encoder | None:
        """The ranker's encoder, if its classifier has the same."""
        theirs = ranker.classifier_id and self.version(ranker.classifier_id).files.get(GRAPH)
        return self.encoder_of(ranker) if theirs == ranker.files.get(GRAPH) else None

    def encoder_of(self, version: Version) -> Encoder | None:
        digest = version.files.get(GRAPH)
        return self.encoder(digest, StoredBundle(self._store, version)) if digest else None

    def encoder(self, digest: str, bundle: Bundle) -> Encoder:
        """Bundles with the same encoder graph share one instance, and so its cache."""
        if digest not in self._encoders:
            self._encoders[digest] = Encoder(bundle)
        return self._encoders[digest]

    def _load_classifier(self, version_id: int | None) -> Classifier | None:
        if version_id is None:
            return None
        bundle = self._open(version := self.version(version_id))
        if text_encoder := self.encoder_of(version):
            from workers.classifier.linear import LinearClassifier

            return LinearClassifier(bundle, text_encoder)
        from workers.classifier.mi_svm import MultiInstanceSvm

        return MultiInstanceSvm(bundle)

    def _load_ranker(self, version: Version) -> Ranker:
        bundle = self._open(version)
        if text_encoder := self.encoder_of(version):
            from workers.ranker.turn_model import TurnModel

            return TurnModel(bundle, text_encoder)
        from workers.ranker.dual_encoder import RetrieveAndRank

        return RetrieveAndRank(bundle)

    def _load_recommender(self, version: Version) -> "Recommender":
        from workers.recommender.model import Recommender

        return Recommender.load(self._open(version))

    def _open(self, version: Version) -> StoredBundle:
        if version.method not in METHODS:
            raise SetupError(f"model {version.id} was trained by a newer cuecard; upgrade this one")
        log.info("loading_model", stage=version.stage, version=version.id, method=version.method)
        self._store.prune_cache()
        return StoredBundle(self._store, version)


def ranker_class(version: Version) -> "type[TurnModel | RetrieveAndRank]":
    if version.method == PAPER:
        from workers.ranker.dual_encoder import RetrieveAndRank

        return RetrieveAndRank
    from workers.ranker.turn_model import TurnModel

    return TurnModel
