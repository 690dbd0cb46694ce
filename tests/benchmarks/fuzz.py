"""Coverage-guided fuzzing with atheris: python -m tests.benchmarks.fuzz TARGET [SECONDS]

An input that breaks a reader lands in tests/fixtures/fuzzed/TARGET/, where the tests pick it up.
"""

import sys
import tempfile
import warnings
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["etstudio"]):
    from tests.fuzzing import TARGETS
    from tests.support import FIXTURES


def main(name, seconds="600"):
    target, found, corpus = TARGETS[name], FIXTURES / "fuzzed" / name, Path("build/fuzz", name)
    for folder in (found, corpus):
        folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    scratch = Path(tempfile.mkdtemp(dir=corpus.parent))
    warnings.simplefilter("error", RuntimeWarning)
    limits = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=2048", "-print_final_stats=1"]
    atheris.Setup(
        [sys.argv[0], str(corpus), f"-artifact_prefix={found}/", *limits],
        lambda data: target.run(data, scratch, whole=zlib.adler32(data) % 16 == 0),
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
