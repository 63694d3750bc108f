"""What the subcommands share."""

import os
from contextlib import closing
from typing import TYPE_CHECKING

import click

from shared.settings import Settings

if TYPE_CHECKING:
    from workers.installation import Installation


def use_one_thread() -> None:
    """A chat's matrices are too small to gain from threads, and idle ones spin. Scale with processes.

    NumPy reads this when it is imported.
    """
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def open_installation(settings: Settings | None = None) -> "Installation":
    """The environment's unless given. It is closed when the command ends."""
    from workers.installation import Installation

    return click.get_current_context().with_resource(closing(Installation(settings or Settings.from_environment())))
