"""The files that an export for Ethos-U leaves: Vela's reports, and the TOSA graph that it compiled."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple
from xml.etree import ElementTree

import msgspec
import numpy as np
import webencodings

from etstudio.model.estimates import Accelerator
from etstudio.model.inputs import InputFile
from etstudio.model.record import Ancestor
from etstudio.readers import limits
from etstudio.readers.archives import open_member
from etstudio.readers.files import opened_zip
from etstudio.readers.flatbuffer import Buffer, Tables, number_at, read_at
from etstudio.util.errors import FormatError

History = tuple[Ancestor, ...]  # the nearest first

_ACCELERATOR = re.compile(r"Ethos_(U\d\d)_(\d{1,5})")
# Vela counts the NPU's own buffer too, but leaves it out of its totals.
_TRAFFIC = re.compile(r"(?!shram|lutram)\w+_(?:read|write)", re.IGNORECASE)
_LARGEST_COUNT = 2**40
_LONGEST_TENSOR_NAME = 256


class Layer(NamedTuple):
    operator: str
    tosa_operator: int  # index into the graph's operators; -1 for none
    cycles: int
    macs: int
    moved_bytes: int  # -1 where unknown


class Database(NamedTuple):
    layers: list[Layer]
    tensor_names: frozenset[str]


class Summary(NamedTuple):
    accelerator: Accelerator
    cycles: int


class TosaGraph(NamedTuple):
    outputs: list[str]  # each operator's first
    inputs: list[list[str]]
    locations: list[bytes]  # each operator's debug entry, or nothing
    tensor_names: frozenset[str]
    has_branches: bool


class _Step(msgspec.Struct):
    name: str
    graph_id: int


class _TorchInfo(msgspec.Struct):
    node_trace: list[_Step] | str = ""  # a sentence where there is none


class _TosaInfo(msgspec.Struct):
    node_name: str = ""


class _Entry(msgspec.Struct):
    torch_info: _TorchInfo
    tosa_info: _TosaInfo | None = None

    @property
    def history(self) -> History:
        steps = self.torch_info.node_trace
        return () if isinstance(steps, str) else tuple((step.name, step.graph_id) for step in steps)


def read_database(data: Buffer) -> Database:
    """out_debug.xml: tables of CSV."""
    with _reading("Vela's debug database"):
        text = _text(data)
        if "<!ENTITY" in text:  # They could swell without end.
            raise ValueError("it declares entities")
        tables = {table.get("name"): table.text or "" for table in ElementTree.fromstring(text)}
        keys = {row["id"]: int(row["ext_key"]) for row in _rows(tables["source"])}
        moved = _moved_bytes(tables.get("perf_debug", ""))
        layers = [
            Layer(
                row["operator"],
                keys.get(row["source_id"], -1),
                _count(row["op_cycles"]),
                _count(row["mac_count"]),
                moved.get(row["id"], -1),
            )
            for row in _rows(tables.get("perf", ""))
        ]
        limits.enforce(len(layers), limits.VELA_LAYERS, "layers")
        limits.enforce_names(layer.operator for layer in layers)
        names = (row["name"] for table in ("perf", "tensors") for row in _rows(tables.get(table, "")))
        return Database(layers, frozenset(names))


def read_summary(data: Buffer) -> Summary:
    with _reading("Vela's summary"):
        [row] = _rows(_text(data))
        clock_hz, cycles = float(_count(row["core_clock"])), _count(row["cycles_total"])
        if known := _ACCELERATOR.fullmatch(row["accelerator_configuration"]):
            return Summary(Accelerator(f"Ethos-{known[1]}-{known[2]}", int(known[2]), clock_hz), cycles)
        return Summary(Accelerator(clock_hz=clock_hz), cycles)


def read_tosa(data: Buffer) -> TosaGraph:
    blocks = Tables.roots(data).children(1).children(1)
    operators = blocks.children(1)
    return TosaGraph(
        outputs=[names[0] if names else "" for names in _string_lists(operators, 4)],
        inputs=_string_lists(operators, 3),
        locations=operators.table(5).blobs(0),
        tensor_names=frozenset(blocks.children(2).strings(0)),
        has_branches=len(blocks) > 1,
    )


def history_in(location: bytes) -> History:
    """Other tools put other things in an operator's location."""
    try:
        return msgspec.json.decode(location, type=_Entry).history
    except (ValueError, RecursionError):
        return ()


def read_debug_json(data: Buffer) -> dict[str, History]:
    """By the name of each TOSA operator's output."""
    with _reading("the export's debug.json"):
        entries = msgspec.json.decode(_text(data), type=list[_Entry])
        return {entry.tosa_info.node_name: entry.history for entry in entries if entry.tosa_info}


def read_command_stream(file: InputFile) -> bytes:
    """From out_vela.npz. The program holds the same bytes."""
    with opened_zip(file) as archive, open_member(archive, "cmd_data.npy") as stream:
        array = stream.read(limits.VELA_FILE_BYTES)
        return array[10 + number_at(array, 8, 2) :]


def _string_lists(tables: Tables, slot: int) -> list[list[str]]:
    strings, offsets = tables.tables(slot)
    sizes = np.minimum(read_at(tables.data, strings.positions, "<u4"), _LONGEST_TENSOR_NAME)
    spans = zip((strings.positions + 4).tolist(), sizes.tolist(), strict=True)
    names = [bytes(tables.data[start : start + size]).decode(errors="replace") for start, size in spans]
    return [names[first:end] for first, end in pairwise(offsets.tolist())]


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise FormatError(f"{what} lacks {error}. Export again with a newer Vela.") from error
    except (ValueError, csv.Error, ElementTree.ParseError, RecursionError) as error:
        raise FormatError(f"{what} is truncated or damaged ({error}). Copy or export it again.") from error


def _text(data: Buffer) -> str:
    limits.enforce(len(data), limits.VELA_FILE_BYTES, "bytes for one of Vela's files")
    text: str = webencodings.decode(bytes(data), "utf-8")[0]
    return text


def _rows(table: str) -> Iterator[dict[str, str]]:
    return csv.DictReader(io.StringIO(table.strip(), newline=None), restval="")


def _count(text: str) -> int:
    if not 0 <= (number := float(text)) < _LARGEST_COUNT:
        raise ValueError(f"{text[:20]} is no count")
    return round(number)


def _moved_bytes(table: str) -> dict[str, int]:
    moved, columns = {}, None
    for row in _rows(table):
        columns = columns or [name for name in row if name and _TRAFFIC.fullmatch(name)]
        if columns:
            moved[row["id"]] = min(sum(_count(row[name] or "0") for name in columns), _LARGEST_COUNT)
    return moved
