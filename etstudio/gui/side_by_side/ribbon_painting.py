"""What lies between the columns."""

import math

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainterPath

from etstudio.gui.side_by_side.painter import pen
from etstudio.gui.side_by_side.scene import NOTABLE, Canvas
from etstudio.gui.widgets.qt_colours import qt_colour
from etstudio.model.profile import Link
from etstudio.presentation.colours import change_colour
from etstudio.presentation.side_by_side.cells import LINK_SIGNS, Cell
from etstudio.presentation.side_by_side.rows import LEFT, RIGHT, Ribbon


def draw_ribbon(canvas: Canvas, ribbon: Ribbon) -> None:
    """From nodes to their work, with broken edges if that is inferred; or from A to B, coloured by change."""
    row, lit, (start, end) = ribbon.right.start, canvas.scene.lit, canvas.columns.gutter
    is_lit = (
        lit[ribbon.left.start : ribbon.left.stop, LEFT].any() or lit[row : ribbon.right.stop, RIGHT].any()
    )
    left, right = _mouth(canvas, ribbon.left, LEFT), _mouth(canvas, ribbon.right, RIGHT)
    upper, lower = _curve(start, left[0], end, right[0]), _curve(end, right[1], start, left[1])
    band, link = QPainterPath(upper), canvas.alignment.link(row)
    band.connectPath(lower)
    upper.addPath(lower)
    if link is None:
        canvas.painter.fillPath(
            band, qt_colour(change_colour(canvas.colours, 0.7 * canvas.alignment.weights[row]))
        )
        draw_delta(canvas, row, *canvas.span(row))
        return
    backend, face = (canvas.scene.cell(row, RIGHT) or Cell("")).backend, canvas.faces.plain
    canvas.painter.fillPath(band, qt_colour(canvas.wash(0.18) if is_lit else canvas.tint(backend, 0.24)))
    edge = canvas.colours.accent if is_lit else canvas.tint(backend, 0.9)
    canvas.painter.strokePath(upper, pen(edge, dashed=link != Link.RECORDED))
    baseline = face.baseline(*canvas.span(row))
    canvas.text(LINK_SIGNS[link], face, canvas.colours.text, (start, end), baseline, align=0.5)


def draw_delta(canvas: Canvas, row: int, top: int, bottom: int) -> None:
    alignment, faces = canvas.alignment, canvas.faces
    if alignment.deltas is not None and not math.isnan(delta := alignment.deltas[row]):
        is_notable = abs(alignment.weights[row]) >= NOTABLE or not alignment.rows.is_cells[row]
        face, text_colour = (
            (faces.small_bold, canvas.colours.text) if is_notable else (faces.small, canvas.soft_text_colour)
        )
        text = alignment.time_format.change(float(delta))
        canvas.text(text, face, text_colour, canvas.columns.gutter, face.baseline(top, bottom), align=0.5)


def _mouth(canvas: Canvas, rows: range, column: int) -> tuple[float, float]:
    """It narrows towards an empty side, and ends just out of sight however many rows it joins."""
    top, bottom = canvas.span(rows)
    inset = 1.5 if canvas.alignment.rows.item(rows.start, column) else (bottom - top) * 0.28
    least, most = -canvas.height_px, 2 * canvas.height_px
    return min(max(top + inset, least), most), min(max(bottom - inset, least), most)


def _curve(x0: float, y0: float, x1: float, y1: float) -> QPainterPath:
    path, middle = QPainterPath(QPointF(x0, y0)), (x0 + x1) / 2
    path.cubicTo(middle, y0, middle, y1, x1, y1)
    return path
