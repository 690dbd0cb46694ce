"""Logged tensors in a report's JSON."""

from etstudio.analysis.tensors.logged import LoggedTensor, module_of
from etstudio.analysis.tensors.study import run_tensors, study_tensors
from etstudio.analysis.tensors.values import Summary
from etstudio.model.profile import Method, Profile
from etstudio.reports.json.fields import Document, finite
from etstudio.util.errors import ChangedFileError


def tensors_document(profile: Profile, method: Method) -> Document | None:
    """Of the first run that logs tensors; None if there is none, or no buffer that fits."""
    try:
        logged = run_tensors(profile, method)
    except ChangedFileError:
        return None
    if logged.search.buffer is None:
        return None
    study = study_tensors(method, logged)
    pairs = zip(logged.tensors, study.summaries, strict=True)
    return {
        "buffer": str(logged.search.buffer.path),
        "first_nan": study.first_nan,
        "logged": [tensor_fields(method, tensor) | _summary_fields(summary) for tensor, summary in pairs],
    }


def tensor_fields(method: Method, tensor: LoggedTensor) -> Document:
    has_node = tensor.node >= 0
    return {
        "name": tensor.name,
        "place": tensor.place.text,
        "instruction": tensor.instruction if tensor.instruction >= 0 else None,
        "node": method.graph.name[tensor.node] if has_node else None,
        "module": module_of(method, tensor) if has_node else None,
        "dtype": tensor.form.dtype,
        "shape": list(tensor.form.shape),
    }


def _summary_fields(summary: Summary | None) -> Document:
    names = ("min", "max", "mean", "nans", "infinities")
    return {name: finite(getattr(summary, name)) if summary else None for name in names}
