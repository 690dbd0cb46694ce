"""Findings on why nodes are slow: they are big, they wait for memory, or they run badly."""

import math
from collections import Counter

import numpy as np

from etstudio.analysis.findings.finding import LEAST_SHARE, Case, Finding
from etstudio.analysis.findings.runs import noisy_device
from etstudio.analysis.graph.identical_modules import kinds_of_work
from etstudio.analysis.metrics.rates import has_timed_nodes, rate_text
from etstudio.analysis.roofline import Limit, Roofline, roofline_of
from etstudio.analysis.selection import select_nodes
from etstudio.model.columns import NONE, Flags, Floats, Ints, Ragged, ints
from etstudio.model.graph import ValueKind
from etstudio.model.operators import Category, category_of
from etstudio.model.profile import CPU, Method
from etstudio.util.units import count_text, first_few, percent_text

_DOMINANT_SHARE = 0.3
_LEAST_SAVING_SHARE = 0.05
_LEAST_NODE_SHARE = 0.002  # Below it, a kernel's time is mostly that of starting it.
_LOW_FLOPS_PER_BYTE = 1.0  # as in a product with one row, which waits for memory on any processor
_FLOATS = ("f32", "f16", "bf16")
_LEAST_EQUALS, _LEAST_RUNS, _FAR_SLOWER = 3, 3, 2.0
_NAMED = 3


def float_products(case: Case) -> Finding | None:
    """Only a product with weights, in a delegate, gains from quantizing."""
    if not (roofline := _roofline(case)) or roofline.processor != CPU:
        return None
    work, graph = roofline.work, case.method.graph
    is_float = np.array([own in _FLOATS for own in work.precision], bool)
    nodes = _at(_weighted_products(case, roofline) & is_float & (roofline.limit == Limit.ARITHMETIC))
    ticks = float(work.ticks[nodes].sum())
    if case.share(ticks) < _DOMINANT_SHARE:
        return None
    in_convolutions = sum(work.ticks[n] for n in nodes if category_of(graph.op[n]) == Category.CONVOLUTION)
    noun, cure = (
        ("convolution", "static int8 with a scale for each channel, calibrated on real inputs")
        if 2 * in_convolutions > ticks
        else ("matrix product", "dynamic int8 with a scale for each channel, which needs no calibration")
    )
    flops, saving, promise = float(work.flops[nodes].sum()), ticks, ""
    if peak := roofline.known.flops.get("i8"):
        saving = ticks - flops / peak
        if case.share(saving) < LEAST_SHARE:
            return None
        promise = f" At the int8 ceiling they would save about {case.cost(saving)}."
    return Finding(
        "float-products",
        f"Float {noun}s are limited by arithmetic",
        f"{count_text(len(nodes), 'layer')} of float arithmetic, mostly {noun}s, {_takes(nodes)} "
        f"{case.cost(ticks)} at {rate_text(flops / ticks, 'FLOP', case.time_format)}, "
        f"{_nearness(roofline, nodes)}. There is simply much to do.{promise}",
        f"Quantize them to {cure}, and check the results; or make them smaller.",
        saving,
        select_nodes(case.method, nodes),
    )


def memory_bound(case: Case) -> Finding | None:
    if not (roofline := _roofline(case)):
        return None
    work, is_limited = roofline.work, (roofline.limit == Limit.MEMORY) & _is_delegated(case.method)
    if not roofline.known.bytes:  # The fastest node would pass for the ceiling, however slow it is.
        is_limited &= work.is_product & (work.flops <= _LOW_FLOPS_PER_BYTE * work.bytes)
    nodes = _at(is_limited)
    ticks = float(work.ticks[nodes].sum())
    if case.share(ticks) < _DOMINANT_SHARE:
        return None
    weights = _weights(case.method, nodes[work.is_product[nodes]])
    of_weights = 2 * weights > work.bytes / 4
    is_weights = 2 * work.ticks[of_weights].sum() > ticks
    if not is_weights:
        cure = "Move fewer bytes: use int8 tensors or smaller ones, or let these operators fuse into others."
    elif work.bytes[of_weights].sum() < weights[of_weights].sum():
        cure = "Most are under 8 bits already. Use smaller layers, or give each run more rows to work on."
    else:
        cure = "Store the weights in fewer bits, such as 4, or give each run more rows to work on."
    return Finding(
        "memory-bound",
        "Limited by memory",
        f"{count_text(len(nodes), 'node')} ({_operators(case.method, nodes, work.ticks)}) {_takes(nodes)} "
        f"{case.cost(ticks)} to move {'weights' if is_weights else 'tensors'} at "
        f"{rate_text(float(work.bytes[nodes].sum()) / ticks, 'B', case.time_format)}, "
        f"{_nearness(roofline, nodes)}. Faster arithmetic would not help.",
        cure,
        ticks,
        select_nodes(case.method, nodes),
    )


def badly_run(case: Case) -> Finding | None:
    """CPU operators have findings of their own, on delegation. On a busy device any kernel looks bad."""
    if not (roofline := _roofline(case)) or noisy_device(case):
        return None
    if roofline.known.was_busy:
        return Finding(
            "noisy-device",
            "Noisy device",
            f"The capture's probe took {roofline.known.slowdown:.1f} times as long as it can, so something "
            "else was using the processor.",
            "Close other programs, or give the model fewer threads, and capture again.",
            case.timing.typical * (1 - 1 / roofline.known.slowdown),
        )
    work, saveable = roofline.work, roofline.saveable
    is_large = work.ticks >= _LEAST_NODE_SHARE * case.timing.typical
    nodes = _at((roofline.limit == Limit.BADLY_RUN) & is_large & _is_delegated(case.method))
    saving = float(saveable[nodes].sum())
    if case.share(saving) < 2 * _LEAST_SAVING_SHARE:
        return None
    worst = int(nodes[saveable[nodes].argmax()])
    return Finding(
        "badly-run",
        "Kernels far below the ceilings",
        f"{count_text(len(nodes), 'node')} ({_operators(case.method, nodes, saveable)}) {_takes(nodes)} "
        f"{case.cost(float(work.ticks[nodes].sum()))} at {_nearness(roofline, nodes)}. "
        f"The most is lost in {_place(case.method, worst)}.",
        "Their size does not explain their time. Try another operator, shape or precision for the worst, "
        "and compare. The saving is the most that there could be.",
        saving,
        select_nodes(case.method, nodes),
    )


