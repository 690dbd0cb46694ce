"""A capture's held_out.npz: what PyTorch's model and the program returned for the same inputs.

`reference_0` goes with `output_0`, and so on. The first axis counts the examples.
"""

import re
from typing import Any, NamedTuple

from numpy.typing import NDArray

from etstudio.model.profile import Profile
from etstudio.readers.input_kind import InputKind
from etstudio.readers.outputs import read_outputs

HELD_OUT_NAME = "held_out.npz"

_FIRST_MEMBER = re.compile(rb"PK\x03\x04.{26}reference_\d+\.npy", re.DOTALL)


class HeldOut(NamedTuple):
    references: list[NDArray[Any] | None]
    outputs: list[NDArray[Any] | None]  # None where the file lacks one

    @property
    def examples(self) -> int | None:
        return next((len(own) for own in self.references if own is not None and own.ndim), None)


def held_out_of(profile: Profile) -> HeldOut | None:
    """None if its capture has none. Raises InputError."""
    for arrays in map(read_outputs, profile.files_of(HELD_OUT.name)):
        names = [name for name in arrays if name.startswith("reference_")]
        outputs = [arrays.get(name.replace("reference_", "output_")) for name in names]
        return HeldOut([arrays[name] for name in names], outputs)
    return None


HELD_OUT = InputKind(
    "held-out outputs", lambda _file, head, _size: bool(_FIRST_MEMBER.match(head)), lambda _file: None
)
