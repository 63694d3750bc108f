"""`feedback` requests into the store and the metric, without any id as the platform wrote it."""

from collections.abc import Sequence

import msgspec

from shared import metrics
from shared.messages import OUTCOMES, Feedback
from shared.replies import SUGGESTION_ID
from shared.store.database import Database
from shared.store.feedback import FeedbackStore, Report
from shared.store.keys import Keys


class FeedbackRecorder:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._store = FeedbackStore(database)
        self._keys = keys
        for outcome in OUTCOMES:
            metrics.FEEDBACK.labels(outcome)  # A rate misses the first of a series that did not start at zero.

    def record(self, requests: Sequence[Feedback]) -> None:
        for outcome in self._store.record([self._report(request) for request in requests]):
            metrics.FEEDBACK.labels(outcome).inc()

    def _report(self, request: Feedback) -> Report:
        # A platform may number its requests anew in each conversation.
        showing = [str(name) for name in (request.conversation_id, request.request_id, request.suggestion_id)]
        ours = SUGGESTION_ID.fullmatch(str(request.suggestion_id))
        key = self._keys.of("feedback", msgspec.json.encode(showing))
        return Report(key, self._keys.of("request", request.id), ours and ours[0], request.outcome)
