"""Builds the app and packs it for this machine, into dist/."""

import argparse
import os
import runpy
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from common import BUILD, DIST, HERE, ICONS, ROOT, RUNNERS
from PIL import Image
from PySide6.QtGui import QImageReader

from etstudio import cli
from etstudio.capture.runner_packages import LOADERS, package_path

ICON_SIZES = (16, 24, 32, 48, 64, 128, 256, 512, 1024)
PLATFORMS = {"linux": "linux", "win32": "windows", "darwin": "macos"}


def draw_icons() -> None:
    ICONS.mkdir(parents=True, exist_ok=True)
    for size in ICON_SIZES:
        reader = QImageReader(str(ROOT / "resources/icons/etstudio.svg"))
        reader.setScaledSize(reader.size() * (size / reader.size().width()))
        if not reader.read().save(str(ICONS / f"{size}.png")):
            sys.exit(f"The icon could not be drawn: {reader.errorString()}")
    for suffix in ("ico", "icns"):
        Image.open(ICONS / "1024.png").save(ICONS / f"etstudio.{suffix}")


def build_runners() -> None:
    """Only Linux can. Elsewhere they must have been copied into the folder."""
    os.environ["ETSTUDIO_RUNNERS"] = str(RUNNERS)
    missing = [architecture for architecture in LOADERS if not package_path(architecture).is_file()]
    if missing and (status := cli.main(["runners", *missing])):
        sys.exit(status)


def freeze(python: list[str | Path], dist: Path, work: Path) -> None:
    shutil.rmtree(dist, ignore_errors=True)
    folders = [f"--distpath={dist.relative_to(ROOT)}", f"--workpath={work.relative_to(ROOT)}"]
    options = ["--noconfirm", "--log-level=WARN", *folders, "packaging/etstudio.spec"]
    subprocess.run([*python, "-m", "PyInstaller", *options], cwd=ROOT, check=True)


def packer(system: str) -> Callable[..., list[Path]]:
    return runpy.run_path(str(HERE / system / "pack.py"))["pack"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compression", choices=("best", "fast"), default="best")
    parser.add_argument("--wine", action="store_true", help="build for Windows, into dist/windows/")
    arguments = parser.parse_args()
    is_fast = arguments.compression == "fast"
    build_runners()
    draw_icons()
    if arguments.wine:
        freeze([HERE / "windows/wine.sh", "python"], DIST / "windows", BUILD / "windows")
        packages = packer("windows")(is_fast, DIST / "windows/etstudio")
    else:
        freeze([sys.executable], DIST, BUILD)
        packages = packer(PLATFORMS[sys.platform])(is_fast)
    for packed in packages:
        print(f"{packed.relative_to(ROOT)}: {packed.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
