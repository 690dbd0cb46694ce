"""Writes the script that repeats an export, from its steps. Needs Python 3.10 and no etstudio."""

import ast
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent
_LINE_LENGTH = 110


def script_text(
    name: str, setup: Sequence[partial[Any]], loader: partial[Any], steps: Sequence[partial[Any]], data: str
) -> str:
    """`data` is the name of the calibration file beside the script, if it has one."""
    excerpts = _Excerpts()
    excerpts.imports |= {"import sys", "from pathlib import Path", "import torch"}
    for call in (*setup, loader, *steps):
        excerpts.add(call.func.__module__, call.func.__name__)
    body = [*(_call(call) for call in setup), _call(loader, target="build = ")]
    if data:
        excerpts.imports.add("import numpy as np")
        body.append(f"build.calibration = list(zip(*np.load(Path(__file__).with_name({data!r})).values()))")
    body += ["with torch.no_grad():", *(_call(step, "build", indent="    ") for step in steps)]
    body += [f"target = sys.argv[1] if sys.argv[1:] else {name + '.pte'!r}"]
    body += ["Path(target).write_bytes(build.program.buffer)"]
    main = "def main() -> None:\n    " + "\n".join(body).replace("\n", "\n    ")
    head = f'"""Exports the variant {name}.\n\nUsage: python export.py [OUT.pte]\n"""'
    parts = [f"{head}\n\n{excerpts.import_text}", main, *excerpts.definitions.values()]
    return "\n\n\n".join([*parts, 'if __name__ == "__main__":\n    main()\n'])


def _call(call: partial[Any], *first: str, target: str = "", indent: str = "") -> str:
    start = f"{indent}{target}{call.func.__name__}("
    arguments = [*first, *(f"{key}={value!r}" for key, value in call.keywords.items())]
    if len(line := start + ", ".join(arguments) + ")") <= _LINE_LENGTH:
        return line
    lines = [*(f"{word}," for word in first)]
    for key, value in call.keywords.items():
        if len(f"{key}={value!r}") > _LINE_LENGTH and isinstance(value, list):
            lines += [f"{key}=[", *(f"    {item!r}," for item in value), "],"]
        else:
            lines.append(f"{key}={value!r},")
    return "\n".join([start, *(f"{indent}    {line}" for line in lines), f"{indent})"])


class _Excerpts:
    """Definitions from this folder's modules, each after those that it uses."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.definitions: dict[str, str] = {}
        self._seen: set[tuple[str, str]] = set()

    @property
    def import_text(self) -> str:
        names: dict[str, list[str]] = {}
        for line in sorted(self.imports, key=lambda line: (line.startswith("from"), line)):
            start, name = line.split(" import ") if line.startswith("from") else (line, "")
            names.setdefault(start, []).append(name)
        groups: tuple[list[str], list[str]] = [], []
        for start, own in names.items():
            line = f"{start} import {', '.join(own)}" if any(own) else start
            groups[line.split()[1].split(".")[0] not in sys.stdlib_module_names].append(line)
        return "\n\n".join(map("\n".join, groups))

    def add(self, module: str, name: str) -> None:
        if (module, name) in self._seen:
            return
        self._seen.add((module, name))
        source = (_FOLDER / f"{module}.py").read_text(encoding="utf-8")
        for statement in ast.parse(source).body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                self._add_import(statement, name)
            elif name in _defined_by(statement):
                for used in (node.id for node in ast.walk(statement) if isinstance(node, ast.Name)):
                    self.add(module, used)
                first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
                lines = source.splitlines()[first - 1 : statement.end_lineno]
                self.definitions[name] = "\n".join(line.split("  # type: ignore")[0] for line in lines)

    def _add_import(self, statement: ast.Import | ast.ImportFrom, name: str) -> None:
        origin = getattr(statement, "module", None)
        for alias in statement.names:
            if (alias.asname or alias.name.split(".")[0]) != name:
                continue
            if origin and (_FOLDER / f"{origin}.py").exists():
                self.add(origin, name)
            else:
                self.imports.add(f"from {origin} " * bool(origin) + f"import {ast.unparse(alias)}")


def _defined_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    return [node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
