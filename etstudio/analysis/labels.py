"""The words that every view and report uses for nodes, kernels and links."""

from pathlib import PureWindowsPath

from etstudio.model.graph import Frame
from etstudio.model.profile import NodeStatus

STATUS_TITLES = {
    NodeStatus.TIMED: "timed",
    NodeStatus.FUSED: "fused",
    NodeStatus.FOLDED: "folded away",
    NodeStatus.IN_PARTITION: "timed with partition",
    NodeStatus.NOT_RUN: "not run",
    NodeStatus.UNLINKED: "not linked",
    NodeStatus.CONTROL_FLOW: "control flow",
}

DELEGATE_OVERHEAD = "Delegate overhead"  # the part of a delegate call outside its kernels


def short_module(path: str) -> str:
    """The last name of a path, with the indices after it: "layers.3" of "model.layers.3"."""
    steps = path.split(".")
    last_name = max((at for at, step in enumerate(steps) if not step.isdigit()), default=0)
    return ".".join(steps[last_name:])


def source_text(frame: Frame | None) -> str:
    """Such as "models.py:19". A Windows path splits at either kind of slash."""
    return f"{PureWindowsPath(frame.file).name}:{frame.line}" if frame else ""


def source_location(frame: Frame | None) -> str:
    """With the whole path, as editors take it."""
    return f"{frame.file}:{frame.line}" if frame else ""
