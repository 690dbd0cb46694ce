"""The layout of most panels."""

from PySide6.QtWidgets import QLayout, QVBoxLayout, QWidget


def stack(owner: QWidget, *parts: QWidget | QLayout, main: QWidget) -> None:
    """One above another, with no gaps. `main` takes the spare height and the keyboard focus."""
    layout = QVBoxLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for part in parts:
        if isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part, int(part is main))
    owner.setFocusProxy(main)
