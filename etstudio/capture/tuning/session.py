"""Runs a tuning. Short trials steer it, and at the end all variants are timed in turns."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from etstudio.analysis.timing import RunChoice
from etstudio.capture.experiment import Experiment
from etstudio.capture.exporting import source_name
from etstudio.capture.failures import RunnerError
from etstudio.capture.folders import reserved, scratch_in
from etstudio.capture.held_out import HeldOutExamples
from etstudio.capture.models import EXAMPLE_NAME, Model, model_in
from etstudio.capture.monitor import Cancelled, Monitor
from etstudio.capture.paths import naming_refusals
from etstudio.capture.request import CaptureRequest
from etstudio.capture.session import Failures, batch_of, run_experiments
from etstudio.capture.tuning import plan
from etstudio.capture.tuning.exports import Exports, check_root
from etstudio.capture.tuning.plan import Facts, Trial
from etstudio.capture.tuning.request import TuneRequest
from etstudio.capture.tuning.workers import Workers
from etstudio.capture.variants import Variant
from etstudio.comparison.ranking import Ranking, rank_entries
from etstudio.loading.candidates import Candidate, open_candidates
from etstudio.model.profile import Notice
from etstudio.readers.ranking import RANKING_NAME
from etstudio.reports.rank_formats import render_ranking
from etstudio.util.errors import InputError
from etstudio.util.saving import save_text
from etstudio.util.units import TimeFormat, first_few

_TRIAL_RUNS, _TRIAL_ROUNDS = 4, 2
_TIMED_S, _FEWEST_RUNS, _MOST_RUNS = 3, 10, 100  # for each variant
_REPAIR_ATTEMPTS = 2


@dataclass(frozen=True)
class TuneOutcome:
    root: Path  # holds a capture folder for each variant that ran
    ranking: Ranking
    is_interrupted: bool


def tune(request: TuneRequest, monitor: Monitor) -> TuneOutcome:
    """Raises if no variant could be measured. After Cancel, it returns those that were."""
    root = request.capture.output or request.default_folder()
    with naming_refusals(request.capture.model):
        request.check()
        experiment, *others = batch_of(request.capture).experiments
        if others:
            raise InputError("Variants are compared in one set-up at a time. Tune once for each.")
        check_root(root, request.capture)
    with (
        scratch_in(root) as scratch,
        reserved(root / ".tuning", overwrite=False),
        closing(Workers(request, scratch, monitor)) as workers,
    ):
        tuning = _Tuning(request, experiment.request, root, scratch, workers, monitor)
        try:
            tuning.run()
        except Cancelled:
            if not tuning.trials:
                raise
            message = "Tuning was stopped. Some variants may be missing, and the times rest on a few runs."
            tuning.notices.append(Notice("interrupted", message))
        ranking = tuning.ranking()
        save_text(root / RANKING_NAME, render_ranking(ranking, "json", TimeFormat()))
    return TuneOutcome(root, ranking, monitor.cancelled.is_set())


class _Tuning:
    def __init__(
        self,
        request: TuneRequest,
        base: CaptureRequest,
        root: Path,
        scratch: Path,
        workers: Workers,
        monitor: Monitor,
    ) -> None:
        self._request, self._root, self._scratch = request, root, scratch
        self._base, self._workers, self._monitor = replace(base, overwrite=True), workers, monitor
        try:
            self._facts = msgspec.convert(workers.ask("describe", folder=str(scratch)), Facts)
        except RunnerError as error:
            raise RunnerError(f"{base.model}: {error}", error.log) from error
        monitor.progress(source_name(base.model), "loaded", 1)
        workers.allow_for(self._facts.weight_bytes)
        self._exports = Exports(root, base.model, self._facts.fingerprint, workers, monitor)
        self._variants: list[Variant] = []
        self._models: dict[Variant, Model] = {}
        self._failures: Failures = {}
        self.trials: dict[Variant, Trial] = {}
        self.notices = list(plan.accuracy_notices(self._facts, bool(request.data)))

    def run(self) -> None:
        if self._request.variants:
            self._try(self._request.named_variants)
        else:
            self._try([Variant(), *plan.speed_rewrites(self._facts)])
            self._try(plan.precisions(self._facts, self.trials))
        latest = self._variants
        for _ in range(_REPAIR_ATTEMPTS):
            latest = self._repairs(plan.worth_repairing(latest, self.trials))
            self._try(latest)
        self._workers.close()
        self._capture([self._experiment(variant, self._runs_of(variant)) for variant in self.trials])

    def ranking(self) -> Ranking:
        candidates = [
            Candidate(variant.name, (), str(self._failures[variant.name]))
            if variant.name in self._failures
            else self._candidate(variant)
            for variant in self._variants
            if variant in self.trials or variant.name in self._failures
        ]
        return rank_entries(open_candidates(candidates), RunChoice(), self._request.min_cosine, self.notices)

    def _try(self, variants: Sequence[Variant]) -> None:
        """Nothing is exported while anything is timed."""
        self._variants = [*self._variants, *variants]
        for variant in variants:
            self._monitor.progress(variant.name, "waiting", 0)
        self._workers.each(self._export, variants)
        exported = [variant for variant in variants if variant in self._models]
        self._capture(
            [self._experiment(variant, _TRIAL_RUNS, warmup=1) for variant in exported], _TRIAL_ROUNDS
        )
        for variant in exported:
            if variant.name not in self._failures:
                self.trials[variant] = self._trial(variant)
        if not self.trials:
            raise next(iter(self._failures.values()))

    def _export(self, variant: Variant) -> None:
        self._monitor.check()
        try:
            self._exports.make(variant)
            self._models[variant] = self._model(variant)
        except RunnerError as error:
            self._failures[variant.name] = RunnerError(f"The export failed: {error}", error.log)
        except InputError as error:
            self._failures[variant.name] = error
        if variant.name in self._failures:
            self._monitor.progress(variant.name, "failed", 0)

    def _model(self, variant: Variant) -> Model:
        monitor = self._monitor if variant == Variant() else Monitor()  # The notes are the same for all.
        model = model_in(self._exports.folder_of(variant), self._base, monitor, self._scratch / EXAMPLE_NAME)
        return replace(
            model, held_out=HeldOutExamples.read(model.interface, self._scratch, self._facts.examples)
        )

    def _experiment(self, variant: Variant, runs: int, warmup: int | None = None) -> Experiment:
        request = replace(self._base, runs=runs, warmup=self._base.warmup if warmup is None else warmup)
        return Experiment(variant.name, self._root / variant.name, request, model=self._models[variant])

    def _runs_of(self, variant: Variant) -> int:
        """Of its whole feed, which for a language model is a generation."""
        feed_s = self.trials[variant].fastest_s * len(self._models[variant].feed.calls)
        return self._base.runs or min(max(int(_TIMED_S / feed_s), _FEWEST_RUNS), _MOST_RUNS)

    def _capture(self, experiments: list[Experiment], rounds: int | None = None) -> None:
        if experiments:
            request = replace(self._base, rounds=rounds or self._base.rounds)
            command = self._request.command
            self._failures |= run_experiments(experiments, request, self._root, self._monitor, command)

    def _candidate(self, variant: Variant) -> Candidate:
        return Candidate(variant.name, (self._root / variant.name,))

    def _trial(self, variant: Variant) -> Trial:
        candidates = open_candidates([self._candidate(variant)])
        (row,) = rank_entries(candidates, RunChoice(), self._request.min_cosine).rows
        assert row.timing
        fastest_ns = max(float(row.timing.latencies.min()), 1)
        cosine = "" if row.cosine is None else f", cosine {row.cosine:.4f}"
        self._monitor.progress(variant.name, f"about {TimeFormat().text(fastest_ns)}{cosine}", 1)
        by_tokens = (row.closeness or 0) >= self._request.min_cosine and not row.meets_limit
        closeness = row.same_next_tokens if by_tokens else row.closeness
        return Trial(fastest_ns / 1e9, closeness, bool(row.meets_limit), by_tokens)

    def _repairs(self, damaged: Sequence[Variant]) -> list[Variant]:
        found: dict[Variant, Variant | None] = {}

        def search(variant: Variant) -> None:
            found[variant] = self._repair(variant)

        self._workers.each(search, damaged)
        return [repair for variant in damaged if (repair := found[variant])]

    def _repair(self, variant: Variant) -> Variant | None:
        try:
            repair, layers = self._exports.repaired(variant, self.trials[variant], self._request.min_cosine)
        except RunnerError as error:
            repair, outcome = None, f"{variant.name}: the search for its damaging layers failed: {error}"
        else:
            if repair and len(repair.keep_float) > len(variant.keep_float):
                names = first_few([layer or "the top level" for layer in repair.keep_float], 4)
                outcome = (
                    f"{repair.name} keeps {len(repair.keep_float)} of {layers} layers in float: {names}."
                )
            else:
                repair, outcome = None, f"{variant.name}: no layers were found whose floats would mend it."
        self.notices.append(Notice("kept-in-float", outcome))
        return repair
