"""What to fuzz, and from which seeds. A target returns or raises InputError, and nothing else."""

import io
import json
import shutil
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from etstudio.analysis.timing import RunChoice
from etstudio.backends import read_program_with_blobs
from etstudio.backends.ethos_u import vela_files
from etstudio.backends.ethos_u.roles import Role, role_of
from etstudio.capture.config import read_config
from etstudio.capture.request import CaptureRequest
from etstudio.loading.opening import open_profile
from etstudio.model.inputs import FileKind, InputFile
from etstudio.readers.bundle import HEADER_NAME
from etstudio.readers.bundle.stored import COLUMNS_NAME, PROFILE_NAME
from etstudio.readers.etdump import read_dump
from etstudio.readers.etrecord import read_record
from etstudio.readers.files import naming
from etstudio.readers.manifest import read_manifest
from etstudio.readers.outputs import read_outputs
from etstudio.readers.ranking import read_ranking
from etstudio.readers.weights import read_weight_storage
from etstudio.reports.exports.bundle import BundleOptions, bundle_members
from etstudio.reports.json.profile import profile_document
from etstudio.util.errors import InputError
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, unpacked

CONVNET = FIXTURES / "convnet_xnnpack"
SEPARATOR = b"\n\n"
RECORD_MEMBERS = ("debug_handle_map", "delegate_map", "edge_dialect_exported_program")
CONFIG = {
    "model": "model.pte",
    "experiments": [
        {"name": "sme2_off", "runner_path": "off", "runs": 5, "warmup": 1, "threads": [1, 2]},
        {
            "name": "sme2_on",
            "quiet_runner": "on",
            "mode": "xnntrace",
            "extra_args": ["-x"],
            "cpu_affinity": "0x80",
        },
    ],
    "analysis": {
        "compare_pairs": [
            {side: {"experiment": "sme2_off", "threads": 1} for side in ("baseline", "candidate")}
        ]
    },
}


class Target(NamedTuple):
    seeds: Callable  # returns a list of bytes
    reader: Callable  # takes a path
    company: tuple = ()  # sound files to link it with
    as_file: Callable = bytes

    def read(self, data, folder, whole=True):
        """`whole` goes on through linking to the report, which is ten times slower."""
        path = folder / "input"
        path.write_bytes(self.as_file(data))
        if whole and self.company:
            paths = path, *self.company[: zlib.crc32(data) % (len(self.company) + 1)]
            json.dumps(profile_document(open_profile(paths), RunChoice()), allow_nan=False)
        else:
            self.reader(path)

    def run(self, data, folder, whole=True):
        with suppress(InputError):
            self.read(data, folder, whole)


def _contents(*names):
    return lambda: [(FIXTURES / name).read_bytes() for name in names]


def _record_seeds():
    seeds = [(FIXTURES / "forms/etrecord.bin").read_bytes()]
    for case in ("release_0_4", "release_0_7", "post_delegation", "branching", "dynamic_cache"):
        with zipfile.ZipFile(FIXTURES / case / RECORD) as record:
            names = [
                next(name for name in record.namelist() if name.startswith(own)) for own in RECORD_MEMBERS
            ]
            seeds.append(SEPARATOR.join(map(record.read, names)))
    return seeds


def _as_record(data):
    """A zip's checksums would stop most changes, so anything else is taken as its members."""
    if data.startswith(b"PK"):
        return data
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as record:
        for name, member in zip(
            ("ETRECORD_V0", *RECORD_MEMBERS), [b"", *data.split(SEPARATOR)], strict=False
        ):
            record.writestr(name, member)
    return packed.getvalue()


def _blob_spans(program):
    starts = [at - 4 for at in range(len(program)) if program.startswith(b"XH00", at)]
    return [(at, at + 32 + int.from_bytes(program[at + 14 : at + 18], "little")) for at in starts]


def _blob_seeds():
    program = (CONVNET / PROGRAM).read_bytes()
    return [b"".join(program[start:end] for start, end in _blob_spans(program))]


def _as_program(data):
    """The bytes take the place of the partitions' graphs in a sound program."""
    program, used = bytearray((CONVNET / PROGRAM).read_bytes()), 0
    for start, end in _BLOB_SPANS:
        piece = data[used : used + end - start]
        program[start : start + len(piece)], used = piece, used + end - start
    return program


def _c_array_seeds():
    numbers = ", ".join(f"{byte:#04x}" for byte in (FIXTURES / "zoo_map" / PROGRAM).read_bytes())
    return [f"/* a model */ char model[] = {{{numbers}}};".encode()]


def _output_seeds():
    np.save(array := io.BytesIO(), np.arange(6, dtype=np.float32).reshape(2, 3))
    return [array.getvalue(), _as_outputs(array.getvalue())]


def _as_outputs(data):
    if data.startswith(b"PK"):
        return data
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as outputs:
        outputs.writestr("output_0.npy", data)
    return packed.getvalue()


def _vela_seeds():
    folder = unpacked("ethos_u/detour") / "vela"
    return [
        path.read_bytes()
        for path in sorted([*folder.glob("output/*"), folder / "out.tosa", folder / "debug.json"])
    ]


