"""The record's node that a TOSA operator was made from.

A node keeps its history through the passes of an export, and a TOSA operator inherits it. A step of a
history names its graph by an address in the exporting process, so files of another export share none.
"""

import string

from etstudio.backends.ethos_u.compilations import LookupTable
from etstudio.backends.ethos_u.vela_files import History
from etstudio.model.columns import NONE
from etstudio.model.inputs import InputFile
from etstudio.model.operators import importance, is_quantization
from etstudio.model.profile import Method
from etstudio.model.record import Ancestor
from etstudio.readers.etrecord import read_node_histories


class NodeFinder:
    def __init__(self, record: InputFile, method: Method) -> None:
        self.method = method
        self._histories = read_node_histories(record, method.graph_member or "")
        self._descendants: dict[Ancestor, list[int]] = {}
        for node, history in enumerate(self._histories):
            for ancestor in history:
                self._descendants.setdefault(ancestor, []).append(node)
        self._by_history: dict[History, int] = {}
        self._by_op: dict[tuple[str, int], list[int]] = {}

    def by_history(self, history: History) -> int:
        if history not in self._by_history:
            relatives = next(filter(None, map(self._descendants.get, history)), [])
            self._by_history[history] = self._main_node(relatives, frozenset(history))
        return self._by_history[history]

    def by_order(self, table: LookupTable, partition: int) -> int:
        """Only if the partition has as many such operators as tables."""
        if (key := (table.op, partition)) not in self._by_op:
            self._by_op[key] = self._uses_of(*key)
        uses = self._by_op[key]
        return uses[table.position] if len(uses) == table.total else NONE

    def _uses_of(self, op: str, partition: int) -> list[int]:
        """The record may hold an operator in pieces, as it does hardswish. Then one piece stands for it."""
        pieces: dict[frozenset[Ancestor], list[int]] = {}
        for node in self.method.instructions.nodes[partition]:
            steps = frozenset(
                step for step in self._histories[node] if step[0].rstrip("_" + string.digits) == op
            )
            if steps and not is_quantization(self.method.graph.op[node]):
                pieces.setdefault(steps, []).append(node)
        return [self._main_node(nodes, steps) for steps, nodes in pieces.items()]

    def _main_node(self, nodes: list[int], steps: frozenset[Ancestor]) -> int:
        """Of those that share the most steps, the one that does the main work."""
        graph, partition = self.method.graph, self.method.links.partition

        def fit(node: int) -> tuple[int, ...]:
            op, shared = graph.op[node], len(self._histories[node] & steps)
            is_work = not graph.is_constant[node] and not is_quantization(op)
            return shared, bool(partition[node] != NONE), is_work, importance(op), -node

        return max(nodes, key=fit, default=NONE)
