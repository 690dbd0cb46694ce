"""How two captures were made, where that differs: the other possible cause of a change."""

from collections.abc import Iterator

from etstudio.model.profile import Notice, Profile
from etstudio.readers.manifest import Manifest, manifest_of
from etstudio.util.units import first_few

AFFINITY = "cpu_affinity"

_Difference = tuple[str, str, str]  # what, in A and in B


def setup_notices(a: Profile, b: Profile) -> list[Notice]:
    """Only a capture's manifest records its set-up."""
    first, second = manifest_of(a), manifest_of(b)
    if not (first and second and (parts := setup_differences(first, second))):
        return []
    return [
        Notice("different-setup", f"A and B differ in {'; '.join(parts)}. That alone can change the times.")
    ]


def setup_differences(a: Manifest, b: Manifest, both: str = "{} against {}") -> list[str]:
    parts = [f"{what} ({both.format(x, y)})" for what, x, y in _settings(a, b) if x != y]
    hashes = a.inputs_sha256, b.inputs_sha256
    if _shapes(a) == _shapes(b) and all(hashes) and hashes[0] != hashes[1]:
        parts.append("the inputs' values")
    return parts


def _settings(a: Manifest, b: Manifest) -> Iterator[_Difference]:
    yield "threads", *_pair(a.threads, b.threads, "the runtime's choice")
    yield "pinned cores", *_pair(a.device.get(AFFINITY), b.device.get(AFFINITY), "none")
    if a.sme is not None and b.sme is not None:
        yield "SME", *_pair("on" * a.sme, "on" * b.sme, "off")
    yield "logging of tensors", *_pair("on" * a.tensors, "on" * b.tensors, "off")
    if a.inputs and b.inputs and _shapes(a) != _shapes(b):
        yield "inputs", *_differing(a.inputs, b.inputs)
    if a.device and b.device:
        yield "device", *_differing(_device(a, b), _device(b, a))
    if _runtime(a, b) and _runtime(b, a):
        yield "runtime", _runtime(a, b), _runtime(b, a)


def _pair(a: object, b: object, absent: str) -> tuple[str, str]:
    return str(a or absent), str(b or absent)


def _differing(a: list[str], b: list[str]) -> tuple[str, str]:
    if len(a) == len(b):
        pairs = [(x, y) for x, y in zip(a, b, strict=True) if x != y]
        a, b = [x for x, _ in pairs], [y for _, y in pairs]
    return first_few(a, 3), first_few(b, 3)


def _shapes(manifest: Manifest) -> list[str]:
    """Without their types, which are the model's: fp16 against fp32 is a change to measure."""
    return [text[max(text.find("["), 0) :] for text in manifest.inputs]


def _device(own: Manifest, other: Manifest) -> list[str]:
    facts = [
        f"{value} cores" if key == "cores" else f"{key} {value}"
        for key, value in sorted(own.device.items())
        if key != AFFINITY
    ]
    return [own.processor.name, *facts] if own.processor and other.processor else facts


def _runtime(own: Manifest, other: Manifest) -> str:
    """Runners are told apart by content: most have one name."""
    if digest := own.versions.get("runner_sha256"):
        is_same = digest == other.versions.get("runner_sha256")
        return digest if is_same else f"{own.versions.get('runner', 'runner')} {digest[:8]}"
    return f"ExecuTorch {own.versions['executorch']} in Python" if "executorch" in own.versions else ""
