from statistics import median

from etstudio.analysis.graph.identical_modules import identical_modules, identical_times
from etstudio.analysis.timing import Timing
from tests.support import profile


def test_a_layer_with_another_kernel_size_is_not_identical():
    base, slow = (
        identical_modules(profile(case).default_method.graph) for case in ("stack_base", "stack_slow")
    )
    assert "layers.5" in base["layers.4"]
    assert slow["layers.4"] == [path for path in base["layers.4"] if path != "layers.5"]
    assert "layers.5" not in slow


def test_identical_modules_are_set_against_their_median():
    timing = Timing(profile("llama_portable").default_method)
    layers = [f"model.model.layers.{layer}" for layer in range(4)]
    assert identical_modules(timing.method.graph)[layers[2]] == layers
    ticks = {layer: timing.typical_modules[layer] for layer in layers}
    expected = (
        ticks[layers[2]],
        median(ticks.values()),
        min(ticks, key=ticks.get),
        max(ticks, key=ticks.get),
    )
    assert identical_times(timing, layers[2], layers) == expected
