import os
import shlex
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def device(tmp_path, monkeypatch):
    """The folder of a stand-in device, whose adb is first on the PATH."""
    folder = tmp_path / "device"
    (folder / "tmp").mkdir(parents=True)
    (folder / "devices").write_text("phone1\tdevice\n")
    (folder / "logcat").touch()
    command = shlex.join([sys.executable, "-S", str(Path(__file__).with_name("stand_in_adb.py"))])
    (folder / "adb").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / "adb").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("STAND_IN_DEVICE", str(folder))
    monkeypatch.delenv("ANDROID_SERIAL", raising=False)
    return folder
