"""What an NPU's compiler made of some nodes, or of a partition."""

from collections import Counter
from collections.abc import Sequence

from etstudio.analysis.estimates import npu_totals
from etstudio.analysis.timing import Timing
from etstudio.model.columns import among
from etstudio.presentation.details.facts import MOST_LISTED, Fact, Section
from etstudio.presentation.estimates import CYCLES, cycles_text, measured_texts
from etstudio.util.units import TimeFormat


def layers_section(timing: Timing, nodes: Sequence[int]) -> Section:
    """By the compiler's operator, which shows what went on transposes and rescales."""
    method, estimates = timing.method, timing.method.estimates
    facts: list[Fact] = []
    if estimates:
        cycles, counts = Counter[str](), Counter[str]()
        for layer in among(estimates.node, nodes).nonzero()[0].tolist():
            cycles[estimates.operator[layer]] += int(estimates.cycles[layer])
            counts[estimates.operator[layer]] += 1
        for name, total in cycles.most_common(MOST_LISTED):
            facts.append((name + f" ×{counts[name]}" * (counts[name] > 1), [f"≈ {CYCLES.text(total)}"]))
        if len(nodes) == 1 and not facts and int(method.links.partition[nodes[0]]) in estimates.accelerators:
            facts.append(("", ["No layer is tied to it. The compiler fuses some nodes, and drops others."]))
    return Section("Layers on the NPU", facts)


def npu_section(timing: Timing, partition: int, time_format: TimeFormat) -> Section:
    facts: list[Fact] = []
    if totals := npu_totals(timing, [partition]):
        unlinked = totals.unlinked_cycles
        facts = [
            ("Compiled for", [totals.accelerator.name]),
            ("Estimated", [f"≈ {cycles_text(totals.estimated_cycles, totals.accelerator)}"]),
            ("Measured", measured_texts(totals, time_format)),
            ("Tied to no node", [f"≈ {CYCLES.text(unlinked)}"] if unlinked else []),
        ]
    return Section("On the NPU", facts)
