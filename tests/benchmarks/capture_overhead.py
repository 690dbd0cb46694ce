"""Does `etstudio capture` slow what it measures? Its fastest run against a bare Python loop's.

Usage: python tests/benchmarks/capture_overhead.py [--python PATH] [--model MODEL.pte] [--pairs N]
Exits 1 if the two differ by over 5%.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import etstudio

ROOT = Path(__file__).parents[2]
RUNS, WARMUP, LIMIT = 200, 3, 0.05

BARE_LOOP = """
import sys, torch
from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
from executorch.runtime import Runtime

model, dump, runs = sys.argv[1:]
_unsafe_reset_threadpool(1)
program = Runtime.get().load_program(model, enable_etdump=True)
method = program.load_method("forward")
inputs = [torch.randn(method.metadata.input_tensor_meta(0).sizes())]
for _ in range(int(runs)):
    method.execute(inputs)
program.write_etdump_result_to_file(dump, dump + ".bin")
"""


def fastest_ns(command, result):
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return etstudio.load(result, skip=WARMUP).to_dict()["methods"][0]["execute"]["min"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", default=ROOT / ".venv-capture/bin/python")
    parser.add_argument("--model", default=ROOT / "tests/fixtures/mobilenet_xnnpack/model.pte")
    parser.add_argument("--pairs", type=int, default=10)
    arguments = parser.parse_args()
    python, model = arguments.python, arguments.model
    bare, captured = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for pair in range(arguments.pairs):
            dump, folder = Path(scratch, "bare.etdp"), Path(scratch, str(pair))
            bare.append(fastest_ns([python, "-c", BARE_LOOP, model, dump, WARMUP + RUNS], dump))
            options = ["--python", python, "--runs", RUNS, "--warmup", WARMUP, "--threads", 1, "-o", folder]
            captured.append(
                fastest_ns([sys.executable, "-m", "etstudio", "capture", model, *options], folder)
            )
            print(
                f"pair {pair}: bare {bare[-1] / 1e3:.1f} µs, captured {captured[-1] / 1e3:.1f} µs", flush=True
            )
    overhead = min(captured) / min(bare) - 1
    print(f"fastest: bare {min(bare) / 1e3:.1f} µs, captured {min(captured) / 1e3:.1f} µs ({overhead:+.1%})")
    return int(abs(overhead) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
