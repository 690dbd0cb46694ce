"""The JSON of a report."""

from collections.abc import Iterable

from etstudio.analysis.run_groups import run_groups
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.analysis.untraced import tracing_cost, untraced_of
from etstudio.model.columns import NONE, Ragged
from etstudio.model.profile import InstructionKind, Link, Named, NodeStatus, Profile
from etstudio.readers.manifest import manifest_of
from etstudio.reports.json.answers import answer_lists
from etstudio.reports.json.fields import SCHEMA, Document, source_field, stats_field
from etstudio.reports.json.generation import generation_document
from etstudio.reports.json.memory import memory_document
from etstudio.reports.json.metrics import ceilings_document, with_causes, with_metrics, work_document
from etstudio.reports.json.program import interface_fields, program_document
from etstudio.reports.json.setup import setup_document
from etstudio.reports.json.tensors import tensors_document


def profile_document(profile: Profile, choice: RunChoice, method: str | None = None) -> Document:
    chosen = [own for own in profile.methods if method in (None, own.name)]
    return {
        "schema": SCHEMA,
        "unit": profile.unit,
        "unit_assumed": profile.unit_assumed,
        "warnings": [notice._asdict() for notice in profile.notices],
        "methods": [
            _method(profile, Timing(own, choice)) for own in sorted(chosen, key=lambda own: own.is_constant)
        ],
        "program": program_document(profile),
        "setup": setup_document(manifest_of(profile)),
    }


def _method(profile: Profile, timing: Timing) -> Document:
    method = timing.method
    return {
        "name": method.name,
        "runs": len(timing.runs),
        "typical_runs": timing.typical_runs.tolist(),
        "run_groups": _run_groups(timing),
        "execute": stats_field(timing.execute),
        "accounting": {part.text: ticks for part, ticks in timing.accounting.items()},
        "typical_accounting": {part.text: ticks for part, ticks in timing.typical_accounting.items()},
        "instructions": _instructions(profile, timing),
        "nodes": with_causes(with_metrics(_nodes(timing), timing, profile.unit), timing),
        "modules": with_metrics(
            [{"path": path, "time": stats_field(stats)} for path, stats in timing.module_stats.items()],
            timing,
            profile.unit,
            Ragged.of(list(method.graph.modules.values())),
        ),
        **answer_lists(profile, timing),
        "memory": memory_document(profile, method),
        "tensors": tensors_document(profile, method),
        "work": work_document(timing),
        "ceilings": ceilings_document(timing, profile.unit),
        "typical_group": timing.group_title or None,
        "generation": generation_document(profile, timing),
        **interface_fields(profile, method),
        "untraced": _untraced(profile, timing),
    }


def _untraced(profile: Profile, timing: Timing) -> Document | None:
    if not (untraced := untraced_of(profile, timing.method)):
        return None
    cost = tracing_cost(profile, timing.in_one_group())
    return {
        "median": cost and cost.untraced,
        "traced_median": cost and cost.traced,
        "load": untraced.load_ns,
        "peak_resident_bytes": untraced.peak_resident_bytes,
    }


def _run_groups(timing: Timing) -> list[Document]:
    """`runs` lists all of a group's runs, and `execute` is of the chosen ones."""
    chosen = {own.group_title: own.execute for own in timing.by_group()}
    groups = run_groups(timing.method, timing.choice.prompt_tokens)
    return [
        {"title": group.title, "runs": group.runs.tolist(), "execute": stats_field(chosen.get(group.title))}
        for group in groups
    ]


def _instructions(profile: Profile, timing: Timing) -> list[Document]:
    own, names = timing.method.instructions, timing.method.graph.name
    kinds = _texts(InstructionKind, own.kind.tolist())
    links = _texts(Link, own.link.tolist())
    nodes = own.nodes.tolist()
    kernels = _kernels(profile, timing)
    return [
        {
            "id": index,
            "kind": kind,
            "name": own.name[index] or own.title[index],
            "backend": own.backend[index] or None,
            "nodes": [names[node] for node in nodes[index]],
            "link": links[index],
            "time": stats_field(stats),
            "kernels": kernels.get(index, []),
            **({"details": own.details[index]} if index in own.details else {}),
        }
        for index, (kind, stats) in enumerate(zip(kinds, timing.instruction_stats, strict=True))
        if kind != "unknown"
    ]


def _kernels(profile: Profile, timing: Timing) -> dict[int, list[Document]]:
    own, names = timing.method.kernels, timing.method.graph.name
    links = _texts(Link, own.link.tolist())
    nodes = own.nodes.tolist()
    charged = timing.typical_kernels.tolist()
    by_instruction: dict[int, list[Document]] = {}
    for kernel, (index, stats) in enumerate(zip(own.instruction.tolist(), timing.kernel_stats, strict=True)):
        by_instruction.setdefault(index, []).append(
            {
                "name": own.name[kernel],
                "nodes": [names[node] for node in nodes[kernel]],
                "link": links[kernel],
                "inserted": bool(own.inserted[kernel]),
                "unit": profile.unit if own.unit[kernel] == "ticks" else own.unit[kernel],
                "time": stats_field(stats),
                "is_share": bool(own.is_share[kernel]),
                "typical_charge": charged[kernel] if stats else None,
                **({"details": own.details[kernel]} if kernel in own.details else {}),
                "label": own.label[kernel],
            }
        )
    return by_instruction


def _nodes(timing: Timing) -> list[Document]:
    graph, links = timing.method.graph, timing.method.links
    statuses = _texts(NodeStatus, links.status.tolist())
    partitions, hosts = links.partition.tolist(), links.fused_into.tolist()
    return [
        {
            "name": graph.name[node],
            "op": graph.op[node],
            "module": graph.module[node],
            "source": source_field(graph.source[node]),
            "partition": None if partitions[node] == NONE else partitions[node],
            # The chosen runs may have passed over a branch that others took.
            "status": "not_run" if stats is None and statuses[node] == "timed" else statuses[node],
            "fused_into": None if hosts[node] == NONE else graph.name[hosts[node]],
            "time": stats_field(stats),
        }
        for node, stats in enumerate(timing.node_stats)
    ]


def _texts(kind: type[Named], values: Iterable[int]) -> list[str]:
    texts = {member.value: member.text for member in kind}
    return [texts[value] for value in values]
