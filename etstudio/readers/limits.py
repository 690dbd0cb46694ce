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
RECORD_MEMBERS = 10_000
FREELY_UNPACKED_NODES = 20_000
PACKED_NODE_BYTES = 10  # A real one takes over 60.
MAP_BYTES = 2**26
MAP_ENTRIES = 1_000_000
UNPACKED_BYTES = 2**32
TAR_MEMBERS = 50_000
TEXT_EXPANSION = 100  # A graph's JSON packs to about a fortieth.
FREELY_UNPACKED_TEXT_BYTES = 2**24
PRINTED_FILES = 20_000
CONSOLE_LOG_BYTES = 2**30
VELA_FILE_BYTES = 2**28
VELA_LAYERS = 100_000
C_ARRAY_BYTES = 2**30
OUTPUTS = 4_096
OUTPUT_BYTES = 2**30
BUNDLE_PART_BYTES = 2**30
BUNDLED_FILES = 10_000
HISTORY_POINTS = 20_000
RANKING_BYTES = 2**28
RANKED_PROFILES = 1_000
NAME_CHARACTERS = 16_384  # Qt takes seconds to wrap a far longer word.


def enforce(found: int, limit: int, what: str, cure: str = "Split the model or trace fewer runs.") -> None:
    if found > limit:
        raise FormatError(f"it is over the limit of {limit:,} {what}. {cure}")


def enforce_unpacked(size: int) -> None:
    enforce(size, UNPACKED_BYTES, "bytes (4 GiB) for a packed file", "Unpack it first.")


def enforce_expansion(text_bytes: int, packed_bytes: int) -> None:
    """Reading a text takes many times its size in memory."""
    limit = FREELY_UNPACKED_TEXT_BYTES + TEXT_EXPANSION * packed_bytes
    enforce(text_bytes, limit, "bytes of text for an archive of its size", "Unpack it, or save it again.")


def enforce_names(*lists: Iterable[str]) -> None:
    if any(max(map(len, names), default=0) > NAME_CHARACTERS for names in lists):
        raise FormatError(
            f"it is over the limit of {NAME_CHARACTERS:,} characters in a name. Copy or make it again."
        )
