"""Every byte of a program and its .ptd files, in exactly one piece."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from etstudio.analysis.memory.dataflow import Form
from etstudio.analysis.size.uses import WeightRole, WeightUse, weight_uses
from etstudio.backends import backend_named
from etstudio.model.columns import NONE, distinct, ints, sum_by
from etstudio.model.graph import common_module
from etstudio.model.inputs import FileKind
from etstudio.model.operators import is_conversion
from etstudio.model.profile import CPU, Method, Profile
from etstudio.model.program import Delegate, Plan, Program
from etstudio.model.storage import Section, Span, Storage
from etstudio.readers.weights import WEIGHTS
from etstudio.util.cache import cached_with_argument
from etstudio.util.frozen import frozen


class SizePart(StrEnum):
    WEIGHTS = "weights"
    DELEGATES = "delegates"  # their blobs, without the weights that can be told apart
    STRUCTURE = "structure"  # instructions, values and names
    PADDING = "padding"
    OTHER = "other"  # data that no method names


class Store(StrEnum):
    PROGRAM = "program"
    DELEGATE = "delegate"  # inside a blob
    NAMED_DATA = "named_data"
    EXTERNAL = "external"  # in a .ptd


class StoredFile(NamedTuple):
    name: str
    storage: Storage | None  # None stands for the .ptd files that the program needs, but were not opened


class Reader(NamedTuple):
    method: str
    node: int
    instruction: int


@dataclass(eq=False)
class Piece:
    name: str
    part: SizePart
    file: int  # index into ProgramSize.files; 0 is the program
    span: Span
    store: Store | None = None  # None for what is no method's data
    module: str = ""
    backend: str = ""  # its title
    form: Form | None = None
    role: WeightRole | None = None
    is_opaque: bool = False  # What it holds cannot be told.
    readers: list[Reader] = field(default_factory=list)
    nbytes: int = 0  # of its span, without the pieces that lie inside it

    @property
    def methods(self) -> list[str]:
        return sorted({reader.method for reader in self.readers})


@frozen
class ProgramSize:
    files: list[StoredFile]
    pieces: list[Piece]  # largest first
    problems: list[str]

    def file_bytes(self, file: int) -> int:
        return sum(piece.nbytes for piece in self.pieces if piece.file == file)

    @property
    def nbytes(self) -> int:
        return sum(piece.nbytes for piece in self.pieces)

    @property
    def weights(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.part == SizePart.WEIGHTS]

    def parts(self, file: int) -> dict[SizePart, int]:
        sizes = dict.fromkeys(SizePart, 0)
        for piece in self.pieces:
            sizes[piece.part] += piece.nbytes * (piece.file == file)
        return sizes

    def equal_weights(self) -> list[list[Piece]]:
        """Each list holds copies of one weight."""
        copies = defaultdict(list)
        for piece in self.weights:
            storage = self.files[piece.file].storage
            if storage and piece.span in storage.digests:
                copies[piece.span.nbytes, storage.digests[piece.span]].append(piece)
        return [own for own in copies.values() if len(own) > 1]


@cached_with_argument
def size_of(profile: Profile) -> ProgramSize | None:
    """None with no program."""
    return None if profile.program is None else _Accountant(profile, profile.program).size()


class _Accountant:
    def __init__(self, profile: Profile, program: Program) -> None:
        self._program = program
        self._methods = {method.plan.name: method for method in profile.methods if method.plan}
        weight_files = WEIGHTS.among(profile.side_files)
        self._problems = [file.problem for file in weight_files.values() if file.problem]
        names = [file.path.name for file in profile.files_of(FileKind.PROGRAM)] or ["the program"]
        self._files = [StoredFile(names[0], program.storage)]
        self._files += [
            StoredFile(file.path.name, own.storage) for file, own in weight_files.items() if own.storage
        ]
        self._named = {
            key: (at, span)
            for at, file in reversed(list(enumerate(self._files)))
            for key, span in (file.storage.named if file.storage else {}).items()
        }
        self._pieces: dict[object, Piece] = {}  # Where two overlap, the earlier has the bytes.

    def size(self) -> ProgramSize:
        plans = [(plan, self._methods.get(name)) for name, plan in self._program.plans.items()]
        for plan, method in plans:
            for use in weight_uses(plan, method):
                self._add_weight(plan, method, use)
        for plan, method in plans:
            for instruction, delegate in plan.delegate_calls():
                self._add_delegate(plan, method, instruction, delegate)
        pieces = []
        for at, file in enumerate(self._files):
            own = [piece for piece in self._pieces.values() if piece.file == at]
            pieces += (
                _divided(at, file.storage, [*own, *self._unnamed(at, file.storage)]) if file.storage else own
            )
        pieces = sorted((piece for piece in pieces if piece.nbytes), key=lambda piece: -piece.nbytes)
        return ProgramSize(self._files, pieces, self._problems)

    def _add_weight(self, plan: Plan, method: Method | None, use: WeightUse) -> None:
        storage = self._program.storage
        starts = storage.state_starts if use.role == WeightRole.STATE else storage.constant_starts
        if use.key:
            file, span = self._named.get(use.key) or (self._missing_file(), Span(0, use.nbytes))
            store = _named_store(file)
        elif use.in_delegate:
            file, span, store = 0, Span(use.place, use.nbytes), Store.DELEGATE
        elif use.place < len(starts):
            file, span, store = 0, Span(starts[use.place], use.nbytes), Store.PROGRAM
        else:
            return
        identity = (file, span if self._files[file].storage else use.key)
        if identity not in self._pieces:
            delegate = plan.delegates[plan.callee[use.instruction]] if use.in_delegate else None
            backend = backend_named(delegate.backend).title if delegate else CPU
            self._pieces[identity] = Piece(
                use.name,
                SizePart.WEIGHTS,
                file,
                span,
                store,
                use.module,
                backend,
                use.form,
                use.role,
                nbytes=span.nbytes,
            )
        self._pieces[identity].readers.append(Reader((method or plan).name, use.node, use.instruction))

    def _add_delegate(self, plan: Plan, method: Method | None, instruction: int, delegate: Delegate) -> None:
        backend, is_opaque = backend_named(delegate.backend).title, delegate.graph is None
        rest = "the rest" if delegate.sections else "compiled weights and code" if is_opaque else "graph"
        blob = Section(rest, Span(delegate.blob_start, delegate.blob_bytes), holds_weights=False)
        module = _partition_module(method, instruction) if method else ""
        for section in (*delegate.sections, blob):
            if section.key and section.key not in self._named:
                self._missing_file()
                continue
            file, span = self._named[section.key] if section.key else (0, section.span)
            part = SizePart.WEIGHTS if section.holds_weights else SizePart.DELEGATES
            store = _named_store(file) if section.key else Store.DELEGATE
            name = f"{backend} partition {instruction}: {section.title}"
            piece = Piece(name, part, file, span, store, module, backend, is_opaque=is_opaque)
            piece = self._pieces.setdefault((file, span), piece)
            piece.readers.append(Reader((method or plan).name, NONE, instruction))

    def _unnamed(self, file: int, storage: Storage) -> Iterator[Piece]:
        """Entries that no method is known to name. A backend whose blob cannot be read looks its own up."""
        delegates = (own for plan in self._program.plans.values() for own in plan.delegates)
        opaque = {backend_named(own.backend).title for own in delegates if own.graph is None}
        part = SizePart.DELEGATES if opaque else SizePart.OTHER
        store = _named_store(file) if opaque else None
        backend = next(iter(opaque)) if len(opaque) == 1 else ""
        for key, span in storage.named.items():
            if (file, span) not in self._pieces:
                yield Piece(key, part, file, span, store, backend=backend, is_opaque=True)

    def _missing_file(self) -> int:
        if self._files[-1].storage is not None:
            self._files.append(StoredFile("a .ptd that is not open", None))
        return len(self._files) - 1


def _named_store(file: int) -> Store:
    return Store.EXTERNAL if file else Store.NAMED_DATA


def _divided(file: int, storage: Storage, pieces: list[Piece]) -> list[Piece]:
    """Gives each byte to the first piece that covers it, and the others to pieces of their own."""
    starts = sorted(piece.span.start for piece in pieces)
    pieces = [
        *pieces,
        Piece(
            "Index" if file else "Instructions and tensor descriptions",
            SizePart.STRUCTURE,
            file,
            Span(0, storage.table_bytes),
        ),
        *(
            Piece(f"Segment {at}", SizePart.OTHER, file, span, is_opaque=True)
            for at, span in enumerate(storage.segments)
            if bisect_left(starts, span.start) == bisect_left(starts, span.end)
        ),
        Piece("Padding", SizePart.PADDING, file, Span(0, storage.nbytes)),
    ]
    ends = ints(
        [min(edge, storage.nbytes) for piece in pieces for edge in (piece.span.start, piece.span.end)]
    )
    edges = distinct(ends)
    owner = np.zeros(len(edges) - 1, np.int64)
    for at, (first, end) in reversed(list(enumerate(np.searchsorted(edges, ends).reshape(-1, 2).tolist()))):
        owner[first:end] = at
    for piece, nbytes in zip(pieces, sum_by(owner, np.diff(edges), len(pieces)).tolist(), strict=True):
        piece.nbytes = nbytes
    return pieces


def _partition_module(method: Method, instruction: int) -> str:
    graph = method.graph
    nodes = method.instructions.nodes[instruction]
    return common_module({graph.module[node] for node in nodes if not is_conversion(graph.op[node])})
