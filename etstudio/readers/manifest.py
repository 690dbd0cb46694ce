"""The manifest of a capture folder: how its dumps were made."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

import msgspec

from etstudio.model.ceilings import Ceilings
from etstudio.model.inputs import InputFile
from etstudio.model.phases import recorded_phases
from etstudio.model.profile import Method, Notice, Profile
from etstudio.readers.files import of_file
from etstudio.readers.flatbuffer import Buffer
from etstudio.readers.input_kind import InputKind
from etstudio.util.errors import FormatError
from etstudio.util.units import Unit

MANIFEST_NAME = "manifest.json"
MANIFEST_VERSION = 1

_SIGNATURE = re.compile(rb'(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*\{.*?"capture_manifest"\s*:', re.DOTALL)
_TENSOR_INPUT = re.compile(r"\w+\[((?:\d{1,12}(?:, |(?=\])))*)\]")
_GENERATION_OPTIONS = ("--prompt", "--new-tokens")

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Amount = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


class Reading(msgspec.Struct, frozen=True):
    """What a device showed of the cores in use. None means that it did not."""

    celsius: float | None = None  # of the processor's hottest sensor
    mhz: Count | None = None
    limit_mhz: Count | None = None  # the highest clock that it allowed
    is_throttled: bool = False


class Untraced(msgspec.Struct, frozen=True):
    """The same runs, in processes with no tracer."""

    load_ns: Amount
    peak_resident_bytes: Amount | None = None
    run_ns: list[Amount] = []  # one for each run that is not a warm-up


class Round(msgspec.Struct, frozen=True):
    """One dump: its warm-up runs come first."""

    warmup_runs: Count = 0
    runs: Count = 0
    before: Reading | None = None
    after: Reading | None = None


class Revision(msgspec.Struct, frozen=True):
    """The git working tree that the model's file lay in."""

    commit: str
    committed: str = ""  # its date
    is_clean: bool | None = None  # no tracked file was changed


class Processor(msgspec.Struct, frozen=True):
    name: str
    features: list[str] | None = None  # only those that kernels are chosen by


class Manifest(msgspec.Struct, frozen=True):
    """None and "" mean unknown. 0.1.0 wrote the fields up to `sha256`."""

    capture_manifest: int = MANIFEST_VERSION
    created: str = ""
    command: list[str] = []  # for people to read: nothing ever runs it
    method: str | None = None
    threads: int | None = None
    inputs: list[str] = []
    inputs_sha256: str | None = None  # before any cast, so that captures at two precisions agree
    tensors: bool = False  # logging them inflates the times
    dumps: dict[str, Round] = {}  # by file name; rounds of one experiment, so they belong together
    versions: dict[str, str] = {}
    device: dict[str, str] = {}
    sha256: dict[str, str] = {}  # of every other file that the capture wrote
    sizes: dict[str, int] = {}  # of the same files, in bytes
    sampled_sha256: dict[str, str] = {}  # of parts of the large ones, which are quick to check
    unit: Unit = "ns"  # what the runtime ticks in on every system that a capture can run on
    label: str = ""
    revision: Revision | None = None
    processor: Processor | None = None
    runtime: str = ""  # what ran the program, such as "ExecuTorch 1.5.1 in Python"
    # The tokens in each run of a generation's prefill. Empty where every run had the same inputs.
    prompt_pieces: list[Annotated[int, msgspec.Meta(ge=1, lt=2**31)]] | None = None
    new_tokens: Count = 0  # the decode steps that follow each prefill
    ceilings: Ceilings | None = None  # of the processor, with this runtime and these threads
    refusals: dict[str, str] = {}  # by node, the partitioner's reason for leaving it to the CPU
    sme: bool | None = None  # whether the built-in runner left it on, if the processor has it
    untraced: Untraced | None = None

    @property
    def warmup_runs(self) -> dict[str, int]:
        return {name: dump.warmup_runs for name, dump in self.dumps.items()}

    @property
    def input_shapes(self) -> tuple[tuple[int, ...], ...]:
        """Of the tensors that every run was given. Empty for a generation, whose runs differ."""
        if self.prompt_pieces or (
            self.prompt_pieces is None and any(word.startswith(_GENERATION_OPTIONS) for word in self.command)
        ):
            return ()
        found = (_TENSOR_INPUT.fullmatch(text) for text in self.inputs)
        return tuple(tuple(map(int, re.findall(r"\d+", tensor[1]))) for tensor in found if tensor)


def is_manifest(head: bytes) -> bool:
    """By its first key; the SME2 kit's manifest.json is another thing."""
    return _SIGNATURE.match(head.replace(b"\0", b"")) is not None


def read_manifest(data: Buffer) -> Manifest:
    try:
        manifest = msgspec.convert(json.loads(bytes(data)), Manifest)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"the manifest is damaged ({error}). Capture again, or remove it.") from error
    if manifest.capture_manifest > MANIFEST_VERSION:
        raise FormatError(
            f"the manifest is of a later version ({manifest.capture_manifest}). Upgrade etstudio."
        )
    return manifest


def _as_fed(method: Method, manifest: Manifest) -> Method:
    if manifest.prompt_pieces:
        phases = recorded_phases(method.runs.ordinal, manifest.prompt_pieces, manifest.new_tokens)
        return replace(method, phases=phases)
    if manifest.prompt_pieces is None and method.phases and method.phases.is_prefill.any():
        return method  # 0.1.0 did not record a generation, and a config file may have asked for one.
    return replace(
        method,
        input_shapes=manifest.input_shapes,
        phases=None if manifest.prompt_pieces == [] else method.phases,
    )


def _with_captured_facts(profile: Profile, manifests: Mapping[InputFile, Manifest]) -> Profile:
    """What the capture knew of the method that it ran."""
    manifest, *others = manifests.values()
    if others or {dump.path.name for dump in profile.dumps} - set(manifest.dumps):
        return profile
    ceilings = (manifest.ceilings or Ceilings()).scaled(1e-9) if profile.unit == "ns" else Ceilings()
    methods = (
        replace(_as_fed(own, manifest), ceilings=ceilings, refusals=manifest.refusals)
        if len(own.runs)
        else own
        for own in profile.methods
    )
    return replace(profile, methods=tuple(methods), notices=(*profile.notices, *_throttling(manifest)))


def _throttling(manifest: Manifest) -> list[Notice]:
    rounds = [[own for own in (each.before, each.after) if own] for each in manifest.dumps.values()]
    throttled = [readings for readings in rounds if any(own.is_throttled for own in readings)]
    if not throttled:
        return []
    heats = [own.celsius for readings in throttled for own in readings if own.celsius is not None]
    when = f"in {len(throttled)} of {len(rounds)} rounds" if len(rounds) > 1 else "during the capture"
    heat = f", at up to {max(heats):.0f} °C" if heats else ""
    message = f"The device held its clock down {when}{heat}, so runs may be slow. Let it cool between rounds."
    return [Notice("throttled", message)]


MANIFEST = InputKind(
    "manifest",
    lambda _file, head, _size: is_manifest(head),
    of_file(read_manifest),
    add_to=_with_captured_facts,
    bundled_as=Manifest,
)


def manifest_of(profile: Profile) -> Manifest | None:
    """None unless the profile is of one capture."""
    manifests = list(MANIFEST.among(profile.side_files).values())
    return manifests[0] if len(manifests) == 1 else None
