"""The exports of a tuning folder, which are used again for as long as the model stays the same."""

import hashlib
import json
import math
import shutil
from dataclasses import asdict, replace
from pathlib import Path

from etstudio.capture.models import CALIBRATION_NAME, PROGRAM_NAME, RECORD_NAME, SCRIPT_NAME, model_file
from etstudio.capture.monitor import Monitor
from etstudio.capture.request import BACKENDS, CaptureRequest, hub_name, module_of
from etstudio.capture.tuning.plan import Trial
from etstudio.capture.tuning.workers import Workers
from etstudio.capture.variants import Variant
from etstudio.comparison.ranking.rows import min_next_tokens
from etstudio.util.errors import InputError
from etstudio.util.saving import save_text

_FOLDER_NAME, _MODEL_NOTE = ".exports", "model.txt"
_FILES = {
    "program": PROGRAM_NAME,
    "record": RECORD_NAME,
    "script": SCRIPT_NAME,
    "calibration": CALIBRATION_NAME,
}


def check_root(root: Path, request: CaptureRequest) -> None:
    """Tuning a model again replaces its results, but nobody else's files."""
    note = root / _FOLDER_NAME / _MODEL_NOTE
    if root.exists() and not root.is_dir():
        raise InputError(f"{root}: is a file. Give -o a folder.")
    if note.is_file():
        if note.read_bytes() != _identity(request.model) and not request.overwrite:
            raise InputError(
                f"{root}: holds another model's variants. Choose another folder, or add --overwrite."
            )
    elif root.exists() and any(not entry.name.startswith(".") for entry in root.iterdir()):
        raise InputError(f"{root}: holds other files. Choose a new or empty folder.")


def _identity(model: str) -> bytes:
    module = module_of(model)
    name = f"{model_file(model).resolve()}:{module[1]}" if module else hub_name(model) or ""
    return name.encode(errors="replace")


class Exports:
    def __init__(self, root: Path, model: str, fingerprint: str, workers: Workers, monitor: Monitor) -> None:
        self._folder = (root / _FOLDER_NAME / fingerprint[:16]).absolute()
        self._workers, self._monitor = workers, monitor
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder.parent / _MODEL_NOTE).write_bytes(_identity(model))
        for stale in self._folder.parent.iterdir():
            if stale.is_dir() and stale != self._folder:
                shutil.rmtree(stale, ignore_errors=True)

    def folder_of(self, variant: Variant) -> Path:
        return self._folder / _key(variant)

    def make(self, variant: Variant) -> None:
        """Raises RunnerError."""
        folder = self.folder_of(variant)
        if (folder / PROGRAM_NAME).exists():
            self._monitor.progress(variant.name, "exported earlier", 0)
            return
        self._monitor.progress(variant.name, "exporting", None)
        unfinished = folder.with_suffix(".part")
        for leftover in (folder, unfinished):
            shutil.rmtree(leftover, ignore_errors=True)
        unfinished.mkdir()
        files = {role: str(unfinished / name) for role, name in _FILES.items()}
        self._workers.ask("export", recipe=_recipe(variant), name=variant.name, files=files)
        unfinished.rename(folder)
        self._monitor.progress(variant.name, "exported", 0)

    def repaired(self, variant: Variant, trial: Trial, min_cosine: float) -> tuple[Variant | None, int]:
        """With the layers that do the damage in float, if that can help; and how many layers there are."""
        closeness, by_tokens = trial.closeness or 0, trial.by_tokens
        limit = min_next_tokens(min_cosine) if by_tokens else min_cosine
        saved = self._folder / f"{_key(variant, round(closeness, 6), limit, by_tokens)}.json"
        if not saved.exists():
            self._monitor.progress(variant.name, "finding the layers that do the damage", None)
            measured = 1 - closeness if math.isfinite(closeness) else None
            found = self._workers.ask(
                "search", recipe=_recipe(variant), allowed=1 - limit, measured=measured, by_tokens=by_tokens
            )
            save_text(saved, json.dumps(found))
            self._monitor.progress(variant.name, "searched", 1)
        layers, count = json.loads(saved.read_bytes())
        return layers and replace(variant, keep_float=tuple(layers)), count


def _recipe(variant: Variant) -> dict[str, object]:
    return {"backend": BACKENDS[0], **asdict(variant)}


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
