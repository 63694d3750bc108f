"""The Celery worker. Celery owns the process and its signals; a bootstep runs the batching consumer in it."""

import time
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from celery import Celery, bootsteps, signals
from celery.worker.consumer import Consumer
from kombu import Queue

from shared import metrics
from shared.broker.connection import tls_options
from shared.broker.consumer import BatchConsumer
from shared.broker.envelope import Delivery, Outgoing
from shared.errors import SetupError
from shared.jobs import Stage
from shared.logs import log
from shared.replies import Failed
from workers.installation import Installation
from workers.pipeline import Pipeline

_TASKS = Queue("cuecard.tasks", queue_arguments={"x-queue-type": "quorum"})


class _TaskConsumer(Consumer):  # type: ignore[misc]
    """Celery's own, less the step that would declare 28 queues for delayed tasks, of which cuecard has none."""

    class Blueprint(Consumer.Blueprint):  # type: ignore[misc]
        default_steps = tuple(step for step in Consumer.Blueprint.default_steps if "DelayedDelivery" not in step)


def run_worker(installation: Installation, roles: Collection[Stage]) -> int:
    """Serve until SIGTERM or SIGINT, and return the exit status."""
    url = installation.settings.broker_url
    if not url:
        raise SetupError("a worker needs RabbitMQ; set CUECARD_BROKER_URL, or use `cuecard pipe` without one")
    pipeline = installation.pipeline(roles)
    pipeline.warm_up()

    def chore() -> None:
        if Stage.INGEST in roles and (count := installation.ingest_stage.close_idle()):
            log.info("idle_conversations_closed", count=count)
        if Stage.RECOMMENDER in roles:
            installation.recommender_stage.delete_expired()

    consumer = BatchConsumer(url, roles, partial(_handle, pipeline), chore)

    class LiveTraffic(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.components:Timer",)

        def start(self, worker: Any) -> None:
            # Celery notices a signal only when its loop wakes, which on an idle worker can take ten seconds.
            worker.timer.call_repeatedly(0.25, lambda: None)
            consumer.start()

        def stop(self, _worker: object) -> None:
            consumer.stop()
            log.info("stopped")

    def on_signal(**_: Any) -> None:
        consumer.request_stop()

    app = _celery_app(url)
    app.steps["worker"].add(LiveTraffic)
    signals.worker_shutting_down.connect(on_signal, weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Any receiver keeps Celery off our handlers.
    # One process, never forked: CUDA and ONNX Runtime's threads do not survive a fork.
    worker = app.Worker(
        hostname=f"{'+'.join(roles)}.{time.time_ns():x}@%h",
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


def _celery_app(url: str) -> Celery:
    app = Celery("cuecard", broker=url, fixups=[])
    app.conf.update(
        task_queues=[_TASKS],
        task_default_queue=_TASKS.name,
        broker_use_ssl=tls_options(url),
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        worker_cancel_long_running_tasks_on_connection_loss=True,
    )
    return app


def _handle(pipeline: Pipeline, stage: Stage, deliveries: Sequence[Delivery]) -> list[Outgoing]:
    began = time.time()
    outcomes = pipeline.run(stage, [delivery.body for delivery in deliveries])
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
