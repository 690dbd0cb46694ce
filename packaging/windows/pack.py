"""The NSIS installer, signed if WINDOWS_CERTIFICATE_SHA1 names a certificate in the user's store."""

import os
import subprocess
from pathlib import Path

from common import DIST, HERE, ICONS, ROOT, VERSION


def pack(is_fast: bool, app: Path = DIST / "etstudio") -> list[Path]:
    installer = app.parent / f"etstudio-{VERSION}-windows-x64-setup.exe"
    defines = {
        "VERSION": VERSION,
        "APP": app,
        "ICON": ICONS / "etstudio.ico",
        "LICENCE": ROOT / "LICENSE",
        "COMPRESSOR": "zlib" if is_fast else "/SOLID lzma",
        "OUTPUT": installer,
    }
    options = [f"-D{name}={value}" for name, value in defines.items()]
    _sign(*app.glob("*.exe"))
    subprocess.run(["makensis", "-V2", *options, HERE / "windows/etstudio.nsi"], check=True)
    _sign(installer)
    return [installer]


def _sign(*programs: Path) -> None:
    if certificate := os.environ.get("WINDOWS_CERTIFICATE_SHA1"):
        stamp = ["/tr", "http://timestamp.digicert.com", "/td", "sha256"]
        subprocess.run(
            ["signtool", "sign", "/sha1", certificate, "/fd", "sha256", *stamp, *programs], check=True
        )
