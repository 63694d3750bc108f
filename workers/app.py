"""The Celery worker. Celery owns the process and its signals; a bootstep runs the batching consumer in it."""

import time
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from celery import bootsteps, signals
from celery.worker.consumer import Consumer

from shared import metrics
from shared.broker import topology
from shared.broker.celery import celery_app
from shared.broker.consumer import BatchConsumer
from shared.broker.envelope import Delivery, Outgoing
from shared.errors import SetupError
from shared.jobs import Stage
from shared.logs import log
from shared.replies import Failed
from workers.installation import Installation
from workers.pipeline import Pipeline

_LAST_DELIVERY = 16
"""A request that has outlived this many workers gets an error. At 20, the broker would park it, raw and unanswered."""


class _TaskConsumer(Consumer):  # type: ignore[misc]
    """Celery's own, less the step that would declare 28 queues for delayed tasks, of which cuecard has none."""

    class Blueprint(Consumer.Blueprint):  # type: ignore[misc]
        default_steps = tuple(step for step in Consumer.Blueprint.default_steps if "DelayedDelivery" not in step)


def run_worker(installation: Installation, roles: Collection[Stage], backfills: bool) -> int:
    """Serve until SIGTERM or SIGINT, and return the exit status."""
    url = installation.settings.broker_url
    if not url:
        raise SetupError("a worker needs RabbitMQ; set CUECARD_BROKER_URL, or use `cuecard pipe` without one")
    pipeline = installation.pipeline(roles)
    pipeline.warm_up()

    def chore() -> None:
        for event, count in installation.tidy_conversations().items() if Stage.INGEST in roles else ():
            if count:
                log.info(event, count=count)
        if Stage.RECOMMENDER in roles:
            installation.recommender_stage.delete_expired()

    consumer = BatchConsumer(url, roles, partial(_handle, pipeline), chore)

    class LiveTraffic(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.components:Timer",)

        def start(self, worker: Any) -> None:
            # Celery notices a signal only when its loop wakes, which on an idle worker can take ten seconds.
            worker.timer.call_repeatedly(0.25, lambda: None)
            if roles:
                consumer.start()

        def stop(self, _worker: object) -> None:
            if roles:
                consumer.stop()
            log.info("stopped")

    def on_signal(**_: Any) -> None:
        consumer.request_stop()

    def on_ready(**_: Any) -> None:
        log.info("consuming", roles=["backfill"])

    app = celery_app(url, topology.BACKFILL if backfills else topology.NO_TASKS)
    if backfills:
        from workers.backfill import tasks

        tasks.register(app, installation)
        installation.current_anonymizer()
        signals.worker_ready.connect(on_ready, weak=False)
        if not roles:
            tasks.give_way()
    app.steps["worker"].add(LiveTraffic)
    signals.worker_shutting_down.connect(on_signal, weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Any receiver keeps Celery off our handlers.
    # One process, never forked: CUDA and ONNX Runtime's threads do not survive a fork.
    worker = app.Worker(
        hostname=f"{'+'.join(roles) or 'backfill'}.{time.time_ns():x}@%h",
        consumer_cls=_TaskConsumer,
        pool="solo",
        concurrency=1,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def _handle(pipeline: Pipeline, stage: Stage, deliveries: Sequence[Delivery]) -> list[Outgoing]:
    began = time.time()
    given_up = {place for place, delivery in enumerate(deliveries) if delivery.returns >= _LAST_DELIVERY}
    outcomes = pipeline.run(stage, [delivery.body for delivery in deliveries], given_up)
    outgoing = []
    for delivery, outcome in zip(deliveries, outcomes, strict=True):
        metrics.QUEUE_WAIT.labels(stage).observe(max(0, began - delivery.published_at))
        if outcome.stage:
            outgoing.append(delivery.hand_over(outcome.stage, outcome.encode()))
        else:
            result = outcome.item.error.code if isinstance(outcome.item, Failed) else "ok"
            metrics.REQUESTS.labels(outcome.type, result).inc()
            metrics.END_TO_END.labels(outcome.type).observe(time.time() - delivery.started_at)
            outgoing.append(delivery.reply(outcome.encode()))
    return outgoing
