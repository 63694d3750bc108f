"""Model versions, kept in the database and cached on disk, so a node needs no shared disk and no hub.

Files are stored by their SHA-256, so versions that use one encoder hold one copy of it.
"""

import hashlib
import secrets
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from shared.errors import SetupError, UnavailableError
from shared.jobs import Stage
from shared.store import tables
from shared.store.database import Database

_PART_BYTES = 4 << 20


@dataclass(frozen=True)
class Version:
    id: int
    stage: str
    method: str
    classifier_id: int | None
    """The classifier whose output this ranker learned from."""
    created_at: float
    files: Mapping[str, str] = field(hash=False)


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class ModelStore:
    def __init__(self, database: Database, cache: Path) -> None:
        self._database = database
        self._cache = cache

    def add(self, stage: Stage, method: str, files: Mapping[str, bytes], classifier_id: int | None) -> Version:
        """Store a new version. It is not active yet."""
        digests = {name: digest_of(data) for name, data in files.items()}
        row = {"stage": stage, "method": method, "classifier_id": classifier_id, "files": digests}
        with self._database.transaction() as connection:
            for name, data in files.items():
                self._add_blob(connection, digests[name], data)
            insert = tables.model_versions.insert().returning(tables.model_versions)
            return Version(**connection.execute(insert, {**row, "created_at": time.time()}).one()._mapping)

    def activate(self, *versions: Version) -> None:
        rows = [{"stage": version.stage, "version_id": version.id} for version in versions]
        with self._database.transaction() as connection:
            connection.execute(self._database.upsert(tables.active_models), rows)

    def active(self) -> dict[str, Version]:
        """The active version of each stage that has one."""
        query = sa.select(tables.model_versions).join(tables.active_models)
        with self._database.transaction() as connection:
            return {row.stage: Version(**row._mapping) for row in connection.execute(query)}

    def version(self, version_id: int) -> Version:
        with self._database.transaction() as connection:
            return Version(
                **connection.execute(sa.select(tables.model_versions).filter_by(id=version_id)).one()._mapping
            )

    def versions(self) -> list[Version]:
        with self._database.transaction() as connection:
            return [Version(**row._mapping) for row in connection.execute(sa.select(tables.model_versions))]

    def amend(self, version: Version, files: Mapping[str, bytes]) -> None:
        """Replace some of a version's files, and delete the old ones unless another version has them too."""
        digests = {name: digest for name, data in files.items() if (digest := digest_of(data)) != version.files[name]}
        if not digests:
            return
        with self._database.transaction() as connection:
            update = tables.model_versions.update().filter_by(id=version.id)
            stored = connection.execute(update.values(id=version.id).returning(tables.model_versions.c.files)).scalar()
            if stored != version.files:
                raise UnavailableError(f"model {version.id} was changed by another command meanwhile; run this again")
            for name, digest in digests.items():
                self._add_blob(connection, digest, files[name])
            connection.execute(update.values(files={**version.files, **digests}))
            unused = {version.files[name] for name in digests} - _digests_in_use(connection)
            connection.execute(tables.blobs.delete().where(tables.blobs.c.digest.in_(unused)))
        self.prune_cache()

    def prune_cache(self) -> None:
        """Delete this machine's copies of files that no version has any more."""
        cached = [path for path in self._cache.glob("*") if not path.suffix]
        with self._database.transaction() as connection:
            in_use = _digests_in_use(connection)
        for path in cached:
            if path.name not in in_use:
                path.unlink(missing_ok=True)

    def read(self, digest: str) -> bytes:
        """A file, checked against its digest. A damaged copy in the cache is fetched again."""
        path = self._cache / digest
        if path.exists() and digest_of(data := path.read_bytes()) == digest:
            return data
        query = sa.select(tables.blobs.c.data).filter_by(digest=digest).order_by(tables.blobs.c.part)
        with self._database.transaction() as connection:
            data = b"".join(connection.scalars(query.execution_options(yield_per=1)))
        if digest_of(data) != digest:
            raise SetupError(f"model file {digest[:12]} is damaged in the database; run `cuecard train`")
        self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{secrets.token_hex(4)}")
        unfinished.write_bytes(data)
        unfinished.replace(path)
        return data

    def _add_blob(self, connection: sa.Connection, digest: str, data: bytes) -> None:
        # Always written, so that training again mends a damaged file.
        for part, start in enumerate(range(0, len(data), _PART_BYTES)):
            row = {"digest": digest, "part": part, "data": data[start : start + _PART_BYTES]}
            connection.execute(self._database.upsert(tables.blobs), row)


def _digests_in_use(connection: sa.Connection) -> set[str]:
    return {
        digest for files in connection.scalars(sa.select(tables.model_versions.c.files)) for digest in files.values()
    }


class StoredBundle(Mapping[str, bytes]):
    """A version's files, each fetched only when it is read: a CPU node never pulls the GPU's weights."""

    def __init__(self, store: ModelStore, version: Version) -> None:
        self._store = store
        self._digests = version.files

    def __getitem__(self, name: str) -> bytes:
        return self._store.read(self._digests[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)
