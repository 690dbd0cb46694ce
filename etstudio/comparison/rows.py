"""Splitting two runs into rows. Each cost centre is in one row, so the rows add up to the whole change."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum

from etstudio.analysis.groupings import FRAMEWORK, Grouping, name_across_builds
from etstudio.analysis.labels import DELEGATE_OVERHEAD
from etstudio.comparison.kinds import CentreTraits
from etstudio.comparison.matching import Matching
from etstudio.model.columns import NONE
from etstudio.model.operators import kind_of
from etstudio.model.profile import Method, Part

ROOT_TITLE = "(top level)"


class ChangeKind(StrEnum):
    MODULE = "module"
    INSERTED = "inserted"
    UNLINKED = "unlinked"
    INSTRUCTION = "instruction"
    DELEGATE_OTHER = "delegate_other"
    FRAMEWORK = "framework"
    GROUP = "group"  # an operator, a category, a backend or a whole instruction


@dataclass
class Members:
    """One side of a row."""

    centres: list[int] = field(default_factory=list)
    nodes: list[int] = field(default_factory=list)  # a module's own
    module: str | None = None


@dataclass
class UntimedRow:
    """A row before it is timed. A side is None if it lacks what the row stands for."""

    kind: ChangeKind
    title: str
    a: Members | None = None
    b: Members | None = None


_Key = tuple[ChangeKind, str]


def split_by(matching: Matching, grouping: Grouping) -> list[UntimedRow]:
    if grouping == Grouping.LAYER:
        splits = _by_module(matching) if matching.by_module else _by_work(matching)
    else:
        splits = _by_instruction(matching) if grouping == Grouping.INSTRUCTION else []
    return splits + _by_key(matching, grouping, splits)


def _by_module(matching: Matching) -> list[UntimedRow]:
    a, b = (
        {path: Members([], layer.nodes, path) for path, layer in layers.items()} for layers in matching.layers
    )
    for method, members in ((matching.a, a), (matching.b, b)):
        for centre, node in enumerate(method.cost_centres.node.tolist()):
            if node != NONE:
                members[method.graph.module[node]].centres.append(centre)
    partners = {path: a.pop(old) for old, path in matching.paths.items()}
    splits = [
        UntimedRow(ChangeKind.MODULE, path or ROOT_TITLE, partners.get(path), own) for path, own in b.items()
    ]
    for path, own in a.items():
        splits.append(UntimedRow(ChangeKind.MODULE, matching.title_of_a(path) or ROOT_TITLE, own, None))
    return [split for split in splits if any(side and side.nodes for side in (split.a, split.b))]


def _by_work(matching: Matching) -> list[UntimedRow]:
    splits = []
    for i, j in matching.work_pairs:
        title = _work_title(matching.a, i) if j == NONE else _work_title(matching.b, j)
        splits.append(
            UntimedRow(ChangeKind.INSTRUCTION, title, *(None if h == NONE else Members([h]) for h in (i, j)))
        )
    return splits


def _work_title(method: Method, centre: int) -> str:
    instruction, kernel = (
        int(method.cost_centres.instruction[centre]),
        int(method.cost_centres.kernel[centre]),
    )
    if kernel == NONE:
        return _instruction_title(method, instruction)
    place = kernel - method.kernels.of(instruction).start
    return f"{method.kernels.title[kernel]} (kernel {instruction}.{place})"


def _instruction_title(method: Method, instruction: int) -> str:
    title = method.instructions.title[instruction]
    return f"{title} (instruction {instruction})" if method.instructions.op[instruction] else title


def _by_instruction(matching: Matching) -> list[UntimedRow]:
    a: dict[int, Members] = defaultdict(Members)
    b: dict[int, Members] = defaultdict(Members)
    for method, members in ((matching.a, a), (matching.b, b)):
        for centre, instruction in enumerate(method.cost_centres.instruction[:-1].tolist()):
            members[instruction].centres.append(centre)
    return [
        UntimedRow(
            ChangeKind.GROUP,
            _instruction_title(*((matching.b, j) if j in b else (matching.a, i))),
            a.get(i),
            b.get(j),
        )
        for i, j in matching.instruction_pairs
        if i in a or j in b
    ]


def _by_key(matching: Matching, grouping: Grouping, splits: list[UntimedRow]) -> list[UntimedRow]:
    """Rows for the cost centres that `splits` leave."""
    a = _grouped(matching.alike_centres[0], grouping, [split.a for split in splits])
    b = _grouped(matching.alike_centres[1], grouping, [split.b for split in splits])
    return [UntimedRow(*key, a.get(key), b.get(key)) for key in b | a]


def _grouped(
    alike: dict[CentreTraits, list[int]], grouping: Grouping, taken: list[Members | None]
) -> dict[_Key, Members]:
    placed = {centre for members in taken if members for centre in members.centres}
    groups: dict[_Key, Members] = defaultdict(Members)
    for kind, centres in alike.items():
        if left := [centre for centre in centres if centre not in placed] if placed else centres:
            groups[_key(grouping, kind)].centres += left
    return {key: Members(sorted(members.centres)) for key, members in groups.items()}


def _key(grouping: Grouping, centre: CentreTraits) -> _Key:
    if centre.part == Part.FRAMEWORK:
        return ChangeKind.FRAMEWORK, FRAMEWORK.name
    if centre.part == Part.DELEGATE_OTHER and grouping != Grouping.BACKEND:
        rest = (
            f"{centre.backend} partitions" if centre.is_opaque else f"{DELEGATE_OVERHEAD} ({centre.backend})"
        )
        return ChangeKind.DELEGATE_OTHER, centre.title or rest
    if grouping != Grouping.LAYER:
        return ChangeKind.GROUP, name_across_builds(grouping, centre.op, centre.backend)
    if centre.title:
        return ChangeKind.INSERTED, f"{centre.title} (inserted)"
    return ChangeKind.UNLINKED, f"{kind_of(centre.op)} (no node)"
