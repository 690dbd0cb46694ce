"""`etstudio FILES` as a real process, and launches from the desktop."""

import os
import subprocess
import sys

import pytest
from PySide6.QtGui import QImage

from tests.support import FIXTURES, files

CONVNET = files("convnet_xnnpack")


@pytest.fixture
def run(tmp_path):
    """With no display."""
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    plain = {name: value for name, value in os.environ.items() if name not in hidden}
    plain["ETSTUDIO_SETTINGS"] = str(tmp_path / "settings.ini")

    def run(*words, **variables):
        command = [sys.executable, "-m", "etstudio", *map(str, words)]
        return subprocess.run(
            command, env=plain | variables, cwd=tmp_path, capture_output=True, encoding="utf-8"
        )

    return run


def test_a_screenshot_needs_no_display_shows_the_selection_and_stores_nothing(run, tmp_path):
    assert run(*CONVNET, "--screenshot", "first é.png").returncode == 0
    assert run(*CONVNET, "--select", "stem", "--screenshot", "stem.png").returncode == 0
    first, stem = (QImage(tmp_path / name) for name in ("first é.png", "stem.png"))
    assert first.size() == stem.size() and first.width() == 1600 and first != stem
    assert len(list(tmp_path.iterdir())) == 2


def test_the_demo_in_the_dark_at_twice_the_density(run, tmp_path):
    done = run("--demo", "--screenshot", "demo.png", ETSTUDIO_THEME="dark", QT_SCALE_FACTOR="2")
    assert (done.returncode, done.stderr) == (0, "")
    picture = QImage(tmp_path / "demo.png")
    assert picture.width() == 3200 and picture.pixelColor(1600, 5).lightness() < 64


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([FIXTURES / "forms" / "half.etdp"], "truncated"),
        ([*CONVNET, "--vs", "absent.etdp"], "absent.etdp"),
        ([FIXTURES / "stack_base"], "--pool"),
        ([*CONVNET, "--select", "nowhere"], "nowhere"),
        ([*CONVNET, "--method", "nowhere"], "nowhere"),
        (["--vs", *CONVNET], "--vs"),
    ],
)
def test_bad_input_exits_2_with_one_line(run, tmp_path, words, cause):
    done = run(*words, "--screenshot", "out.png")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and cause in line
    assert not (tmp_path / "out.png").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the others always have a display")
def test_with_no_display_it_prints_the_report(run):
    done = run(*CONVNET)
    assert done.returncode == 0 and done.stdout == run("report", *CONVNET).stdout
    assert "--screenshot" in done.stderr
    assert "slower" in run(*files("stack_base"), "--vs", *files("stack_slow")).stdout
    assert run("absent.etdp").returncode == 2


def test_file_open_events_from_finder_are_opened_together(tmp_path, monkeypatch):
    monkeypatch.setenv("ETSTUDIO_SETTINGS", str(tmp_path / "settings.ini"))
    script = """
import sys
from PySide6.QtGui import QFileOpenEvent
from etstudio.gui.shell.app import Application, run_window
from etstudio.gui.shell.main_window import MainWindow

def report(window):
    print(len(window.state.profile.files), flush=True)
    window.close()

def on_arrived(paths):
    (window,) = (each for each in application.topLevelWidgets() if isinstance(each, MainWindow))
    window.opener.opened.connect(lambda: report(window))

application = Application(None)
application.files_arrived.connect(on_arrived)
for path in sys.argv[1:]:
    application.postEvent(application, QFileOpenEvent(path))
run_window(application, None, watch=False)
"""
    done = subprocess.run([sys.executable, "-c", script, *CONVNET], capture_output=True, text=True)
    assert done.stdout == "3\n", done.stderr


def test_the_window_starts_without_what_only_the_loader_or_a_comparison_needs(tmp_path):
    script = (
        "import sys; from etstudio.cli import main; main(['--demo', '--screenshot', 'demo.png']);"
        "print(*{name.split('.')[1] for name in sys.modules if name.startswith('etstudio.')})"
    )
    packages = set(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split())
    assert "presentation" in packages
    assert not packages & {"backends", "linking", "loading", "comparison", "reports", "capture"}