def slow_among_equals(case: Case) -> Finding | None:
    """Slower in its fastest run than twice what its equals usually take, so that no stall explains it."""
    timing, method = case.timing, case.method
    if len(timing.runs) < _LEAST_RUNS or not has_timed_nodes(timing):
        return None
    ticks, least = timing.typical_nodes, _LEAST_SAVING_SHARE / 2 * timing.typical
    suspects = _at(ticks > least)
    if not len(suspects):
        return None
    kinds, centres = ints(kinds_of_work(method.graph)), Ragged.places(method.cost_centres.node, len(ticks))
    slow: dict[int, tuple[float, int]] = {}  # what its equals take, and one of them
    for node in suspects.tolist():
        equals = np.setdiff1d(_at((kinds == kinds[node]) & (ticks > 0)), [node])
        if len(equals) + 1 >= _LEAST_EQUALS and not method.is_share(node):
            middle = int(equals[np.argsort(ticks[equals])[len(equals) // 2]])
            fastest = method.cost_centres.ticks[np.ix_(timing.runs, ints(centres[node]))].sum(axis=1).min()
            if fastest > _FAR_SLOWER * ticks[middle] and ticks[node] - ticks[middle] > least:
                slow[node] = float(ticks[middle]), middle
    if not slow:
        return None
    excess = {node: float(ticks[node]) - usual for node, (usual, _) in slow.items()}
    worst = max(excess, key=excess.__getitem__)
    usual, equal = slow[worst]
    own_way, usual_way = _how_it_ran(method, worst), _how_it_ran(method, equal)
    others = f" So it is with {count_text(len(slow) - 1, 'more node')}." * (len(slow) > 1)
    return Finding(
        "slow-among-equals",
        "A layer is far slower than its equals",
        f"{_place(method, worst)} takes {case.time_format.text(ticks[worst])}, where the same operator on "
        f"the same shapes usually takes {case.time_format.text(usual)}, "
        f"as in {_place(method, equal)}.{others}",
        f"It runs as {own_way}, and that one as {usual_way}. Export it as the others are."
        if own_way != usual_way
        else "It runs in the same way as they do, so look at its values: tiny (denormal) numbers are slow.",
        sum(excess.values()),
        select_nodes(method, slow),
    )


def slowness(case: Case, nodes: Ints) -> str:
    """A sentence on CPU operators, if they are badly run as a whole."""
    roofline, nodes = _roofline(case), nodes[nodes != NONE]
    judged = nodes[roofline.is_judged[nodes]] if roofline else nodes[:0]
    if not roofline or not len(judged):
        return ""
    ticks = roofline.work.ticks[judged]
    is_bad = 2 * ticks[roofline.limit[judged] == Limit.BADLY_RUN].sum() > ticks.sum()
    return f" They are badly run, at {_nearness(roofline, judged)}." * bool(is_bad)


def _roofline(case: Case) -> Roofline | None:
    return roofline_of(case.timing) if has_timed_nodes(case.timing) else None


def _weighted_products(case: Case, roofline: Roofline) -> Flags:
    return _weights(case.method, _at(roofline.work.is_product & _is_delegated(case.method))) > 0


def _weights(method: Method, nodes: Ints) -> Floats:
    """For each of these nodes, the elements of its constant operands. A tied weight counts at every use."""
    graph, values, counts = method.graph, method.graph.values, np.zeros(len(method.graph))
    for node in nodes.tolist():
        for value in graph.inputs[node]:
            maker = values.producer.item(value)
            if values.kind.item(value) >= ValueKind.PARAMETER if maker == NONE else graph.is_constant[maker]:
                counts[node] += math.prod(size for size in values.shape[value] or () if isinstance(size, int))
    return counts


def _is_delegated(method: Method) -> Flags:
    return np.asarray(method.links.partition != NONE)


def _at(flags: Flags) -> Ints:
    return np.flatnonzero(flags)


def _takes(nodes: Ints) -> str:
    return "takes" if len(nodes) == 1 else "take"


def _nearness(roofline: Roofline, nodes: Ints) -> str:
    share = percent_text(float(roofline.needed[nodes].sum()), float(roofline.work.ticks[nodes].sum()))
    return f"{share} of {roofline.yardstick}"


def _operators(method: Method, nodes: Ints, amounts: Floats) -> str:
    sums: Counter[str] = Counter()
    for node in nodes.tolist():
        sums[method.graph.op[node]] += round(amounts[node])
    return first_few([op for op, _ in sums.most_common()], _NAMED)


def _place(method: Method, node: int) -> str:
    graph = method.graph
    return f"{graph.module[node]} ({graph.op[node]})" if graph.module[node] else graph.name[node]


def _how_it_ran(method: Method, node: int) -> str:
    kernels = method.kernels
    ways = [
        f"{kernels.title[k]} ({kernels.variant[k]})".removesuffix(" ()") for k in method.kernels_of_node[node]
    ]
    return f"{method.backend_of_node[node]}'s {ways[0]}" if ways else "a CPU operator"
