import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from etstudio.gui.opening.desktop import Launches, launch_address
from tests.gui.driving import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it moves the address with XDG_RUNTIME_DIR")


@pytest.fixture
def address(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        assert launch_address().startswith(folder)
        yield launch_address()


def test_later_launches_hand_their_files_to_the_first_and_exit(address, tmp_path):
    first, received = Launches(address), []
    first.received.connect(received.extend)
    assert not first.hand_over([])
    assert not Path(address).stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    names = {"a b.etdp", "é.etrecord"}
    later = [
        subprocess.Popen([sys.executable, "-m", "etstudio", "--desktop", name], cwd=tmp_path)
        for name in names
    ]
    wait_until(lambda: len(received) == 2)
    assert [launch.wait() for launch in later] == [0, 0]
    assert set(received) == {tmp_path / name for name in names}
    first.close()


def test_a_launch_that_crashed_leaves_the_way_free(address):
    script = (
        "import os, sys; from etstudio.gui.opening.desktop import Launches\n"
        "first = Launches(sys.argv[1]); first.hand_over([]); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, address], check=True, capture_output=True)
    assert Path(address).exists()
    second, received = Launches(address), []
    second.received.connect(received.append)
    assert not second.hand_over([])
    assert Launches(address).hand_over([])
    assert wait_until(lambda: received) == [[]]
    second.close()
