"""What a frame shows, and the painter that knows where in the viewport it goes."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter

from etstudio.gui.side_by_side.geometry import Columns, Faces, RowGeometry
from etstudio.gui.side_by_side.painter import CachingPainter
from etstudio.model.columns import Flags
from etstudio.presentation.colours import Colours, backend_colour, mix
from etstudio.presentation.side_by_side.base import Alignment
from etstudio.presentation.side_by_side.cells import Cell

PADDING_PX = 6
NOTABLE = 0.1  # of the largest time or change


@dataclass
class FrameContents:
    alignment: Alignment
    geometry: RowGeometry
    faces: Faces
    colours: Colours
    cell: Callable[[int, int], Cell | None]  # the alignment's, cached
    lit: Flags  # rows by columns
    cursor: tuple[int, int] | None = None  # row and column

    @property
    def header_px(self) -> int:
        return self.faces.small.height_px + 8


class Canvas(CachingPainter):
    def __init__(self, painter: QPainter, scene: FrameContents, size: QSize, scroll_px: int) -> None:
        super().__init__(painter)
        self.scene = scene
        self.alignment = scene.alignment
        self.colours = scene.colours
        self.faces = scene.faces
        self.width_px, self.height_px, self.scroll_px = size.width(), size.height(), scroll_px
        self.columns = Columns.of(scene.alignment, scene.faces, self.width_px)

    def span(self, rows: range | int) -> tuple[int, int]:
        """Top and bottom in the viewport."""
        top, bottom = self.scene.geometry.span(rows if isinstance(rows, range) else range(rows, rows + 1))
        shift = self.scene.header_px - self.scroll_px
        return top + shift, bottom + shift

    def tint(self, backend: str, strength: float) -> str:
        """Grey with no backend."""
        return mix(self.colours.canvas, backend_colour(backend) if backend else self.colours.muted, strength)

    def wash(self, strength: float) -> str:
        return mix(self.colours.accent_wash, self.colours.accent, strength)

    @property
    def soft_text_colour(self) -> str:
        return mix(self.colours.muted, self.colours.text, 0.35)


def box_of(edges: tuple[int, int], top: int, bottom: int) -> QRectF:
    """With a gap to the rows above and below."""
    return QRectF(edges[0], top + 1, edges[1] - edges[0], bottom - top - 2)
