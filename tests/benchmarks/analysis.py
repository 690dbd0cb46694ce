"""Reading and comparing, timed inside one process."""

import os
import tempfile
import tracemalloc
from pathlib import Path
from statistics import median

from etstudio.analysis.timing import RunChoice
from etstudio.comparison import compare_profiles
from etstudio.comparison.explaining import largest_change
from etstudio.loading.opening import open_profile
from etstudio.presentation.headline import headline
from etstudio.util.garbage_collection import no_collection
from etstudio.util.units import TimeFormat
from tests.benchmarks.inputs import dump_alone, model
from tests.benchmarks.measuring import Figure, milliseconds
from tests.tensor_support import BUFFER, FP32, copy_of

_EVENTS = 5_000_000
_ROUNDS = 3


@no_collection()  # as in a command, an API call and the loader
def _opening_ms(folder):
    return median(milliseconds(open_profile, [folder]) for _ in range(_ROUNDS))


def reading():
    for instructions in (6_500, 10):
        folder = dump_alone(_EVENTS, instructions)
        work = f"Reading and linking 5 M events, {instructions:,} instructions a run"
        yield Figure(work, _EVENTS / _opening_ms(folder) / 1000, "M/s", at_least=2)
        tracemalloc.start()
        open_profile([folder])
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Figure("  peak memory for each event, beyond the mapped file", peak_bytes / _EVENTS, "B", 150)
    with tempfile.TemporaryDirectory() as name:
        copy_of(FP32, Path(name))
        open_profile([Path(name)])  # imports what reads tensors
        small_ms = _opening_ms(Path(name))
        os.truncate(Path(name, BUFFER), 2**31)
        large_ms = _opening_ms(Path(name))
    basis = f"{large_ms:.0f} ms against {small_ms:.0f} ms"
    yield Figure("Opening with a 2 GiB debug buffer: over a small one", large_ms / small_ms, "×", basis=basis)


def comparing():
    @no_collection()  # as in the prefetch
    def first_screen(a, b):
        comparison = compare_profiles(a, b, RunChoice())
        pair = comparison.methods[0]
        return comparison.notices, headline(pair, TimeFormat()), largest_change(pair), pair.node_deltas("b")

    for names in (("llama_deep", "llama_deep"), ("llama_portable", "llama_xnnpack")):
        folders = [model(name) for name in names]
        opening_ms = sum(map(_opening_ms, folders))
        own_ms = median(
            milliseconds(first_screen, *(open_profile([folder]) for folder in folders))
            for _ in range(_ROUNDS)
        )
        basis = f"{own_ms:.0f} ms on {opening_ms:.0f} ms"
        work = f"Comparing {' with '.join(names)}: added to opening"
        yield Figure(work, 100 * own_ms / opening_ms, "%", 20, basis=basis)
