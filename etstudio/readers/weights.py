""".ptd: weights kept outside a program. Only their names and sizes are read."""

from etstudio.errors import FormatError
from etstudio.model.columns import ints
from etstudio.readers.flatbuffer import Buffer, Tables


def read_weight_sizes(data: Buffer) -> dict[str, int]:
    """The bytes of each entry, by key."""
    root = Tables.roots(data)
    try:
        sizes = ints(root.children(1).scalar(1, "<u8"))
        entries = root.children(2)
        return dict(zip(entries.strings(0), sizes[entries.scalar(1, "<u4")].tolist(), strict=True))
    except (FormatError, IndexError) as error:
        raise FormatError("it is damaged, or older than ExecuTorch 0.7. Export it again.") from error
