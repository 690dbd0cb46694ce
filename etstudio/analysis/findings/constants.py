"""Work that gives the same result on every run."""

import numpy as np

from etstudio.analysis.findings.finding import LEAST_SHARE, Case, Finding
from etstudio.analysis.labels import source_text
from etstudio.analysis.selection import select_culprits
from etstudio.model.graph import Graph, ValueKind
from etstudio.model.inputs import FileKind
from etstudio.model.operators import is_quantization
from etstudio.util.units import count_text

_RANDOM = ("rand", "bernoulli", "native_dropout", "normal", "uniform", "multinomial", "exponential")


def constant_work(case: Case) -> Finding | None:
    graph = case.method.graph
    constant = _on_weights_alone(graph, case.method.graph_source == FileKind.RECORD)
    centres = [at for at, centre in case.centres.items() if centre.node in constant] if constant else []
    ticks = case.ticks_of(centres)
    if case.share(ticks) < LEAST_SHARE:
        return None
    lead = case.centres[max(centres, key=case.timing.typical_centres.__getitem__)].node
    weight = next(filter(None, map(graph.values.qualified_name.get, graph.inputs[lead])), "")
    source = graph.source[lead]
    place = (
        graph.op[lead]
        + (f" of {weight}" if weight else "")
        + (f" at {source_text(source)}" if source else "")
    )
    one = len(centres) == 1
    return Finding(
        "constant-work",
        "Work on constants is done again on every run",
        f"{count_text(len(centres), 'operator')} that {'reads' if one else 'read'} only weights "
        f"{'costs' if one else 'cost'} {case.cost(ticks)}{': ' if one else ', led by '}{place}.",
        "Work the result out once and store it in the module, or run ExecuTorch's constant_prop_pass, which "
        "stores it for you. In place of x @ weight.T, write F.linear(x, weight).",
        ticks,
        select_culprits(case.method, centres),
    )


def _on_weights_alone(graph: Graph, is_recorded: bool) -> set[int]:
    """Not on state, and not on quantized weights, which would lose their small size if worked out."""
    values, nodes = graph.values, set[int]()
    # A buffer that the method updates is among its results. A program's graph has no other buffers.
    returned = {values.text(value) for value in graph.results.tolist()}
    for node in np.flatnonzero(graph.is_constant).tolist():
        if not (is_quantization(graph.op[node]) or graph.op[node].startswith(_RANDOM)) and all(
            values.producer[value] in nodes
            or values.kind[value] in (ValueKind.PARAMETER, ValueKind.CONSTANT)
            or (values.kind[value] == ValueKind.BUFFER and is_recorded and values.text(value) not in returned)
            for value in graph.inputs[node]
        ):
            nodes.add(node)
    return nodes
