"""The model to export, and how to get it again. Needs Python 3.10 and no etstudio."""

import inspect
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
from recipe_steps import Build
from user_code import import_file


@dataclass
class Subject:
    build: Any  # a Build that has taken no step
    loader: partial[Any]  # Its keywords are literals, so that a script can repeat the call.
    samples: list[list[Any]] = field(default_factory=list)  # the tensors of real inputs; first, the example
    samples_text: str = ""  # where those are from, as in "8 built-in passages"


class BuildError(Exception):
    pass


def build_of(model: Any, inputs: Any, dynamic_shapes: Any = None) -> Any:
    if isinstance(inputs, dict):
        return Build(model.eval(), ((), inputs), dynamic_shapes)
    args = tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)
    return Build(model.eval(), (args, {}), dynamic_shapes)


def call_builder(file: str, function: str) -> Any:
    torch.manual_seed(0)
    return build_of(*getattr(import_file(Path(file)), function)())


def subject_of_file(file: str, function: str) -> Subject:
    """As `call_builder` does, but it says what is wrong."""
    torch.manual_seed(0)  # Two exports of one file get the same weights and inputs.
    source = import_file(Path(file))
    if not callable(getattr(source, function, None)):
        functions = ", ".join(key for key, value in vars(source).items() if inspect.isfunction(value))
        raise BuildError(f"{Path(file).name} has no function {function}. It has: {functions or 'none'}")
    built = getattr(source, function)()
    if not (
        isinstance(built, tuple | list) and len(built) in (2, 3) and isinstance(built[0], torch.nn.Module)
    ):
        raise BuildError(f"{function}() must return a torch.nn.Module and its example inputs")
    return Subject(
        build_of(*built), partial(call_builder, file=str(Path(file).absolute()), function=function)
    )
