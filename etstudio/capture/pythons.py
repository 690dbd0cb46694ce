"""Finds Python environments that have ExecuTorch, by their files: none of them is run."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from etstudio.capture.environment import find_python, has_own_runtime
from etstudio.capture.paths import expanded
from etstudio.capture.request import module_of
from etstudio.util.errors import CaptureError, InputError

_PACKAGES = ("executorch", "torch")
_INSTALLING = '`pip install "executorch>=1.5" torch`'
_IN_HOME = (".virtualenvs/*", ".pyenv/versions/*", ".venv*", "*conda*/envs/*", "*forge*/envs/*")
_IN_PROJECT = (".venv*", "venv*", "env")


def found_environments(model: str) -> list[str]:
    """The active one first, then those of the model's project."""
    found = []
    for folder in dict.fromkeys(_candidates(model)):
        with suppress(OSError):
            if not _missing_packages(folder):
                found.append(str(folder))
    return found


def check_python(named: str | None, model: str) -> None:
    """Raises if it is plain, without starting it, that this Python cannot export or trace."""
    if named is None:
        if not has_own_runtime():
            found = found_environments(model)
            cure = f"such as {found[0]}" if found else f"after {_INSTALLING} there"
            raise InputError(f"This needs a Python that has executorch and torch. Choose one, {cure}.")
        return
    try:
        folder = Path(find_python(named)).parent.parent
    except (CaptureError, OSError) as error:
        raise InputError(f"{named}: no Python is there. Choose an interpreter or its environment.") from error
    if _is_closed_environment(folder) and (missing := _missing_packages(folder)):
        raise InputError(f"{named} has no {missing[0]}. Run {_INSTALLING} there, or choose another.")


def _candidates(model: str) -> Iterator[Path]:
    yield from (Path(value) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (value := os.environ.get(name)))
    # Not beside a .pte, which may have come from anyone: a Python file is to be run anyway.
    module = module_of(model)
    for project in expanded(module[0]).absolute().parents if module else ():
        yield from _matching(project, _IN_PROJECT)
    yield from _matching(Path.home(), _IN_HOME)
    with suppress(OSError):
        listed = (Path.home() / ".conda/environments.txt").read_text("utf-8", "replace").splitlines()
        yield from map(Path, filter(None, listed))
    yield from (Path(entry).parent for entry in os.get_exec_path() if Path(entry).is_absolute())


def _matching(folder: Path, patterns: tuple[str, ...]) -> Iterator[Path]:
    with suppress(OSError):
        yield from (found for pattern in patterns for found in sorted(folder.glob(pattern)))


def _missing_packages(environment: Path) -> list[str]:
    sites = [*environment.glob("lib/python3*/site-packages"), environment / "Lib/site-packages"]
    return [name for name in _PACKAGES if not any(any(site.glob(f"{name}-*-info")) for site in sites)]


def _is_closed_environment(folder: Path) -> bool:
    """It imports only its own packages."""
    with suppress(OSError):
        settings = (folder / "pyvenv.cfg").read_text("utf-8", "replace")
        return "include-system-site-packages = false" in settings and not os.environ.get("PYTHONPATH")
    return False
