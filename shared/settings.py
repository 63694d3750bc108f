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

    @classmethod
    def from_environment(cls) -> Self:
        broker_url = _variable("BROKER_URL")
        if broker_url and not broker_url.startswith(("amqp://", "amqps://")):
            raise SetupError("CUECARD_BROKER_URL must begin with amqp:// or amqps://")
        idle_seconds = _variable("IDLE_SECONDS") or str(cls.idle_seconds)
        if not idle_seconds.isdecimal():
            raise SetupError("CUECARD_IDLE_SECONDS must be a whole number of seconds")
        return cls(
            home=Path(_variable("HOME") or ".cuecard").expanduser().absolute(),
            database_url=_variable("DATABASE_URL"),
            broker_url=broker_url,
            secret_key=_variable("SECRET_KEY"),
            encoder=_variable("ENCODER") or cls.encoder,
            idle_seconds=int(idle_seconds),
        )

    @property
    def embedded_database(self) -> Path:
        return self.home / "cuecard.db"

    @property
    def model_cache(self) -> Path:
        return self.home / "models"


def _variable(name: str) -> str | None:
    return os.environ.get(f"CUECARD_{name}") or None
