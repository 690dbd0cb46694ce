"""What the spec and every platform's packer share."""

import sys
import sysconfig
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from etstudio.version import __version__ as VERSION

__all__ = ["APP_ID", "BUILD", "DIST", "FILE_TYPES", "HERE", "ICONS", "ROOT", "VERSION", "licence_files"]

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUILD, DIST = ROOT / "build", ROOT / "dist"
ICONS, RUNNERS = BUILD / "icons", BUILD / "runners"
APP_ID = "org.etstudio.etstudio"

_BUNDLED = (
    "graphviz", "Jinja2", "markdown-it-py", "MarkupSafe", "mdurl", "msgspec", "numpy", "Pygments",
    "pygraphviz", "pyqtgraph", "colorama", "rich", "webencodings", "pyinstaller",
)  # fmt: skip


class FileType(NamedTuple):
    name: str
    title: str
    extensions: tuple[str, ...]


FILE_TYPES = (
    FileType("record", "ExecuTorch record", ("etrecord",)),
    FileType("profile", "etstudio profile", ("etprofile",)),
    FileType("dump", "ExecuTorch trace", ("etdp", "etdump")),
    FileType("program", "ExecuTorch program", ("pte",)),
)


def licence_files() -> list[tuple[str, str]]:
    """The full texts behind resources/NOTICES.txt, as PyInstaller's (source, folder) pairs."""
    pythons = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    files = [(str(next(path for own in pythons for path in own.glob("LICENSE*.txt"))), "licenses/python")]
    files += [(str(HERE / "licenses"), "licenses"), (str(ROOT / "LICENSE"), "licenses/etstudio")]
    for name in _BUNDLED:
        for file in metadata.files(name) or ():
            if file.parts[0].endswith(".dist-info") and file.name.upper().startswith(("LICEN", "COPYING")):
                files.append((str(file.locate()), str(Path("licenses", name, *file.parts[2:-1]))))
    return files
