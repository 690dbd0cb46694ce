"""Core ML: one event an operation, on its own clock. Its values are estimates, not measurements."""

import re
from collections.abc import Sequence

from etstudio.backends.base import Backend, Clock, EventInfo, json_object
from etstudio.model.trace import LoggedEvent

_OPSET = re.compile(r"^[A-Za-z]+\d+\.")  # "ios17.", where a model has no debug symbols
_COMPUTE_UNITS = {"NE": "Neural Engine"}
_OPS = {
    "conv": "convolution", "conv_transpose": "convolution", "transpose": "permute_copy", "concat": "cat",
    "reshape": "view_copy", "reduce_mean": "mean", "softmax": "_softmax", "pad": "constant_pad_nd",
}  # fmt: skip


class CoreMl(Backend):
    ids = ("CoreMLBackend",)
    title = "Core ML"
    colour = "#b479c9"
    switch = "Build Core ML's runner with the developer tools, and run it with --profile_model."

    def recognises(self, event: LoggedEvent) -> bool:
        return b"preferredComputeUnit" in event.metadata

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        return [_describe(event) for event in events]


def _describe(event: LoggedEvent) -> EventInfo:
    metadata, operation = json_object(event.metadata), _OPSET.sub("", event.name.rpartition(":")[2])
    unit = _unit_title(metadata.get("preferredComputeUnit", ""))
    supported = metadata.get("supportedComputeUnits")
    details = {
        "Compute unit": unit,
        "Could run on": ", ".join(map(_unit_title, supported)) if isinstance(supported, list) else "",
        "Estimated cost": str(metadata.get("estimatedCost", "")),
        "Time": "estimated by Core ML, not measured",
    }
    known = {name: text for name, text in details.items() if text}
    return EventInfo(operation, unit, _OPS.get(operation, operation), Clock.OWN, "ns", details=known)


def _unit_title(unit: object) -> str:
    return _COMPUTE_UNITS.get(str(unit), str(unit))
