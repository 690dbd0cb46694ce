"""One model traced in one way, and what every way of tracing provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from etstudio.analysis.noise import ENOUGH_RUNS
from etstudio.capture.inputs import Feed
from etstudio.capture.models import Model
from etstudio.capture.monitor import Monitor
from etstudio.capture.request import DEFAULT_RUNS, DEFAULT_WARMUP, CaptureRequest
from etstudio.readers.manifest import Processor, Round, Untraced
from etstudio.readers.outputs import Outputs

DUMP_NAME, DEBUG_BUFFER_NAME = "run.etdp", "run.debug.bin"


@dataclass(frozen=True)
class Experiment:
    name: str
    folder: Path  # where it ends up
    request: CaptureRequest  # with its own model and options
    extra_args: tuple[str, ...] = ()
    logs_kernels: bool = False  # one untimed run for XNNPACK's log
    label: str = ""  # what its profile goes by, if not its name
    model: Model | None = field(default=None, compare=False)  # if it is exported already

    def runs_of(self, feed: Feed) -> int:
        """Whole passes over the feed. A gate needs five prefills, but a program may be a large one."""
        request = self.request
        if self.logs_kernels or request.tensors:
            return request.runs or 1
        generations = ENOUGH_RUNS if request.is_of_hub else 1
        return request.runs or (generations if feed.prompt_pieces else DEFAULT_RUNS)

    def warmup_of(self, feed: Feed) -> int:
        if self.request.warmup is not None:
            return self.request.warmup
        return 0 if self.request.tensors else 1 if feed.prompt_pieces else DEFAULT_WARMUP


class Tracer(ABC):
    """Leaves its dumps in `stage`, and describes them in its fields for the manifest."""

    def __init__(self, experiment: Experiment, model: Model, stage: Path, monitor: Monitor) -> None:
        self.experiment, self.request, self.model = experiment, experiment.request, model
        self.stage, self.monitor = stage, monitor
        self.runs = experiment.runs_of(model.feed) * len(model.feed.calls)
        self.warmup = experiment.warmup_of(model.feed) * len(model.feed.calls)
        self.indivisible_runs = 1  # A round has a multiple of these.
        self.log: list[str] = []
        self.dumps: dict[str, Round] = {}
        self.threads = self.request.threads
        self.versions: dict[str, str] = {}
        self.device: dict[str, str] = {}
        self.processor: Processor | None = None
        self.runtime = ""
        self.sme: bool | None = None
        self.untraced: Untraced | None = None
        self.inputs_sha256 = model.feed.sha256
        self.outputs: Outputs = {}  # for the feed's first call, where the tracer can tell
        self.held_out_outputs: list[Outputs] = []  # for each of the model's held-out calls

    @property
    def probes(self) -> bool:
        """Whether `finish` should measure the ceilings. Only true times are set against them."""
        return not (self.request.tensors or self.experiment.logs_kernels)

    @property
    def probe_dump(self) -> Path:
        return self.stage.with_name(f"{self.stage.name}-probe.etdp")

    @abstractmethod
    def start(self) -> None:
        """Begin whatever is slow and untimed."""

    def wait_until_ready(self) -> None:  # noqa: B027
        """After this, nothing happens in the background that could disturb another's round."""

    @abstractmethod
    def run_round(self, runs: int, on_progress: Callable[[int], None]) -> None:
        """`on_progress` takes the runs done in this round."""

    def finish(self) -> None:  # noqa: B027
        """Write what is not written yet."""

    def close(self) -> None:  # noqa: B027
        """End whatever still runs."""

    @abstractmethod
    def no_dump_cause(self) -> str:
        """Why a run could succeed and record nothing."""


class NoTracer(Tracer):
    """For a program that cannot run here: its capture holds its compiler's estimates, and no dump."""

    def start(self) -> None:
        pass

    def run_round(self, runs: int, on_progress: Callable[[int], None]) -> None:
        pass

    def no_dump_cause(self) -> str:
        return "nothing was run."
