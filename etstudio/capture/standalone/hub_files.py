"""Gets a Hugging Face model's files into a local folder. Needs Python 3.10 and no etstudio."""

import os
import time
from pathlib import Path
from typing import Any

from huggingface_hub import errors, snapshot_download
from messages import Refusal, first_line, tell
from tqdm import tqdm

_SETTINGS = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # in order of preference
_REPORT_EVERY_S = 0.3


class DownloadProgress(tqdm):  # type: ignore[misc]
    """Draws nothing: etstudio does."""

    _reported = 0.0

    def __init__(self, *args: Any, name: str = "", **options: Any) -> None:
        super().__init__(*args, **options | {"disable": False, "file": Path(os.devnull).open("w")})  # noqa: SIM115

    def update(self, n: float | None = 1) -> None:
        super().update(n)
        if self.unit == "B" and self.total and time.monotonic() - self._reported > _REPORT_EVERY_S:
            self._reported = time.monotonic()
            step = f"downloading, {self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB"
            tell(step=step, fraction=min(self.n / self.total, 1))


def fetch_settings(name: str, with_code: bool) -> Path:
    """All but the weights, which are not worth the wait if the model cannot be exported."""
    folder = _fetch(name, _SETTINGS + ["*.py"] * with_code)
    if not (folder / "config.json").is_file():
        raise Refusal("it has no config.json, so it is not a transformers model. Use FILE.py:FUNCTION.")
    return folder


def fetch_weights(name: str, folder: Path) -> None:
    for pattern in _WEIGHTS:
        if any(_fetch(name, [pattern], folder.name).glob(pattern)):
            return
    raise Refusal("it has no weights for PyTorch, or they are not downloaded and the hub cannot be reached.")


def _fetch(name: str, patterns: list[str], revision: str | None = None) -> Path:
    if Path(name).is_absolute():
        return Path(name)
    options = {"allow_patterns": patterns, "ignore_patterns": ["*/*"], "tqdm_class": DownloadProgress}
    try:
        return Path(snapshot_download(name, revision=revision, **options))
    except Exception as error:  # Each release of the client lets other libraries' errors through.
        raise Refusal(_cause(error)) from error


def _cause(error: BaseException) -> str:
    causes = [error, *filter(None, [error.__cause__])]
    if any(isinstance(each, errors.GatedRepoError) for each in causes):
        return "the model is gated. Accept its terms on its Hugging Face page, then run `hf auth login`."
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return "Hugging Face has no such model. Check the name or, if it is private, run `hf auth login`."
    if answered := next((each for each in causes if isinstance(each, errors.HfHubHTTPError)), None):
        return f"Hugging Face answered {answered.response.status_code}. Check the name, or try again later."
    if isinstance(error, errors.LocalEntryNotFoundError):
        return "Hugging Face cannot be reached. Check the network, or name a folder that holds the model."
    return f"the download failed ({first_line(error)}). Try again."
