"""ETRecord: a zip of graphs and maps. Its pickled members are never opened."""

import zipfile
from typing import Any

from etstudio.model.builder import GraphBuilder
from etstudio.model.graph import Graph
from etstudio.model.inputs import InputFile
from etstudio.model.record import Ancestor, RecordedDelegate, RecordedMethod
from etstudio.readers import limits
from etstudio.readers import record_json as wire
from etstudio.readers.archives import open_member
from etstudio.readers.files import opened_zip
from etstudio.readers.lost_places import with_lost_places
from etstudio.readers.record_graph import read_graph, read_histories, read_origins
from etstudio.util.errors import FormatError

_EDGE, _TRANSFORMED, _ATEN = "edge_dialect_exported_program", "edge_after_transform", "exported_program"
_PICKLES = ("_state_dict", "_constants", "_example_inputs")


class _Delegate(wire.Struct):
    name: str
    delegate_map: dict[str, list[int] | int | None] | None = None


def read_record(file: InputFile) -> dict[str, RecordedMethod]:
    with opened_zip(file) as archive:
        _check_whole(archive)
        members = archive.namelist()
        limits.enforce(len(members), limits.RECORD_MEMBERS, "parts in a record")
        handles = _read_map(file, archive, "debug_handle_map", dict[str, dict[int, int | list[int] | None]])
        delegates = _read_map(file, archive, "delegate_map", dict[str, dict[int, _Delegate]])
        output_counts = _read_map(file, archive, "instruction_id_to_num_outs_map", dict[str, dict[int, int]])
        working = [name for name, entries in handles.items() if entries]
        stored = _stored_methods(members, working or [*handles])
        limits.enforce(max(len(working), len(stored)), limits.METHODS, "methods")
        graphs = {name: _graph_member(members, suffix) for name, suffix in stored.items()}
        _check_size(file, archive, *graphs.values())
        limits.enforce_names(
            members, handles, (own.name for each in delegates.values() for own in each.values())
        )
        # Before ExecuTorch 1.2 a record has the maps of every method, but the graph of only one.
        return {
            name: _method(
                name,
                with_lost_places(read_graph(read_member(file, archive, member)))
                if member
                else GraphBuilder().finish(),
                member,
                tuple(
                    other for other in members if member and other != member and _shows(other, name, stored)
                ),
                handles.get(name, {}),
                delegates.get(name, {}),
                output_counts.get(name, {}),
            )
            for name, member in (dict.fromkeys(working) | graphs).items()
        }


def read_graph_member(file: InputFile, member: str) -> Graph:
    with opened_zip(file) as archive:
        return with_lost_places(read_graph(read_member(file, archive, member)))


def read_node_origins(file: InputFile, member: str) -> list[frozenset[str]]:
    """For each node of `read_graph_member`, the names of the ATen nodes that it came from."""
    with opened_zip(file) as archive:
        known = "export_graph_id" in archive.namelist()
        graph_id = wire.decode(read_member(file, archive, "export_graph_id"), int | None) if known else None
        return read_origins(read_member(file, archive, member), graph_id)


def read_node_histories(file: InputFile, member: str) -> list[frozenset[Ancestor]]:
    with opened_zip(file) as archive:
        return read_histories(read_member(file, archive, member))


def read_member(file: InputFile, archive: zipfile.ZipFile, member: str) -> bytes:
    with open_member(archive, member) as stream:
        _check_size(file, archive, member)
        text = stream.read(archive.getinfo(member).file_size)
    if len(text) > (packed_bytes := file.on_disk.stat().st_size):
        most = limits.FREELY_UNPACKED_NODES + packed_bytes // limits.PACKED_NODE_BYTES
        limits.enforce(text.count(b'"target'), most, "nodes for a record of its size", "Save it again.")
    return text


def _check_whole(archive: zipfile.ZipFile) -> None:
    """A record's weights are zips too, so a cut record can pass for the last of those."""
    if min((member.header_offset for member in archive.infolist()), default=0) > 0:
        raise zipfile.BadZipFile("its table of contents is missing")


def _check_size(file: InputFile, archive: zipfile.ZipFile, *members: str) -> None:
    size = sum(archive.getinfo(member).file_size for member in members)
    limits.enforce(size, limits.GRAPH_JSON_BYTES, "bytes (1 GiB) of graph JSON")
    limits.enforce_expansion(size, file.on_disk.stat().st_size)


def _read_map(file: InputFile, archive: zipfile.ZipFile, member: str, kind: Any) -> dict[str, Any]:
    if member not in archive.namelist():
        return {}
    limits.enforce(archive.getinfo(member).file_size, limits.MAP_BYTES, f"bytes (64 MiB) in its {member}")
    text = read_member(file, archive, member)
    limits.enforce(text.count(b","), limits.MAP_ENTRIES, f"entries in its {member}")
    return wire.decode(text, kind | None) or {}


def _stored_methods(members: list[str], mapped: list[str]) -> dict[str, str]:
    """Each method's real name, and how its members' names end."""
    names = set(members)
    suffixes = [
        member.removeprefix(_EDGE)
        for member in members
        if member.partition("/")[0] == _EDGE and not _is_pickle(member, names)
    ]
    if not suffixes:
        raise FormatError(
            "the record has no graph: saving it failed. Export again, and watch for errors from save()."
        )
    if len(suffixes) == 1 and suffixes[0][1:] not in mapped:
        # A lone graph is stored as "forward", or with no name at all, whatever its method is called.
        return {"forward" if "forward" in mapped or not mapped else mapped[0]: suffixes[0]}
    return {suffix[1:]: suffix for suffix in suffixes}


def _is_pickle(member: str, members: set[str]) -> bool:
    return any(member.endswith(ending) and member.removesuffix(ending) in members for ending in _PICKLES)


def _graph_member(members: list[str], suffix: str) -> str:
    return (_TRANSFORMED if _TRANSFORMED + suffix in members else _EDGE) + suffix


def _shows(member: str, method: str, stored: dict[str, str]) -> bool:
    """Whether a member is one more graph of the method. The one ATen graph is of "forward"."""
    if member == _ATEN:
        return len(stored) == 1 or method == "forward"
    return member.endswith((f"/{method}", stored[method] or "/forward"))


def _method(
    name: str,
    graph: Graph,
    graph_member: str | None,
    other_graphs: tuple[str, ...],
    handles: dict[int, int | list[int] | None],
    delegates: dict[int, _Delegate],
    output_counts: dict[int, int],
) -> RecordedMethod:
    if min([*handles, *delegates], default=0) < 0:
        raise FormatError("its maps name a negative instruction. Save the record again.")
    limits.enforce(max([*handles, *delegates], default=0), limits.INSTRUCTIONS, "instructions in a method")
    calls = sorted({*delegates, *(index for index, entry in handles.items() if isinstance(entry, list))})
    partitions = {index: _listed(handles.get(index)) for index in calls}
    return RecordedMethod(
        name=name,
        graph=graph,
        graph_member=graph_member,
        other_graphs=other_graphs,
        operators={
            i: entry for i, entry in handles.items() if isinstance(entry, int) and i not in partitions
        },
        partitions=partitions,
        delegates={
            index: RecordedDelegate(
                entry.name, {id_: _listed(own) for id_, own in (entry.delegate_map or {}).items()}
            )
            for index, entry in delegates.items()
        },
        output_counts=output_counts,
    )


def _listed(handles: list[int] | int | None) -> list[int]:
    return handles if isinstance(handles, list) else [] if handles is None else [handles]
