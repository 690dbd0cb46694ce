"""Takes absolute paths out of what is to be sent. They name people, machines and projects."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec

_ROOT = r"(?:~?/|[A-Za-z]:[\\/]|\\\\)"
_FOLDERS = re.compile(rf"(?:file://|(?<![\w./\\)\]}}>*:])|(?<=:)(?!//)){_ROOT}(?:[^\s\\/\"',;()=]+[\\/]+)+")
_PACKAGES = ("site-packages", "dist-packages")


def is_installed(file: str) -> bool:
    return not set(_PACKAGES).isdisjoint(PureWindowsPath(file).parts)


def short_names(files: Iterable[str]) -> dict[str, str]:
    """For each absolute path, the shortest tail that no other shares. An installed file keeps its package."""
    steps = {file: PureWindowsPath(file).parts for file in files}  # It splits at both kinds of slash.
    tails = Counter(own[at:] for own in set(steps.values()) for at in range(len(own)))
    names = {}
    for file, own in steps.items():
        if not PureWindowsPath(file).anchor:
            names[file] = file
            continue
        packages = [at for at, step in enumerate(own) if step in _PACKAGES]
        unique = [at for at in range(1, len(own)) if tails[own[at:]] == 1]
        names[file] = "/".join(own[max(packages or unique, default=1) :])
    return names


def _with_any_slashes(folder: str) -> str:
    """A pattern. On Windows a folder is spelled with either kind, and with doubled ones in quoted text."""
    return r"[\\/]+".join(map(re.escape, re.split(r"[\\/]+", folder)))


class PathRemover:
    """Leaves a path's last step. `folders` are known ones, which may have spaces in them."""

    def __init__(self, folders: Iterable[Path]) -> None:
        known = {str(folder.absolute()) for folder in folders if len(folder.absolute().parts) > 1}
        choices = "|".join(map(_with_any_slashes, sorted(known, reverse=True))) or "$^"
        self._known = re.compile(rf"(?<![\w./\\])(?:{choices})(?=[\\/])")
        self._literals: dict[bytes, bytes] = {}

    def __call__(self, value: Any) -> Any:
        """From a tree of builtins. A list of strings is a column of names, in which `/a/b` is no path."""
        if isinstance(value, str):
            return self._from_text(value)
        if isinstance(value, dict):
            return {key: self(item) for key, item in value.items()}
        if isinstance(value, tuple) or (isinstance(value, list) and value and not isinstance(value[0], str)):
            return list(map(self, value))
        if isinstance(value, bytes) and value.startswith(b"{") and (b"/" in value or b"\\" in value):
            if value not in self._literals:
                self._literals[value] = msgspec.json.encode(self(msgspec.json.decode(value)))
            return self._literals[value]
        return value

    def _from_text(self, text: str) -> str:
        text = text if text.isascii() else text.encode(errors="replace").decode()  # as a file's name may be
        if "/" not in text and "\\" not in text:
            return text
        return _FOLDERS.sub("", self._known.sub("/folder", text))
