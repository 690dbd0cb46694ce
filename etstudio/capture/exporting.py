"""Has the user's Python export a function's model, or one from Hugging Face."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from etstudio.capture.environment import find_python, standalone_script
from etstudio.capture.failures import diagnosis
from etstudio.capture.monitor import Monitor
from etstudio.capture.processes import Child
from etstudio.capture.request import BACKENDS, CaptureRequest, hub_name, module_of
from etstudio.util.errors import InputError
from etstudio.util.locations import data_path


def export(request: CaptureRequest, program: Path, record: Path, example: Path, monitor: Monitor) -> None:
    backend, variant = request.backend or BACKENDS[0], request.variant
    job = {
        "step": f"exporting for {backend}, {variant.name}",
        "recipe": {"backend": backend, "folder": str(program.parent), **asdict(variant)},
        "program": str(program),
        "record": str(record),
        "example": str(example),
    }
    with closing(Exporter("export_module.py", job, request, program.parent, monitor)) as exporter:
        list(exporter.answers())
        if exporter.child.wait() or not program.exists():
            raise exporter.failure()
    if not record.exists():
        monitor.note(
            f"{exporter.name}: ExecuTorch cannot save its ETRecord, "
            "so the profile has no modules or source lines."
        )
    monitor.progress(exporter.name, "exported", 1)


def source_name(model: str) -> str:
    module = module_of(model)
    return f"{module[0].name}:{module[1]}" if module else model


class Exporter:
    """A stand-alone script that loads the request's model."""

    def __init__(
        self, script: str, job: dict[str, Any], request: CaptureRequest, scratch: Path, monitor: Monitor
    ) -> None:
        self._request, self._monitor = request, monitor
        self.name = source_name(request.model)
        self.log: list[str] = []
        file = scratch / "export.json"
        file.write_text(json.dumps(job | {"source": _source(request), "imports": request.imports}), "utf-8")
        monitor.progress(self.name, "starting", None)
        self.child = Child(
            [find_python(request.python), standalone_script(script), str(file)], monitor, self.log
        )

    def answers(self) -> Iterator[dict[str, Any]]:
        """Its messages until it ends, but for progress, notes and refusals, which are acted on."""
        for message in self.child.messages(self._request.timeout):
            if "refusal" in message:
                raise InputError(f"{self.name}: {message['refusal']}")
            if "note" in message:
                self._monitor.note(f"{self.name}: {message['note']}")
            elif "step" in message:
                self._monitor.progress(self.name, message["step"], message.get("fraction"))
            else:
                yield message

    def failure(self) -> Exception:
        return diagnosis(f"the export of {self.name}", self.child.wait(), self.log)

    def close(self) -> None:
        self.child.close()


def _source(request: CaptureRequest) -> dict[str, Any]:
    if module := module_of(request.model):
        return {"file": str(module[0]), "function": module[1]}
    if missing := next((file for file in request.samples if not file.is_file()), None):
        raise InputError(f"{missing}: no such file. Give samples as text, picture or WAV files.")
    return {
        "name": hub_name(request.model),
        "built_in": str(data_path("resources", "samples")),
        "input_size": request.input_size,
        "prompt": request.prompt,
        "samples": list(map(str, request.samples)),
        "trust_remote_code": request.trust_remote_code,
        "prompt_tokens": request.prompt_tokens,
        "new_tokens": request.decode_steps,
    }
