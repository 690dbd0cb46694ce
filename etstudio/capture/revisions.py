"""The git commit that a model was captured at. A repository's settings can name programs; none is run."""

import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from etstudio.capture.environment import user_dll_search, user_environment
from etstudio.readers.manifest import Revision

_TIMEOUT_S = 20
_NO_PROGRAMS = ("--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null")
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_FILTER_SETTINGS = r"^(filter|lfs\.extension)\."


def revision_of(file: Path) -> Revision | None:
    """Of the working tree that `file` lies in, if it lies in one."""
    folder = file.absolute().parent
    head = _git(folder, "rev-list", "--timestamp", "--max-count=1", "HEAD", "--") if file.is_file() else None
    if not head:
        return None
    seconds, commit = head.split()
    try:
        committed = datetime.fromtimestamp(int(seconds), UTC).isoformat()
    except (ValueError, OverflowError, OSError):
        committed = ""
    return Revision(commit, committed, _is_clean(file.absolute()))


def _is_clean(file: Path) -> bool | None:
    """Untracked files do not count, unless the model's source is one."""
    folder = file.parent
    filters = _git(folder, "config", "--show-scope", "--name-only", "--get-regexp", _FILTER_SETTINGS)
    if filters is None or any(line.startswith(("local", "worktree")) for line in filters.splitlines()):
        return None  # `git status` would run the repository's own filters.
    if file.suffix == ".py" and not _git(folder, "--literal-pathspecs", "ls-files", "--", file.name):
        return False
    changes = _git(folder, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules=dirty")
    return None if changes is None else not changes


def _git(folder: Path, *words: str) -> str | None:
    """What it prints, or None if it fails. Status 1 only means that nothing matched."""
    if not (git := shutil.which("git")) or not Path(git).is_absolute():
        return None
    try:
        with user_dll_search():
            done = subprocess.run(
                [git, "-C", folder, *_NO_PROGRAMS, *words],
                env=user_environment() | _NO_FETCHING,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_S,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.strip() if done.returncode in (0, 1) else None
