"""Real files for tests. See fixtures/README.md."""

import json
import zipfile
from functools import cache
from pathlib import Path

from etstudio.loading.opening import open_profile

FIXTURES = Path(__file__).parent / "fixtures"
RECORD, PROGRAM, DUMP = "model.etrecord", "model.pte", "run.etdp"


def files(case, *names):
    """A case's record, program and dump, or the named ones."""
    paths = [FIXTURES / case / name for name in names or (RECORD, PROGRAM, DUMP)]
    return paths if names else [path for path in paths if path.exists()]


@cache
def profile(case, *names):
    return open_profile(files(case, *names))


def codes(linked):
    return [notice.code for notice in linked.notices]


def rewritten_record(case, target, change):
    """A copy of a case's record, after `change(member name, parsed JSON)` has edited its members."""
    with zipfile.ZipFile(FIXTURES / case / RECORD) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if data.startswith(b"{"):
                change(name, parsed := json.loads(data))
                data = json.dumps(parsed)
            new.writestr(name, data)
    return target
