"""Which of Vela's files belong together. Names cannot tell, since every partition's have the same."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from etstudio.backends.ethos_u import vela_files
from etstudio.backends.ethos_u.roles import EXPORT_ADVICE, Role
from etstudio.backends.ethos_u.vela_files import Database, History, Layer, TosaGraph
from etstudio.model.estimates import Accelerator
from etstudio.model.inputs import InputFile
from etstudio.readers.files import of_file
from etstudio.util.errors import InputError

_BORDER_TENSOR = re.compile(r"quantized_decomposed_quantize_per_[a-z]+_default(_\d+)?")
_TABLE_CONSTANT = re.compile(r"b_aten_(\w+?)_(?:default|tensor|scalar)\w*_table_constant")


class LookupTable(NamedTuple):
    """The pass that makes one drops its history, but names its constant after the operator."""

    op: str  # "gelu"
    position: int  # among the graph's tables of that operator
    total: int


class Compilation(NamedTuple):
    """One partition, as Vela compiled it."""

    file: InputFile  # its debug database
    layers: list[Layer]
    origins: list[History | LookupTable]  # of each layer
    accelerator: Accelerator
    commands: bytes | None


class VelaFolder:
    def __init__(self, files: Mapping[Role, Sequence[InputFile]]) -> None:
        self._files = files

    def compilation(self, file: InputFile) -> Compilation:
        """Raises InputError, which says what is wrong with this database or missing beside it."""
        database = of_file(vela_files.read_database)(file)
        if not database.layers:
            raise InputError(f"{file.path}: it has no estimates. {EXPORT_ADVICE}")
        accelerator = self._accelerator(file, database)
        origins = self._origins(file, database)
        commands = next(map(vela_files.read_command_stream, self._beside(file, Role.COMMANDS)), None)
        return Compilation(file, database.layers, origins, accelerator, commands)

    def _accelerator(self, file: InputFile, database: Database) -> Accelerator:
        """Vela always writes a summary, so one that disagrees shows a database of an earlier export."""
        summaries = list(map(of_file(vela_files.read_summary), self._beside(file, Role.SUMMARY)))
        cycles = sum(layer.cycles for layer in database.layers)
        fitting = {summary.accelerator for summary in summaries if summary.cycles == cycles}
        if summaries and not fitting:
            raise InputError(
                f"{file.path}: it counts {cycles:,} cycles and the summary beside it "
                f"{summaries[0].cycles:,}, so it is left from another export. {EXPORT_ADVICE}"
            )
        return fitting.pop() if len(fitting) == 1 else Accelerator()

    def _origins(self, file: InputFile, database: Database) -> list[History | LookupTable]:
        source = self._source_of(file, database)
        graph, wanted = self._graphs[source], [layer.tosa_operator for layer in database.layers]
        if graph.has_branches:
            raise InputError(
                f"{source.path}: it has branches or loops, and Vela does not say which layer is in which."
            )
        if any(graph.locations):
            known = {at: vela_files.history_in(graph.locations[at]) for at in set(wanted) if at >= 0}
        else:
            by_output = self._debug_json(source)
            known = {at: by_output.get(graph.outputs[at], ()) for at in set(wanted) if at >= 0}
        if not any(known.values()):
            raise InputError(
                f"{source.path}: nothing ties its operators to the model's nodes. {EXPORT_ADVICE}"
            )
        tables = _lookup_tables(graph)
        return [tables.get(at) or known.get(at, ()) for at in wanted]

    def _source_of(self, file: InputFile, database: Database) -> InputFile:
        """Like partitions differ only in the names of their inputs, so every name that Vela kept must fit."""
        last = max(layer.tosa_operator for layer in database.layers)
        shared = {own: len(database.tensor_names & graph.tensor_names) for own, graph in self._graphs.items()}
        inputs = set(filter(_BORDER_TENSOR.fullmatch, database.tensor_names))
        fitting = [
            own
            for own, graph in self._graphs.items()
            if shared[own] and last < len(graph.outputs) and inputs <= graph.tensor_names
        ]
        if not fitting:
            raise InputError(
                f"{file.path}: the TOSA graph that it was compiled from is missing. {EXPORT_ADVICE}"
            )
        return max(fitting, key=lambda own: (shared[own], _nearness(own, file)))

    def _debug_json(self, source: InputFile) -> dict[str, History]:
        """Each partition overwrites it, just as it does out.tosa."""
        beside = (own for own in self._files[Role.DEBUG_JSON] if own.path.parent == source.path.parent)
        read = map(of_file(vela_files.read_debug_json), beside if source.path.stem == "out" else ())
        return next((entries for entries in read if entries.keys() <= self._graphs[source].tensor_names), {})

    def _beside(self, database: InputFile, role: Role) -> list[InputFile]:
        prefix = database.path.name.removesuffix("debug.xml")
        return [
            own
            for own in self._files[role]
            if own.path.parent == database.path.parent and own.path.name.startswith(prefix)
        ]

    @cached_property
    def _graphs(self) -> dict[InputFile, TosaGraph]:
        return {own: of_file(vela_files.read_tosa)(own) for own in self._files[Role.GRAPH]}


def _lookup_tables(graph: TosaGraph) -> dict[int, LookupTable]:
    by_op: dict[str, list[int]] = {}
    for at, inputs in enumerate(graph.inputs):
        if len(inputs) == 2 and (constant := _TABLE_CONSTANT.match(inputs[1])):
            by_op.setdefault(constant[1], []).append(at)
    return {
        at: LookupTable(op, position, len(own))
        for op, own in by_op.items()
        for position, at in enumerate(own)
    }


def _nearness(graph: InputFile, database: InputFile) -> tuple[int, bool]:
    shared = set(graph.path.parents) & set(database.path.parents)
    return len(shared), database.path.name.startswith(graph.path.stem + "_")
