"""One run's tensors with their summaries. This is where a debug buffer is read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from etstudio.analysis.tensors.logged import LoggedTensor, Place, TensorSource
from etstudio.analysis.tensors.values import Array, Summary, has_nan, read_values, summarise
from etstudio.loading.debug_buffers import BufferSearch, opened_buffer
from etstudio.model.profile import Method, Profile
from etstudio.util.progress import Progress, report_step

_GLANCE_BYTES = 64 * 2**20


@dataclass(frozen=True)
class RunTensors:
    run_titles: list[str] = field(default_factory=list)  # of all the method's runs that log tensors
    run: int = 0  # among those
    tensors: list[LoggedTensor] = field(default_factory=list)
    search: BufferSearch = field(default_factory=BufferSearch)

    @contextmanager
    def reading(self) -> Iterator[Callable[[LoggedTensor], Array | None]]:
        """A reader of tensors. Keep no array that it gives: each holds the file open."""
        if self.search.buffer is None:
            yield lambda _: None
            return
        with opened_buffer(self.search.buffer) as data:
            yield lambda tensor: read_values(tensor, data)


class Study(NamedTuple):
    logged: RunTensors
    summaries: list[Summary | None]  # None where a tensor cannot be read
    first_nan: int | None  # tensor


def run_tensors(profile: Profile, method: Method, run: int = 0) -> RunTensors:
    """`run` counts the runs that log tensors, and stops at the last."""
    if not profile.logs_tensors or not (source := TensorSource(profile, method)).runs:
        return RunTensors()
    run = min(run, len(source.runs) - 1)
    chosen = source.runs[run]
    return RunTensors([own.title for own in source.runs], run, source.tensors(chosen), source.search(chosen))


def study_tensors(method: Method, logged: RunTensors, progress: Progress | None = None) -> Study:
    summaries = []
    with logged.reading() as read:
        for index, tensor in enumerate(logged.tensors):
            report_step(progress, "Reading tensors", index, len(logged.tensors))
            values = read(tensor)
            summaries.append(None if values is None else summarise(values))
    with_nans = (at for at, summary in enumerate(summaries) if summary and summary.nans)
    return Study(
        logged, summaries, next((at for at in with_nans if _is_computed(method, logged.tensors[at])), None)
    )


def glance_for_nan(method: Method, logged: RunTensors) -> tuple[LoggedTensor, bool] | None:
    """A tensor with a NaN, and whether it is the first. Reads the run's start and its results, no more."""
    results = [tensor for tensor in logged.tensors if tensor.place == Place.RESULT]
    with logged.reading() as read:
        for tensors in (logged.tensors, results):
            budget = _GLANCE_BYTES
            for tensor in tensors:
                if (budget := budget - tensor.nbytes) < 0:
                    break
                if (values := read(tensor)) is not None and has_nan(values) and _is_computed(method, tensor):
                    return tensor, tensors is logged.tensors
    return None


def _is_computed(method: Method, tensor: LoggedTensor) -> bool:
    """`torch.empty` returns whatever was in its place."""
    return tensor.instruction < 0 or not method.instructions.op[tensor.instruction].lstrip("_").startswith(
        "empty"
    )
