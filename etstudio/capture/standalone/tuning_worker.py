"""Loads a model once, then does what `tune` asks of it. Needs Python 3.10 and no etstudio.

Its argument is a JSON file that describes the job. Each line of its standard input is a request: the name
of a method of `Worker`, and its keywords. It answers each with a result or a failure.
"""

import copy
import hashlib
import json
import sys
import traceback
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch  # First, so that a Python without it says so.

# isort: split
import numpy as np
import recipe_steps as steps
from export_module import load_subject
from layer_search import float_layers
from messages import Refusal, first_line, tell
from recipes import Recipe, arrays_of, make, steps_of
from script_writer import script_text
from tuning_data import examples_in, halves
from user_code import import_kernels

_SEARCH_EXAMPLES, _SEARCH_TEXTS = 2, 4
_MOST_REFERENCE_BYTES = 2**28  # Each variant's folder keeps a copy.


class Worker:
    def __init__(self, job: dict[str, Any]) -> None:
        self._job, self._subject = job, load_subject(job)
        self._build = build = self._subject.build
        self._example = arrays_of(build.inputs)
        given = examples_in(job["data"], build) if job["data"] else []
        samples = [arrays_of(sample) for sample in self._subject.samples]
        if len(given) == 1:
            self._calibration, self._held_out = samples[::2], given
        else:
            self._calibration, self._held_out = halves(given or samples)

    def describe(self, folder: str) -> dict[str, Any]:
        """Saves the inputs and PyTorch's results, and tells what the model holds."""
        np.savez(Path(folder, "example.npz"), *self._example)
        count = size = 0
        for tensors in self._held_out or [self._example]:
            results = self._results(tensors)
            if count and (size := size + sum(array.nbytes for array in results)) > _MOST_REFERENCE_BYTES:
                break
            np.savez(Path(folder, f"inputs-{count}.npz"), *tensors)
            np.savez(Path(folder, f"results-{count}.npz"), *results)
            count += 1
        build = self._copy()
        steps.make_linear(build)
        steps.export(build)
        nodes = list(build.program.graph.nodes)
        return {
            "fingerprint": self._fingerprint(build.program),
            "examples": count,
            "is_held_out": bool(self._held_out),
            "samples_text": self._subject.samples_text,
            "operators": sorted(
                {str(n.target).split(".")[1] for n in nodes if str(n.target).startswith("aten.")}
            ),
            "takes_images": any(array.ndim == 4 and array.dtype.kind == "f" for array in self._example),
            "takes_integers": any(array.dtype.kind in "iu" for array in self._example),
            "weight_bytes": sum(weight.nbytes for weight in build.model.parameters()),
            "linear_bytes": sum(m.weight.nbytes for m in build.model.modules() if steps.takes_4_bits(m)),
            "embedding_bytes": sum(
                m.weight.nbytes for m in build.model.modules() if isinstance(m, torch.nn.Embedding)
            ),
        }

    def export(self, recipe: dict[str, Any], name: str, files: dict[str, str]) -> None:
        chosen = Recipe(**recipe)
        build = self._copy(chosen)
        make(build, chosen, Path(files["program"]), Path(files["record"]))
        if build.calibration:
            np.savez(files["calibration"], *map(np.stack, zip(*build.calibration, strict=True)))
        setup = [partial(import_kernels, names=self._job["imports"])] if self._job["imports"] else []
        data = Path(files["calibration"]).name if build.calibration else ""
        text = script_text(name, setup, self._subject.loader, list(steps_of(chosen)), data)
        Path(files["script"]).write_text(text, encoding="utf-8")

    def search(self, recipe: dict[str, Any], allowed: float, measured: float | None, by_tokens: bool) -> Any:
        """On examples that calibrate, so that those that judge stay unseen."""
        chosen, count = Recipe(**recipe), _SEARCH_TEXTS if by_tokens else _SEARCH_EXAMPLES
        examples = self._calibration[:count] or [self._example]
        expected = [self._results(tensors) for tensors in examples]
        return float_layers(self._copy(chosen), chosen, examples, expected, allowed, measured, by_tokens)

    def _copy(self, recipe: Any = None) -> Any:
        """Steps change the model, and a run may change its state or its inputs."""
        build = copy.deepcopy(self._build)
        build.calibration = copy.deepcopy(self._calibration) if recipe and recipe.precision == "int8" else []
        return build

    def _results(self, tensors: list[Any]) -> Any:
        build = self._copy()
        args, kwargs = steps.with_tensors(build.inputs, tensors)
        return arrays_of(build.model(*args, **kwargs))

    def _fingerprint(self, program: Any) -> str:
        """Of all that an export depends on. The model's file would not do: it may import others."""
        traces = [node.meta.get("stack_trace") for node in program.graph.nodes]
        versions = [version(name) for name in ("torch", "torchao", "executorch")]
        given = self._subject.loader.keywords, self._job["imports"], self._build.constant_methods
        digest = hashlib.sha256(repr((str(program), traces, versions, given)).encode(errors="replace"))
        for module in ("recipes", "recipe_steps", "script_writer", self._subject.loader.func.__module__):
            digest.update(Path(__file__).with_name(f"{module}.py").read_bytes())
        for tensor in [*program.state_dict.values(), *program.constants.values()]:
            for array in arrays_of(tensor):
                digest.update(array.tobytes())
        for array in (array for tensors in [self._example, *self._calibration] for array in tensors):
            digest.update(array.tobytes())
        return digest.hexdigest()


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    worker = Worker(job)
    for line in sys.stdin:
        method, keywords = json.loads(line)
        try:
            torch.set_num_threads(job["threads"])
            with torch.no_grad():
                tell(result=getattr(worker, method)(**keywords))
        except Exception as error:
            traceback.print_exc()
            tell(failure=f"{type(error).__name__}: {first_line(error)}")


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        tell(refusal=str(refusal))