def _read_as_vela(path):
    """One input in 16 takes the place of the sound file of its role, and goes on to the report."""
    data = path.read_bytes()
    role = role_of(data)
    if zlib.crc32(data) % 16 == 0:
        copy = shutil.copytree(unpacked("ethos_u/detour"), path.parent / "export", dirs_exist_ok=True)
        for own in (copy / "vela").rglob("*.*"):
            if role_of(own.read_bytes()) is role:
                own.write_bytes(data)
        json.dumps(profile_document(open_profile([copy]), RunChoice()), allow_nan=False)
    elif role is Role.COMMANDS:
        vela_files.read_command_stream(InputFile(path, FileKind.ESTIMATES, True))
    elif role in _VELA_READERS:
        with naming(path):
            _VELA_READERS[role](data)


def _bundle_seeds():
    cases = "convnet_xnnpack", "branching", "ethos_u/detour", "etstudio_0_1/xnnpack"
    every = (bundle_members(open_profile([unpacked(case)]), BundleOptions()) for case in cases)
    return [own[PROFILE_NAME] + COLUMNS_NAME.encode() + own[COLUMNS_NAME] for own in every]


def _as_bundle(data):
    if data.startswith(b"PK"):
        return data
    profile, _, columns = data.partition(COLUMNS_NAME.encode())
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as bundle:
        for name, member in (
            (HEADER_NAME, '{"etprofile": 1}'),
            (PROFILE_NAME, profile),
            (COLUMNS_NAME, columns),
        ):
            bundle.writestr(name, member)
    return packed.getvalue()


def _report(path):
    json.dumps(profile_document(open_profile([path]), RunChoice()), allow_nan=False)


def _of_bytes(reader):
    return lambda path: reader(path.read_bytes())


_BLOB_SPANS = _blob_spans((CONVNET / PROGRAM).read_bytes())
_DUMPS = [f"{case}/{DUMP}" for case in ("convnet_xnnpack", "two_methods", "branching", "tensors_int8")]
_FORMS = [
    f"forms/{name}.etdp" for name in ("synthetic_coreml", "wrapped_counter", "unprefixed", "failed_run")
]
_PROGRAMS = [
    f"{case}/{PROGRAM}"
    for case in ("convnet_xnnpack", "convnet_portable", "stack_ethos_u", "dynamic_cache", "zoo_map")
]

_RECORD, _PROGRAM, _DUMP = (CONVNET / name for name in (RECORD, PROGRAM, DUMP))
_VULKAN = unpacked("vulkan/convnet")
_LOGS = "forms/console.log", "forms/synthetic_ethos_u.log"
_VELA_READERS = {
    Role.DATABASE: vela_files.read_database,
    Role.SUMMARY: vela_files.read_summary,
    Role.GRAPH: vela_files.read_tosa,
    Role.DEBUG_JSON: vela_files.read_debug_json,
}

TARGETS = {
    "dump": Target(_contents(*_DUMPS, *_FORMS), _of_bytes(read_dump), (_RECORD, _PROGRAM)),
    "record": Target(
        _record_seeds,
        lambda path: read_record(InputFile(path, FileKind.RECORD, True)),
        (_DUMP, _PROGRAM),
        _as_record,
    ),
    "program": Target(_contents(*_PROGRAMS), _of_bytes(read_program_with_blobs), (_DUMP, _RECORD)),
    "c-array": Target(_c_array_seeds, _of_bytes(read_program_with_blobs)),
    "ptd": Target(_contents("size/external.ptd"), _of_bytes(read_weight_storage)),
    "xnnpack-blob": Target(_blob_seeds, _of_bytes(read_program_with_blobs), (_DUMP, _RECORD), _as_program),
    "console-log": Target(_contents(*_LOGS), _of_bytes(read_dump), (_RECORD,)),
    "manifest": Target(_contents("etstudio_0_1/xnnpack/manifest.json"), _of_bytes(read_manifest)),
    "outputs": Target(
        _output_seeds, lambda path: read_outputs(InputFile(path, "outputs", True)), as_file=_as_outputs
    ),
    "ranking": Target(
        lambda: [b'{"min_cosine": 0.99, "profiles": [{"label": "fp32"}, {"label": "fp16", "reason": "no"}]}'],
        _of_bytes(read_ranking),
    ),
    "vulkan-blob": Target(
        lambda: [(_VULKAN / PROGRAM).read_bytes()],
        _of_bytes(read_program_with_blobs),
        (_VULKAN / DUMP, _VULKAN / RECORD),
    ),
    "vulkan-ids": Target(
        lambda: [(_VULKAN / DUMP).read_bytes()], _of_bytes(read_dump), (_VULKAN / RECORD, _VULKAN / PROGRAM)
    ),
    "bundle": Target(_bundle_seeds, _report, as_file=_as_bundle),
    "vela": Target(_vela_seeds, _read_as_vela),
    "config": Target(
        lambda: [json.dumps(CONFIG).encode()], lambda path: read_config(CaptureRequest(str(path)))
    ),
}
