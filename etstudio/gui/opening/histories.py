"""Opening a folder as a history."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from etstudio.gui.opening.requests import Loaded, OpenRequest, Source

if TYPE_CHECKING:
    from etstudio.analysis.timing import RunChoice
    from etstudio.comparison.history import History


def is_history(source: Source) -> bool:
    from etstudio.loading.series import is_series

    return len(source.paths) == 1 and is_series(source.paths[0])


def load_history(
    folder: Path, choice: "RunChoice", unit: str | None, pool: bool, progress: Callable[[str, float], None]
) -> "History":
    """The loader's job. It is of every method and group, since the window can switch between them."""
    from etstudio.comparison.history import history_of

    return history_of(folder, replace(choice, group=None), None, unit, pool, progress)


def request_for(history: "History", request: OpenRequest, pool: bool) -> OpenRequest:
    """It keeps the pair of `request` if both are points. Else it shows the main step, or the newest two."""
    from etstudio.presentation.history import leading_step

    a, b = (
        history.place_of(own.profile) if isinstance(own, Loaded) else None for own in (request.a, request.b)
    )
    if a is None or b is None:
        step = leading_step(history)
        a, b = (step.before, step.after) if step else (len(history.points) - 2, len(history.points) - 1)
        request = replace(
            request, method=request.method or (step.work.method if step and step.work else None)
        )
    first, second = (Source((history.points[at].path,), pool) for at in (a, b))
    return replace(request, a=first, b=second, lineup=None, history=history)


def label_in(history: "History | None", loaded: Loaded) -> str | None:
    if history is None or (place := history.place_of(loaded.profile)) is None:
        return None
    from etstudio.presentation.history import point_names

    return point_names(history)[place]
