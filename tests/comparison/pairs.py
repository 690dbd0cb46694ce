"""Comparisons of real profiles, for tests."""

from functools import cache

from etstudio.analysis.timing import RunChoice
from etstudio.comparison import compare_profiles
from tests.support import profile

PAIRS = [
    ("stack_base", "stack_slow"),
    ("convnet_portable", "convnet_xnnpack"),
    ("llama_portable", "llama_xnnpack"),
    ("mobilenet_xnnpack", "mobilenet_int8"),
    ("edits/base", "edits/wrapped"),
    ("branching", "llm_8da4w"),
]


def comparison_of(a, b):
    return compare_profiles(a, b, RunChoice())


@cache
def compared(a, b, *names):
    """The main method of two cases."""
    return comparison_of(profile(a, *names), profile(b, *names)).methods[0]


def layers(pair):
    return {row.module: row for row in pair.rows if row.kind == "module"}
