"""Runs a capture: its experiments take turns, so that load and heat fall on all of them alike."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec

from etstudio.capture.android import Android, is_for_android
from etstudio.capture.builtin.launcher import Launcher
from etstudio.capture.builtin.tracer import BuiltinTracer
from etstudio.capture.config import Batch, ExperimentPair, read_config
from etstudio.capture.devices import Device
from etstudio.capture.environment import has_own_runtime
from etstudio.capture.experiment import Experiment, NoTracer, Tracer
from etstudio.capture.finishing import finish_capture
from etstudio.capture.folders import reserved, scratch_in, unused_folder
from etstudio.capture.heat import HeatWatch
from etstudio.capture.hosts import Host, ThisMachine
from etstudio.capture.labels import labelled, model_labels
from etstudio.capture.models import Model, check_model_exists, model_file, model_stem, prepare_model
from etstudio.capture.monitor import Monitor
from etstudio.capture.paths import naming_refusals
from etstudio.capture.python_tracer import PythonTracer
from etstudio.capture.request import DEFAULT_ROUNDS, CaptureRequest, check_affinity
from etstudio.capture.revisions import revision_of
from etstudio.capture.runner_packages import is_built_for_this_machine
from etstudio.capture.runner_tracer import RunnerTracer
from etstudio.capture.sme import with_both_sme_states
from etstudio.capture.ssh import Ssh
from etstudio.readers.manifest import Revision
from etstudio.util.errors import CaptureError, InputError

Failures = dict[str, CaptureError | InputError]


@dataclass(frozen=True)
class CaptureOutcome:
    batch: Batch
    failures: Failures  # by experiment; the others are in their folders


def capture(request: CaptureRequest, monitor: Monitor) -> CaptureOutcome:
    """Raises if nothing could start. One experiment's failure does not stop the others."""
    with naming_refusals(request.model):
        batch = labelled(batch_of(request), request.labels)
    for notice in batch.notices:
        monitor.note(notice)
    if request.analysis_only:
        return CaptureOutcome(batch, {})
    failures = run_experiments(batch.experiments, request, batch.root, monitor, request.command)
    return CaptureOutcome(batch, failures)


def run_experiments(
    experiments: list[Experiment], request: CaptureRequest, root: Path, monitor: Monitor, command: list[str]
) -> Failures:
    """`command` is what their manifests say was asked."""
    with ExitStack() as folders:
        with naming_refusals(request.model):
            for experiment in experiments:
                check_model_exists(experiment.request.model)
                folders.enter_context(reserved(experiment.folder, request.overwrite))
        with scratch_in(root) as scratch, ExitStack() as cleanup:
            session = _Session(request, command, scratch, monitor, cleanup)
            session.run(experiments)
    return session.failures


def batch_of(request: CaptureRequest) -> Batch:
    request.check()
    batch = with_both_sme_states(read_config(request) if request.is_config else _batch_of_models(request))
    if request.cool_to is not None and not any(each.request.names_device for each in batch.experiments):
        raise InputError("--cool-to is for a device. Name one with --adb or --ssh.")
    return batch


def needs_python(request: CaptureRequest) -> bool:
    """Of a model, not a config."""
    return request.exports or not (request.runner or _is_for_builtin(request))


def _is_for_builtin(request: CaptureRequest) -> bool:
    """Also a program for which there is no Python, as in the installed app."""
    wants_other = request.runner or request.python or request.imports or request.exports
    return request.uses_builtin_runner or (
        not (wants_other or has_own_runtime()) and is_built_for_this_machine()
    )


def _batch_of_models(request: CaptureRequest) -> Batch:
    if request.runner:
        request.check_for_runner()
        _check_runner(request.runner)
        request = replace(request, adb=request.adb or (not request.ssh and is_for_android(request.runner)))
    if request.cpu_affinity:
        check_affinity(request.cpu_affinity)
        if not request.names_device:
            raise InputError("--cpu-affinity is for a device. On this machine, start etstudio under taskset.")
    name = model_file(request.model).name
    root = request.output or unused_folder(Path("captures", model_stem(request.model)))
    if not request.vs:
        return Batch(root, [Experiment(name, root, request, label=root.resolve().name)], [])
    label_a, label_b = model_labels(request.model, request.vs)
    other = replace(request, model=request.vs, record=None)
    a = Experiment(f"A ({name})", root / "a", request, label=label_a)
    b = Experiment(f"B ({model_file(request.vs).name})", root / "b", other, label=label_b)
    return Batch(root, [a, b], [ExperimentPair(a, b)])


def runs_in_round(runs: int, rounds: int, number: int) -> int:
    """As even as can be, and adding up to `runs`; the first round is never empty."""
    return runs // rounds + (number < runs % rounds)


def _check_runner(runner: Path) -> None:
    if not runner.is_file():
        raise InputError(f"{runner}: no such runner. Build an executor_runner, and name its file.")


