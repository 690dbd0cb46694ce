"""The window on Wayland with no X11 at all, under a compositor of the test's own."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.packaging.support import built, output

pytestmark = [pytest.mark.packaged, pytest.mark.timeout(180)]

SOCKET = "etstudio-test"


@pytest.fixture
def desktop(tmp_path):
    """The environment of a Wayland session."""
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        own = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "LANG": "C.UTF-8", "XDG_RUNTIME_DIR": folder}
        command = ["weston", "--backend=headless-backend.so", "--no-config", f"--socket={SOCKET}"]
        with subprocess.Popen(command, env=own, stderr=subprocess.DEVNULL) as compositor:
            try:
                while not Path(folder, SOCKET).exists():
                    assert compositor.poll() is None
                    time.sleep(0.05)
                yield own | {"WAYLAND_DISPLAY": SOCKET}
            finally:
                compositor.terminate()


@pytest.fixture(params=["library", "deb"])
def command(request, tmp_path):
    if request.param == "library":
        return [sys.executable, "-m", "etstudio"]
    output("dpkg-deb", "--extract", built("*.deb"), tmp_path / "root")
    return [tmp_path / "root/usr/bin/etstudio"]


def test_the_window_opens_and_draws(command, desktop):
    """libwayland logs each request that the window makes."""
    awaited = {r'set_app_id\("etstudio"\)', r'set_title\(".*Demo', r"attach\(wl_buffer"}
    logging = desktop | {"WAYLAND_DEBUG": "client"}
    with subprocess.Popen([*command, "--demo"], env=logging, stderr=subprocess.PIPE, text=True) as window:
        try:
            for line in window.stderr:
                assert not line.startswith(("qt.", "Traceback")), line
                awaited = {request for request in awaited if not re.search(request, line)}
                if not awaited:
                    break
        finally:
            window.kill()
    assert not awaited
