"""Values that outlast the window. A damaged, missing or ill-typed one reads as its default."""

import os
from typing import TypeVar

import msgspec
from PySide6.QtCore import QSettings

# Each value is JSON under this group. A release that changes a key's meaning takes a new group.
_VERSION = "v1"

Value = TypeVar("Value")


def read(key: str, kind: type[Value], default: Value) -> Value:
    """`kind` is any type that msgspec decodes, such as `bool`, `bytes` or `dict[str, str]`."""
    stored = _store().value(f"{_VERSION}/{key}")
    try:
        return msgspec.json.decode(stored, type=kind) if isinstance(stored, str) else default
    except (msgspec.DecodeError, UnicodeError):
        return default


def write(key: str, value: object) -> None:
    _store().setValue(f"{_VERSION}/{key}", msgspec.json.encode(value).decode())


def forget(key: str) -> None:
    """A key, or all the keys under `key/`."""
    _store().remove(f"{_VERSION}/{key}")


def _store() -> QSettings:
    if path := os.environ.get("ETSTUDIO_SETTINGS"):
        return QSettings(path, QSettings.Format.IniFormat)
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "etstudio", "etstudio")
