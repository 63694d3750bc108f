"""The environment, read once at start."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from shared.errors import SetupError

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Settings:
    home: Path
    database_url: str | None = field(default=None, repr=False)
    broker_url: str | None = field(default=None, repr=False)
    secret_key: str | None = field(default=None, repr=False)
    encoder: str = DEFAULT_ENCODER
    idle_seconds: int = 1800
    dialog_seconds: int = 86_400

    @classmethod
    def from_environment(cls) -> Self:
        broker_url = _variable("BROKER_URL")
        if broker_url and not broker_url.startswith(("amqp://", "amqps://")):
            raise SetupError("CUECARD_BROKER_URL must begin with amqp:// or amqps://")
        return cls(
            home=Path(_variable("HOME") or ".cuecard").expanduser().absolute(),
            database_url=_variable("DATABASE_URL"),
            broker_url=broker_url,
            secret_key=_variable("SECRET_KEY"),
            encoder=_variable("ENCODER") or cls.encoder,
            idle_seconds=_seconds("IDLE_SECONDS", cls.idle_seconds),
            dialog_seconds=_seconds("DIALOG_SECONDS", cls.dialog_seconds),
        )

    @property
    def embedded_database(self) -> Path:
        return self.home / "cuecard.db"

    @property
    def model_cache(self) -> Path:
        return self.home / "models"


def _seconds(name: str, default: int) -> int:
    if not (value := _variable(name) or str(default)).isdecimal():
        raise SetupError(f"CUECARD_{name} must be a whole number of seconds")
    return int(value)


def _variable(name: str) -> str | None:
    return os.environ.get(f"CUECARD_{name}") or None
