"""An ETRecord's graph JSON, turned into columns. Branches and lowered partitions are inlined."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from etstudio.model.builder import GraphBuilder
from etstudio.model.columns import NONE
from etstudio.model.graph import Graph, Shape, ValueKind
from etstudio.model.record import Ancestor
from etstudio.model.size_names import with_named_sizes
from etstudio.readers import limits
from etstudio.readers import record_json as wire
from etstudio.readers.branch_modules import name_branch_modules
from etstudio.readers.node_metadata import MetadataParser, split_target

_DTYPES = {
    1: "u8", 2: "i8", 3: "i16", 4: "i32", 5: "i64", 6: "f16", 7: "f32", 8: "f64", 9: "c32", 10: "c64",
    11: "c128", 12: "bool", 13: "bf16", 14: "u16", 15: "f8", 16: "f8",
}  # fmt: skip
_STORED_KINDS = {
    "parameter": ValueKind.PARAMETER,
    "buffer": ValueKind.BUFFER,
    "tensor_constant": ValueKind.CONSTANT,
}
_LITERALS = frozenset(
    f"as_{kind}{plural}" for kind in ("int", "float", "bool", "string") for plural in ("", "s")
)
_SYMBOL = re.compile(r"(?:Symbol|Integer)\('?([-\w]++)'?[^()]*+\)")
_LONGEST_LITERAL_BYTES = 400


class _Scope(NamedTuple):
    """One graph of the record: each has its own value names."""

    graph: wire.GraphJson
    values: dict[str, int]
    prefix: str
    parent: int
    depth: int


def read_graph(text: bytes) -> Graph:
    return with_named_sizes(_Reader(text).graph)


def read_origins(text: bytes, graph_id: int | None) -> list[frozenset[str]]:
    """For each node, its ancestors in the graph `graph_id`."""
    return [frozenset(_ancestors(parents, graph_id)) for parents in _parents(text)]


def read_histories(text: bytes) -> list[frozenset[Ancestor]]:
    """For each node, its ancestors in every graph."""
    return [frozenset(_history(parents)) for parents in _parents(text)]


def _parents(text: bytes) -> Iterator[list[wire.Ancestor]]:
    for raw in _Reader(text).histories:
        yield wire.decode((wire.decode(raw, str | None) or "[]").encode(), list[wire.Ancestor])


def _history(pending: list[wire.Ancestor]) -> Iterator[Ancestor]:
    while pending:
        parent = pending.pop()
        pending += parent.from_node
        if parent.graph_id is not None:
            yield parent.name, parent.graph_id


def _ancestors(parents: list[wire.Ancestor], graph_id: int | None) -> Iterator[str]:
    for parent in parents:
        yield from [parent.name] if parent.graph_id == graph_id else _ancestors(parent.from_node, graph_id)


class _Reader:
    def __init__(self, text: bytes) -> None:
        self.builder = GraphBuilder()
        self.histories: list[msgspec.Raw] = []
        self._metadata = MetadataParser(self.builder.module_types)
        self._shapes: dict[bytes, Shape] = {}
        program = wire.decode_with_non_finite(text, wire.ExportedProgram)
        for symbol, limit in program.range_constraints.items():
            self.builder.size_ranges[symbol] = _finite(limit.min_val) or 0, _finite(limit.max_val)
        graph = self.graph = self.builder.finish(self._read_module(program.graph_module, None, "", NONE, 0))
        name_branch_modules(graph)
        values, types = graph.values, graph.module_types
        limits.enforce_names(
            graph.name, graph.target, types, types.values(), values.name, values.qualified_name.values()
        )

    def _read_module(
        self, module: wire.GraphModule, operands: list[int] | None, prefix: str, parent: int, depth: int
    ) -> list[int]:
        """Add the module's nodes, with `operands` as its inputs, and return its results."""
        limits.enforce(depth, limits.GRAPH_DEPTH, "nested sub-graphs")
        scope = _Scope(module.graph, {}, prefix, parent, depth)
        self._declare_stored(module.signature, scope)
        inputs = [
            name for argument in module.graph.inputs for name in _names(argument) if name not in scope.values
        ]
        if operands is not None and len(operands) == len(inputs):
            scope.values.update(zip(inputs, operands, strict=True))
        else:
            for name in inputs:
                self._declare(name, ValueKind.INPUT if operands is None else ValueKind.ACTIVATION, scope)
        for node in module.graph.nodes:
            if node.target.endswith("executorch_call_delegate") and self._inline_partition(node, scope):
                continue
            self._read_node(node, scope)
        return [value for argument in module.graph.outputs for value in self._values(argument, scope)]

    def _declare_stored(self, signature: wire.GraphSignature, scope: _Scope) -> None:
        for spec in signature.input_specs:
            for key, kind in _STORED_KINDS.items():
                if (stored := getattr(spec, key)) is not None:
                    value = self._declare(stored.arg.name, kind, scope)
                    name = stored.parameter_name or stored.buffer_name or stored.tensor_constant_name
                    self.builder.qualified_names[value] = name

    def _inline_partition(self, node: wire.Node, scope: _Scope) -> bool:
        lowered = node.inputs[0].arg.get("as_string") if node.inputs else None
        text = wire.decode(lowered, str | None) if lowered is not None else None
        if not text or not text.startswith("{"):
            return False
        module = wire.decode_with_non_finite(text.encode(), wire.LoweredModule).original_module
        operands = [value for named in node.inputs[1:] for value in self._values(named.arg, scope)]
        results = self._read_module(
            module.graph_module, operands, scope.prefix, scope.parent, scope.depth + 1
        )
        outputs = [name for argument in node.outputs for name in _names(argument)]
        # Writes to the partition's own buffers come first among its results, and are not returned.
        scope.values.update(zip(reversed(outputs), reversed(results), strict=False))
        return True

    def _read_node(self, node: wire.Node, scope: _Scope) -> None:
        target = node.target
        inputs: list[int] = []
        literals: dict[str, object] = {}
        branches: list[wire.Branch] = []
        first_operand = 0
        for named in node.inputs:
            kind, raw = wire.chosen(named.arg)
            if kind == "as_tensor":  # By far the commonest, so it takes the shortest way.
                inputs.append(self._value(wire.decode(raw, wire.ValueName).name, scope))
            elif kind == "as_graph":
                branches.append(wire.decode(raw, wire.Branch))
                first_operand = len(inputs)
            elif kind == "as_operator" and "auto_functionalized" in target:
                target = wire.decode(raw, str)
            elif kind in _LITERALS or not (values := self._values(named.arg, scope)):
                literals[named.name or f"argument {len(literals)}"] = _literal(kind, raw)
            else:
                inputs += values
        outputs = [name for argument in node.outputs for name in _names(argument)]
        op, qualified = split_target(target)
        module, stack, source = self._metadata.place(node.metadata)
        if scope.parent >= 0 and not module:
            module = self.builder.module[scope.parent]
        index = self.builder.add_node(
            name=scope.prefix + (node.name or (outputs[0] if outputs else op)),
            op=op,
            target=qualified,
            inputs=inputs,
            outputs=[self._declare(name, ValueKind.ACTIVATION, scope) for name in outputs],
            literals=literals,
            module=module,
            stack=stack,
            source=source,
            handle=self._metadata.handle(node.metadata),
            parent=scope.parent,
        )
        self.histories.append(node.metadata.from_node)
        for branch in branches:
            body = wire.GraphModule(branch.graph)
            self._read_module(
                body, inputs[first_operand:], f"{scope.prefix}{branch.name}.", index, scope.depth + 1
            )

    def _values(self, argument: wire.Argument | None, scope: _Scope) -> list[int]:
        return [self._value(name, scope) for name in _names(argument)]

    def _value(self, name: str, scope: _Scope) -> int:
        known = scope.values.get(name)
        return self._declare(name, ValueKind.CONSTANT, scope) if known is None else known

    def _declare(self, name: str, kind: ValueKind, scope: _Scope) -> int:
        tensor = scope.graph.tensor_values.get(name)
        if tensor is None:
            value = self.builder.add_value(scope.prefix + name, "", None, kind)
        else:
            tensor = tensor.meta or tensor
            dtype = _DTYPES.get(tensor.dtype, "")
            value = self.builder.add_value(scope.prefix + name, dtype, self._shape(bytes(tensor.sizes)), kind)
        scope.values[name] = value
        return value

    def _shape(self, sizes: bytes) -> Shape:
        if sizes not in self._shapes:
            self._shapes[sizes] = tuple(map(_size, wire.decode(sizes, list[wire.Size])))
        return self._shapes[sizes]


