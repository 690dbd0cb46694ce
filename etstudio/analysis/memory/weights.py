"""A method's weights, which lie outside the plan. Shared data counts once, at its first use."""

import math
from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from etstudio.analysis.memory.dataflow import Form
from etstudio.analysis.memory.lifetimes import tensor_uses
from etstudio.model.columns import NONE
from etstudio.model.dtypes import tensor_bytes
from etstudio.model.graph import Graph, ValueKind, common_module, with_children
from etstudio.model.operators import is_conversion
from etstudio.model.profile import Method, Profile
from etstudio.model.program import Delegate, Plan
from etstudio.readers.weights import WEIGHTS


class Store(StrEnum):
    PROGRAM = "program"
    DELEGATE = "delegate"  # inside a blob
    NAMED_DATA = "named_data"
    EXTERNAL = "external"  # in a .ptd


STORE_TITLES = {
    Store.PROGRAM: "program",
    Store.DELEGATE: "delegate blob",
    Store.NAMED_DATA: "named data",
    Store.EXTERNAL: ".ptd",
}


class Weight(NamedTuple):
    name: str
    nbytes: int
    store: Store
    module: str = ""
    node: int = NONE
    instruction: int = NONE


class Weights:
    def __init__(self, profile: Profile, method: Method) -> None:
        assert method.plan is not None
        assert profile.program is not None
        self._method, self._program = method, profile.program
        self._users = _weight_users(method)
        files = WEIGHTS.among(profile.side_files).values()
        self._external = {key: size for file in files for key, size in file.sizes.items()}
        self._counted: set[str] = set()
        self.problems = [file.problem for file in files if file.problem]
        self.items = list(self._constants(method.plan))
        for partition in method.partitions:
            self.items += self._of_partition(partition, method.plan.delegates[method.plan.callee[partition]])
        self.items += self._unclaimed()
        self.nbytes = sum(weight.nbytes for weight in self.items)

    def by_module(self) -> dict[str, int]:
        """Each module's own bytes, without its children's; "" holds those of no known module too."""
        sizes: dict[str, int] = defaultdict(int)
        for weight in self.items:
            sizes[weight.module] += weight.nbytes
        return dict(sizes)

    def inclusive(self) -> dict[str, int]:
        """Every module that holds weights, with its children's bytes."""
        return with_children(self.by_module())

    def by_store(self) -> dict[Store, int]:
        return {store: sum(item.nbytes for item in self.items if item.store == store) for store in Store}

    def _constants(self, plan: Plan) -> Iterator[Weight]:
        values, graph = plan.values, self._method.graph
        uses = tensor_uses(plan, self._method.instructions.output_count)
        is_stored = values.is_tensor & ((values.constant > 0) | values.external)
        kept = is_stored[uses.value]
        in_order = np.concatenate([uses.value[kept], np.flatnonzero(is_stored)]).tolist()
        instructions = uses.instruction[kept].tolist() + [NONE] * int(is_stored.sum())
        nbytes, numbers = tensor_bytes(values.dtype, values.sizes).tolist(), values.constant.tolist()
        is_external, is_state = values.external.tolist(), (values.arena >= 0).tolist()
        for value, instruction in zip(in_order, instructions, strict=True):
            name = values.qualified_name.get(value, "")
            if not self._is_new(name if is_external[value] else f"{is_state[value]} {numbers[value]}"):
                continue
            form = Form.planned(values, value)
            source, node = self._claim(instruction, math.prod(form.shape))
            if node < 0 <= instruction:
                node = int(self._method.instructions.primary[instruction])
            name = name or graph.values.qualified_name.get(source, "")
            module = name.rpartition(".")[0] or (graph.module[node] if node >= 0 else "")
            store = Store.EXTERNAL if is_external[value] else Store.PROGRAM
            yield Weight(name or form.text, nbytes[value], store, module, node, instruction)

    def _of_partition(self, partition: int, delegate: Delegate) -> Iterator[Weight]:
        graph, in_blob = self._method.graph, 0
        for inputs in delegate.graph.inputs.tolist() if delegate.graph and delegate.weight_bytes else ():
            assert delegate.graph is not None
            weights = [value for value in inputs if value in delegate.weight_bytes]
            if not weights:
                continue
            largest = max(weights, key=delegate.weight_bytes.__getitem__)
            source, node = self._claim(partition, _elements(delegate.graph, largest))
            for value in weights:
                key, size = delegate.weight_keys.get(value), delegate.weight_bytes[value]
                if self._is_new(key or f"{partition} inside {value}"):
                    in_blob += 0 if key else size
                    name = graph.values.qualified_name.get(source) if value == largest else None
                    module = graph.module[node] if node >= 0 else ""
                    store = self._store_of(key) if key else Store.DELEGATE
                    yield Weight(
                        name or delegate.graph.values.text(value), size, store, module, node, partition
                    )
        if delegate.blob_bytes > in_blob:
            contents = "graph" if delegate.graph else "weights and code"
            name = f"{self._method.instructions.title[partition]}: {contents}"
            module = _partition_module(graph, self._method.instructions.nodes[partition])
            yield Weight(name, delegate.blob_bytes - in_blob, Store.DELEGATE, module, NONE, partition)

    def _unclaimed(self) -> Iterator[Weight]:
        """Entries that no method names: a backend whose blob cannot be read looks them up."""
        if not self._method.partitions:
            return
        claimed: set[str] = set()
        for plan in self._program.plans.values():
            claimed.update(plan.values.qualified_name.values())
            claimed.update(key for delegate in plan.delegates for key in delegate.weight_keys.values())
        for key, size in (self._external | self._program.named_bytes).items():
            if key not in claimed:
                yield Weight(key, size, self._store_of(key))

    def _claim(self, instruction: int, elements: int) -> tuple[int, int]:
        """The graph's next weight of that size in the instruction, and its node. Programs keep no names."""
        waiting = self._users.get((instruction, elements))
        return waiting.pop(0) if waiting else (NONE, NONE)

    def _store_of(self, key: str) -> Store:
        return Store.NAMED_DATA if key in self._program.named_bytes else Store.EXTERNAL

    def _is_new(self, key: str) -> bool:
        is_new = key not in self._counted
        self._counted.add(key)
        return is_new


def _weight_users(method: Method) -> dict[tuple[int, int], list[tuple[int, int]]]:
    """By instruction and number of elements: the graph's weights, each with the node that it is for."""
    graph, users = method.graph, defaultdict(list)
    is_weight = graph.values.kind[graph.inputs.items] >= ValueKind.PARAMETER
    nodes, values = graph.inputs.row_of_item[is_weight].tolist(), graph.inputs.items[is_weight].tolist()
    instruction_of = method.links.instruction.tolist()
    for first, value in zip(nodes, values, strict=True):
        node = first
        while is_conversion(graph.op[node]) or instruction_of[node] < 0:
            later = graph.consumers.gather(graph.outputs[node])
            if not len(later) or later[0] <= node:
                break
            node = int(later[0])
        instruction = instruction_of[first] if instruction_of[first] >= 0 else instruction_of[node]
        users[instruction, _elements(graph, value)].append((value, node))
    return users


def _elements(graph: Graph, value: int) -> int:
    return math.prod(size for size in graph.values.shape[value] or () if isinstance(size, int))


def _partition_module(graph: Graph, nodes: list[int]) -> str:
    paths = {graph.module[node] for node in nodes if not is_conversion(graph.op[node])}
    return common_module(paths)
