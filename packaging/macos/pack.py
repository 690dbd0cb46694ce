"""The .dmg, notarized if MACOS_NOTARY_PROFILE names stored credentials. PyInstaller signs the app."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

from common import BUILD, DIST, VERSION


def pack(is_fast: bool) -> list[Path]:
    contents, image = BUILD / "dmg", DIST / f"etstudio-{VERSION}-macos-{platform.machine()}.dmg"
    shutil.rmtree(contents, ignore_errors=True)
    subprocess.run(["ditto", DIST / "etstudio.app", contents / "etstudio.app"], check=True)
    (contents / "Applications").symlink_to("/Applications")
    options = ["-volname", "etstudio", "-srcfolder", str(contents), "-format", "UDZO" if is_fast else "ULMO"]
    subprocess.run(["hdiutil", "create", *options, image], check=True)
    if profile := os.environ.get("MACOS_NOTARY_PROFILE"):
        subprocess.run(
            ["xcrun", "notarytool", "submit", image, "--keychain-profile", profile, "--wait"], check=True
        )
        subprocess.run(["xcrun", "stapler", "staple", image], check=True)
    return [image]
