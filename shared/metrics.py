"""Every Prometheus metric. Labels come from fixed sets, never from what a client sent."""

from prometheus_client import Counter, Histogram

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)

REQUESTS = Counter("cuecard_requests", "Requests answered, by type and by ok or error code", ["type", "outcome"])
QUEUE_WAIT = Histogram(
    "cuecard_queue_wait_seconds", "From publishing to the start of the batch", ["stage"], buckets=_SECONDS
)
STAGE_TIME = Histogram("cuecard_stage_seconds", "Time that a stage took for a batch", ["stage"], buckets=_SECONDS)
END_TO_END = Histogram(
    "cuecard_end_to_end_seconds", "From a request's publishing to its reply", ["type"], buckets=_SECONDS
)
BATCH_SIZE = Histogram("cuecard_batch_size", "Requests in a batch", ["stage"], buckets=(1, 2, 4, 8, 16, 32, 64))
RECONNECTS = Counter("cuecard_broker_reconnects", "Broker connections that failed or were lost")
