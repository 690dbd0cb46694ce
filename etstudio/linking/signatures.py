"""What a run executed. A dump names no method, so this is all there is to recognise one by."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from etstudio.linking.events import Events
from etstudio.model.columns import Ints, ints, offsets_of
from etstudio.model.operator_names import UNNAMED, OperatorName, parse_operator
from etstudio.model.profile import InstructionKind
from etstudio.model.program import Opcode, Plan
from etstudio.model.trace import LoggedEvent

JUMP = "JF_CALL"
_OTHER_NAMES = {Opcode.MOVE: "MOVE_CALL", Opcode.JUMP: JUMP, Opcode.FREE: "FREE_CALL"}


class Step(NamedTuple):
    """One instruction. A jump, move or free has its event's name as its `op`."""

    kind: int  # InstructionKind
    name: OperatorName = UNNAMED


@dataclass(eq=False)
class RunSignature:
    steps: dict[int, Step]  # by instruction
    events: dict[int, tuple[LoggedEvent, ...]] = field(default_factory=dict)  # of each delegate, once each
    label: str = ""
    is_contradictory: bool = False  # some instruction is logged as two kinds

    @property
    def has_jumps(self) -> bool:
        return any(step.name.op == JUMP for step in self.steps.values())


def block_signatures(events: Events) -> tuple[list[RunSignature], Ints]:
    """The distinct signatures, and each block's."""
    blocks, calls, backend = events.blocks, events.calls, events.backend
    keys = _mixed(1, blocks.label, blocks.kind)
    np.add.at(keys, calls.block, _mixed(2, calls.instruction, ints(calls.name) * 4 + calls.kind))
    first_event = offsets_of(np.bincount(backend.call, minlength=len(calls.block)))
    place = np.arange(len(backend.call)) - first_event[backend.call]
    np.add.at(
        keys,
        calls.block[backend.call],
        _mixed(3, ints(calls.instruction[backend.call]) << 24 | place, ~backend.name),
    )
    _, examples, signature_of_block = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(examples)
    signatures = [_signature(events, block, first_event) for block in examples[order].tolist()]
    return signatures, np.argsort(order)[signature_of_block]


def plan_signature(plan: Plan) -> RunSignature:
    """Every instruction of a program, whether it runs or not."""
    operators = [Step(InstructionKind.OPERATOR, parse_operator(name)) for name in plan.operators]
    fixed = {
        int(code): Step(InstructionKind.OTHER, parse_operator(name)) for code, name in _OTHER_NAMES.items()
    }
    fixed[Opcode.DELEGATE] = Step(InstructionKind.DELEGATE)
    pairs = enumerate(zip(plan.opcode.tolist(), plan.callee.tolist(), strict=True))
    return RunSignature({index: fixed.get(code) or operators[callee] for index, (code, callee) in pairs})


def _signature(events: Events, block: int, first_event: Ints) -> RunSignature:
    calls, backend, names = events.calls, events.backend, events.names
    first, end = np.searchsorted(calls.block, np.array([block, block + 1], calls.block.dtype)).tolist()
    ids, places, id_of_call = np.unique(calls.instruction[first:end], return_index=True, return_inverse=True)
    rows = places + first
    columns = zip(ids.tolist(), calls.kind[rows].tolist(), calls.name[rows].tolist(), strict=True)
    steps = {
        index: Step(kind, parse_operator(names[name]) if name >= 0 else UNNAMED)
        for index, kind, name in columns
    }
    logged: dict[int, dict[int, int]] = {}
    own = slice(first_event[first], first_event[end])
    owners = calls.instruction[backend.call[own]].tolist()
    for index, name, metadata in zip(
        owners, backend.name[own].tolist(), backend.metadata[own].tolist(), strict=True
    ):
        logged.setdefault(index, {}).setdefault(name, metadata)
    blobs, label = events.metadata_blobs, events.blocks.label[block]
    listed = {
        index: tuple(
            LoggedEvent(names[name], blobs[blob] if blob >= 0 else b"") for name, blob in found.items()
        )
        for index, found in logged.items()
    }
    is_contradictory = bool((calls.kind[first:end] != calls.kind[rows][id_of_call]).any())
    return RunSignature(steps, listed, names[label] if label >= 0 else "", is_contradictory)


def _mixed(table: int, high: Ints, low: Ints) -> Ints:
    """A hash of each pair, whose sums tell sets of pairs apart. `table` keeps unlike pairs apart."""
    mixed = ints(high).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + ints(low).view(np.uint64)
    mixed += np.uint64(table * 0x94D049BB133111EB % 2**64)  # Also, a pair of zeros must not hash to 0.
    for _ in range(2):
        mixed ^= mixed >> np.uint64(31)
        mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray(mixed ^ (mixed >> np.uint64(29)))
