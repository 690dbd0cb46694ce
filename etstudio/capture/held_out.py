"""Inputs that a program runs on once each, untimed, to be held against what PyTorch's model returned."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etstudio.capture.inputs import InputTensor, given_feed
from etstudio.readers.method_interface import MethodInterface, Scalar
from etstudio.readers.outputs import Outputs, output_name


@dataclass(frozen=True)
class HeldOutExamples:
    calls: list[list[InputTensor | Scalar]]
    references: list[list[NDArray[Any]]]  # for each call, PyTorch's tensors
    positions: list[int]  # of those tensors among the method's outputs

    @classmethod
    def read(cls, method: MethodInterface, folder: Path, count: int) -> "HeldOutExamples":
        """As standalone/tuning_worker.py saved them."""
        calls = [given_feed(method, [folder / f"inputs-{at}.npz"]).calls[0] for at in range(count)]
        references = []
        for at in range(count):
            with np.load(folder / f"results-{at}.npz", allow_pickle=False) as results:
                references.append(list(results.values()))
        # Inputs that the method changes come first.
        return cls(calls, references, [spec.position for spec in method.outputs][-len(references[0]) :])

    def arrays(self, outputs: Sequence[Outputs]) -> dict[str, Any]:
        """What held_out.npz holds, given what the program returned for each call."""
        arrays = {}
        for at, references in enumerate(zip(*self.references, strict=True)):
            arrays[f"reference_{at}"] = _stacked(references)
            name = output_name(self.positions[at]) if at < len(self.positions) else ""
            if all(name in each for each in outputs):
                arrays[output_name(at)] = _stacked([each[name] for each in outputs])
        return arrays


def _stacked(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Results whose size depends on the input are flattened, and filled out with zeros."""
    if len({array.shape for array in arrays}) > 1:
        most = max(array.size for array in arrays)
        arrays = [np.pad(array.ravel(), (0, most - array.size)) for array in arrays]
    return np.stack(arrays)
