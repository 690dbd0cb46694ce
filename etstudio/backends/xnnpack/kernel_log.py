"""The microkernels that a runner built with XNN_LOG_LEVEL=5 logs. A line is a registration, not a call."""

import re
from typing import NamedTuple

from etstudio.model.inputs import InputFile
from etstudio.readers.files import of_file
from etstudio.readers.flatbuffer import Buffer
from etstudio.readers.input_kind import InputKind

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


def _is_kernel_log_file(file: InputFile, _head: bytes, _size: int) -> bool:
    """It looks into named files and logs only."""
    return (file.named or file.path.suffix in (".log", ".txt")) and of_file(is_kernel_log)(file)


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


KERNEL_LOG = InputKind(
    "kernel log", _is_kernel_log_file, of_file(read_kernel_log), bundled_as=set[Microkernel]
)
