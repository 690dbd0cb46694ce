"""The window on names that are not UTF-8."""

import os
import shutil
import sys

import pytest

from etstudio.gui.opening.recent import recent_files
from tests.gui.driving import banner, settle
from tests.support import files


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8_opens_and_is_remembered(window, tmp_path):
    (folder := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    for path in files("stack_base"):
        shutil.copy(path, folder)
    window.opener.add([folder])
    settle(window)
    assert window.state.profile and not banner(window, "error")
    assert recent_files()[0].source.paths == (folder,)
