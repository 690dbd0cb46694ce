"""Damaged files end in a result or in InputError. `make fuzz` does the same at length, guided by coverage."""

import os
import random

import pytest

from tests.fuzzing import TARGETS
from tests.support import FIXTURES

ROUNDS = int(os.environ.get("ETSTUDIO_FUZZ_ROUNDS", 150))
NUMBERS = (b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\1\0\0\0", b"\x10\0\0\0")
WORDS = (b"null", b"-1", b"99999999999999999999", b'""', b"[]", b"{}", b"1e999", b"true")


def damaged(seed, chance):
    data = bytearray(seed)
    for _ in range(chance.choice((1, 1, 2, 8))):
        at, how = chance.randrange(len(data)), chance.random()
        if data[0] == ord("{") and how < 0.8 and (colon := data.find(b": ", at)) > 0:
            ends = [end for mark in b",}" if (end := data.find(mark, colon)) > 0]
            data[colon + 2 : min(ends, default=len(data))] = chance.choice(WORDS)
        elif how < 0.4:
            data[at // 4 * 4 : at // 4 * 4 + 4] = chance.choice(NUMBERS)
        elif how < 0.98:
            data[at] ^= 1 << chance.randrange(8)
        else:
            del data[at + 1 :]
    return bytes(data)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TARGETS)
def test_seeded_damage(tmp_path, name):
    target, chance = TARGETS[name], random.Random(name)
    seeds = target.seeds()
    for seed in seeds:
        target.read(seed, tmp_path)
    for _ in range(ROUNDS):
        target.run(damaged(chance.choice(seeds), chance), tmp_path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "found", sorted(FIXTURES.glob("fuzzed/*/*")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_inputs_that_once_broke_a_reader(tmp_path, found):
    TARGETS[found.parent.name].run(found.read_bytes(), tmp_path)
