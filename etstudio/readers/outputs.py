"""A capture's outputs.npz: what the method returned for its inputs, as plain numpy arrays."""

import math
import re
import tokenize
import warnings
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etstudio.model.inputs import InputFile
from etstudio.model.profile import Profile
from etstudio.readers import limits
from etstudio.readers.archives import open_member
from etstudio.readers.files import opened_zip
from etstudio.readers.input_kind import InputKind
from etstudio.util.errors import FormatError

OUTPUTS_NAME = "outputs.npz"

_FIRST_MEMBER = re.compile(rb"PK\x03\x04.{26}output_\d+\.npy", re.DOTALL)

Outputs = dict[str, NDArray[Any]]  # by `output_name`; an output that is None is left out


def output_name(position: int) -> str:
    return f"output_{position}"


def outputs_of(profile: Profile) -> Outputs | None:
    """None if its capture kept none. Raises InputError."""
    return next(map(read_outputs, profile.files_of(OUTPUTS.name)), None)


def read_outputs(file: InputFile) -> Outputs:
    with opened_zip(file) as archive:
        members = archive.infolist()
        limits.enforce(len(members), limits.OUTPUTS, "outputs")
        limits.enforce(sum(member.file_size for member in members), limits.OUTPUT_BYTES, "bytes of outputs")
        return {member.filename.removesuffix(".npy"): _array(archive, member) for member in members}


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    """numpy.load would allocate whatever the header asks for."""
    with open_member(archive, member.filename) as stream, warnings.catch_warnings(action="ignore"):
        try:
            np.lib.format.read_magic(stream)
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
            data = stream.read(member.file_size)
            if dtype.kind not in "biufc" or math.prod(shape) * dtype.itemsize != len(data):
                raise ValueError
            return np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C")
        except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError) as error:
            raise FormatError(f"{member.filename} is not an array of numbers. Capture again.") from error


# The arrays can be large, so they are read only when asked for.
OUTPUTS = InputKind("outputs", lambda _file, head, _size: bool(_FIRST_MEMBER.match(head)), lambda _file: None)
