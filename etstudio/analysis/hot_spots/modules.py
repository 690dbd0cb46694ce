"""The model's modules as a tree of costs, whose top rows add up to the run."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from etstudio.analysis.cost_centres import CentreKind
from etstudio.analysis.costs import Costs
from etstudio.analysis.groupings import outside_nodes
from etstudio.analysis.labels import short_module
from etstudio.analysis.metrics import TIME, Metric
from etstudio.analysis.selection import Selection, select_module, select_nodes
from etstudio.analysis.timing import Timing
from etstudio.model.columns import NONE, Floats, Ints, ints, numbered


class ModuleRow(NamedTuple):
    """A module, an operator of a module that has further rows, or time that no node owns."""

    title: str
    parent: int
    module: str | None = None
    node: int = NONE


class ModuleTree:
    """A row comes after its parent."""

    def __init__(self, timing: Timing, metric: Metric = TIME) -> None:
        self.costs, self.method = Costs(timing, metric), timing.method
        paths = self.method.graph.modules
        self._row_of_module = {path: row for row, path in enumerate(paths)}
        self.rows = [
            ModuleRow(short_module(path), self._row_of(path.rpartition(".")[0]), path) for path in paths
        ]
        self._row_of_node = self._add_operators()
        self._row_of_centre = self._add_the_rest()
        self.parents = ints([row.parent for row in self.rows])

    @cached_property
    def amounts(self) -> Floats:
        """Per typical run, with everything below; NaN where no node has one."""
        amounts = self.costs.by_group(self._row_of_centre, len(self.rows))
        modules = self.costs.of_modules
        amounts[: len(self._row_of_module)] = [modules.get(path, np.nan) for path in self._row_of_module]
        return amounts

    @cached_property
    def backends(self) -> list[str]:
        """The title of the backend that takes most of each row's cost."""
        titles, backend = numbered(centre.backend for centre in self.costs.items)
        amounts = np.zeros((len(self.rows), len(titles)))
        rows, weights = self._row_of_centre, self.costs.amounts + 1e-9
        while (is_inside := rows >= 0).any():
            np.add.at(amounts, (rows[is_inside], backend[is_inside]), weights[is_inside])
            rows = np.where(is_inside, self.parents[rows], NONE)
        return [titles[at] for at in amounts.argmax(axis=1).tolist()] if titles else [""] * len(self.rows)

    @cached_property
    def places(self) -> tuple[Floats, Ints]:
        """Each row's start, and its depth, in an icicle chart that puts the hottest first."""
        widths, parents = np.nan_to_num(self.amounts), self.parents.tolist()
        starts, depths = np.zeros(len(parents)), np.zeros(len(parents), np.int64)
        filled: dict[int, float] = {}
        for row in np.argsort(-widths, kind="stable").tolist():
            starts[row] = filled.get(parents[row], 0.0)
            filled[parents[row]] = starts[row] + widths[row]
        for row, parent in enumerate(parents):
            if parent >= 0:
                starts[row] += starts[parent]
                depths[row] = depths[parent] + 1
        return starts, depths

    def full_name(self, row: int) -> str:
        entry = self.rows[row]
        return self.method.graph.name[entry.node] if entry.node >= 0 else entry.module or entry.title

    def select(self, rows: Iterable[int]) -> Selection:
        chosen, method = list(rows), self.method
        entries = [self.rows[row] for row in chosen]
        if len(entries) == 1 and entries[0].module is not None:
            return select_module(method, entries[0].module)
        nodes = [node for entry in entries for node in method.graph.modules.get(entry.module or "", [])]
        nodes += [entry.node for entry in entries if entry.node >= 0]
        centres = np.isin(self._row_of_centre, chosen) & (self.costs.node == NONE)
        if centres.any() or not nodes:
            return self.costs.select(np.flatnonzero(centres | np.isin(self.costs.node, nodes)))
        return select_nodes(method, nodes)

    def rows_of(self, selection: Selection) -> Ints:
        if selection.module:
            return ints([self._row_of(selection.module)])
        nodes, centres = ints(selection.nodes), self.costs.selected(selection)
        rows = self._row_of_centre[centres] if centres.any() else self._row_of_node[nodes]
        return rows[rows >= 0]

    def _row_of(self, path: str) -> int:
        return self._row_of_module.get(path, NONE)

    def _add_operators(self) -> Ints:
        """A module with one counted node and no other child is that node's row."""
        graph, counted = self.method.graph, np.flatnonzero(~np.isnan(self.costs.of_nodes)).tolist()
        row_of_node = [self._row_of(path) for path in graph.module]
        children = Counter([row.parent for row in self.rows] + [row_of_node[node] for node in counted])
        for node in counted:
            if (parent := row_of_node[node]) == NONE or children[parent] > 1:
                row_of_node[node] = len(self.rows)
                self.rows.append(ModuleRow(f"{graph.op[node]}()", parent, node=node))
        return ints(row_of_node)

    def _add_the_rest(self) -> Ints:
        centres = zip(self.costs.items, self.costs.is_counted.tolist(), strict=True)
        names, rest = numbered(
            outside_nodes(centre).name if ran and centre.kind != CentreKind.NODE else None
            for centre, ran in centres
        )
        row_of_centre = np.where(rest >= 0, rest + len(self.rows), NONE)
        self.rows += [ModuleRow(name, NONE) for name in names]
        nodes = self.costs.node
        row_of_centre[nodes >= 0] = self._row_of_node[nodes[nodes >= 0]]
        return row_of_centre
