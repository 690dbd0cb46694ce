"""Values that outlast the window. A damaged, missing or ill-typed one reads as its default."""

import json
import os
from typing import TypeVar

import msgspec
from PySide6.QtCore import QSettings

# Each value is JSON under this group. A release that changes a key's meaning takes a new group.
_VERSION = "v1"

Value = TypeVar("Value")

SOURCE_FOLDERS = "source/folders"  # where the user has found a model's files


def read(key: str, kind: type[Value], default: Value) -> Value:
    """`kind` is any type that msgspec decodes, such as `bool`, `bytes` or `dict[str, str]`."""
    stored = _store().value(f"{_VERSION}/{key}")
    try:
        return (
            msgspec.convert(json.loads(stored), kind, str_keys=True) if isinstance(stored, str) else default
        )
    except (ValueError, RecursionError):
        return default


def write(key: str, value: object) -> None:
    """msgspec's own JSON refuses a file name that is not UTF-8."""
    _store().setValue(f"{_VERSION}/{key}", json.dumps(msgspec.to_builtins(value, str_keys=True)))


def forget(key: str) -> None:
    """A key, or all the keys under `key/`."""
    _store().remove(f"{_VERSION}/{key}")


def _store() -> QSettings:
    if path := os.environ.get("ETSTUDIO_SETTINGS"):
        return QSettings(path, QSettings.Format.IniFormat)
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "etstudio", "etstudio")
