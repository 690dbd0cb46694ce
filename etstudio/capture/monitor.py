"""How a capture tells of its progress, and how it is stopped."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field


class Cancelled(Exception):
    """The user stopped the capture."""


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Monitor:
    """The callbacks run on the capture's thread."""

    progress: Callable[[str, str, float | None], None] = _ignore  # of what, the step, and the fraction done
    note: Callable[[str], None] = _ignore  # a choice made for the user, or a warning
    log: Callable[[str], None] = _ignore  # a line from a program that the capture started
    cancelled: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled
