"""Puts Vela's estimates on the partitions and nodes of a profile, or says why it cannot."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from etstudio.backends.base import blob_of
from etstudio.backends.ethos_u.compilations import Compilation, LookupTable, VelaFolder
from etstudio.backends.ethos_u.node_finder import NodeFinder
from etstudio.backends.ethos_u.roles import BACKEND_IDS, EXPORT_ADVICE, Role
from etstudio.model.columns import NONE, ints
from etstudio.model.estimates import Estimates
from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.profile import Method, Notice, Profile
from etstudio.readers.files import opened
from etstudio.readers.program import program_bytes
from etstudio.util.errors import InputError
from etstudio.util.units import first_few

NOTICE_CODE = "no-estimates"


class _Placed(NamedTuple):
    compilation: Compilation
    method: Method
    instruction: int
    nodes: list[int]  # of each layer


def with_estimates(profile: Profile, files: Mapping[Role, Sequence[InputFile]]) -> Profile:
    """What cannot be used gets a warning, and the rest of the profile opens."""
    every = [file for own in files.values() for file in own]
    methods = [method for method in profile.methods if _npu_partitions(method)]
    if not methods and not any(file.named for file in every):
        return profile
    methods = [method for method in methods if method.graph_member]
    if not methods:
        problem = "Vela's files need the ETRecord of the same export for Ethos-U."
        return _warned(profile, [f"{problem} Export with generate_etrecord=True, and add it."])
    if not files[Role.DATABASE]:
        problem = "Vela's debug database (out_debug.xml) is missing, and nothing else ties a layer to a node."
        return _warned(profile, [f"{problem} {EXPORT_ADVICE}"])
    record = profile.files_of(FileKind.RECORD)[0]
    folder, finders = VelaFolder(files), [NodeFinder(record, method) for method in methods]
    problems: list[str] = []
    doubts: list[str] = []
    placed: dict[Method, dict[int, _Placed]] = {}
    for file in files[Role.DATABASE]:
        try:
            own = _place(folder.compilation(file), finders, profile)
        except InputError as error:
            problems.append(str(error))
            continue
        first = placed.setdefault(own.method, {}).setdefault(own.instruction, own).compilation
        if first.layers != own.compilation.layers:
            doubts.append(
                f"{file.path}: it is left out, since {first.file.path} is of the same partition. "
                "Open the folder of one compilation."
            )
    gaps = list(_gaps(methods, placed))  # With none, the files that were refused are not missed.
    estimated = (replace(m, estimates=_estimates(placed[m])) if m in placed else m for m in profile.methods)
    return _warned(replace(profile, methods=tuple(estimated)), doubts + (gaps and (problems or gaps)))


def _place(compilation: Compilation, finders: Sequence[NodeFinder], profile: Profile) -> _Placed:
    """In the partition that most of its layers came from."""
    histories = [origin for origin in compilation.origins if not isinstance(origin, LookupTable)]
    votes: Counter[tuple[NodeFinder, int]] = Counter()
    for finder in finders:
        partitions = _npu_partitions(finder.method)
        nodes = [node for node in map(finder.by_history, histories) if node != NONE]
        votes.update((finder, at) for at in finder.method.links.partition[nodes].tolist() if at in partitions)
        if not histories:  # Of a partition that is only look-up tables, the program alone can tell.
            votes.update((finder, at) for at in partitions if _holds(profile, finder.method, at, compilation))
    path = compilation.file.path
    if not histories and len(votes) != 1:
        raise InputError(f"{path}: it holds only look-up tables, and no program tells which partition it is.")
    if not votes:
        raise InputError(f"{path}: it is of another export than the ETRecord. {EXPORT_ADVICE}")
    [((finder, at), _)] = votes.most_common(1)
    if _holds(profile, finder.method, at, compilation) is False:
        raise InputError(f"{path}: it is of another export than the program. {EXPORT_ADVICE}")
    nodes = [
        finder.by_order(origin, at) if isinstance(origin, LookupTable) else finder.by_history(origin)
        for origin in compilation.origins
    ]
    return _Placed(compilation, finder.method, at, nodes)


def _holds(profile: Profile, method: Method, partition: int, compilation: Compilation) -> bool | None:
    """Whether the program has its commands in that partition. None where nothing tells."""
    if method.plan is None or compilation.commands is None:
        return None
    delegate = method.plan.delegates[method.plan.callee[partition]]
    with opened(profile.files_of(FileKind.PROGRAM)[0]) as data:
        is_held = compilation.commands in bytes(blob_of(program_bytes(data), delegate))
    return is_held or (None if "in named data" in delegate.facts.values() else False)


def _estimates(placed: Mapping[int, _Placed]) -> Estimates:
    ordered = [placed[at] for at in sorted(placed)]
    layers = [layer for own in ordered for layer in own.compilation.layers]
    return Estimates(
        instruction=ints([own.instruction for own in ordered for _ in own.nodes]),
        node=ints([node for own in ordered for node in own.nodes]),
        operator=[layer.operator for layer in layers],
        cycles=ints([layer.cycles for layer in layers]),
        macs=ints([layer.macs for layer in layers]),
        moved_bytes=ints([layer.moved_bytes for layer in layers]),
        accelerators={own.instruction: own.compilation.accelerator for own in ordered},
    )


def _gaps(methods: Sequence[Method], placed: Mapping[Method, Mapping[int, _Placed]]) -> Iterator[str]:
    for method in methods:
        if lacking := [str(at) for at in _npu_partitions(method) if at not in placed.get(method, ())]:
            which = f"partition{'s' * (len(lacking) > 1)} {first_few(lacking, 5)}"
            yield (
                f"In {method.name}, the cycles of {which} are unknown: each partition overwrites Vela's "
                "files of the one before. A capture for Ethos-U keeps them all."
            )


def _npu_partitions(method: Method) -> list[int]:
    return [at for at in method.partitions if method.instructions.backend[at] in BACKEND_IDS]


def _warned(profile: Profile, messages: Sequence[str]) -> Profile:
    notices = (Notice(NOTICE_CODE, message) for message in dict.fromkeys(messages))
    return replace(profile, notices=(*profile.notices, *notices))
