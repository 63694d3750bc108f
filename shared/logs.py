"""JSON log lines on standard error, each with a stable event name and never a customer's words."""

import logging
import sys
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict, WrappedLogger

from shared.errors import CuecardError

log: structlog.stdlib.BoundLogger = structlog.get_logger("cuecard")


def configure_logging(level: int) -> None:
    """Send our events from `level` up, and libraries' warnings, through one formatter."""
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(level),
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(_drop_arguments)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                _describe_exception,
                structlog.processors.JSONRenderer(),
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("cuecard").setLevel(level)


def _drop_arguments(record: logging.LogRecord) -> bool:
    """Keep a library's wording but not its values: Celery logs the body of any message that it cannot use."""
    record.args = ()
    return True


def _describe_exception(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    """Give an exception's type and frames. Its message may quote a chat, unless we wrote it."""
    info = event.pop("exc_info", None)
    if error := info[1] if isinstance(info, tuple) else info:
        event["error"] = type(error).__name__
        if isinstance(error, CuecardError):
            event["cause"] = str(error)
        else:
            event["frames"] = frames(error)
    return event


def frames(error: BaseException) -> list[str]:
    """Where an exception passed, innermost last."""
    return [
        f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
    ]
