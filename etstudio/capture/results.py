"""What a capture ends with: where its results lie, and each pair's comparison."""

import glob
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from etstudio.analysis.latency import spread_of
from etstudio.analysis.microkernels import Registered
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.backends.xnnpack.kernel_log import KERNEL_LOG
from etstudio.capture.config import ExperimentPair
from etstudio.capture.experiment import Experiment
from etstudio.capture.models import find_record
from etstudio.capture.monitor import Monitor
from etstudio.capture.session import CaptureOutcome
from etstudio.comparison import compare_profiles
from etstudio.loading.experiments import KERNEL_LOG_NAME, timed_name
from etstudio.loading.gathering import gather
from etstudio.loading.opening import open_profile
from etstudio.model.inputs import InputFile
from etstudio.model.profile import Profile
from etstudio.presentation.columns import Column
from etstudio.presentation.microkernels import CAVEAT, microkernel_columns, microkernel_summary
from etstudio.readers.manifest import MANIFEST_NAME
from etstudio.reports.pages.blocks import Block, Grid, Heading, Page, Paragraph
from etstudio.reports.pages.diff import comparison_page
from etstudio.reports.pages.profile import profile_page
from etstudio.util.errors import InputError
from etstudio.util.units import TimeFormat, percent_text

_BRIEF_KERNELS = 40


class Results:
    """The experiments that have results, whether of this command, an earlier one or the SME2 kit."""

    def __init__(self, outcome: CaptureOutcome) -> None:
        self._batch, self._failures = outcome.batch, outcome.failures
        paired = [side for pair in self._batch.pairs for side in (pair.a, pair.b)]
        wanted = dict.fromkeys([*self._batch.experiments, *paired])
        located = {each: _locate(each) for each in wanted if each.name not in self._failures}
        self.paths = {each: paths for each, paths in located.items() if paths}
        self.missing = [each for each, paths in located.items() if not paths]
        self.pairs = [pair for pair in self._batch.pairs if pair.a in self.paths and pair.b in self.paths]

    @property
    def to_open(self) -> tuple[list[Path], list[Path]]:
        """A and B of the first pair, timed if there is one; or else the first result, and no B."""
        pair = min(self.pairs, key=lambda pair: pair.a.logs_kernels, default=None)
        if pair:
            return self._with_kernel_log(pair.a), self._with_kernel_log(pair.b)
        first = min(self.paths, key=lambda each: each.logs_kernels, default=None)
        return self._with_kernel_log(first) if first else [], []

    def page(self) -> Page:
        """Every experiment's latency, each pair's comparison, and a report on those in no pair."""
        blocks = list(self._overview())
        for pair in self.pairs:
            blocks += self._pair_blocks(pair)
        for each in (each for each in self.paths if not any(each in pair for pair in self.pairs)):
            blocks += [Heading(each.name, 2), *self._single_blocks(each)]
        return Page(f"Experiments in {self._batch.root}", blocks)

    @cached_property
    def _profiles(self) -> dict[Experiment, Profile]:
        return {each: open_profile(paths) for each, paths in self.paths.items() if not each.logs_kernels}

    def _with_kernel_log(self, experiment: Experiment) -> list[Path]:
        loggers = [
            each for each in self.paths if each.logs_kernels and timed_name(each.name) == experiment.name
        ]
        files = [
            file for logger in loggers[:1] if logger != experiment for file in gather(self.paths[logger])
        ]
        return self.paths[experiment] + [
            file.path for file in files if file.path.name.endswith(KERNEL_LOG_NAME)
        ]

    def _kernel_logs(self, experiment: Experiment) -> dict[InputFile, object]:
        files = gather(self.paths[experiment])
        return {file: KERNEL_LOG.read(file) for file in files if file.kind == KERNEL_LOG.name}

    def _overview(self) -> Iterator[Block]:
        rows = []
        for each, profile in self._profiles.items():
            timing, time = Timing(profile.default_method).in_one_group(), TimeFormat(profile.unit).text
            if spread := spread_of(timing.counted_runs, timing.latencies):
                times = map(time, (timing.typical, spread.median, spread.min))
                name = f"{each.name}, {timing.group_title}" if timing.group else each.name
                rows.append((name, f"{spread.count:,}", *times, percent_text(spread.cv, 1)))
        if rows:
            titles = ("Experiment", "Runs", "Typical", "Median", "Fastest", "CV")
            yield Grid([Column(*column) for column in zip(titles, zip(*rows, strict=True), strict=True)])
        yield from (Paragraph(notice, "warning") for notice in self._batch.notices)
        for name, error in self._failures.items():
            yield Paragraph(f"{name} failed: {error}", "warning")
        for each in self.missing:
            yield Paragraph(f"{each.name} has no results.", "warning")

    def _pair_blocks(self, pair: ExperimentPair) -> Iterator[Block]:
        yield Heading(
            f"{pair.label}: " * bool(pair.label) + f"{pair.a.name} (A) against {pair.b.name} (B)", 2
        )
        if pair.a.logs_kernels or pair.b.logs_kernels:
            yield from self._kernel_blocks(pair.a, pair.b)
            return
        a, b = self._profiles[pair.a], self._profiles[pair.b]
        try:
            comparison = compare_profiles(a, b, RunChoice())
        except InputError as error:
            yield Paragraph(str(error), "warning")
        else:
            yield from _nested(comparison_page(comparison, TimeFormat(a.unit), is_brief=True))

    def _single_blocks(self, experiment: Experiment) -> Iterator[Block]:
        if experiment.logs_kernels:
            return self._kernel_blocks(experiment)
        profile = self._profiles[experiment]
        return _nested(profile_page(profile, RunChoice(), TimeFormat(profile.unit), None))

    def _kernel_blocks(self, *experiments: Experiment) -> Iterator[Block]:
        registered = Registered.among(*map(self._kernel_logs, experiments))
        yield from (Paragraph(microkernel_summary(registered), "lead"), Paragraph(CAVEAT, "muted"))
        yield Grid(microkernel_columns(registered, registered.kernels), brief=_BRIEF_KERNELS)


def _nested(page: Page) -> Iterator[Block]:
    return (replace(block, level=3) if isinstance(block, Heading) else block for block in page.blocks)


def _locate(experiment: Experiment) -> list[Path]:
    """Its capture folder, or else what the kit wrote for it, flat or nested, with the config's model."""
    folder = experiment.folder
    if (folder / MANIFEST_NAME).is_file():
        return [folder]
    ending = f"_{KERNEL_LOG_NAME}" if experiment.logs_kernels else ".etdump"
    names = (glob.escape(stem + ending) for stem in (folder.name, experiment.name))
    found = [
        path for name in names for pattern in (name, f"*/{name}") for path in folder.parent.glob(pattern)
    ]
    program = Path(experiment.request.model)
    if not found or not program.is_file():
        return found[:1]
    return [found[0], program, *filter(None, [find_record(program, experiment.request.record, Monitor())])]
