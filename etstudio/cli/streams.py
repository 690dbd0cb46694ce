"""Standard output and error that never raise, so that the exit code does not depend on who is listening."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import IO, Any, TextIO, cast

_NOWHERE = Path(os.devnull)
_READER_HAS_LEFT = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE, errno.ESHUTDOWN)


class Stream:
    """After a write fails, the rest is thrown away."""

    def __init__(self, stream: IO[Any], failures: list[OSError]) -> None:
        self._stream, self._failures = stream, failures

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @property
    def buffer(self) -> "Stream":
        return Stream(cast(TextIO, self._stream).buffer, self._failures)

    def write(self, data: Any) -> int:
        with self._noting_failure():
            self._stream.write(data)
        return len(data)

    def flush(self) -> None:
        with self._noting_failure():
            self._stream.flush()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _READER_HAS_LEFT:  # One such as `head` has all that it wants.
                self._failures.append(error)
            # Else Python would meet the error again as it exits, and change the exit code.
            with suppress(OSError), _NOWHERE.open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def forgiving_streams() -> Iterator[list[OSError]]:
    """Yields a list that gains the errors by which output was lost, as on a full disk."""
    failures: list[OSError] = []
    with ExitStack() as stack:
        for redirect, stream, noted in (
            (redirect_stdout, sys.stdout, failures),
            (redirect_stderr, sys.stderr, []),
        ):
            own = stream or stack.enter_context(_NOWHERE.open("w"))  # None if it was closed at the start
            if isinstance(own, io.TextIOWrapper):
                own.reconfigure(encoding="utf-8", errors="replace")
            stack.callback((forgiving := Stream(own, noted)).flush)
            stack.enter_context(redirect(cast(TextIO, forgiving)))
        yield failures
