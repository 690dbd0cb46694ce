"""Real files for tests. See fixtures/README.md."""

import atexit
import json
import zipfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from etstudio.loading.opening import open_profile

FIXTURES = Path(__file__).parent / "fixtures"
RECORD, PROGRAM, DUMP = "model.etrecord", "model.pte", "run.etdp"


_SCRATCH = TemporaryDirectory()
atexit.register(_SCRATCH.cleanup)


@cache
def unpacked(case):
    """A case's folder. Cases that compress well are kept as zips."""
    if (FIXTURES / case).is_dir():
        return FIXTURES / case
    with zipfile.ZipFile(FIXTURES / f"{case}.zip") as packed:
        packed.extractall(folder := Path(_SCRATCH.name, case))
    return folder


def files(case, *names):
    """A case's record, program and dump, or the named ones."""
    paths = [unpacked(case) / name for name in names or (RECORD, PROGRAM, DUMP)]
    return paths if names else [path for path in paths if path.exists()]


@cache
def profile(case, *names):
    return open_profile(files(case, *names))


def generating_files(dump):
    """llm_8da4w's record and program, with a dump of several generations."""
    return [*files("llm_8da4w", RECORD, PROGRAM), *files("generations", f"{dump}.etdp")]


@cache
def generating(dump):
    return open_profile(generating_files(dump))


def codes(linked):
    return [notice.code for notice in linked.notices]


def rewritten_record(case, target, change):
    """A copy of a case's record, after `change(member name, parsed JSON)` has edited its members."""
    with zipfile.ZipFile(unpacked(case) / RECORD) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if data.startswith(b"{"):
                change(name, parsed := json.loads(data))
                data = json.dumps(parsed)
            new.writestr(name, data)
    return target
