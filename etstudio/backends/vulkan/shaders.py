"""What each of Vulkan's events is: a shader, a copy, or the host's wait for the GPU."""

import struct
from collections.abc import Sequence
from functools import lru_cache

from etstudio.backends.base import Clock, EventInfo
from etstudio.backends.vulkan.calls import LAYOUT_CHANGE, Tensor, operator_named
from etstudio.backends.vulkan.dispatches import BLIT, Dispatch, parse_dispatch
from etstudio.backends.vulkan.event_names import HOST_PREFIX, is_on_host
from etstudio.backends.vulkan.shader_names import operator_of_shader
from etstudio.model.trace import LoggedEvent

_WORKGROUPS = struct.Struct("<6I")
_TYPES = {
    "float": "F32", "half": "F16", "double": "F64", "int32": "I32", "int": "I32", "uint8": "U8", "int8": "I8",
}  # fmt: skip
_STORAGES = ("texture3d", "texture2d", "texture", "buffer")
_OLD_LAYOUT_CHANGES = ("clone_image_to_buffer", "clone_buffer_to_image")


def _overhead(title: str, label: str, holds_shares: bool = False) -> EventInfo:
    return EventInfo(
        title, "host", clock=Clock.SCOPE, holds_shares=holds_shares, label=label, is_overhead=True
    )


_COPIES = {
    "ETVK_COPY_INPUTS": EventInfo("Copy inputs", "host", "copy", Clock.SCOPE),
    "ETVK_COPY_OUTPUTS": EventInfo("Copy outputs", "host", "copy", Clock.SCOPE),
}
_HOST_SCOPES = _COPIES | {
    "ETVK_RESIZE": _overhead("Resize", "Resizing for new shapes"),
    "ETVK_COMPUTE_GRAPH_EXECUTE": _overhead("Wait for the GPU", "GPU wait outside shaders", True),
    "ETVK_EXECUTE": _overhead("Vulkan call", "Vulkan's profiler"),
}
# Where no shader is timed, the wait is all the GPU's work, and the profiler has nothing to read.
_WITHOUT_SHADERS = _HOST_SCOPES | {
    "ETVK_COMPUTE_GRAPH_EXECUTE": EventInfo("Wait for the GPU", "host", clock=Clock.SCOPE),
    "ETVK_EXECUTE": _overhead("Vulkan call", "Rest of the Vulkan call"),
}


def is_inserted(name: str) -> bool:
    return name in _COPIES if is_on_host(name) else bool(_inserted_title(parse_dispatch(name)))


def describe(events: Sequence[LoggedEvent]) -> list[EventInfo]:
    scopes = _WITHOUT_SHADERS if all(is_on_host(event.name) for event in events) else _HOST_SCOPES
    return [
        scopes.get(event.name) or _unknown_scope(event.name) if is_on_host(event.name) else _shader(event)
        for event in events
    ]


def _unknown_scope(name: str) -> EventInfo:
    return _overhead(name.removeprefix(HOST_PREFIX).replace("_", " ").capitalize(), "")


def _inserted_title(dispatch: Dispatch) -> str:
    if dispatch.is_input or dispatch.is_output:
        return "Copy to the GPU" if dispatch.is_input else "Copy from the GPU"
    call = dispatch.call
    changes_layout = call.name == LAYOUT_CHANGE if call else dispatch.shader.startswith(_OLD_LAYOUT_CHANGES)
    return "Layout change" if changes_layout else ""


@lru_cache(maxsize=16384)
def _shader(event: LoggedEvent) -> EventInfo:
    dispatch = parse_dispatch(event.name)
    words, call = dispatch.shader.split("_"), dispatch.call
    types = dict.fromkeys(_TYPES[word] for word in words if word in _TYPES)
    variant = ", ".join([*types, *[word for word in words if word in _STORAGES][:1]])
    details = {"Shader": dispatch.shader}
    if call:
        details["Operator"] = call.name
        result = (dispatch.values or {}).get(call.refs[-1]) if call.refs else None
        if isinstance(result, Tensor) and result.shape is not None:
            details["Result"] = f"{result.dtype}{list(result.shape)}"
    if len(event.metadata) == _WORKGROUPS.size:
        sizes = [str(size) for size in _WORKGROUPS.unpack(event.metadata)]
        details |= {"Global workgroup": "×".join(sizes[:3]), "Local workgroup": "×".join(sizes[3:])}
    if title := _inserted_title(dispatch):
        op = "copy" if dispatch.is_input or dispatch.is_output else "clone"
    elif words[0] == BLIT:
        title, op = BLIT, "_to_copy"
    else:
        title = "_".join(word for word in words if word not in _TYPES and word not in _STORAGES)
        op = operator_named(call.name).op if call else operator_of_shader(dispatch.shader)
    return EventInfo(title or dispatch.shader or "shader", variant, op, Clock.DEVICE, "ns", details=details)
