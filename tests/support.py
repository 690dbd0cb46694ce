"""Real files for tests. See fixtures/README.md."""

from functools import cache
from pathlib import Path

from etstudio.analysis.loading import open_profile

FIXTURES = Path(__file__).parent / "fixtures"
RECORD, PROGRAM, DUMP = "model.etrecord", "model.pte", "run.etdp"


def files(case, *names):
    """A case's record, program and dump, or the named ones."""
    paths = [FIXTURES / case / name for name in names or (RECORD, PROGRAM, DUMP)]
    return paths if names else [path for path in paths if path.exists()]


@cache
def profile(case, *names):
    return open_profile(files(case, *names))
