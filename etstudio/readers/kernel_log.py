"""The microkernels that a runner built with XNN_LOG_LEVEL=5 logs. A line is a registration, not a call."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from etstudio.model.inputs import FileKind, InputFile
from etstudio.readers.files import opened
from etstudio.readers.flatbuffer import Buffer

_LINE = re.compile(rb"Using [\w -]{1,40} microkernel '(xnn_\w{1,200})'")
_DTYPE = re.compile(r"(p?f|bf|p?q[a-z]{1,3}|[xsu])\d+[a-z]*\d*|xx")
_OP_QUALIFIERS = {"minmax", "relu", "fp32", "rndnu", "rndnu16"}
_ASSEMBLY_WORDS = {"asm", "aarch32", "aarch64", "amd64"}
_SEARCHED_BYTES = 1 << 22


class Microkernel(NamedTuple):
    """Such as xnn_pf32_gemm_minmax_ukernel_32x32__neonsme2."""

    name: str
    op: str  # "gemm"
    dtype: str  # "pf32"
    shape: str  # the tile, "32x32"
    architecture: str  # "neonsme2"

    @property
    def is_matrix(self) -> bool:
        """Matrix products and convolutions, rather than the packing of their weights."""
        return self.op.endswith("gemm")

    @property
    def is_sme2(self) -> bool:
        return "sme2" in self.name.partition("__")[2]


def is_kernel_log(data: Buffer) -> bool:
    return b"\0" not in bytes(data[:512]) and _LINE.search(data, 0, _SEARCHED_BYTES) is not None


def read_kernel_log(data: Buffer) -> set[Microkernel]:
    return {_microkernel(name.decode()) for name in set(_LINE.findall(data))}


def kernel_logs(files: Iterable[InputFile]) -> list[InputFile]:
    """Cheap: it looks into the start of named files and of logs only."""
    logs = []
    for file in files:
        if file.kind == FileKind.OTHER and (file.named or file.path.suffix in (".log", ".txt")):
            with opened(file) as data:
                if is_kernel_log(data):
                    logs.append(file)
    return logs


def _microkernel(name: str) -> Microkernel:
    signature, _, target = name.removeprefix("xnn_").partition("__")
    operation, _, shape = signature.partition("_ukernel")
    words = operation.split("_")
    variant = [word for word in target.split("_") if word and word not in _ASSEMBLY_WORDS]
    if variant and variant[0][0].isdigit():  # Transposes put their tile here.
        shape = variant.pop(0)
    return Microkernel(
        name,
        op=" ".join(word for word in words if not _DTYPE.fullmatch(word) and word not in _OP_QUALIFIERS),
        dtype=" ".join(filter(_DTYPE.fullmatch, words)),
        shape=shape.strip("_"),
        architecture=variant[0] if variant else "",
    )
