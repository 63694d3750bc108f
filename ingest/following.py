"""The installation's anonymizer, kept up with its catalogue and its operator's rules."""

from cachetools import TTLCache, cached

from ingest.anonymizer import Anonymizer
from shared.store.catalog import Catalog
from shared.store.database import Database
from shared.store.masking import masking_rules

_CHECK_SECONDS = 5


class CurrentAnonymizer:
    def __init__(self, database: Database) -> None:
        self._catalog = catalog = Catalog(database)
        self._sources = cached(TTLCache(1, _CHECK_SECONDS))(lambda: (catalog.revision(), masking_rules(database)))
        self._made_from: tuple[str | None, str] | None = None

    def __call__(self) -> Anonymizer:
        if (sources := self._sources()) != self._made_from:
            self._anonymizer, self._made_from = Anonymizer(self._catalog.titles(), rules=sources[1]), sources
        return self._anonymizer
