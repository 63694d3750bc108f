"""Celery's settings, for a worker and for whoever sends it tasks."""

from celery import Celery
from kombu import Queue

from shared.broker.connection import tls_options


def celery_app(url: str, queue: Queue) -> Celery:
    app = Celery("cuecard", broker=url, fixups=[], set_as_current=False)
    app.conf.update(
        task_queues=[queue],
        task_default_queue=queue.name,
        broker_use_ssl=tls_options(url),
        broker_transport_options={"confirm_publish": True},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        worker_prefetch_multiplier=2,
        worker_cancel_long_running_tasks_on_connection_loss=True,
    )
    return app
