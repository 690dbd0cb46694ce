"""A graph's keys and its context menu."""

from functools import partial

from PySide6.QtCore import QPoint

from etstudio.analysis.labels import source_location
from etstudio.analysis.selection import Selection
from etstudio.gui.graph.bar import GraphBar
from etstudio.gui.graph.canvas import ZOOM_STEP
from etstudio.gui.graph.explorer import GraphExplorer
from etstudio.gui.graph.keys import Command, add_keys
from etstudio.gui.graph.targets import Target
from etstudio.gui.widgets.context_menus import add_copies, context_menu, copy_text
from etstudio.gui.widgets.text import plain_caption
from etstudio.layout.captions import Port
from etstudio.layout.grouping import GroupKind
from etstudio.layout.opening import groups_under
from etstudio.layout.outline import Group
from etstudio.layout.scene import BoxKind, Scene
from etstudio.model.columns import NONE

_PAN_PX = 70
_DIRECTIONS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}


def add_commands(explorer: GraphExplorer, bar: GraphBar) -> None:
    canvas = explorer.canvas
    keys: dict[str, Command] = {
        "W; +; =": partial(canvas.zoom, ZOOM_STEP),
        "S; -": partial(canvas.zoom, 1 / ZOOM_STEP),
        "A": partial(canvas.pan, -_PAN_PX, 0),
        "D": partial(canvas.pan, _PAN_PX, 0),
        "PgUp": lambda: canvas.pan(0, -0.85 * canvas.height()),
        "PgDown": lambda: canvas.pan(0, 0.85 * canvas.height()),
        "Return; Enter; Space": lambda: explorer.toggle(explorer.cursor_box),
        "Backspace": explorer.close_holder,
        "Esc": lambda: explorer.chose.emit(Selection()),
        "Ctrl+C": lambda: _copy_name(explorer),
    }
    for name, (dx, dy) in _DIRECTIONS.items():
        keys[name] = partial(explorer.step, dx, dy)
        keys[f"Shift+{name}"] = partial(canvas.pan, dx * _PAN_PX, dy * _PAN_PX)
    add_keys(canvas, keys)
    canvas.addActions(bar.commands)
    bar.fit_selection.triggered.connect(explorer.fit_selection)
    bar.fit_all.triggered.connect(explorer.fit_all)
    bar.expand_all.triggered.connect(explorer.expand_all)
    bar.collapse_all.triggered.connect(explorer.collapse_all)
    bar.trace.toggled.connect(explorer.show_trace)
    canvas.menu_requested.connect(partial(_show_menu, explorer))


def _show_menu(explorer: GraphExplorer, target: Target | None, position: QPoint) -> None:
    menu = context_menu(explorer)
    box = target.box if target else explorer.cursor_box
    if (scene := explorer.scene) and box > 0:
        for title, command in _box_commands(explorer, scene, box).items():
            menu.addAction(plain_caption(title), command)
        menu.addSeparator()
        add_copies(menu, _texts(scene, box))
        menu.addSeparator()
        explorer.layouter.finished.connect(menu.close)  # Its boxes would no longer be the same.
    menu.addActions(explorer.canvas.actions())
    menu.popup(position)


def _box_commands(explorer: GraphExplorer, scene: Scene, box: int) -> dict[str, Command]:
    item, method, commands = scene.items[box], scene.outline.method, dict[str, Command]()
    if isinstance(item, Group):
        commands["Collapse" if scene.kind[box] == BoxKind.OPEN else "Expand"] = partial(explorer.toggle, box)
        commands["Expand all inside"] = lambda: explorer.set_open(
            [item, *groups_under(scene.outline, item)], True, box
        )
        if identical := explorer.annotations.identical_to(item) if explorer.annotations else []:
            nodes = tuple(node for path in identical for node in method.graph.modules[path])
            commands[f"Select the {len(identical)} identical modules"] = partial(
                explorer.chose.emit, Selection("nodes", nodes)
            )
    partition = int(explorer.canvas.drawing.partition[box]) if explorer.canvas.drawing else NONE
    if partition != NONE:
        whole = Selection("instructions", (), (partition,))
        commands[f"Select {method.instructions.title[partition]}"] = partial(explorer.chose.emit, whole)
    return commands


def _texts(scene: Scene, box: int) -> dict[str, str]:
    """What can be copied, its name first."""
    item, graph = scene.items[box], scene.outline.method.graph
    if isinstance(item, Port):
        return {"name": ", ".join(graph.values.name[value] for value in item.values)}
    if isinstance(item, Group):
        return {"name": item.key.name if item.key.kind == GroupKind.MODULE else scene.caption(box).title}
    return {
        "name": graph.name[item],
        "module path": graph.module[item],
        "shape": graph.output_text(item),
        "source location": source_location(graph.source[item]),
    }


def _copy_name(explorer: GraphExplorer) -> None:
    if explorer.scene and explorer.cursor_box != NONE:
        copy_text(_texts(explorer.scene, explorer.cursor_box)["name"])
