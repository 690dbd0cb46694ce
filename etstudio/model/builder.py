"""Collects a graph node by node."""

from collections.abc import Mapping, Sequence

import msgspec

from etstudio.model.columns import NONE, Ragged, ints
from etstudio.model.graph import Frame, Graph, Shape, ValueKind, Values


class GraphBuilder:
    def __init__(self) -> None:
        self.module_types: dict[str, str] = {}
        self.qualified_names: dict[int, str] = {}
        self.size_ranges: dict[str, tuple[int, int | None]] = {}
        self.module: list[str] = []
        self._nodes: list[tuple[str, str, str, tuple[Frame, ...], Frame | None, int, int, bytes]] = []
        self._inputs: list[Sequence[int]] = []
        self._outputs: list[Sequence[int]] = []
        self._values: list[tuple[str, str, Shape | None, int]] = []
        self._producers: list[int] = []
        self._name_uses: dict[str, int] = {}

    def add_value(self, name: str, dtype: str, shape: Shape | None, kind: ValueKind) -> int:
        self._values.append((name, dtype, shape, int(kind)))
        self._producers.append(NONE)
        return len(self._values) - 1

    def add_node(
        self,
        *,
        name: str,
        op: str,
        target: str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        literals: Mapping[str, object],
        module: str = "",
        stack: tuple[Frame, ...] = (),
        source: Frame | None = None,
        handle: int = NONE,
        parent: int = NONE,
    ) -> int:
        node = len(self._nodes)
        encoded = msgspec.json.encode(literals)
        self._nodes.append((self._unique(name), op, target, stack, source, handle, parent, encoded))
        self.module.append(module)
        self._inputs.append(inputs)
        self._outputs.append(outputs)
        for value in outputs:
            self._producers[value] = node
        return node

    def finish(self, results: Sequence[int] = ()) -> Graph:
        nodes, values = self._nodes, self._values
        return Graph(
            name=[node[0] for node in nodes],
            op=[node[1] for node in nodes],
            target=[node[2] for node in nodes],
            module=self.module,
            module_types=self.module_types,
            stack=[node[3] for node in nodes],
            source=[node[4] for node in nodes],
            handle=ints([node[5] for node in nodes]),
            parent=ints([node[6] for node in nodes]),
            literals=[node[7] for node in nodes],
            inputs=Ragged.of(self._inputs),
            outputs=Ragged.of(self._outputs),
            values=Values(
                name=[value[0] for value in values],
                dtype=[value[1] for value in values],
                shape=[value[2] for value in values],
                kind=ints([value[3] for value in values]),
                producer=ints(self._producers),
                qualified_name=self.qualified_names,
            ),
            results=ints(results),
            size_ranges=self.size_ranges,
        )

    def _unique(self, name: str) -> str:
        unique = name
        while unique in self._name_uses:
            self._name_uses[name] += 1
            unique = f"{name}_{self._name_uses[name]}"
        self._name_uses[unique] = 0
        return unique
