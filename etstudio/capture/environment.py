"""The user's own environment, for the programs that a capture starts."""

import importlib.util
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from etstudio.capture.paths import expanded
from etstudio.util.errors import CaptureError

_LIBRARY_PATHS = ("LD_LIBRARY_PATH", "LIBPATH")


def bundle_folder() -> str | None:
    """Where the installed app keeps its libraries; None in a pip install."""
    return getattr(sys, "_MEIPASS", None)


def user_environment() -> dict[str, str]:
    """Without what the installed app set for itself: its Qt and libstdc++ would break the user's programs."""
    environment = dict(os.environ)
    bundle = bundle_folder()
    if bundle is None:
        return environment
    for name in _LIBRARY_PATHS:
        if f"{name}_ORIG" not in environment:
            environment.pop(name, None)
    # PyInstaller saves the library path that it replaces as NAME_ORIG, and the app saves Qt's the same way.
    for name in [name.removesuffix("_ORIG") for name in environment if name.endswith("_ORIG")]:
        if name in _LIBRARY_PATHS or name.startswith(("QT_", "QML")):
            environment[name] = environment.pop(f"{name}_ORIG")
    kept = {
        name: _without(bundle, value) for name, value in environment.items() if not name.startswith("_PYI_")
    }
    return {name: value for name, value in kept.items() if value or not environment[name]}


@contextmanager
def user_dll_search() -> Iterator[None]:
    """On Windows the installed app's library folder is inherited by this route, not the environment."""
    if sys.platform == "win32" and bundle_folder():
        import ctypes

        ctypes.windll.kernel32.SetDllDirectoryW(None)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetDllDirectoryW(bundle_folder())
    else:
        yield


def has_own_runtime() -> bool:
    """Whether the Python that etstudio runs in can export and trace."""
    return not bundle_folder() and all(map(importlib.util.find_spec, ("executorch", "torch")))


def find_python(named: str | None) -> str:
    """`named` is an interpreter's path or name, or an environment's folder."""
    if named is None:
        if bundle_folder():
            raise CaptureError(
                "the installed app has no torch. Name a Python that has executorch and torch with --python."
            )
        return sys.executable
    place = expanded(named)
    for candidate in (place / "bin/python", place / "Scripts/python.exe", place / "python.exe", place):
        if found := shutil.which(str(candidate)) or shutil.which(str(candidate.absolute())):
            return str(Path(found).absolute())  # Not resolved: a venv's python is a link out of the venv.
    raise CaptureError(
        f"{named}: no Python is there. Give --python an interpreter or an environment's folder."
    )


def standalone_script(name: str) -> str:
    return str(Path(__file__).parent / "standalone" / name)


def this_machine() -> dict[str, str]:
    return {
        "system": f"{platform.system()} {platform.release()}",
        "processor": platform.machine(),
        "cores": str(os.cpu_count()),
    }


def _without(bundle: str, search_path: str) -> str:
    return os.pathsep.join(
        entry for entry in search_path.split(os.pathsep) if not Path(entry).is_relative_to(bundle)
    )
