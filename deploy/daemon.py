"""Background processes that a later command can find and stop."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from signal import Signals
from typing import Any

import psutil

from shared.errors import SetupError

_START_SECONDS = 90
_STOP_SECONDS = 30


class Daemon:
    """A process that outlives its starter. Its id is kept with its start time, so a reused id is never signalled."""

    def __init__(self, folder: Path, name: str) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.log, self._record = folder / f"{name}.log", folder / f"{name}.pid"
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def process(self) -> psutil.Process | None:
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            pid, started = json.loads(self._record.read_text())
            process = psutil.Process(pid)
            if abs(process.create_time() - started) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def start(
        self, command: Sequence[object], environment: Mapping[str, object], ready: Callable[[], bool], **options: Any
    ) -> None:
        """Return once `ready()`, and at once if it is already running."""
        if self.process:
            return
        with self.log.open("wb") as log:
            self._child = subprocess.Popen(
                [str(part) for part in command],
                env=os.environ | {name: str(value) for name, value in environment.items()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )
        self._record.write_text(json.dumps([self._child.pid, psutil.Process(self._child.pid).create_time()]))
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            if self._child.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise SetupError(f"{self.log.stem} did not start; its log ends: {self.log.read_text()[-1500:]}")
            time.sleep(0.1)

    def stop(self, how: Signals = Signals.SIGTERM) -> int | None:
        """End it and its children. Returns its exit status, if it was started by this object."""
        if process := self.process:
            family = [process, *process.children(recursive=True)]
            process.send_signal(how)
            deadline = time.monotonic() + _STOP_SECONDS
            while self.process and time.monotonic() < deadline:
                time.sleep(0.05)
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        self._record.unlink(missing_ok=True)
        return self._child.wait() if self._child else None
