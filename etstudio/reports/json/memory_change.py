"""Memory in the JSON of a diff."""

from etstudio.comparison.matching import Matching
from etstudio.comparison.memory import Growth, compare_memory
from etstudio.model.profile import Profile
from etstudio.reports.json.fields import Document


def memory_change_document(a: Profile, b: Profile, matching: Matching) -> Document | None:
    if (change := compare_memory(a, b, matching)) is None:
        return None
    return {
        "planned_bytes": _growth(change.planned),
        "peak_bytes": _growth(change.peak),
        "state_bytes": _growth(change.state),
        "weight_bytes": _growth(change.weights),
        "rows": [
            {"kind": kind.value, "module": module, **_growth(growth)}
            for (kind, module), growth in change.rows.items()
        ],
    }


def _growth(growth: Growth) -> dict[str, int]:
    return {"a": growth.a, "b": growth.b, "delta": growth.delta}
