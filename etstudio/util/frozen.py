"""Classes that only hold their fields together."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

_Fields = TypeVar("_Fields")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def frozen(fields: type[_Fields]) -> type[_Fields]:
    """A dataclass that equals only itself. mypy keeps it frozen: at run time that would slow every start."""
    return dataclass(eq=False, repr=False, match_args=False)(fields)
