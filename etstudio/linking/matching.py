"""Gives each run to its method."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from etstudio.backends import backend_named, guess_backend_id
from etstudio.linking.events import Events
from etstudio.linking.exported import Exported
from etstudio.linking.signatures import RunSignature, block_signatures
from etstudio.model.columns import NONE, Ints, distinct, ints
from etstudio.model.profile import BlockKind, Notice
from etstudio.model.program import Program
from etstudio.model.record import RecordedMethod
from etstudio.readers import limits


@dataclass(frozen=True)
class DumpHint:
    """What is known about a dump besides its events."""

    file_name: str
    method: str | None = None
    warmup_runs: int = 0


@dataclass
class RunMatching:
    methods: list[Exported]
    signatures: list[list[RunSignature]]  # of each method's blocks
    kind: Ints  # of each block
    method: Ints
    notices: list[Notice]


def match_runs(
    record: Mapping[str, RecordedMethod], program: Program | None, events: Events, hints: Sequence[DumpHint]
) -> RunMatching:
    signatures, signature_of_block = block_signatures(events)
    complete = [
        signatures[at] for at in distinct(signature_of_block[events.blocks.kind == BlockKind.RUN]).tolist()
    ]
    methods, notices = _exported_methods(record, program, complete)
    matcher = _Matcher(methods, any(run.steps for run in signatures), notices)
    kind, method = events.blocks.kind.copy(), np.full(len(signature_of_block), NONE)
    # Blocks of one signature in one dump share their fate; complete runs go first, as they say the most.
    cases = signature_of_block * len(hints) + events.blocks.dump
    _, firsts, case_of_block, counts = np.unique(
        cases, return_index=True, return_inverse=True, return_counts=True
    )
    is_last = np.diff(events.blocks.dump, append=NONE) != 0
    fates = np.stack([kind[firsts], method[firsts]], axis=1)
    for first in sorted(
        firsts[kind[firsts] != BlockKind.LOAD].tolist(), key=lambda first: (kind[first], first)
    ):
        case = case_of_block[first]
        run = signatures[signature_of_block[first]]
        hint = hints[events.blocks.dump[first]]
        fates[case] = matcher.place(
            run, BlockKind(kind[first]), hint, bool(is_last[first]), int(counts[case])
        )
    kind, method = ints(fates[case_of_block]).T
    return RunMatching(matcher.methods, matcher.signatures, kind, method, matcher.finish())


def _exported_methods(
    record: Mapping[str, RecordedMethod], program: Program | None, runs: list[RunSignature]
) -> tuple[list[Exported], list[Notice]]:
    """Where the record and the program disagree, the one that the dump fits is kept."""
    plans = program.plans if program else {}
    working = [name for name, plan in plans.items() if len(plan.opcode)]
    if len(record) == 1 == len(working) and not any(
        own.operators or own.partitions for own in record.values()
    ):
        record = {working[0]: next(iter(record.values()))}  # Without maps, a record does not name its method.
    both = [Exported(name, record.get(name), plans.get(name)) for name in {**record, **plans}]
    reasons = [f"it has no method {name}" for name in record if plans and name not in plans]
    reasons += filter(None, (method.program_conflict() for method in both))
    if not reasons:
        return both, []
    of_record = [Exported(name, own) for name, own in record.items()]
    of_program = [Exported(name, None, plan) for name, plan in plans.items()]
    keeps_record = _fitting_runs(of_record, runs) >= _fitting_runs(of_program, runs)
    message = (
        f"The program was not made from this record: {reasons[0]}. "
        f"The {'program' if keeps_record else 'record'} is left out. Open the files of one export."
    )
    return of_record if keeps_record else of_program, [Notice("mismatch", message)]


def _fitting_runs(methods: list[Exported], runs: list[RunSignature]) -> int:
    return sum(any(method.conflict(run) is None for method in methods) for run in runs)


class _Matcher:
    def __init__(self, methods: list[Exported], has_instructions: bool, notices: list[Notice]) -> None:
        self.methods = list(methods)
        self.signatures: list[list[RunSignature]] = [[] for _ in methods]
        self._exported = [at for at, method in enumerate(methods) if not method.is_constant]
        self._known = len(methods)
        self._has_instructions = has_instructions
        self._notices = notices
        self._misfits: list[tuple[str, int]] = []
        self._seen_kinds: defaultdict[int, dict[int, int]] = defaultdict(dict)  # by method and instruction

    def place(
        self, run: RunSignature, kind: BlockKind, hint: DumpHint, is_last: bool, count: int
    ) -> tuple[int, int]:
        """The kind and the method of blocks like `run`."""
        if not run.steps and self._has_instructions:
            return BlockKind.CONSTANT if kind == BlockKind.RUN else kind, NONE
        if run.is_contradictory:  # Steps can be, when two methods take turns.
            return kind if kind == BlockKind.STEPS else BlockKind.DAMAGED, NONE
        is_complete = kind == BlockKind.RUN
        method = self._exported_method(run, is_complete, hint)
        if method == NONE:
            method = self._seen_method(run, is_complete, self._known)
        if method == NONE and is_complete and is_last and not run.has_jumps:
            # ExecuTorch 0.4 closes a failed run like any other: it shows only by stopping short.
            method = self._seen_method(run, False, 0)
            kind = kind if method == NONE else BlockKind.FAILED
        if method == NONE:
            method = self._new_method(run, hint, count)
        if run not in self.signatures[method]:
            self.signatures[method].append(run)
            self._seen_kinds[method].update((index, step.kind) for index, step in run.steps.items())
        return kind, method

    def finish(self) -> list[Notice]:
        if self._misfits:
            files = "record" if self.methods[0].record else "program"
            runs = sum(count for _, count in self._misfits)
            message = (
                f"{runs} of the dump's runs {'is' if runs == 1 else 'are'} not from this {files}: "
                f"{self._misfits[0][0]}. No time is tied to its nodes for them. Open the {files} that was "
                "exported with the program that ran."
            )
            self._notices.append(Notice("mismatch", message))
        return list(dict.fromkeys(self._notices))

    def _exported_method(self, run: RunSignature, is_complete: bool, hint: DumpHint) -> int:
        methods = self.methods
        fitting = [
            at
            for at in self._exported
            if not run.steps
            or (methods[at].conflict(run, is_complete) is None and self._keeps_kinds(run, at))
        ]
        words = re.split(r"[^a-z0-9]+", hint.file_name.lower())
        for preferred in (
            [at for at in fitting if methods[at].name == (run.label or hint.method)],
            self._nearest(run, fitting) if len(fitting) > 1 and is_complete else fitting,
            [at for at in fitting if self.signatures[at] and not is_complete],
        ):
            fitting = [at for at in preferred if at in fitting] or fitting
        named = [at for at in fitting if f"_{methods[at].name.lower()}_" in f"_{'_'.join(words)}_"]
        if len(fitting) > 1 and is_complete:
            names = " and ".join(methods[at].name for at in fitting)
            chosen = methods[(named or fitting)[0]].name
            way_out = (
                "as the file's name suggests"
                if named
                else "and may be a mix. Trace each method to a dump named after it"
            )
            self._notices.append(
                Notice(
                    "ambiguous-method",
                    f"Runs in {hint.file_name} fit {names} alike. They are shown as {chosen}, {way_out}.",
                )
            )
        return next(iter(named or fitting), NONE)

    def _nearest(self, run: RunSignature, fitting: list[int]) -> list[int]:
        distances = [self.methods[at].distance(run) for at in fitting]
        return [at for at, distance in zip(fitting, distances, strict=True) if distance == min(distances)]

    def _seen_method(self, run: RunSignature, is_complete: bool, first: int) -> int:
        alike = (
            at
            for at in range(first, len(self.methods))
            if self._is_like(run, self.signatures[at], is_complete) and self._keeps_kinds(run, at)
        )
        return next(alike, NONE)

    def _keeps_kinds(self, run: RunSignature, method: int) -> bool:
        """Whether each instruction is of the kind that the method's other runs gave it."""
        seen = self._seen_kinds[method]
        return not seen or all(seen.get(index, step.kind) == step.kind for index, step in run.steps.items())

    @staticmethod
    def _is_like(run: RunSignature, others: list[RunSignature], is_complete: bool) -> bool:
        # A method with many paths has many signatures; the first few settle it.
        return bool(others) and all(_agree(run, other, is_complete) for other in others[:8])

    def _new_method(self, run: RunSignature, hint: DumpHint, count: int) -> int:
        limits.enforce(len(self.methods) + 1, limits.METHODS, "methods")
        if self._known:
            reasons = (self.methods[at].conflict(run) for at in self._exported)
            self._misfits.append((next(filter(None, reasons), "it has no such method"), count))
        name = run.label or hint.method
        if not name or any(method.name == name for method in self.methods):
            name = f"method_{len(self.methods) - self._known}"
        self.methods.append(Exported(name))
        self.signatures.append([])
        return len(self.methods) - 1


def _agree(run: RunSignature, other: RunSignature, is_complete: bool) -> bool:
    """Whether two runs can be of one method."""
    if run.label != other.label or any(
        other.steps.get(index, step) != step for index, step in run.steps.items()
    ):
        return False
    if run.has_jumps != other.has_jumps and (is_complete or run.has_jumps):
        return False
    if not other.has_jumps and not (
        run.steps.keys() == other.steps.keys() if is_complete else run.steps.keys() <= other.steps.keys()
    ):
        return False
    shared = run.events.keys() & other.events.keys()
    return all(_kernel_kinds(run, index) == _kernel_kinds(other, index) for index in shared)


def _kernel_kinds(run: RunSignature, index: int) -> list[tuple[str, str]]:
    """A shader's arguments, and whether a reshape runs at all, can change with a dynamic shape."""
    events = run.events[index]
    return [
        (info.op, info.variant)
        for info in backend_named(guess_backend_id(events[:3])).describe(events)
        if info.op not in ("", "view_copy")
    ]
