"""Splits the user's examples into those that calibrate and those that judge. Needs no etstudio."""

import zipfile
from typing import Any

import numpy as np
from messages import Refusal, tell
from recipes import arrays_of

_MOST_EXAMPLES = 64


def examples_in(file: str, build: Any) -> list[list[Any]]:
    """One array for each tensor input, by name or in order. Its first axis goes through the examples."""
    try:
        with np.load(file, allow_pickle=False) as loaded:
            arrays = {name: np.asarray(array) for name, array in loaded.items()}
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise Refusal(f"{file} is not plain numpy arrays. Write it with numpy.savez.") from error
    wanted, (args, kwargs) = arrays_of(build.inputs), build.inputs
    names = list(kwargs) if not args and len(kwargs) == len(wanted) else []
    if names and set(names) <= arrays.keys():
        arrays = {name: arrays[name] for name in names}
    if len(arrays) != len(wanted):
        taken = ", ".join(
            f"{name} {_text(t)}".strip() for name, t in zip(names or [""] * len(wanted), wanted, strict=True)
        )
        raise Refusal(
            f"it takes {taken}, and {file} has {', '.join(arrays) or 'none'}. Save one array for each."
        )
    is_dynamic = build.dynamic_shapes is not None
    columns = [_split(file, *named, t, is_dynamic) for named, t in zip(arrays.items(), wanted, strict=True)]
    counts = {len(column) for column in columns}
    if len(counts) != 1 or not min(counts):
        found = " and ".join(map(str, sorted(counts))) or "no"
        raise Refusal(f"the arrays of {file} hold {found} examples. Save as many for each input.")
    return [list(example) for example in zip(*columns, strict=True)]


def _split(file: str, name: str, array: Any, wanted: Any, is_dynamic: bool) -> Any:
    """Examples are stacked along a new first axis, or joined along their own."""
    kinds = "f" if wanted.dtype.kind == "f" else "biu"
    if array.dtype.kind in kinds and array.ndim:
        if array.dtype.kind == "f" and np.isnan(array).any():
            raise Refusal(f"{name} in {file} holds NaN. Leave out those examples.")
        if array.ndim == wanted.ndim + 1 and (is_dynamic or array.shape[1:] == wanted.shape):
            return array
        if array.ndim == wanted.ndim and (is_dynamic or array.shape[1:] == wanted.shape[1:]):
            count = len(array) // len(wanted)
            return array[: count * len(wanted)].reshape(count, len(wanted), *array.shape[1:])
    raise Refusal(
        f"{name} in {file} is {_text(array)}, but one example is {_text(wanted)}. "
        "Stack examples of that shape and kind along the first axis."
    )


def _text(array: Any) -> str:
    return f"{array.dtype}{list(array.shape)}"


def halves(examples: list[list[Any]]) -> tuple[list[list[Any]], list[list[Any]]]:
    """Taken in turn, and from all over a long list, since examples are often sorted."""
    if len(examples) > _MOST_EXAMPLES:
        tell(note=f"using {_MOST_EXAMPLES} of the {len(examples):,} examples, evenly spaced.")
        examples = [examples[at * len(examples) // _MOST_EXAMPLES] for at in range(_MOST_EXAMPLES)]
    return examples[::2], examples[1::2]
