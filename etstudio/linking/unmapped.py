"""Instructions that no map entry ties to a node: those in branches and loops, and cache writes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from etstudio.backends.base import Backend
from etstudio.linking.signatures import JUMP, Step
from etstudio.model.columns import NONE
from etstudio.model.graph import Graph
from etstudio.model.operators import VIEWS, family, is_bookkeeping
from etstudio.model.profile import InstructionKind

_NEVER_A_NODE = ("", "copy_", "et_view")


def infer_nodes(
    graph: Graph,
    free: Sequence[int],
    instructions: Sequence[int],
    steps: Mapping[int, Step],
    backends: Mapping[int, Backend],
) -> dict[int, list[int]]:
    """Each operator takes the first free node of its name, and a delegate what it can run of its branch."""
    names = {
        index: steps[index].name for index in instructions if steps[index].kind == InstructionKind.OPERATOR
    }
    pool = _Pool(graph, free, [name.op for name in names.values()])
    nodes = {}
    for index in instructions:
        if index in backends:
            nodes[index] = pool.take_partition(backends[index])
        elif index not in names:
            if steps[index].name.op == JUMP and index + 1 not in steps:
                pool.pass_over_branch()
        elif (name := names[index]).op not in _NEVER_A_NODE:
            nodes[index] = pool.take_operator(
                family(name.op), name.may_lack_node, name.namespace == "executorch_prim"
            )
    return nodes


class _Pool:
    def __init__(self, graph: Graph, free: Sequence[int], wanted: Iterable[str]) -> None:
        self._graph, self._free = graph, set(free)
        self._wanted = Counter(map(family, wanted))
        self._left = Counter(family(graph.op[node]) for node in free)
        self._waiting: dict[str, list[int]] = {}  # last first
        self._branches: dict[str, list[int]] = {}
        for node in reversed(free):
            self._waiting.setdefault(family(graph.op[node]), []).append(node)
        for node in (node for node in free if graph.parent[node] != NONE):
            self._branches.setdefault(graph.name[node].rpartition(".")[0] + ".", []).append(node)

    def take_operator(self, op: str, may_lack_node: bool, is_primitive: bool) -> list[int]:
        self._wanted[op] -= 1
        own = self._waiting.get(op, [])
        while own and own[-1] not in self._free:
            own.pop()
        # A loop's own bookkeeping comes before its body.
        is_surplus = may_lack_node and op == "select_copy" and self._wanted[op] >= self._left[op]
        if not own or is_surplus or (is_primitive and not is_bookkeeping(self._graph.target[own[-1]])):
            return []
        self._take(own[-1])
        return [own.pop()]

    def take_partition(self, backend: Backend) -> list[int]:
        graph = self._graph
        for branch in self._branches.values():
            taken = []
            for node in (node for node in branch if node in self._free and backend.can_run(graph, node)):
                makers = graph.values.producer[graph.inputs[node]].tolist()
                op = family(graph.op[node])
                is_ready = all(m not in self._free or graph.op[m] in VIEWS for m in makers)
                if is_ready and self._left[op] > self._wanted[op]:
                    self._take(node)
                    taken.append(node)
            if taken:
                return taken
        return []

    def pass_over_branch(self) -> None:
        """A gap after a jump is a branch that no run took, whose nodes must not go to another's operators."""
        skipped = next(
            (prefix for prefix, nodes in self._branches.items() if self._free.issuperset(nodes)), None
        )
        for prefix in [prefix for prefix in self._branches if skipped and prefix.startswith(skipped)]:
            for node in self._free.intersection(self._branches.pop(prefix)):
                self._take(node)

    def _take(self, node: int) -> None:
        self._free.remove(node)
        self._left[family(self._graph.op[node])] -= 1
