"""Colours by name, made once: a frame asks for the same few hundreds of times."""

from functools import lru_cache

from PySide6.QtGui import QColor


@lru_cache(maxsize=1024)
def qt_colour(name: str) -> QColor:
    """It is shared, so never change it."""
    return QColor(name)
