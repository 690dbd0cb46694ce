"""A program's bytes as a tree of rows, in words and columns."""

from collections.abc import Callable, Hashable, Sequence
from enum import StrEnum

import numpy as np

from etstudio.analysis.labels import short_module
from etstudio.analysis.selection import Selection, select_events, select_module, select_nodes
from etstudio.analysis.size import Piece, ProgramSize, SizePart
from etstudio.analysis.size.uses import WeightRole
from etstudio.model.columns import NONE, Ints, Ragged, ints
from etstudio.model.graph import module_prefixes
from etstudio.model.profile import Method
from etstudio.presentation.colours import SERIES
from etstudio.presentation.columns import Column
from etstudio.util.units import bytes_text, count_text, first_few, percent_text

PART_TITLES = {
    SizePart.WEIGHTS: "weights",
    SizePart.DELEGATES: "delegates",
    SizePart.STRUCTURE: "structure",
    SizePart.PADDING: "padding",
    SizePart.OTHER: "other data",
}
OPAQUE = "cannot be looked into"

_BLUE, _ORANGE, _GREEN, _PINK, _VIOLET, _RED, _OLIVE, _GREY = SERIES
_COLOURS = {
    **dict.fromkeys(("f32", "f64"), _ORANGE),
    **dict.fromkeys(("f16", "bf16"), _RED),
    **dict.fromkeys(("i8", "u8", "qi8", "qu8"), _GREEN),
    **dict.fromkeys(("qi4", "qu4x2", "qu2x4"), _BLUE),
    "scales": _PINK,
}


class SizeGrouping(StrEnum):
    TENSOR = "tensor"
    MODULE = "module"
    TYPE = "type"
    BACKEND = "backend"
    FILE = "file"


def first_grouping(size: ProgramSize) -> SizeGrouping:
    if len(size.files) > 1:
        return SizeGrouping.FILE
    return SizeGrouping.MODULE if any(piece.module for piece in size.weights) else SizeGrouping.TENSOR


