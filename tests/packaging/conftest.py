import os
import subprocess

import pytest


@pytest.fixture(scope="module")
def display():
    """An X11 server of the test's own."""
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", "1920x1080x24", "-nolisten", "tcp"]
    with (
        subprocess.Popen(command, pass_fds=[write], stderr=subprocess.DEVNULL) as server,
        os.fdopen(read) as number,
    ):
        os.close(write)
        yield f":{number.readline().strip()}"
        server.terminate()
