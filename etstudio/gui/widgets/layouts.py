"""The layouts that most views have."""

from typing import TypeVar

from PySide6.QtWidgets import QLayout, QVBoxLayout, QWidget

Layout = TypeVar("Layout", bound=QLayout)


def gapless(layout: Layout) -> Layout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    return layout


def stack(owner: QWidget, *parts: QWidget | QLayout, main: QWidget) -> None:
    """One above another, with no gaps. `main` takes the spare height and the keyboard focus."""
    layout = gapless(QVBoxLayout(owner))
    for part in parts:
        if isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part, int(part is main))
    owner.setFocusProxy(main)
