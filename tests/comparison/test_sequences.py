from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from etstudio.comparison.sequences import align, interleave

words = st.text("abc", max_size=9)


def traits(items):
    return [(item,) for item in items]


@cache
def longest_common(a, b):
    if not a or not b:
        return 0
    return (
        1 + longest_common(a[1:], b[1:])
        if a[0] == b[0]
        else max(longest_common(a[1:], b), longest_common(a, b[1:]))
    )


@settings(derandomize=True, deadline=None)
@given(words, words)
def test_pairs_are_a_longest_common_subsequence_and_interleave_in_order(a, b):
    pairs = align(traits(a), traits(b), (1,))
    assert all(a[i] == b[j] for i, j in pairs)
    assert len(pairs) == longest_common(a, b)
    merged = interleave(pairs, len(a), len(b))
    assert [i for i, _ in merged if i >= 0] == list(range(len(a)))
    assert [j for _, j in merged if j >= 0] == list(range(len(b)))


def test_a_heavy_trait_outweighs_several_light_ones():
    a, b = [("x", None), ("y", None), ("c", "c")], [("c", "c"), ("x", None), ("y", None)]
    assert align(a, b, (1, 8)) == [(2, 0)]


def test_long_sequences_pair_across_windows():
    a = [at % 97 for at in range(5000)]
    b = [*a[:1490], *[-5] * 40, *a[1490:3000], *a[3010:]]
    assert len(align(traits(a), traits(b), (1,))) == 4990


def test_a_lone_stretch_longer_than_a_window_is_skipped():
    assert align(traits("ab"), traits("x" * 4000 + "ab"), (1,)) == [(0, 4000), (1, 4001)]
