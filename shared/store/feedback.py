"""What agents did with suggestions: the latest outcome of each that a platform has reported."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from shared.messages import Outcome
from shared.store import tables
from shared.store.database import Database

_EXPIRED_AT_ONCE = 2_000
_REQUEST_BYTES = 8
_REQUESTS_KEPT = 32
_FEEDBACK = tables.feedback


class Report(NamedTuple):
    key: bytes
    """Tells one showing of a suggestion from all others."""
    request_key: bytes
    """Of the feedback request's own id."""
    suggestion_id: str | None
    outcome: Outcome


class FeedbackStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, reports: Sequence[Report]) -> list[Outcome]:
        """Apply them in order, and return the outcomes that were news. A request that comes again is ignored."""
        if not reports:
            return []
        now, news = time.time(), []
        ids = {report.key: report.suggestion_id for report in reports}
        blank = {"outcome": "", "requests": b"", "received_at": now}
        with self._database.locking() as connection:
            # Writing a row locks it, new or not. Key order keeps two workers from waiting on each other.
            rows = [{"key": key, "suggestion_id": ids[key], **blank} for key in sorted(ids)]
            connection.execute(self._database.upsert(_FEEDBACK, ["suggestion_id"]), rows)
            found = connection.execute(_FEEDBACK.select().where(_FEEDBACK.c.key.in_(ids)))
            stored = {row.key: dict(row._mapping) for row in found}
            for report in reports:
                row, request = stored[report.key], report.request_key[:_REQUEST_BYTES]
                if request not in row["requests"]:
                    if row["outcome"] != report.outcome:
                        news.append(report.outcome)
                    requests = (row["requests"] + request)[-_REQUEST_BYTES * _REQUESTS_KEPT :]
                    row.update(outcome=report.outcome, requests=requests, received_at=now)
            connection.execute(self._database.upsert(_FEEDBACK), list(stored.values()))
        return news

    def counts(self) -> dict[str, Counter[Outcome]]:
        """By suggestion id."""
        groups = _FEEDBACK.c.suggestion_id, _FEEDBACK.c.outcome
        query = sa.select(*groups, sa.func.count()).where(groups[0].is_not(None)).group_by(*groups)
        counts: defaultdict[str, Counter[Outcome]] = defaultdict(Counter)
        with self._database.transaction() as connection:
            for suggestion_id, outcome, count in connection.execute(query):
                counts[suggestion_id][outcome] = count
        return dict(counts)

    def delete_expired(self, seconds: float) -> int:
        """Delete some of what is older than this, and return how many."""
        old = sa.select(_FEEDBACK.c.key).where(_FEEDBACK.c.received_at < time.time() - seconds)
        with self._database.transaction() as connection:
            keys = connection.scalars(old.limit(_EXPIRED_AT_ONCE).with_for_update(skip_locked=True)).all()
            return connection.execute(_FEEDBACK.delete().where(_FEEDBACK.c.key.in_(keys))).rowcount if keys else 0
