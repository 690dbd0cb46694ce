"""Writes that leave no half file and harm no old one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from etstudio.util.errors import InputError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a temporary path beside `target`, and rename it over `target` if the block succeeds."""
    temporary = target.parent / f".{os.getpid()}.{target.name}"
    try:
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"{target}: cannot be written ({error.strerror}). Choose another place.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def save_text(target: Path, text: str) -> None:
    with replacing(target) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")
