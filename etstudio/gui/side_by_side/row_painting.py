"""Headings, source lines and cells."""

from PySide6.QtCore import QRectF

from etstudio.gui.side_by_side.painter import width_of
from etstudio.gui.side_by_side.ribbon_painting import draw_delta
from etstudio.gui.side_by_side.scene import PADDING_PX, Canvas, box_of
from etstudio.presentation.colours import backend_colour
from etstudio.presentation.side_by_side.cells import Cell, CellStyle
from etstudio.presentation.side_by_side.rows import LEFT, RIGHT, AlignedRowKind

_LEAST_OF_TITLE = 0.75  # A time that would hide more of its title goes to the second line.
_ALL_OF_TITLE = 1.1  # with the gap. Overheads differ only in a word.


def draw_row(canvas: Canvas, row: int, top: int, bottom: int) -> None:
    kind, cell_at = canvas.alignment.rows[row].kind, canvas.scene.cell
    if kind == AlignedRowKind.HEADING:
        _heading(canvas, row, top + 3, bottom - 1)
    elif kind in (AlignedRowKind.CAPTION, AlignedRowKind.CHANGE):
        (_caption if kind == AlignedRowKind.CAPTION else _change)(
            canvas, cell_at(row, LEFT) or Cell(""), top, bottom
        )
    else:
        for column, edges in enumerate(canvas.columns.edges):
            if edges[0] < edges[1] and (cell := cell_at(row, column)):
                _cell(canvas, row, column, cell, box_of(edges, top, bottom))


def _heading(canvas: Canvas, row: int, top: int, bottom: int) -> None:
    cells, is_lit = [canvas.scene.cell(row, column) for column in (LEFT, RIGHT)], canvas.scene.lit[row].any()
    for cell, edges in zip(cells, canvas.columns.edges, strict=True):
        if cell:
            box = box_of(edges if cells[LEFT] else canvas.columns.whole, top, bottom)
            canvas.card(box, canvas.wash(0.14) if is_lit else canvas.tint(cell.backend, 0.26))
            stripe = canvas.colours.accent if is_lit else canvas.tint(cell.backend, 1)
            canvas.fill(box.left(), box.top(), 3, box.height(), stripe)
            inside = box.adjusted(PADDING_PX + 3, 4, -PADDING_PX, 0)
            (_half_heading if cells[LEFT] else _whole_heading)(canvas, cell, inside)
    draw_delta(canvas, row, top, bottom)


def _whole_heading(canvas: Canvas, cell: Cell, box: QRectF) -> None:
    faces, text_colour, left, right = canvas.faces, canvas.colours.text, box.left(), box.right()
    baseline = box.top() + faces.bold.ascent_px
    canvas.text(cell.aside, faces.small, text_colour, (left, right), baseline, align=1)
    right -= width_of("<0.1%", faces.small) + 4
    right -= canvas.text(cell.value, faces.bold, text_colour, (left, right), baseline, align=1)
    left += canvas.text(cell.title, faces.bold, text_colour, (left, right), baseline)
    canvas.text(cell.detail, faces.small, canvas.soft_text_colour, (left, right), baseline)


def _half_heading(canvas: Canvas, cell: Cell, box: QRectF) -> None:
    faces, text_colour, left, right = canvas.faces, canvas.colours.text, box.left(), box.right()
    face = faces.ghost if cell.look == CellStyle.GHOST else faces.small_bold
    canvas.text(cell.title, face, text_colour, (left, right), box.top() + face.ascent_px)
    baseline = box.top() + faces.small.height_px + faces.bold.ascent_px
    right -= canvas.text(cell.value, faces.bold, text_colour, (left, right), baseline, align=1)
    canvas.text(cell.detail, faces.small, canvas.soft_text_colour, (left, right), baseline)


def _caption(canvas: Canvas, cell: Cell, top: int, bottom: int) -> None:
    """The module if there is one, the line of code, and where that is, as far as there is room."""
    colours, faces, (left, right) = canvas.colours, canvas.faces, canvas.columns.whole
    baseline = bottom - 2 - faces.code.height_px + faces.code.ascent_px
    left += 1 + canvas.text(
        cell.detail, faces.small_bold, colours.text, (left + 1, right), baseline, keep_end=True
    )
    if right - left < (canvas.columns.whole[1] - canvas.columns.whole[0]) / 3:
        return
    start = min(left + width_of(cell.title, faces.code) + PADDING_PX, left + (right - left) * 0.68)
    right -= canvas.text(
        cell.aside, faces.small, colours.muted, (start, right), baseline, align=1, keep_end=True
    )
    canvas.text(
        cell.title,
        faces.ghost if cell.look == CellStyle.GHOST else faces.code,
        canvas.soft_text_colour,
        (left, right),
        baseline,
    )


