"""Programs that a capture starts. None outlives it, and all that they print is kept."""

import json
import math
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from etstudio.capture.environment import user_dll_search, user_environment
from etstudio.capture.failures import RunnerError, known_cause
from etstudio.capture.monitor import Monitor
from etstudio.util.escaping import command_line

_MESSAGE_MARK = "@etstudio "  # as in standalone/messages.py
_POLL_S = 0.2
_LAST_WORDS_S = 3  # A daemon that it started may hold the pipe open for ever.


class Child:
    """A running program. Its output goes to `log`, but for the messages of the stand-alone scripts."""

    def __init__(
        self,
        command: Sequence[str],
        monitor: Monitor,
        log: list[str],
        cwd: Path | None = None,
        source: Path | None = None,
        sink: Path | None = None,
    ) -> None:
        """It reads `source`, and writes its standard output to `sink`."""
        self._name, self._monitor, self._log = Path(command[0]).name, monitor, log
        monitor.check()
        self._keep(f"$ {command_line(command)}")
        try:
            self._process = _start(command, cwd, source, sink)
        except OSError as error:
            cause = known_cause([str(error)]) or f"{error.strerror}. Check its path and permissions."
            raise RunnerError(f"{command[0]} cannot be started: {cause}", log) from error
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # If it has died, `messages` ends and its log says why.
            print(json.dumps(message), file=self._process.stdin, flush=True)

    def messages(self, timeout_s: float | None) -> Iterator[dict[str, Any]]:
        """Until the program ends."""
        for line in self._output(timeout_s):
            text, mark, message = line.partition(_MESSAGE_MARK)
            if text or not mark:
                self._keep(text)
            if mark:
                yield json.loads(message)

    def wait(self, timeout_s: float | None = None) -> int:
        """The exit status, negative for a signal."""
        for _ in self.messages(timeout_s):
            pass
        return self._process.wait()

    def close(self) -> None:
        """End it, and whatever it started."""
        if sys.platform == "win32":
            if self._process.poll() is None:  # Afterwards its number may be another's.
                tree = ["taskkill", "/F", "/T", "/PID", str(self._process.pid)]
                subprocess.run(tree, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
            self._process.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._reader.join(_LAST_WORDS_S)
        if self._process.stdin:
            with suppress(OSError):
                self._process.stdin.close()

    def _output(self, timeout_s: float | None) -> Iterator[str]:
        deadline = time.monotonic() + (timeout_s or math.inf)
        while self._process.poll() is None:
            self._monitor.check()
            if time.monotonic() > deadline:
                message = (
                    f"{self._name} timed out after {timeout_s:g} s. If it is only slow, raise --timeout."
                )
                raise RunnerError(message, self._log)
            with suppress(queue.Empty, subprocess.TimeoutExpired):
                if (line := self._lines.get(timeout=_POLL_S)) is None:
                    self._process.wait(_POLL_S)
                else:
                    yield line
        self._reader.join(_LAST_WORDS_S)
        while not self._lines.empty():
            if (line := self._lines.get()) is not None:
                yield line

    def _read(self) -> None:
        output = self._process.stdout or self._process.stderr
        assert output
        with output:
            for line in output:
                self._lines.put(line.rstrip("\n"))
        self._lines.put(None)

    def _keep(self, line: str) -> None:
        self._log.append(line)
        self._monitor.log(line)


def run_to_end(
    command: Sequence[str],
    monitor: Monitor,
    log: list[str],
    timeout_s: float | None,
    cwd: Path | None = None,
    source: Path | None = None,
    sink: Path | None = None,
) -> int:
    with closing(Child(command, monitor, log, cwd, source, sink)) as child:
        return child.wait(timeout_s)


def _start(
    command: Sequence[str], cwd: Path | None, source: Path | None, sink: Path | None
) -> subprocess.Popen[str]:
    with user_dll_search(), ExitStack() as files:
        return subprocess.Popen(
            command,
            cwd=cwd,
            env=user_environment() | {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"},
            stdin=files.enter_context(source.open("rb")) if source else subprocess.PIPE,
            stdout=files.enter_context(sink.open("wb")) if sink else subprocess.PIPE,
            stderr=subprocess.PIPE if sink else subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
