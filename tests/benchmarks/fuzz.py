"""Coverage-guided fuzzing with atheris: python -m tests.benchmarks.fuzz TARGET [SECONDS]

An input that breaks a reader lands in tests/fixtures/fuzzed/TARGET/, where the tests pick it up.
"""

import operator
import sys
import tempfile
import warnings
import zlib
from functools import cache
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["etstudio"]):
    from tests.fuzzing import TARGETS
    from tests.support import FIXTURES

_COMPARISONS = operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge


@cache
def _stop_tracing_arrays():
    """atheris 3.0 never frees a comparison's result. With arrays, that fills the memory cap in minutes."""
    traced = atheris._trace_cmp

    def compare(left, right, kind, place, left_is_constant):
        if type(left) is np.ndarray or type(right) is np.ndarray:
            return _COMPARISONS[kind](left, right)
        return traced(left, right, kind, place, left_is_constant)

    atheris._trace_cmp = compare


def main(name, seconds="600"):
    target, found, corpus = TARGETS[name], FIXTURES / "fuzzed" / name, Path("build/fuzz", name)
    for folder in (found, corpus):
        folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    scratch = Path(tempfile.mkdtemp(dir=corpus.parent))
    warnings.simplefilter("error", RuntimeWarning)
    limits = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=2048", "-print_final_stats=1"]

    def run(data):
        _stop_tracing_arrays()  # Not sooner: Fuzz() puts in a tracer of its own.
        target.run(data, scratch, whole=zlib.adler32(data) % 16 == 0)

    atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={found}/", *limits], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