def _size(size: wire.Size) -> int | str:
    if size.as_expr is None:
        return "?" if size.as_int is None else size.as_int
    return _SYMBOL.sub(r"\1", size.as_expr.expr_str)[: limits.NAME_CHARACTERS]


def _finite(end: object) -> int | None:
    return end if isinstance(end, int) and 0 <= end < 2**40 else None


def _literal(kind: str, raw: msgspec.Raw) -> object:
    if kind == "as_none":
        return None
    if kind == "as_scalar_type":
        return _DTYPES.get(wire.decode(raw, int), "?")
    if kind in ("as_sym_int", "as_sym_ints"):
        return list(_leaves(wire.decode(raw, Any), ("as_int",)))
    return raw if len(raw) <= _LONGEST_LITERAL_BYTES else "…"


def _names(argument: wire.Argument | None) -> list[str]:
    """The values that an argument refers to, whatever its kind."""
    kind, raw = wire.chosen(argument)
    if kind == "as_tensor":
        return [wire.decode(raw, wire.ValueName).name]
    if kind in _LITERALS or kind == "as_custom_obj":
        return []
    return [
        name
        for name in _leaves(wire.decode(raw, Any), ("name", "as_name", "as_tensor"))
        if isinstance(name, str)
    ]


def _leaves(tree: object, keys: tuple[str, ...]) -> Iterator[object]:
    if isinstance(tree, list):
        for item in tree:
            yield from _leaves(item, keys)
    elif isinstance(tree, dict):
        for key, item in tree.items():
            if isinstance(item, list | dict):
                yield from _leaves(item, keys)
            elif key in keys and item is not None:
                yield item