class _Session:
    def __init__(
        self, request: CaptureRequest, command: list[str], scratch: Path, monitor: Monitor, cleanup: ExitStack
    ) -> None:
        self._request, self._scratch, self._monitor, self._cleanup = request, scratch, monitor, cleanup
        self._command = command
        self._models: dict[str, Model] = {}
        self._revisions: dict[str, Revision | None] = {}
        self._tracers: list[Tracer] = []
        self._here = ThisMachine(scratch, monitor)
        self._device: Device | None = None
        self._heat: HeatWatch | None = None
        self._launchers: dict[Host, Launcher] = {}
        self.failures: Failures = {}

    def run(self, experiments: list[Experiment]) -> None:
        self._find_hosts([each.request for each in experiments])
        models = {each.request.model for each in experiments}
        self._revisions = {model: revision_of(model_file(model)) for model in models}
        for request in (each.request for each in experiments if not each.model):
            if request.model not in self._models:
                folder = self._scratch / f"model-{len(self._models)}"
                self._models[request.model] = prepare_model(request, folder, self._monitor)
        for number, experiment in enumerate(experiments):
            self._attempt(
                experiment, partial(self._start, experiment, self._scratch / f"experiment-{number}")
            )
        self._each(lambda tracer: tracer.wait_until_ready())
        timed = sum(not tracer.experiment.logs_kernels for tracer in self._tracers)
        rounds = self._request.rounds or (DEFAULT_ROUNDS if timed > 1 else 1)
        for number in range(rounds):
            self._each(partial(self._run_round, rounds, number))

    def _find_hosts(self, requests: list[CaptureRequest]) -> None:
        """A missing device, runner or core is quick to find, and an export is slow."""
        asked = self._request
        if any(each.names_device for each in requests):
            device: Device = (
                Ssh(asked.ssh, self._scratch, self._monitor)
                if asked.ssh
                else Android(asked.serial, asked.remote_device, self._scratch, self._monitor)
            )
            self._device = self._cleanup.enter_context(closing(device))
            self._heat = HeatWatch(device.sense, asked.cool_to, self._monitor)
            device.cores(asked.cpu_affinity)
        for request in filter(_is_for_builtin, requests):
            if (host := self._host_of(request)) not in self._launchers:
                self._launchers[host] = Launcher(host)
            if asked.sme in ("on", "both"):
                self._launchers[host].require_sme()

    def _start(self, experiment: Experiment, stage: Path) -> None:
        request, model = experiment.request, experiment.model or self._models[experiment.request.model]
        self._monitor.progress(experiment.name, "pushing" if request.names_device else "loading", None)
        stage.mkdir()
        tracer: Tracer
        if request.runner:
            request.check_for_runner()
            _check_runner(request.runner)
            tracer = RunnerTracer(experiment, model, stage, self._monitor, self._host_of(request))
        elif _is_for_builtin(request):
            launcher = self._launchers[self._host_of(request)]
            tracer = BuiltinTracer(experiment, model, stage, self._monitor, launcher)
        elif model.vela_files:
            self._save(NoTracer(experiment, model, stage, self._monitor))
            return
        else:
            if request.only_estimates:
                self._monitor.note(
                    f"{experiment.name}: no part of it is for the NPU, so it runs on this machine."
                )
            tracer = PythonTracer(experiment, model, stage, self._monitor)
        self._tracers.append(self._cleanup.enter_context(closing(tracer)))
        tracer.start()

    def _host_of(self, request: CaptureRequest) -> Host:
        return self._device if self._device and request.names_device else self._here

    def _run_round(self, rounds: int, number: int, tracer: Tracer) -> None:
        unit = tracer.indivisible_runs
        *earlier, runs = (runs_in_round(tracer.runs // unit, rounds, at) * unit for at in range(number + 1))
        before = sum(earlier)

        def show(done: int) -> None:
            text = f"{before + done} of {tracer.runs} runs"
            self._monitor.progress(tracer.experiment.name, text, (before + done) / tracer.runs)

        if runs:
            with self._watching_heat(tracer):
                show(0)
                tracer.run_round(runs, show)
            if before + runs == tracer.runs:
                self._save(tracer)

    @contextmanager
    def _watching_heat(self, tracer: Tracer) -> Iterator[None]:
        if not (self._heat and tracer.request.names_device) or tracer.experiment.logs_kernels:
            yield
            return
        cores = self._host_of(tracer.request).cores(tracer.request.cpu_affinity)
        before = self._heat.before_round(tracer.experiment.name, cores)
        yield
        name, made = tracer.dumps.popitem()
        tracer.dumps[name] = msgspec.structs.replace(made, before=before, after=self._heat.after_round(cores))

    def _save(self, tracer: Tracer) -> None:
        tracer.finish()
        tracer.close()
        finish_capture(tracer, self._command, self._revisions[tracer.request.model])
        self._monitor.progress(tracer.experiment.name, "saved", 1)

    def _each(self, step: Callable[[Tracer], None]) -> None:
        for tracer in self._tracers:
            if tracer.experiment.name not in self.failures:
                self._attempt(tracer.experiment, partial(step, tracer))
            if tracer.experiment.name in self.failures:
                tracer.close()  # One that timed out would go on taking the processor from the others.

    def _attempt(self, experiment: Experiment, step: Callable[[], None]) -> None:
        try:
            step()
        except (CaptureError, InputError) as error:
            self.failures[experiment.name] = error
            self._monitor.progress(experiment.name, "failed", 0)
