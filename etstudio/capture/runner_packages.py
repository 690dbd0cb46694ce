"""The built-in runner's packages: one archive for each architecture, with all the libraries that it loads."""

import hashlib
import lzma
import os
import platform
import shutil
import sys
import tarfile
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from etstudio.capture.environment import bundle_folder
from etstudio.util.errors import CaptureError
from etstudio.util.locations import data_path

EXECUTORCH_VERSION = "1.5.1"
LOADERS = {"aarch64": "ld-linux-aarch64.so.1", "x86_64": "ld-linux-x86-64.so.2"}  # by architecture
RUNNER_NAME = "etstudio-runner"
SOURCES = data_path("resources", "runner")


@dataclass(frozen=True)
class Package:
    architecture: str
    tar: bytes  # not compressed, since a phone's tar may know no xz
    files: dict[str, bytes]  # by name

    @property
    def checksums(self) -> dict[str, str]:
        return {name: hashlib.sha256(content).hexdigest() for name, content in self.files.items()}

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.tar).hexdigest()

    def command(self, folder: str) -> list[str]:
        """Its own loader starts it, so it needs no library of the system's."""
        loader = f"{folder}/{LOADERS[self.architecture]}"
        return [loader, "--inhibit-cache", "--library-path", folder, f"{folder}/{RUNNER_NAME}"]

    def unpack(self, folder: Path) -> None:
        folder.mkdir()
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o755)


def load_package(system: str, architecture: str) -> Package:
    """For the machine that `uname` describes so."""
    if system != "Linux" or architecture not in LOADERS:
        raise CaptureError(
            f"the built-in runner is for 64-bit Linux and Android, and that is {system} on {architecture}. "
            "Name an executor_runner built for it with --runner."
        )
    path = package_path(architecture)
    if not path.is_file():
        raise CaptureError(
            f"the built-in runner for {architecture} is not built yet. {_build_cure(architecture)}"
        )
    try:
        tar = lzma.decompress(path.read_bytes())
        with tarfile.open(fileobj=BytesIO(tar)) as archive:
            files = {
                Path(own.name).name: file.read() for own in archive if (file := archive.extractfile(own))
            }
    except (lzma.LZMAError, tarfile.TarError) as error:
        raise CaptureError(f"{path}: the runner's package is damaged. {_build_cure(architecture)}") from error
    return Package(architecture, tar, files)


def is_built_for_this_machine() -> bool:
    return sys.platform == "linux" and package_path(platform.machine()).is_file()


def package_path(architecture: str, folder: Path | None = None) -> Path:
    """Named after its sources, so that one from another etstudio is never taken."""
    texts = (file.read_text("utf-8") for file in sorted([*SOURCES.glob("*.cpp"), *SOURCES.glob("*.h")]))
    digest = hashlib.sha256("".join([EXECUTORCH_VERSION, *texts]).encode()).hexdigest()
    return (folder or _packages_folder()) / f"runner-{architecture}-{digest[:12]}.tar.xz"


def find_compiler(architecture: str) -> str | None:
    is_native = sys.platform == "linux" and platform.machine() == architecture
    return shutil.which("g++" if is_native else f"{architecture}-linux-gnu-g++")


def compiler_cure(architecture: str) -> str:
    if sys.platform != "linux":
        return (
            f"Run `etstudio runners {architecture}` on Linux, and copy the file that it makes "
            f"to {_packages_folder()}."
        )
    package = (
        "g++" if platform.machine() == architecture else f"g++-{architecture.replace('_', '-')}-linux-gnu"
    )
    return (
        f"Install its compiler (on Debian or Ubuntu: `sudo apt-get install {package}`), "
        f"then run `etstudio runners {architecture}`."
    )


def _build_cure(architecture: str) -> str:
    if bundle_folder():
        return "Install etstudio again."
    if find_compiler(architecture):
        return f"Run `etstudio runners {architecture}`."
    return compiler_cure(architecture)


def _packages_folder() -> Path:
    if bundle_folder():
        return data_path("runners")
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("ETSTUDIO_RUNNERS") or Path(cache, "etstudio", "runners"))
