"""Splitting two runs into rows. Each home is in exactly one row, so the rows add up to the whole change."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum

from etstudio.analysis.categories import category_of
from etstudio.analysis.comparison.kinds import HomeKind, kind_of
from etstudio.analysis.comparison.matching import Matching
from etstudio.analysis.wording import DELEGATE_OVERHEAD
from etstudio.model.columns import NONE
from etstudio.model.profile import Method, Part

ROOT_TITLE = "(top level)"


class RowKind(StrEnum):
    MODULE = "module"
    INSERTED = "inserted"
    UNLINKED = "unlinked"
    INSTRUCTION = "instruction"
    DELEGATE_OTHER = "delegate_other"
    FRAMEWORK = "framework"
    GROUP = "group"  # an operator, a category, a backend or a whole instruction


class Grouping(StrEnum):
    LAYER = "layer"  # kernels and operators where there is no record
    OPERATOR = "operator"
    CATEGORY = "category"
    BACKEND = "backend"
    INSTRUCTION = "instruction"


@dataclass
class Members:
    """One side of a row."""

    homes: list[int] = field(default_factory=list)
    nodes: list[int] = field(default_factory=list)  # a module's own
    module: str | None = None


@dataclass
class Split:
    """A row before it is timed. A side is None if it lacks what the row stands for."""

    kind: RowKind
    title: str
    a: Members | None = None
    b: Members | None = None


_Key = tuple[RowKind, str]


def split_by(matching: Matching, grouping: Grouping) -> list[Split]:
    if grouping == Grouping.LAYER:
        splits = _by_module(matching) if matching.by_module else _by_work(matching)
    else:
        splits = _by_instruction(matching) if grouping == Grouping.INSTRUCTION else []
    return splits + _by_key(matching, grouping, splits)


def _by_module(matching: Matching) -> list[Split]:
    a, b = (
        {path: Members([], layer.nodes, path) for path, layer in layers.items()} for layers in matching.layers
    )
    for method, members in ((matching.a, a), (matching.b, b)):
        for home, node in enumerate(method.homes.node.tolist()):
            if node != NONE:
                members[method.graph.module[node]].homes.append(home)
    partners = {path: a.pop(old) for old, path in matching.paths.items()}
    splits = [Split(RowKind.MODULE, path or ROOT_TITLE, partners.get(path), own) for path, own in b.items()]
    for path, own in a.items():
        splits.append(Split(RowKind.MODULE, matching.title_of_a(path) or ROOT_TITLE, own, None))
    return [split for split in splits if any(side and side.nodes for side in (split.a, split.b))]


def _by_work(matching: Matching) -> list[Split]:
    splits = []
    for i, j in matching.work_pairs:
        title = _work_title(matching.a, i) if j == NONE else _work_title(matching.b, j)
        splits.append(
            Split(RowKind.INSTRUCTION, title, *(None if h == NONE else Members([h]) for h in (i, j)))
        )
    return splits


def _work_title(method: Method, home: int) -> str:
    instruction, kernel = int(method.homes.instruction[home]), int(method.homes.kernel[home])
    if kernel == NONE:
        return _instruction_title(method, instruction)
    place = kernel - method.kernels.of(instruction).start
    return f"{method.kernels.title[kernel]} (kernel {instruction}.{place})"


def _instruction_title(method: Method, instruction: int) -> str:
    title = method.instructions.title[instruction]
    return f"{title} (instruction {instruction})" if method.instructions.op[instruction] else title


def _by_instruction(matching: Matching) -> list[Split]:
    a: dict[int, Members] = defaultdict(Members)
    b: dict[int, Members] = defaultdict(Members)
    for method, members in ((matching.a, a), (matching.b, b)):
        for home, instruction in enumerate(method.homes.instruction[:-1].tolist()):
            members[instruction].homes.append(home)
    return [
        Split(
            RowKind.GROUP,
            _instruction_title(*((matching.b, j) if j in b else (matching.a, i))),
            a.get(i),
            b.get(j),
        )
        for i, j in matching.instruction_pairs
        if i in a or j in b
    ]


def _by_key(matching: Matching, grouping: Grouping, splits: list[Split]) -> list[Split]:
    """Rows for the homes that `splits` leave."""
    a = _grouped(matching.alike_homes[0], grouping, [split.a for split in splits])
    b = _grouped(matching.alike_homes[1], grouping, [split.b for split in splits])
    return [Split(*key, a.get(key), b.get(key)) for key in b | a]


def _grouped(
    alike: dict[HomeKind, list[int]], grouping: Grouping, taken: list[Members | None]
) -> dict[_Key, Members]:
    placed = {home for members in taken if members for home in members.homes}
    groups: dict[_Key, Members] = defaultdict(Members)
    for kind, homes in alike.items():
        if left := [home for home in homes if home not in placed] if placed else homes:
            groups[_key(grouping, kind)].homes += left
    return {key: Members(sorted(members.homes)) for key, members in groups.items()}


def _key(grouping: Grouping, home: HomeKind) -> _Key:
    if home.part == Part.FRAMEWORK:
        return RowKind.FRAMEWORK, "Framework overhead"
    if grouping == Grouping.BACKEND:
        return RowKind.GROUP, home.backend
    if home.part == Part.DELEGATE_OTHER:
        return (
            RowKind.DELEGATE_OTHER,
            f"{home.backend} partitions" if home.is_opaque else f"{DELEGATE_OVERHEAD} ({home.backend})",
        )
    if grouping != Grouping.LAYER:
        return RowKind.GROUP, category_of(home.op) if grouping == Grouping.CATEGORY else kind_of(home.op)
    if home.inserted_title:
        return RowKind.INSERTED, f"{home.inserted_title} (inserted)"
    return RowKind.UNLINKED, f"{kind_of(home.op)} (no node)"