def _change(canvas: Canvas, cell: Cell, top: int, bottom: int) -> None:
    face, edges = canvas.faces.small, canvas.columns.whole
    canvas.text(cell.title, face, canvas.colours.warning, edges, face.baseline(top, bottom - 2), align=0.5)


def _cell(canvas: Canvas, row: int, column: int, cell: Cell, box: QRectF) -> None:
    colours, small, kind = canvas.colours, canvas.faces.small, canvas.alignment.rows[row].kind
    inside = box.adjusted(PADDING_PX, 2, -PADDING_PX, -2)
    left, right, middle = inside.left(), inside.right(), small.baseline(box.top(), box.bottom())
    if cell.look == CellStyle.GHOST:
        canvas.text(
            cell.title, canvas.faces.ghost, colours.muted, (left, right), middle, align=column == LEFT
        )
        return
    _card(canvas, cell, box, is_lit=canvas.scene.lit[row, column])
    if kind == AlignedRowKind.CELLS:
        (_timed_lines if cell.value else _untimed_lines)(canvas, cell, inside)
        if (ticks := canvas.alignment.ticks[column][row]) > 0:
            width = max(round(inside.width() * ticks / canvas.alignment.longest), 1)
            canvas.fill(left, inside.bottom() - 2, width, 2, backend_colour(cell.backend))
        return
    sign = "" if kind == AlignedRowKind.BRIEF else "▾ " if row in canvas.scene.geometry.open_folds else "▸ "
    right -= canvas.text(cell.value, small, colours.muted, (left, right), middle, align=1)
    left += canvas.text(
        sign + cell.title, small, colours.muted if sign else colours.text, (left, right), middle
    )
    canvas.text(cell.aside, small, colours.muted, (left, right), middle, align=1, keep_end=True)


def _card(canvas: Canvas, cell: Cell, box: QRectF, is_lit: bool) -> None:
    tint = canvas.tint("", 0.07) if cell.look == CellStyle.QUIET else canvas.tint(cell.backend, 0.11)
    outline = canvas.tint(cell.backend, 0.9) if cell.look == CellStyle.INSERTED else None
    canvas.card(box, canvas.colours.accent_wash if is_lit else tint, outline, dashed=True)
    if is_lit:
        canvas.fill(box.left(), box.top(), 2, box.height(), canvas.colours.accent)


def _timed_lines(canvas: Canvas, cell: Cell, box: QRectF) -> None:
    faces, muted, left, right = canvas.faces, canvas.colours.muted, box.left(), box.right()
    first, second = _baselines(canvas, box)
    text_colour = muted if cell.look == CellStyle.QUIET else canvas.colours.text
    title = "+ " * (cell.look == CellStyle.INSERTED) + cell.title
    least = _ALL_OF_TITLE if cell.look == CellStyle.QUIET else _LEAST_OF_TITLE
    fits = box.width() - width_of(cell.value, faces.plain) >= width_of(title, faces.plain) * least
    taken = canvas.text(
        cell.value, faces.plain, text_colour, (left, right), first if fits else second, align=1
    )
    canvas.text(title, faces.plain, text_colour, (left, right - taken * fits), first)
    if not fits:
        right -= taken
    elif width_of(cell.detail + cell.aside, faces.small) < box.width() * 1.15:
        right -= canvas.text(cell.aside, faces.small, muted, (left, right), second, align=1)
    canvas.text(cell.detail, faces.small, muted, (left, right), second)


def _untimed_lines(canvas: Canvas, cell: Cell, box: QRectF) -> None:
    """A node's shape goes beside its operator or its module, wherever there is more room."""
    faces, muted, left, right = canvas.faces, canvas.colours.muted, box.left(), box.right()
    first, second = _baselines(canvas, box)
    text_colour = muted if cell.look == CellStyle.QUIET else canvas.colours.text
    above = canvas.text(cell.title, faces.plain, text_colour, (left, right), first)
    below = canvas.text(cell.detail, faces.small, muted, (left, right), second, keep_end=bool(cell.aside))
    is_above = above <= below or above + width_of(cell.aside, faces.small) <= box.width()
    taken, baseline = (above, first) if is_above else (below, second)
    canvas.text(cell.aside, faces.small, muted, (left + taken, right), baseline, align=1)


def _baselines(canvas: Canvas, box: QRectF) -> tuple[float, float]:
    plain = canvas.faces.plain
    return box.top() + plain.ascent_px, box.top() + plain.height_px + canvas.faces.small.ascent_px
