"""The Windows setup program's whole life under Wine, for a user whose name needs quotes and Unicode."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import etstudio
from tests.capture.support import wait_until
from tests.packaging import drag_source
from tests.packaging.support import ROOT, assert_drawn, built, output, window_titled
from tests.support import DUMP, PROGRAM, RECORD, files

pytestmark = [pytest.mark.windows, pytest.mark.timeout(300)]

USER = "Zoë Иванова"
ON_PATH = rf"C:\users\{USER}\AppData\Local\Microsoft\WindowsApps"


class Windows:
    def __init__(self, prefix, display):
        self.home = prefix / "drive_c/users" / USER
        self.app = self.home / "AppData/Local/Programs/etstudio"
        self.environment = {
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "DISPLAY": display,
            "USER": USER,
            "WINEPREFIX": str(prefix),
            "WINEPATH": ON_PATH,
        }

    def wine(self, *words):
        command = [ROOT / "packaging/windows/wine.sh", *words]
        return subprocess.run(
            command, env=self.environment, cwd="/tmp", input="", capture_output=True, errors="replace"
        )

    def start(self, path):
        """As a double click does. What it starts must not hold our pipes."""
        command = [ROOT / "packaging/windows/wine.sh", "wine", "start", named(path)]
        nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=self.environment, cwd="/tmp", check=True, **nowhere)

    def type(self, *words):
        """`etstudio` and these words, at the command prompt."""
        return self.wine("wine", "cmd", "/c", "etstudio", *words)

    def install(self):
        return self.wine("wine", built("windows/*-setup.exe"), "/S").returncode

    def copy(self, case, name):
        (folder := self.home / name).mkdir()
        for file in files(case):
            shutil.copy(file, folder)
        return folder

    def keys(self, window, key):
        output("xdotool", "windowfocus", "--sync", window, "key", key, env=self.environment)

    def wait_until_idle(self):
        assert self.wine("wineserver", "--wait").returncode == 0


def named(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture(scope="module")
def windows(tmp_path_factory, display):
    prefix = tmp_path_factory.mktemp("wine")
    system = Windows(prefix, display)
    assert system.wine("wineboot", "--init").returncode == 0
    # Windows' own C runtime. Wine's lacks functions that numpy calls.
    shutil.copy(ROOT / ".venv-wine/python/ucrtbase.dll", prefix / "drive_c/windows/system32")
    assert system.install() == 0
    yield system
    system.wine("wineserver", "--kill")  # the one of this prefix


@contextmanager
def dragging(windows, *paths):
    command = [sys.executable, drag_source.__file__, *paths]
    with subprocess.Popen(command, env=windows.environment | {"LANG": "C.UTF-8"}) as source:
        try:
            yield window_titled(drag_source.TITLE, windows.environment)
        finally:
            source.kill()


def drag(windows, source, target):
    moves = [["mousemove", "--window", source, 30, 30], ["mousedown", 1]]
    moves += [["mousemove", "--window", target, 300 + step, 400] for step in range(0, 50, 10)]
    for move in [*moves, ["mouseup", 1]]:
        output("xdotool", *move, env=windows.environment)
        time.sleep(0.3)


def test_the_console_commands_say_what_the_library_does(windows):
    base, slow = windows.copy("stack_base", "mon modèle"), windows.copy("stack_slow", "模型 (slow)")
    assert windows.type("--version").stdout == f"etstudio {etstudio.__version__}\n"
    report = json.loads(windows.type("report", named(base), "--format", "json").stdout)
    assert report["methods"] == etstudio.load(base).to_dict()["methods"]
    gate = windows.type("diff", named(base), "--vs", named(slow), "--fail-over", "10%")
    assert (gate.returncode, "slower" in gate.stdout) == (1, True)
    missing = windows.type("report", "нет.etdp")
    assert (missing.returncode, "нет.etdp" in missing.stderr) == (2, True)


def test_it_draws_with_qt_and_graphviz(windows):
    folder = windows.copy("llama_xnnpack", "llama é")
    assert windows.type(named(folder), "--screenshot", named(windows.home / "window.png")).returncode == 0
    assert_drawn(windows.home / "window.png")
    assert "<svg" in windows.type("export", named(folder), "--format", "svg", "-o", "-").stdout


def test_a_double_click_and_a_drop_open_files(windows):
    folder = windows.copy("convnet_xnnpack", "мой профиль")
    bundle = windows.home / "für Kim.etprofile"
    assert windows.type("export", named(folder), "--format", "bundle", "-o", named(bundle)).returncode == 0
    # Windows looks for associations among the user's classes too. Wine sees only the machine's.
    classes = r"HKCU\Software\Classes", r"HKLM\Software\Classes"
    assert windows.wine("wine", "reg", "copy", *classes, "/s", "/f").returncode == 0
    windows.start(folder / PROGRAM)
    window = window_titled(PROGRAM, windows.environment)
    with dragging(windows, folder / RECORD, folder / DUMP) as source:
        drag(windows, source, window)
        assert window_titled(DUMP, windows.environment) == window
    windows.start(bundle)
    assert window_titled("Kim.etprofile", windows.environment) == window

    assert windows.install() == 2  # It must not replace the files of a running program.
    assert windows.type("--version").returncode == 0
    windows.keys(window, "ctrl+q")
    windows.wait_until_idle()
    assert "Kim.etprofile" in (windows.home / "AppData/Roaming/etstudio/etstudio.ini").read_text()


def test_an_upgrade_replaces_the_libraries_and_removal_leaves_only_settings(windows):
    (windows.app / "_internal/old.dll").touch()
    assert windows.install() == 0
    assert not (windows.app / "_internal/old.dll").exists()
    assert "etstudio" in windows.wine("wine", "reg", "query", r"HKCU\Software", "/s").stdout
    assert list(windows.home.rglob("etstudio.lnk"))

    assert windows.wine("wine", windows.app / "uninstall.exe", "/S").returncode == 0
    wait_until(lambda: not windows.app.exists())
    windows.wait_until_idle()
    assert "etstudio" not in windows.wine("wine", "reg", "query", r"HKCU\Software", "/s").stdout
    assert {path.name for path in windows.home.rglob("*etstudio*")} <= {"etstudio", "etstudio.ini"}
