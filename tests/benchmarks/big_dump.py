"""Writes an ETDump of any size, laid out as the runtime does: a table and a name for every event.

python tests/benchmarks/big_dump.py big.etdp --events 5000000 --instructions 6500
"""

import argparse
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np

OPERATORS = ("addmm.out", "add.out", "relu.out", "mul.out", "permute_copy.out", "_softmax.out")
KERNELS = ("Fully Connected (NC, F32) GEMM", "Add (ND)", "Transpose (ND, X32)")

# The vtables of Event, ProfileEvent with a name, ProfileEvent with a delegate's id, and RunData.
_VTABLES = struct.pack(
    "<4H10H10H6H4x",
    *(6, 8, 4, 0),
    *(20, 32, 4, 8, 12, 0, 0, 0, 16, 24),
    *(20, 32, 0, 8, 12, 0, 4, 0, 16, 24),
    *(12, 12, 4, 0, 0, 8),
)
_EVENT, _NAMED, _DELEGATED, _RUN_DATA = 0, 8, 28, 48
_GAP_NS = 150


def write_big_dump(
    path: Path,
    events: int = 5_000_000,
    instructions: int | None = None,
    operators: Sequence[str] = OPERATORS,
    delegate_every: int = 0,
    seed: int = 0,
) -> int:
    """Writes a load and as many runs as give about `events` events, and returns the true number.

    Instruction i runs `operators[i % len(operators)]`, and by default there is one for each operator.
    With `delegate_every`, every such instruction is an XNNPACK partition of three kernels instead.
    """
    random = np.random.default_rng(seed)
    names, ids, first, last = _run_events(instructions or len(operators), operators, delegate_every)
    run, run_times = _block("Execute", names, ids)
    load, load_times = _block("Default", ["Method::init", "Program::load_method"], np.array([-1, -1]))
    load.view("<u8")[load_times] = [[2_000, 1_000], [900_000, 901_000]]
    runs = max(round(events / len(names)), 1)

    costs = np.full(last.max(), float(_GAP_NS))
    is_work = last - first == 1
    costs[first[is_work]] = random.lognormal(8, 1.2, is_work.sum())
    head = _head(len(load), len(run), runs)
    now = 1_000_000
    with Path(path).open("wb") as file:
        file.write(head + load.tobytes())
        for batch in np.array_split(np.arange(runs), min(max(runs * len(run) >> 24, 1), runs)):
            steps = costs * random.normal(1, 0.02, (len(batch), 1)) * np.where(batch, 1, 2)[:, None]
            steps = np.column_stack([np.full(len(batch), 20_000), steps]).astype(np.int64)
            marks = now + steps.cumsum().reshape(steps.shape)
            words = np.tile(run.view("<u8"), (len(batch), 1))
            words[:, run_times[0]], words[:, run_times[1]] = marks[:, first], marks[:, last]
            words.tofile(file)
            now = int(marks[-1, -1])
    return runs * len(names) + 2


def _run_events(count, operators, delegate_every):
    """Names and instructions as written, children first, and the moments that each lies between."""
    rows, moment = [], 1
    for instruction in range(count):
        if delegate_every and instruction % delegate_every == delegate_every - 1:
            wrapper, inner = "DELEGATE_CALL", [f"{kernel} #1" for kernel in KERNELS]
        else:
            wrapper, inner = "OPERATOR_CALL", [f"native_call_{operators[instruction % len(operators)]}"]
        rows += [(name, instruction, moment + 1 + at, moment + 2 + at) for at, name in enumerate(inner)]
        rows.append((wrapper, instruction, moment, moment + len(inner) + 2))
        moment += len(inner) + 3
    names, *columns = zip(*rows, ("Method::execute", -1, 0, moment), strict=True)
    return names, *map(np.array, columns)


def _string(text):
    data = text.encode()
    return struct.pack("<I", len(data)) + data + bytes(8 - (len(data) + 4) % 8)


def _block(title, names, ids):
    """A RunData that can lie anywhere, and the 8-byte words of its events' starts and ends."""
    count = len(names)
    records = {name: struct.pack("<iIiI24x", 0, 4, 0, 28) + _string(name) for name in set(names)}
    vector_at = len(_VTABLES) + 12 + len(_string(title))
    table = struct.pack("<iII", len(_VTABLES) - _RUN_DATA, 8, vector_at - len(_VTABLES) - 8)
    head = _VTABLES + table + _string(title) + struct.pack("<I", count) + bytes(4 * (count + count % 2))
    data = np.frombuffer(bytearray(head + b"".join(records[name] for name in names)), np.uint8)
    sizes = np.array([len(records[name]) for name in names])
    at = len(head) + sizes.cumsum() - sizes
    slots = vector_at + 4 + 4 * np.arange(count)
    words = data.view("<i4")
    words[slots // 4] = at - slots
    words[at // 4] = at - _EVENT
    words[at // 4 + 2] = at + 8 - np.array([_DELEGATED if "#" in name else _NAMED for name in names])
    words[at // 4 + 4] = np.where(ids < 0, -1, 0)
    words[at // 4 + 5] = np.maximum(ids, 0)
    return data, np.array([at // 8 + 3, at // 8 + 4])


def _head(load_bytes, run_bytes, runs):
    """The size prefix, the root table and its vector of blocks."""
    slots = 32 + 4 * np.arange(runs + 1)
    size = (int(slots[-1]) + 4 + 7) // 8 * 8
    blocks = size + np.append(0, load_bytes + run_bytes * np.arange(runs)) + len(_VTABLES)
    total = size + load_bytes + run_bytes * runs
    root = struct.pack("<II4s4HiII", total - 4, 16, b"ED00", 8, 8, 0, 4, 8, 4, runs + 1)
    return (root + (blocks - slots).astype("<u4").tobytes()).ljust(size, b"\0")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a large ETDump.")
    parser.add_argument("output", type=Path)
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--instructions", type=int, default=6_500, help="in each run")
    parser.add_argument(
        "--delegate-every", type=int, default=0, help="make every Nth instruction a partition"
    )
    given = parser.parse_args()
    written = write_big_dump(given.output, given.events, given.instructions, OPERATORS, given.delegate_every)
    print(f"{given.output}: {written:,} events")
