"""Light and dark: a Fusion palette and one style sheet, both filled from `presentation.colours`."""

import os
from dataclasses import asdict
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from etstudio.gui.state import settings
from etstudio.presentation.colours import DARK, LIGHT, Colours, mix
from etstudio.util.locations import data_path

SETTING = "window/theme"
THEMES = {"light": LIGHT, "dark": DARK}


def chosen_theme() -> str:
    """ "light", "dark" or "system"."""
    name = os.environ.get("ETSTUDIO_THEME") or settings.read(SETTING, str, "")
    return name if name in THEMES else "system"


def theme_colours(name: str) -> Colours:
    is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    return THEMES.get(name, DARK if is_dark else LIGHT)


def apply_theme(app: QApplication, colours: Colours) -> None:
    sheet = Template(data_path("ui", "theme.qss").read_text(encoding="utf-8")).substitute(
        asdict(colours),
        hover=mix(colours.window, colours.text, 0.08),
        faint=mix(colours.canvas, colours.border, 0.55),
        disabled=_disabled(colours),
        handle=mix(colours.border, colours.muted, 0.25),
        caution=mix(colours.canvas, colours.heat[2], 0.25),
        checked=LIGHT.accent,  # The white tick needs a dark ground in both themes.
        alarm=mix(colours.canvas, colours.slower, 0.22),
        images=data_path("ui", "images").as_posix(),
    )
    if sheet != app.styleSheet():  # Setting it restyles every widget.
        if not app.styleSheet():
            app.setStyle("Fusion")
        app.setPalette(_palette(colours))
        app.setStyleSheet(sheet)


def _disabled(colours: Colours) -> str:
    return mix(colours.muted, colours.window, 0.3)


def _palette(colours: Colours) -> QPalette:
    role = QPalette.ColorRole
    texts = (role.WindowText, role.Text, role.ButtonText)
    palette = QPalette(QColor(colours.window), QColor(colours.window))
    for roles, colour in (
        ((role.Base, role.Button, role.ToolTipBase), colours.canvas),
        ((role.AlternateBase,), colours.raised),
        ((*texts, role.ToolTipText, role.HighlightedText), colours.text),
        ((role.PlaceholderText,), colours.muted),
        ((role.Highlight,), colours.accent_wash),
        ((role.Accent, role.Link, role.LinkVisited), colours.accent),
        ((role.Mid, role.Dark), colours.border),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(_disabled(colours)))
    return palette
