"""The settings that etstudio 0.1.0 stored still open whole."""

import os
from pathlib import Path

import pytest

from etstudio.gui.opening.recent import recent_files
from etstudio.gui.shell.bookmarks import Bookmarks
from etstudio.presentation.colours import DARK
from tests.gui.driving import drop
from tests.support import FIXTURES

RELEASED = FIXTURES / "etstudio_0_1"


@pytest.fixture(autouse=True)
def released_settings(tidy_application):
    """The file names the folder that the captures were made in."""
    text = (RELEASED / "settings.ini").read_text().replace("file:///tmp/project", RELEASED.as_uri())
    Path(os.environ["ETSTUDIO_SETTINGS"]).write_text(text.replace('"/tmp/project', f'"{RELEASED.as_posix()}'))


def test_recent_files_are_kept():
    assert [each.source.paths for each in recent_files()] == [
        (RELEASED / "xnnpack",),
        (RELEASED / "portable",),
    ]


def test_the_theme_the_docks_and_every_bookmark_are_kept(window):
    assert window.workspace.saved_layout()  # It stays empty here if the stored one is refused.
    drop(window, RELEASED / "xnnpack")
    assert window.state.colours == DARK
    module, node, partition, kernel = (
        mark.selection(window.state.method) for mark in Bookmarks(window.state).all()
    )
    assert (module.module, node.nodes, partition.instructions, kernel.kernels) == ("head", (0,), (0,), (0,))
