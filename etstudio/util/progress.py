"""How a long job says how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, float], object]  # takes what is being done, and the fraction of it that is done

_MOST_STEPS = 50


def no_progress(_text: str, _fraction: float) -> None:
    pass


def report_step(progress: Progress | None, text: str, done: int, total: int) -> None:
    """Passes over most steps of a long loop."""
    if progress and done % (total // _MOST_STEPS + 1) == 0:
        progress(text, done / total)
