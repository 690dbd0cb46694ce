"""One frame of the side-by-side view. Only the rows in sight are touched."""

import numpy as np

from etstudio.gui.side_by_side.geometry import OVERVIEW_PX
from etstudio.gui.side_by_side.ribbon_painting import draw_ribbon
from etstudio.gui.side_by_side.row_painting import draw_row
from etstudio.gui.side_by_side.scene import NOTABLE, PADDING_PX, Canvas, box_of
from etstudio.model.columns import distinct
from etstudio.presentation.colours import mix
from etstudio.presentation.side_by_side.rows import RIGHT, AlignedRowKind


def draw_frame(canvas: Canvas, has_focus: bool) -> None:
    scene = canvas.scene
    canvas.fill(0, 0, canvas.width_px, canvas.height_px, canvas.colours.canvas)
    rows = scene.geometry.rows_between(
        canvas.scroll_px, canvas.scroll_px + canvas.height_px - scene.header_px
    )
    for ribbon in scene.geometry.ribbons_between(rows[0], rows[-1]):
        draw_ribbon(canvas, canvas.alignment.rows.ribbons[ribbon])
    for row in rows:
        draw_row(canvas, row, *canvas.span(row))
    _sticky_heading(canvas, rows[0])
    if has_focus and scene.cursor:
        _cursor(canvas, *scene.cursor, rows[0])
    _header(canvas)
    if scene.geometry.total_px + scene.header_px > canvas.height_px:
        _overview(canvas)


def _sticky_span(canvas: Canvas, heading: int) -> tuple[int, int]:
    """The next heading pushes it out."""
    height = canvas.scene.geometry.heading_px
    bottom = min(canvas.scene.header_px + height, canvas.span(canvas.alignment.rows.members(heading))[1])
    return bottom - height, bottom


def _sticky_heading(canvas: Canvas, first_row: int) -> None:
    heading = canvas.alignment.rows.heading_of(first_row)
    top, bottom = _sticky_span(canvas, heading)
    canvas.fill(0, top, canvas.width_px, bottom - top, canvas.colours.canvas)
    draw_row(canvas, heading, top, bottom)
    if heading != first_row:
        canvas.fill(0, bottom - 1, canvas.width_px - OVERVIEW_PX, 1, canvas.colours.border)


def _cursor(canvas: Canvas, row: int, column: int, first_row: int) -> None:
    sticky = canvas.alignment.rows.heading_of(first_row)
    covered = _sticky_span(canvas, sticky)
    top, bottom = covered if row == sticky else canvas.span(row)
    if canvas.alignment.rows[row].kind == AlignedRowKind.HEADING:
        canvas.card(box_of(canvas.columns.whole, top + 3, bottom - 1), None, canvas.colours.accent)
    elif covered[1] <= top < bottom:
        canvas.card(box_of(canvas.columns.edges[column], top, bottom), None, canvas.colours.accent)


def _header(canvas: Canvas) -> None:
    colours, faces, height = canvas.colours, canvas.faces, canvas.scene.header_px
    canvas.fill(0, 0, canvas.width_px, height, colours.canvas)
    canvas.fill(0, height - 1, canvas.width_px, 1, mix(colours.canvas, colours.border, 0.55))
    baseline, taken = faces.small.baseline(0, height), 0
    for title, (left, right) in zip(canvas.alignment.titles, canvas.columns.edges, strict=True):
        taken = canvas.text(title, faces.small_bold, colours.muted, (left + PADDING_PX, right), baseline)
    left, right = canvas.columns.edges[RIGHT]
    canvas.text(canvas.alignment.legend, faces.small, colours.muted, (left + taken, right), baseline, align=1)


def _overview(canvas: Canvas) -> None:
    """Beside the scroll bar: where in the whole list the selection and the time or the changes lie."""
    geometry, colours, weights = canvas.scene.geometry, canvas.colours, canvas.alignment.weights
    tops = geometry.tops[:-1] * (canvas.height_px // 2) // geometry.total_px * 2
    lit = distinct(tops[canvas.scene.lit.any(axis=1)])
    for marks in np.split(lit, np.flatnonzero(np.diff(lit) > 4) + 1) if len(lit) else ():
        canvas.fill(canvas.width_px - OVERVIEW_PX, marks[0] - 1, 2, marks[-1] - marks[0] + 4, colours.accent)
    notable = np.flatnonzero(np.abs(weights) >= NOTABLE)
    notable = notable[np.argsort(np.abs(weights[notable]))]
    for top, weight in dict(zip(tops[notable].tolist(), weights[notable].tolist(), strict=True)).items():
        width = max(round(abs(weight) * (OVERVIEW_PX - 3)), 2)
        canvas.fill(canvas.width_px - width, top, width, 2, colours.slower if weight > 0 else colours.faster)
