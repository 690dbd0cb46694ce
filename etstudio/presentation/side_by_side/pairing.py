"""Two profiles' nodes and work in one order: that of the side which is split into more partitions."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from etstudio.comparison import MethodComparison
from etstudio.model.columns import NONE, Ints
from etstudio.model.profile import Method, Part
from etstudio.model.sides import SIDES
from etstudio.presentation.side_by_side.lowering import FRAMEWORK, Item, ItemKind, lowering_of
from etstudio.presentation.side_by_side.rows import LEFT, RIGHT

Pair = tuple[Item | None, Item | None]


class PairedSection(NamedTuple):
    partition: int
    column: int  # of the side whose partition that is
    pairs: list[Pair]


class _Listed(NamedTuple):
    partition: int
    items: list[Item]


def paired_sections(comparison: MethodComparison) -> list[PairedSection]:
    """Each side's every tick is in exactly one item: a node's, or else that of the work itself."""
    methods = comparison.a.method, comparison.b.method
    by_node = comparison.matching.by_module or not comparison.runs
    listed = [_listed(method, by_node) for method in methods]
    spine = LEFT if len(listed[LEFT]) > len(listed[RIGHT]) else RIGHT
    shown = [{item for _, items in side for item in items} for side in listed]
    # Work that has a node on only one side is listed on only the other.
    partners = {
        item: partner
        for item, partner in _partners(comparison, 1 - spine, by_node).items()
        if item in shown[1 - spine] and partner in shown[spine]
    }
    partners |= _rest_partners(listed[1 - spine], listed[spine], partners)
    before, after, alone = _anchored(methods[1 - spine], listed[1 - spine], partners)
    beside = {partner: item for item, partner in partners.items()}

    def pair(own: Item | None, other: Item | None) -> Pair:
        return (own, other) if spine == LEFT else (other, own)

    def sections_after(anchor: Item | None) -> list[PairedSection]:
        return [
            PairedSection(partition, 1 - spine, [pair(None, item) for item in items])
            for partition, items in alone.get(anchor, ())
        ]

    sections = sections_after(None)
    for partition, items in listed[spine]:
        pairs: list[Pair] = []
        for item in items:
            if item in before:
                pairs += [pair(None, lone) for lone in before[item]]
            pairs.append(pair(item, beside.get(item)))
            if item in after:
                pairs += [pair(None, lone) for lone in after[item]]
        sections.append(PairedSection(partition, spine, pairs))
        sections += [section for item in items if item in alone for section in sections_after(item)]
    return sections


def _listed(method: Method, by_node: bool) -> list[_Listed]:
    """A node that several kernels serve stands where the first one does."""
    centres = np.flatnonzero((method.cost_centres.node == NONE) | (not by_node))
    alone, seen, listed = set(_centre_items(method, centres)), set[int](), []
    for partition, blocks in lowering_of(method):
        items = []
        for block in blocks:
            if by_node:
                items += [Item(ItemKind.NODE, node) for node in block.nodes if node not in seen]
                seen.update(block.nodes)
            items += filter(alone.__contains__, block.work)
        if items:
            listed.append(_Listed(partition, items))
    return listed


def _centre_items(method: Method, chosen: Ints) -> list[Item]:
    columns = (method.cost_centres.part, method.cost_centres.instruction, method.cost_centres.kernel)
    return [
        Item(ItemKind.KERNEL, kernel) if part == Part.KERNELS
        else FRAMEWORK if part == Part.FRAMEWORK
        else Item(ItemKind.REST if part == Part.DELEGATE_OTHER else ItemKind.INSTRUCTION, call)
        for part, call, kernel in zip(*(column[chosen].tolist() for column in columns), strict=True)
    ]  # fmt: skip


def _partners(comparison: MethodComparison, column: int, by_node: bool) -> dict[Item, Item]:
    """The other side's item for each of this column's that has one."""
    methods, side = (comparison.a.method, comparison.b.method), SIDES[column]
    partners: dict[Item, Item] = {}
    if all(len(method.runs) for method in methods):
        others = comparison.centre_partners[side]
        centres = np.flatnonzero(others != NONE)
        items = _centre_items(methods[column], centres), _centre_items(methods[1 - column], others[centres])
        partners = dict(zip(*items, strict=True)) | {FRAMEWORK: FRAMEWORK}
    if by_node:
        nodes = enumerate(comparison.matching.node_partners[side].tolist())
        partners |= {Item(ItemKind.NODE, node): Item(ItemKind.NODE, at) for node, at in nodes if at != NONE}
    return partners


def _rest_partners(own: list[_Listed], other: list[_Listed], partners: dict[Item, Item]) -> dict[Item, Item]:
    """The rests of two calls go together where the partitions share more than they do with any other."""
    holder = {item: partition for partition, items in other for item in items}
    shared = Counter(
        (partition, holder[partners[item]]) for partition, items in own for item in items if item in partners
    )
    free_own = {
        item.number
        for _, items in own
        for item in items
        if item.kind == ItemKind.REST and item not in partners
    }
    free_other = {item.number for item in holder.keys() - partners.values() if item.kind == ItemKind.REST}
    rests = {}
    for (call, partner), _ in shared.most_common():
        if call in free_own and partner in free_other:
            rests[Item(ItemKind.REST, call)] = Item(ItemKind.REST, partner)
            free_own.remove(call)
            free_other.remove(partner)
    return rests


def _anchored(
    method: Method, listed: list[_Listed], partners: dict[Item, Item]
) -> tuple[dict[Item, list[Item]], dict[Item, list[Item]], dict[Item | None, list[_Listed]]]:
    """What has no partner, by the other side's item that it goes before or after; and whole stretches."""
    before: dict[Item, list[Item]] = defaultdict(list)
    after: dict[Item, list[Item]] = defaultdict(list)
    alone: dict[Item | None, list[_Listed]] = defaultdict(list)
    anchor: Item | None = None
    for stretch in listed:
        previous: Item | None = None
        lone: list[Item] = []
        for item in stretch.items:
            if item not in partners:
                lone.append(item)
                continue
            for each in lone:
                if previous is None or _belongs_with(method, each, item):
                    before[partners[item]].append(each)
                else:
                    after[partners[previous]].append(each)
            previous, anchor, lone = item, partners[item], []
        if previous is None:
            alone[anchor].append(stretch)
        else:
            after[partners[previous]] += lone
    return before, after, alone


def _belongs_with(method: Method, lone: Item, following: Item) -> bool:
    modules = method.graph.module
    return lone.kind == following.kind == ItemKind.NODE and modules[lone.number] == modules[following.number]
