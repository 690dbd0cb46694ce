"""What a diff tells with no dumps, in its JSON."""

from etstudio.comparison import MethodComparison
from etstudio.comparison.metric_changes import differing_metrics, metric_changes
from etstudio.comparison.size import size_change
from etstudio.comparison.structure import layer_edits
from etstudio.model.profile import Profile
from etstudio.reports.json.fields import Document, finite
from etstudio.reports.json.metrics import work_document


def size_change_document(a: Profile, b: Profile) -> Document | None:
    if (change := size_change(a, b)) is None:
        return None
    return {
        **change.total._asdict(),
        "delta": change.total.delta,
        "causes": [{"cause": cause.text, "delta": cause.delta} for cause in change.causes],
    }


def structure_fields(pair: MethodComparison) -> Document:
    names_a, names_b = pair.a.method.graph.name, pair.b.method.graph.name
    return {
        "structure": [
            {
                "change": edit.edit.value,
                "module": edit.module,
                "op": edit.op,
                "cause": edit.cause or None,
                "flops_delta": finite(edit.flops_delta),
                "nodes_a": [names_a[node] for node in edit.nodes_a],
                "nodes_b": [names_b[node] for node in edit.nodes_b],
            }
            for edit in layer_edits(pair)
        ],
        "work": {"a": work_document(pair.a), "b": work_document(pair.b)},
        "metric_rows": [
            {
                "metric": metric.field,
                "name": own.title,
                "a": finite(own.a),
                "b": finite(own.b),
                "delta": finite(own.delta),
            }
            for metric in differing_metrics(pair)
            for own in metric_changes(pair, metric)
            if own.delta
        ],
    }