class SizeTree:
    """The first rows are the pieces, in their own order. Groups follow, each after its parent."""

    def __init__(self, size: ProgramSize, grouping: SizeGrouping) -> None:
        self.size, self.grouping, self.pieces = size, grouping, size.pieces
        self.titles = [piece.name for piece in self.pieces]
        self.modules: dict[int, str] = {}  # the path of each row that is a module
        parents, row_of_group = [NONE] * len(self.pieces), dict[Hashable, int]()
        held: list[list[int]] = [[at] for at in range(len(self.pieces))]
        for at, piece in enumerate(self.pieces):
            for title, path in self._groups(piece):
                if (group := row_of_group.get((parents[at], title, path))) is None:
                    group = row_of_group[parents[at], title, path] = len(parents)
                    self.titles.append(title)
                    self.modules |= {group: path} if path else {}
                    parents.append(parents[at])
                    held.append([])
                held[group].append(at)
                parents[at] = group
        self.parents, self.held = ints(parents), Ragged.of(held)
        self.nbytes = ints([sum(self.pieces[at].nbytes for at in own) for own in held])
        order = np.argsort(-self.nbytes, kind="stable")
        self._children = Ragged.grouped(self.parents[order] + 1, order, len(parents) + 1)

    def children(self, row: int) -> list[int]:
        """Largest first. Row -1 holds everything."""
        return self._children[row + 1]

    def piece(self, row: int) -> Piece | None:
        return self.pieces[row] if 0 <= row < len(self.pieces) else None

    def full_name(self, row: int) -> str:
        return self.modules.get(row, self.titles[row])

    def label(self, row: int) -> str:
        """Without the module that it is shown inside."""
        inside = self.modules.get(int(self.parents[row]), "") if self.piece(row) else ""
        title = self.titles[row]
        return (
            title[len(inside) + 1 :] if inside and title.startswith((f"{inside}.", f"{inside} ")) else title
        )

    def tooltip(self, row: int) -> str:
        nbytes = int(self.nbytes[row])
        lines = [
            self.full_name(row),
            f"{nbytes:,} bytes, {percent_text(nbytes, int(self.nbytes[self.children(NONE)].sum()))} of all",
        ]
        if piece := self.piece(row):
            lines += [contents_text(piece), f"In {self.size.files[piece.file].name}"]
            lines += [f"One copy for {', '.join(piece.methods)}"] if len(piece.methods) > 1 else []
        return "\n".join(lines)

    def columns(self) -> list[Column]:
        rows, total = len(self.titles), self.size.nbytes

        def of_pieces(text: Callable[[Piece], str]) -> list[str]:
            return [*map(text, self.pieces), *[""] * (rows - len(self.pieces))]

        contents = of_pieces(contents_text)
        contents[len(self.pieces) :] = [
            count_text(own, "item") for own in self.held.counts[len(self.pieces) :].tolist()
        ]
        optional = {
            "Methods": of_pieces(lambda piece: first_few(piece.methods, 3)),
            "File": of_pieces(lambda piece: self.size.files[piece.file].name),
            "Backend": of_pieces(lambda piece: piece.backend),
        }
        is_shared = any(len(piece.methods) > 1 for piece in self.pieces)
        return [
            Column(
                "Name", list(map(self.label, range(rows))), keywords=list(map(self.full_name, range(rows)))
            ),
            Column("Size", self.nbytes, bytes_text, bar=True),
            Column("Share", self.nbytes, lambda nbytes: percent_text(nbytes, total)),
            Column("Type", contents, colour=lambda row: colour_of(own) if (own := self.piece(row)) else None),
            *(
                Column(title, texts)
                for title, texts in optional.items()
                if len(set(texts) - {""}) > 1 or (title == "Methods" and is_shared)
            ),
        ]

    def select(self, method: Method, rows: Sequence[int]) -> Selection:
        if len(rows) == 1 and self.modules.get(rows[0]) in method.graph.modules:
            return select_module(method, self.modules[rows[0]])
        held = (self.pieces[at] for at in self.held.gather(rows).tolist())
        readers = [reader for piece in held for reader in piece.readers if reader.method == method.name]
        if nodes := [reader.node for reader in readers if reader.node != NONE]:
            return select_nodes(method, nodes)
        return select_events(method, [reader.instruction for reader in readers]) if readers else Selection()

    def rows_of(self, method: Method, selection: Selection) -> Ints:
        if found := [row for row, path in self.modules.items() if path == selection.module]:
            return ints(found)
        nodes, instructions = set(selection.nodes), set(selection.instructions)
        instructions |= {
            int(method.links.instruction[at]) for at in nodes if method.graph.op[at] == "delegate"
        }
        return ints(
            [
                at
                for at, piece in enumerate(self.pieces)
                for name, node, instruction in piece.readers
                if name == method.name and (instruction in instructions if node == NONE else node in nodes)
            ]
        )

    def _groups(self, piece: Piece) -> list[tuple[str, str]]:
        """From the outermost: each one's title, and its path if it is a module."""
        if self.grouping == SizeGrouping.MODULE:
            modules = [(short_module(path), path) for path in module_prefixes(piece.module)]
            return modules or [
                ("Weights of no module" if piece.part == SizePart.WEIGHTS else "Not weights", "")
            ]
        titles = {
            SizeGrouping.TENSOR: [],
            SizeGrouping.TYPE: [type_of(piece)],
            SizeGrouping.BACKEND: [piece.backend or "No backend"],
            SizeGrouping.FILE: [self.size.files[piece.file].name],
        }[self.grouping]
        return [(title, "") for title in titles]


def type_of(piece: Piece) -> str:
    if piece.is_opaque:
        return OPAQUE
    if piece.form:
        return "scales" if piece.role == WeightRole.SCALES else piece.form.dtype
    return "operator graph" if piece.part == SizePart.DELEGATES else PART_TITLES[piece.part]


def contents_text(piece: Piece) -> str:
    return piece.form.text if piece.form else type_of(piece)


def colour_of(piece: Piece) -> str:
    return _VIOLET if piece.is_opaque else _COLOURS.get(type_of(piece), _OLIVE if piece.form else _GREY)


def file_figures(size: ProgramSize) -> list[tuple[str, str]]:
    """Each file, with its size and its parts."""
    figures = []
    for at, file in enumerate(size.files):
        parts = sorted(size.parts(at).items(), key=lambda part: -part[1])
        listed = ", ".join(f"{PART_TITLES[part]} {bytes_text(nbytes)}" for part, nbytes in parts if nbytes)
        figures.append((file.name, f"{bytes_text(size.file_bytes(at))} ({listed})"))
    return figures
