import random

import numpy as np
import pytest

from etstudio.model.columns import ints
from etstudio.readers.repeats import examples_of, numbered_integers


@pytest.mark.parametrize("seed", range(30))
def test_an_example_equals_its_string_and_few_are_needed(seed):
    chance = random.Random(seed)
    stem = chance.randbytes(chance.choice((1, 7, 8, 40, 127)))
    # They differ in one byte, or only by a zero at the end.
    kinds = [stem[: chance.randint(0, len(stem))] + bytes([chance.choice((0, 1, 128))]) for _ in range(300)]
    texts = chance.choices(kinds, k=2000)
    data, starts = bytearray(), []
    for text in texts:
        starts.append(len(data))
        data += text + chance.randbytes(chance.randrange(4))
    examples = examples_of(bytes(data), ints(starts), ints([len(text) for text in texts])).tolist()
    assert [texts[example] for example in examples] == texts
    at_the_end = sum(start > len(data) - 128 for start in starts)
    assert len(set(examples)) <= len(set(texts)) + at_the_end


def test_long_strings_that_differ_late_stay_apart():
    data = b"a" * 200 + b"a" * 199 + b"b" + bytes(200)
    first, second, again = examples_of(data, ints([0, 200, 0]), ints([200] * 3)).tolist()
    assert first == again != second


@pytest.mark.parametrize("kinds", [1, 3, 5000])
@pytest.mark.parametrize("count", [0, 1, 5000])
def test_integers_are_numbered(count, kinds):
    values = np.random.default_rng(0).integers(-kinds, 0, count) * 4
    found, places = numbered_integers(values)
    assert found[places].tolist() == values.tolist()
    assert len(found) == len(set(values.tolist()))
