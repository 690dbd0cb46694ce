""".ptd: weights kept outside a program. They are only located."""

from typing import NamedTuple

from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.storage import Storage
from etstudio.readers.files import opened
from etstudio.readers.flatbuffer import Buffer, Tables, damaged, number_at
from etstudio.readers.input_kind import InputKind
from etstudio.readers.storage import named_spans, segment_spans, weight_digests
from etstudio.util.errors import FormatError, InputError


class WeightFile(NamedTuple):
    """One that cannot be read leaves the times as they are, so it has a `problem` and stops nothing."""

    storage: Storage | None
    problem: str = ""


def read_weight_storage(data: Buffer) -> Storage:
    try:
        if data[8:12] != b"FH01":
            raise damaged()
        root = Tables.roots(data)
        segments = segment_spans(root.children(1), number_at(data, 32, 8))
        named, table_bytes = (
            named_spans(root.children(2), segments),
            number_at(data, 16, 8) + number_at(data, 24, 8),
        )
    except FormatError as error:
        raise FormatError("it is damaged, or older than ExecuTorch 0.7. Export it again.") from error
    if (needed := max([table_bytes, *(span.end for span in segments)])) > len(data):
        raise FormatError(f"it is truncated: {len(data):,} of {needed:,} bytes. Copy or export it again.")
    return Storage(len(data), table_bytes, segments, named, digests=weight_digests(data, named.values()))


def _read_weight_file(file: InputFile) -> WeightFile:
    try:
        with opened(file) as data:
            return WeightFile(read_weight_storage(data))
    except InputError as error:
        return WeightFile(None, str(error))


WEIGHTS = InputKind(
    FileKind.WEIGHTS,
    lambda _file, head, _size: head[4:8] == b"FT01",
    _read_weight_file,
    bundled_as=WeightFile,
)
