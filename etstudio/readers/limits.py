"""What etstudio refuses to read, so that a file from a stranger cannot exhaust the machine."""

from collections.abc import Iterable

from etstudio.util.errors import FormatError

GRAPH_JSON_BYTES = 2**30
EVENTS = 50_000_000
GRAPH_DEPTH = 64
MODULE_DEPTH = 256
METHODS = 1_000
INSTRUCTIONS = 2_000_000
UNTRACED_INSTRUCTIONS = 100_000
RUN_BY_CENTRE_CELLS = 200_000_000
ZIPPED_FILE_BYTES = 2**32
CONSOLE_LOG_BYTES = 2**30
OUTPUTS = 4_096
OUTPUT_BYTES = 2**30
NAME_CHARACTERS = 16_384  # Qt takes seconds to wrap a far longer word.


def enforce(found: int, limit: int, what: str) -> None:
    if found > limit:
        raise FormatError(f"it is over the limit of {limit:,} {what}. Split the model or trace fewer runs.")


def enforce_names(*lists: Iterable[str]) -> None:
    if any(max(map(len, names), default=0) > NAME_CHARACTERS for names in lists):
        raise FormatError(
            f"it is over the limit of {NAME_CHARACTERS:,} characters in a name. Copy or make it again."
        )
