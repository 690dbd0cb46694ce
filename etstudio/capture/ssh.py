"""A Linux machine behind the user's own ssh. Files go through the shell, so it needs no scp or sftp."""

import posixpath
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from etstudio.capture.devices import Device
from etstudio.capture.failures import RunnerError, known_cause
from etstudio.capture.monitor import Monitor
from etstudio.capture.processes import run_to_end
from etstudio.util.errors import CaptureError

# Nobody is there to answer a prompt, and a board that loses power closes no connection.
_OPTIONS = (
    "BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=10", "RemoteCommand=none",
    "ClearAllForwardings=yes",
)  # fmt: skip
_FAILED_ITSELF = 255
_FILE_MARK = "etstudio: the file follows"
_CURES = (
    ("Host key verification failed", "its key is unknown, or has changed. Run `ssh {0}` once, and check it."),
    ("Permission denied", "it takes none of your keys. Add one with `ssh-copy-id {0}`, or `ssh-add` yours."),
    ("Could not resolve hostname", "no such host. Check the name."),
    ("connect to host", "it does not answer. Check that it is on, and that `ssh {0}` works."),
)


def configured_hosts() -> list[str]:
    """The names in ~/.ssh/config, without its patterns."""
    with suppress(OSError):
        text = (Path.home() / ".ssh" / "config").read_text("utf-8-sig", "replace")
        lines = re.findall(r"^[ \t]*Host[ \t=]+([^#\n]+)", text, re.IGNORECASE | re.MULTILINE)
        return list(dict.fromkeys(name for name in " ".join(lines).split() if not set(name) & set('*?!"')))
    return []


class Ssh(Device):
    def __init__(self, host: str, scratch: Path, monitor: Monitor) -> None:
        if not (ssh := shutil.which("ssh")):
            raise CaptureError("ssh is not on the PATH. Install OpenSSH's client.")
        self._host, self._monitor = host, monitor
        self._ssh = [ssh, "-T", *(f"-o{option}" for option in _OPTIONS), "--", host]
        self._description = self._facts(
            # /tmp may forbid programs, or take the board's memory.
            cache='echo "${XDG_CACHE_HOME:-$HOME/.cache}"',
            system="uname -sr",
            processor="uname -m",
            cores="getconf _NPROCESSORS_ONLN 2>/dev/null",
            model="tr -d '\\000' 2>/dev/null </proc/device-tree/model",
        )
        if not (cache := self._description.pop("cache", "")).startswith("/"):
            raise CaptureError(f"{host} has no shell with a home folder. Name a Linux machine.")
        super().__init__(f"{cache}/etstudio", scratch, monitor)

    def describe(self) -> dict[str, str]:
        return {"host": self._host} | self._description

    def fetch(self, name: str, target: Path, log: list[str]) -> None:
        remote, received = shlex.quote(f"{self._folder}/{name}"), self._scratch / "received"
        script = f"if test -f {remote}; then echo {_FILE_MARK} && cat {remote} && rm {remote}; fi"
        self._transfer(script, log, sink=received)
        with received.open("rb") as stream:
            if any(line.endswith(f"{_FILE_MARK}\n".encode()) for line in stream):
                with target.open("wb") as file:
                    shutil.copyfileobj(stream, file)

    def _push(self, file: Path, remote: str, log: list[str]) -> None:
        folder = shlex.quote(posixpath.dirname(remote))
        self._transfer(f"mkdir -p {folder} && cat >{shlex.quote(remote)}", log, source=file)

    def _transfer(
        self, script: str, log: list[str], source: Path | None = None, sink: Path | None = None
    ) -> None:
        mark = len(log)
        if status := run_to_end(self._shell_command(script), self._monitor, log, None, None, source, sink):
            raise self._failure(status, log, mark)

    def _shell_command(self, script: str) -> list[str]:
        """The user's login shell need not be sh."""
        return [*self._ssh, shlex.join(["sh", "-c", script])]

    def _failure(self, status: int, log: list[str], mark: int) -> RunnerError:
        printed = log[mark + 1 :]
        if status != _FAILED_ITSELF:
            return RunnerError(known_cause(printed) or f"a command failed on {self._host}. See the log.", log)
        cures = (cure.format(self._host) for sign, cure in _CURES if sign in "\n".join(printed))
        return RunnerError(f"{self._host}: {next(cures, 'the connection was lost. See the log.')}", log)
