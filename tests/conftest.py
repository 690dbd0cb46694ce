import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["QT_QPA_PLATFORM"] = os.environ.get("ETSTUDIO_TEST_PLATFORM", "offscreen")
os.environ["ETSTUDIO_RUNNERS"] = str(Path(__file__).with_name("no runners"))  # not the developer's own
if "WINDIR" in os.environ:  # Offscreen, Qt knows no fonts there.
    os.environ["QT_QPA_FONTDIR"] = str(Path(os.environ["WINDIR"], "Fonts"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def capture_python():
    """The Python of an environment with torch and executorch, and without etstudio."""
    python = Path(
        os.environ.get("ETSTUDIO_CAPTURE_PYTHON", Path(__file__).parents[1] / ".venv-capture/bin/python")
    )
    assert python.exists(), f"{python} is missing: run `make test-capture`"
    return python
