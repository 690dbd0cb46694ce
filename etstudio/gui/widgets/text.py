"""Qt guesses at rich text. These keep text from a file as text."""

import html
import re
import sys

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase
from PySide6.QtWidgets import QLabel, QWidget

_LONGEST_UNWRAPPED_LINE = 90
_INSIDE_A_NAME = re.compile(r"(?<=[^\W\d][._])(?=\w)|(?<=\d\.)(?=[^\W\d])")
_LONG_WORD = re.compile(r"\S{28,}")


def plain_tooltip(text: str) -> str:
    """For `setToolTip` and the tooltip role. Line breaks are kept, and long lines wrap."""
    if not text:
        return ""
    wraps = any(len(line) > _LONGEST_UNWRAPPED_LINE for line in text.splitlines())
    return f'<p style="white-space: {"pre-wrap" if wraps else "pre"}">{html.escape(text)}</p>'


def plain_label(
    text: str = "", parent: QWidget | None = None, *, role: str = "", wrap: bool = False, clips: bool = False
) -> QLabel:
    """`role` picks a look from the style sheet: "muted", "warning", "heading" or "headline".

    One that `clips` cuts a long name short, rather than widen its dock.
    """
    label = QLabel(parent, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    label.setProperty("role", role)
    label.setText(text)
    label.setMinimumWidth(int(clips))
    return label


def breakable(text: str) -> str:
    """For a label that wraps: a long name may then break after a dot or an underscore."""
    return _LONG_WORD.sub(lambda word: _INSIDE_A_NAME.sub("\N{ZERO WIDTH SPACE}", word[0]), text)


def empty_note(text: str = "", parent: QWidget | None = None) -> QLabel:
    """For a view with nothing to show: why that is, and what would fill it."""
    label = plain_label(text, parent, role="muted", wrap=True, clips=True)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return label


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    if sys.platform == "win32":  # Its own, Courier New, is too thin to read at this size.
        font.setFamilies(["Consolas", "DejaVu Sans Mono", *font.families()])
    return font


def plain_caption(text: str) -> str:
    """For menus, buttons and tabs, where & would mark a shortcut key."""
    return text.replace("&", "&&")
