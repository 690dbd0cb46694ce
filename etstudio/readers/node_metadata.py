"""A node's target, module and stack, from the strings that a record keeps them in."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from etstudio.model.columns import NONE
from etstudio.model.graph import Frame
from etstudio.readers import limits
from etstudio.readers.record_json import Metadata

_FRAME = re.compile(r'\s*File "(.*)", line (\d{1,9})(?:, in (.*))?')
_IN_TORCH = re.compile(
    r"(?:^|-packages[\\/]|pytorch[\\/])torch[\\/]|[\\/]torch[\\/](?:nn|_\w+|fx|ao|export)[\\/]"
)
_IN_PASS = re.compile(r"executorch[\\/](?:backends|exir)[\\/](?:\w+[\\/])*(?:_?passes|transforms)[\\/]")
_FIELD = re.compile(r"(?:[^,(]|\([^()]*\)|\()+|(?<=,)(?=,)")  # Commas in brackets split nothing.
_CLASS = re.compile(r"(?:<class ')?[\w<>]++(?:\.[\w<>]++)++(?:'>)?")
_SLICE = re.compile(r"slice\((\d{1,9}|None),[^()]*\)\.(\d{1,9})")
_GETATTR = re.compile(r"getattr\(|\)$|\)(?=[.,\[])")
_INDEX = re.compile(r"\[['\"]?([^\[\]'\"]+)['\"]?\]|, '([^']*)'")


class MetadataParser:
    """Parses each distinct string once: a deep model repeats a few of them thousands of times."""

    def __init__(self, module_types: dict[str, str]) -> None:
        self._module_types = module_types
        self._modules: dict[str, str] = {}
        self._stacks: dict[str, tuple[tuple[Frame, ...], Frame | None]] = {}

    def place(self, metadata: Metadata) -> tuple[str, tuple[Frame, ...], Frame | None]:
        """The node's module, its stack, and the innermost frame outside torch."""
        modules, trace = metadata.nn_module_stack or "", metadata.stack_trace or ""
        if trace not in self._stacks:
            stack = _frames(trace)
            self._stacks[trace] = stack, next((frame for frame in reversed(stack) if _is_users(frame)), None)
        if modules not in self._modules:
            self._modules[modules] = [*map(self._module, _entries(modules))][-1]
        return self._modules[modules], *self._stacks[trace]

    @staticmethod
    def handle(metadata: Metadata) -> int:
        text = str(metadata.debug_handle)
        return int(text) if text.isdecimal() and len(text) < 18 else NONE

    def _module(self, entry: str) -> str:
        """The path in a `key,path,class` entry."""
        if entry not in self._modules:
            fields = _fields(entry)
            path = self._modules[entry] = _dotted(fields[1]) if len(fields) > 2 else ""
            limits.enforce(path.count("."), limits.MODULE_DEPTH, "nested modules")
            if len(fields) > 2:
                self._module_types.setdefault(path, fields[-1].rpartition(".")[2].strip("')>"))
        return self._modules[entry]


@cache
def split_target(target: str) -> tuple[str, str]:
    """The bare operator and the qualified one: "relu" and "aten.relu.default"."""
    qualified = target.partition(".ops.")[2] or target
    steps = qualified.split(".")
    return steps[-2] if ".ops." in target and len(steps) > 2 else steps[-1], qualified


def _entries(stack: str) -> Iterator[str]:
    """A `;` ends an entry only after its class: a module's name may hold one too."""
    *pieces, last = stack.split(";")
    held, commas = list[str](), 0
    for piece in pieces:
        held.append(piece)
        own_commas, ends_in_class = _form_of(piece)
        commas += own_commas
        if commas >= 2 and ends_in_class:
            yield ";".join(held)
            held, commas = [], 0
    yield ";".join([*held, last])


@lru_cache(maxsize=256)
def _form_of(piece: str) -> tuple[int, bool]:
    """The outer modules come again in each stack."""
    return piece.count(","), "," in piece and bool(_CLASS.fullmatch(piece.rpartition(",")[2]))


def _fields(entry: str) -> list[str]:
    """Key, path and class. Nothing escapes a `,` in a name, but the key repeats the path or has none."""
    fields = entry.split(",")
    if len(fields) <= 3:
        return fields
    half = len(fields) // 2
    key, path = ",".join(fields[:half]), ",".join(fields[half:-1])
    if len(fields) % 2 and path in key:
        return [key, path, fields[-1]]
    fields = _FIELD.findall(entry)
    return [fields[0], ",".join(fields[1:-1]), fields[-1]] if len(fields) > 2 else fields


def _dotted(path: str) -> str:
    """As in named_modules(). Older releases wrote the Python expression that reached the module."""
    if path.startswith("_empty_nn_module_stack"):
        return ""
    if "L['self']" in path:
        path = _INDEX.sub(
            lambda index: "." + (index[1] or index[2]), _GETATTR.sub("", path.replace("L['self']", ""))
        )
    path = path.replace("._modules.", ".")
    path = _SLICE.sub(lambda part: str(int(part[2]) + int(part[1].replace("None", "0"))), path)
    return path.strip(".")


def _frames(trace: str) -> tuple[Frame, ...]:
    frames: list[Frame] = []
    for line in (whole[: limits.NAME_CHARACTERS] for whole in trace.splitlines()):
        if header := _FRAME.fullmatch(line):
            frames.append(Frame(header[1], int(header[2]), header[3] or "", ""))
        elif frames and not frames[-1].text:
            frames[-1] = frames[-1]._replace(text=line.strip())
    return tuple(frames)


def is_in_pass(frame: Frame) -> bool:
    """Arm's passes add their own line to the stack of each node that they make."""
    return _IN_PASS.search(frame.file) is not None


def _is_users(frame: Frame) -> bool:
    return (
        not frame.file.startswith("<eval_with_key>")
        and not _IN_TORCH.search(frame.file)
        and not is_in_pass(frame)
    )
