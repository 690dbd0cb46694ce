import subprocess
import time
from pathlib import Path

from PySide6.QtGui import QImage

ROOT = Path(__file__).parents[2]


def built(pattern):
    (package,) = (ROOT / "dist").glob(pattern)
    return package


def output(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_drawn(screenshot):
    """An empty window has a handful of colours."""
    image = QImage(str(screenshot))
    assert image.width() >= 1000
    assert (
        len({image.pixel(x, y) for x in range(0, image.width(), 3) for y in range(0, image.height(), 3)})
        > 300
    )


def window_titled(text, environment, seconds=90):
    """The id of the X11 window, once it is there."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        command = ["xdotool", "search", "--onlyvisible", "--name", text]
        if found := subprocess.run(command, env=environment, capture_output=True, text=True).stdout.split():
            return found[0]
        time.sleep(0.3)
    raise AssertionError(f"no window with {text!r} in its title")
