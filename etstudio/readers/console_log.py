"""Files that Arm's bare-metal runner prints as base64, as a terminal saved them."""

import binascii
import re
import string
from collections.abc import Iterator
from typing import NamedTuple

import webencodings

from etstudio.readers import limits
from etstudio.readers.flatbuffer import Buffer

_ALPHABET = string.ascii_letters + string.digits + "+/="
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*\x07|[()][A-Z0-9])|[\x00\x07\x11\x13]")
_OPENING = re.compile(r'(?:echo\s|<<<)\s*["“](?!["”])')
_QUOTED = re.compile(r'[^"“”]*')
_SHORTEST_PADDED_LINE = 8


class Payload(NamedTuple):
    data: bytes
    is_whole: bool  # its closing quote and the command after it were printed


def payloads(log: Buffer) -> Iterator[Payload]:
    squeezed = bytes(log).replace(b"\0", b"")
    if b"echo" not in squeezed and b"<<<" not in squeezed:  # Spares a folder's other files the slow part.
        return
    text = _ESCAPE.sub("", webencodings.decode(bytes(log), "utf-8")[0])
    for count, opening in enumerate(_OPENING.finditer(text), 1):
        limits.enforce(count, limits.PRINTED_FILES, "echo commands in a log", "Keep one start of the board.")
        if (quoted := _QUOTED.match(text, opening.end())) and not _is_mostly_line_ends(quoted[0]):
            after = text[quoted.end() + 1 : quoted.end() + 200].lstrip(" ")
            yield Payload(_decode(quoted[0]), is_whole=after[:1] in ("|", ">", "\r", "\n"))


def embedded_files(log: Buffer) -> dict[str, bytes]:
    """By the name that the runner gives each, which a folded line may have broken: so by content."""
    whole = (payload.data for payload in payloads(log) if payload.is_whole)
    return {"etdump.bin" if data[8:12] == b"ED00" else "debug_buffer.bin": data for data in whole}


def _is_mostly_line_ends(quoted: str) -> bool:
    """No terminal folds so narrowly, and each line costs time and memory."""
    return max(map(quoted.count, "\r\n")) > 1000 + len(quoted) // 10


def _decode(quoted: str) -> bytes:
    first, *rest = re.split(r"[\r\n]+", quoted)
    pieces = [first, *map(_without_margins, rest[:-1]), *map(_trailing_data, rest[-1:])]
    digits = re.sub(r"[^A-Za-z0-9+/]", "", "".join(pieces))
    # Releases before 1.0 print no padding.
    return binascii.a2b_base64(digits[: -1 if len(digits) % 4 == 1 else None] + "==")


def _without_margins(line: str) -> str:
    """A folded line's data. A short word before spaces is the end of a time stamp on an empty line."""
    trimmed = line.rstrip()
    data = _trailing_data(trimmed.removesuffix("\\"))
    is_stamp = trimmed != line and not trimmed.endswith("\\") and data != trimmed
    return "" if is_stamp and len(data) < _SHORTEST_PADDED_LINE else data


def _trailing_data(line: str) -> str:
    """What follows a time stamp or any other prefix."""
    return line[len(line.rstrip(_ALPHABET)) :]
