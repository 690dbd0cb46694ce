""".ptd: weights kept outside a program. Only their names and sizes are read."""

from typing import NamedTuple

from etstudio.model.columns import ints
from etstudio.model.inputs import FileKind, InputFile
from etstudio.readers.files import opened
from etstudio.readers.flatbuffer import Buffer, Tables
from etstudio.readers.input_kind import InputKind
from etstudio.util.errors import FormatError, InputError


class WeightFile(NamedTuple):
    """One that cannot be read leaves the times as they are, so it has a `problem` and stops nothing."""

    sizes: dict[str, int]
    problem: str = ""


def read_weight_sizes(data: Buffer) -> dict[str, int]:
    """The bytes of each entry, by key."""
    root = Tables.roots(data)
    try:
        sizes = ints(root.children(1).scalar(1, "<u8"))
        entries = root.children(2)
        return dict(zip(entries.strings(0), sizes[entries.scalar(1, "<u4")].tolist(), strict=True))
    except (FormatError, IndexError) as error:
        raise FormatError("it is damaged, or older than ExecuTorch 0.7. Export it again.") from error


def _read_weight_file(file: InputFile) -> WeightFile:
    try:
        with opened(file) as data:
            return WeightFile(read_weight_sizes(data))
    except InputError as error:
        return WeightFile({}, str(error))


WEIGHTS = InputKind(FileKind.WEIGHTS, lambda _file, head, _size: head[4:8] == b"FT01", _read_weight_file)
