"""The inputs of a captured method: the user's, seeded ones, or a prompt and the tokens after it."""

import hashlib
import math
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etstudio.model.dtypes import BYTES_OF_DTYPE
from etstudio.readers.method_interface import MethodInterface, Scalar, TensorSpec
from etstudio.util.errors import InputError
from etstudio.util.units import count_text

_STORED_AS = {
    "u8": "u1", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "u16": "u2", "u32": "u4", "u64": "u8",
    "f16": "f2", "f32": "f4", "f64": "f8", "bf16": "f4", "c64": "c8", "c128": "c16", "bool": "?",
}  # fmt: skip


@dataclass(frozen=True)
class InputTensor:
    spec: TensorSpec
    values: NDArray[Any]  # before the cast to the spec's type

    @property
    def stored(self) -> NDArray[Any]:
        """As the runtime holds it: cast, and with its dimensions in memory order."""
        array = self.values.transpose(self.spec.dim_order).astype(_stored_as(self.spec), order="C")
        if self.spec.dtype == "bf16":  # numpy has none: it is the upper half of an f32
            return np.asarray(array.view(np.uint32) >> 16, np.uint16)
        return array


@dataclass(frozen=True)
class Feed:
    """One pass over `calls` is what --runs and --warmup count."""

    calls: list[list[InputTensor | Scalar]]
    is_given: bool = False
    notes: list[str] = field(default_factory=list)
    prompt_pieces: tuple[int, ...] = ()  # the tokens in each call of a prefill; later calls take one each

    @property
    def tensors(self) -> list[InputTensor]:
        return [value for value in self.calls[0] if isinstance(value, InputTensor)]

    @property
    def shapes(self) -> list[str]:
        return [v.spec.text(v.values.shape) if isinstance(v, InputTensor) else repr(v) for v in self.calls[0]]

    @property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for tensor in self.tensors:
            digest.update(f"{tensor.values.shape}".encode())
            digest.update(
                tensor.values.astype(np.result_type(tensor.values, np.float64), order="C").tobytes()
            )
        return digest.hexdigest()


def seeded_feed(method: MethodInterface, has_cache: bool = False) -> Feed:
    specs = method.tensors
    tensors = [InputTensor(spec, _seeded(spec)) for spec in specs]
    notes = [
        f"input {spec.position} has a dynamic shape and ran at its upper bound, {spec.text()}. "
        "Choose another with --inputs."
        for spec in specs
        if spec.is_dynamic
    ]
    if has_cache:
        tensors[1] = InputTensor(specs[1], positions(specs[1], 0, specs[0].sizes[-1]))
        tokens = count_text(specs[0].sizes[-1], "token")
        notes = [
            f"each run takes {tokens} at position 0. To generate, give --prompt-tokens and --new-tokens."
        ]
    return Feed([call_of(method, tensors)], notes=notes)


def feed_of_ones(feed: Feed) -> Feed:
    """What an executor_runner runs on when it is given no inputs."""
    return Feed([[InputTensor(tensor.spec, np.ones(tensor.spec.sizes)) for tensor in feed.tensors]])


def unpacked(data: bytes, dtype: str, sizes: Sequence[int], dim_order: Sequence[int]) -> NDArray[Any] | None:
    """The reverse of `InputTensor.stored`. None for a type that numpy lacks, or data of another size."""
    if dtype not in _STORED_AS or len(data) != math.prod(sizes) * BYTES_OF_DTYPE[dtype]:
        return None
    if dtype == "bf16":
        data = (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).tobytes()
    stored = np.frombuffer(data, _STORED_AS[dtype]).reshape([sizes[axis] for axis in dim_order])
    return stored.transpose(np.argsort(dim_order).tolist())


def given_feed(method: MethodInterface, files: Sequence[Path]) -> Feed:
    """The arrays of .npy and .npz files fill the method's tensors in order."""
    specs = method.tensors
    arrays = [(file, array) for file in files for array in _load(file)]
    if len(arrays) != len(specs):
        raise InputError(
            f"{', '.join(map(str, files))}: {count_text(len(arrays), 'array')}, but {method.name} takes "
            f"{len(specs)}: {', '.join(spec.text() for spec in specs)}. Give one for each, in that order."
        )
    tensors = [_fitted(spec, *source) for spec, source in zip(specs, arrays, strict=True)]
    notes = [
        f"input {t.spec.position} has a dynamic shape and ran at {t.spec.text(t.values.shape)}, "
        f"of up to {t.spec.text()}."
        for t in tensors
        if t.spec.is_dynamic
    ]
    return Feed([call_of(method, tensors)], is_given=True, notes=notes)


def call_of(method: MethodInterface, tensors: Sequence[InputTensor]) -> list[InputTensor | Scalar]:
    remaining = iter(tensors)
    return [next(remaining) if isinstance(spec, TensorSpec) else spec for spec in method.inputs]


def positions(spec: TensorSpec, first: int, tokens: int) -> NDArray[Any]:
    """Some exporters take the first token's position, and others every token's."""
    if spec.is_dynamic or spec.sizes == (tokens,):
        return np.arange(first, first + tokens).reshape(*spec.sizes[:-1], tokens)
    return np.full(spec.sizes, first)


def _stored_as(spec: TensorSpec) -> np.dtype[Any]:
    if spec.dtype not in _STORED_AS:
        raise InputError(f"input {spec.position} is of type {spec.dtype}, which capture cannot make or load.")
    return np.dtype(_STORED_AS[spec.dtype])


def _seeded(spec: TensorSpec) -> NDArray[Any]:
    """The same at every precision. Wide integers are indices or masks, for which ones are safest."""
    random = np.random.default_rng([0, spec.position])
    if _stored_as(spec).kind in "fc":
        return random.standard_normal(spec.sizes, np.float32)
    if spec.dtype in ("u8", "i8"):
        return random.integers(0, 256, spec.sizes, np.uint8).view(_stored_as(spec))
    return np.ones(spec.sizes, _stored_as(spec))


def _load(file: Path) -> list[NDArray[Any]]:
    try:
        with file.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            return [loaded] if isinstance(loaded, np.ndarray) else [np.asarray(a) for a in loaded.values()]
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}). Check the path.") from error
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{file}: not plain numpy arrays. Write it with numpy.save or numpy.savez."
        ) from error


def _fitted(spec: TensorSpec, file: Path, array: NDArray[Any]) -> InputTensor:
    if spec.is_dynamic:
        fits = array.ndim == len(spec.sizes) and all(map(int.__le__, array.shape, spec.sizes))
    else:
        fits = array.shape == spec.sizes
    if not fits or not _keeps_its_values(array, _stored_as(spec)):
        raise InputError(
            f"{file}: input {spec.position} is {array.dtype}{list(array.shape)}, but the method takes "
            f"{'up to ' * spec.is_dynamic}{spec.text()}. Save an array of that shape and type."
        )
    return InputTensor(spec, array)


def _keeps_its_values(array: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """Rounding to a narrower float is fine; an integer that wraps or is cut is not."""
    if dtype.kind in "fc":
        return np.can_cast(array.dtype, dtype, "same_kind")
    return array.dtype.kind in "biu" and np.array_equal(array.astype(dtype), array)
