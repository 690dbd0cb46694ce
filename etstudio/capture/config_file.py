"""The keys of a config file, and a notice for each one in it that has no effect."""

import json
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from etstudio.util.errors import InputError

Positive = Annotated[int, msgspec.Meta(ge=1)]
Word = Annotated[str, msgspec.Meta(pattern=r"\A[^\0]*\Z")]  # what a path or an argument can hold

_REMARKS = ("comment", "description", "note", "notes")


class Entry(msgspec.Struct):
    name: str
    model: Word | None = None
    runner_path: Word | None = None
    quiet_runner: Word | None = None
    mode: Literal["timing", "xnntrace"] = "timing"
    runs: Positive = 100
    warmup: Annotated[int, msgspec.Meta(ge=0)] = 10
    threads: Annotated[tuple[Positive, ...], msgspec.Meta(min_length=1)] | Positive = 1
    extra_args: list[Word] = []
    cpu_affinity: str | None = None

    @property
    def thread_counts(self) -> tuple[int, ...]:
        return (self.threads,) if isinstance(self.threads, int) else self.threads


class ComparedSide(msgspec.Struct):
    experiment: str
    threads: Positive


class _Compared(msgspec.Struct):
    baseline: ComparedSide
    candidate: ComparedSide
    label: str = ""


class _Analysis(msgspec.Struct):
    compare_pairs: list[_Compared] = []


class Config(msgspec.Struct):
    model: Word
    experiments: Annotated[list[Entry], msgspec.Meta(min_length=1)]
    output_root: Word | None = None
    analysis: _Analysis = msgspec.field(default_factory=_Analysis)


_PLACES: dict[type[msgspec.Struct], str] = {
    Config: "at the top",
    Entry: "in each experiment",
    _Analysis: "in analysis",
    _Compared: "in each of analysis.compare_pairs",
}


def decode_config(file: Path) -> tuple[Config, list[str]]:
    try:
        written = json.loads(file.read_bytes(), object_pairs_hook=_without_repeats)
        config = msgspec.convert(written, Config, strict=False)
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}). Check the path.") from error
    except msgspec.ValidationError as error:
        raise InputError(f"{file}: not a config of experiments. {error}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid JSON. {error}.") from error
    return config, list(_ignored_keys(written, config, ""))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    counts = Counter(key for key, _ in pairs if not _is_remark(key))
    if repeated := [key for key, count in counts.items() if count > 1]:
        raise ValueError(f"One object has {repeated[0]!r} twice")
    return dict(pairs)


def _is_remark(key: str) -> bool:
    return key.startswith(("_", "#", "//", "$")) or key.lower() in _REMARKS


def _ignored_keys(written: Any, read: Any, path: str) -> Iterator[str]:
    if isinstance(read, list):
        for at, (item, read_item) in enumerate(zip(written, read, strict=True)):
            yield from _ignored_keys(item, read_item, f"{path}[{at}]")
    elif isinstance(read, msgspec.Struct):
        for key, value in written.items():
            own = f"{path}.{key}".removeprefix(".")
            if key in read.__struct_fields__:
                yield from _ignored_keys(value, getattr(read, key), own)
            elif not _is_remark(key):
                yield f"{own} is ignored. {_advice(key, read.__struct_fields__)}"


def _advice(key: str, known: tuple[str, ...]) -> str:
    if place := next((text for kind, text in _PLACES.items() if key in kind.__struct_fields__), None):
        return f"It belongs {place}."
    if similar := get_close_matches(key.lower(), known, n=1):
        return f"Did you mean {similar[0]}?"
    return f"The keys there are {', '.join(known)}."
