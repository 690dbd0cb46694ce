"""Caches that never keep a closed profile alive."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import ParamSpec, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

_Arguments = ParamSpec("_Arguments")
_Owner = TypeVar("_Owner")
_Result = TypeVar("_Result")


def cached_while_held(make: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """The same arguments give the same object, for as long as someone holds it."""
    held: WeakValueDictionary[Hashable, _Result] = WeakValueDictionary()

    @wraps(make, updated=())
    def shared(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        key = (arguments, *options.items())
        if (result := held.get(key)) is None:
            result = held[key] = make(*arguments, **options)
        return result

    return shared


def cached_with_argument(make: Callable[[_Owner], _Result]) -> Callable[[_Owner], _Result]:
    """The result lasts as long as the argument, to which it must not refer."""
    kept: WeakKeyDictionary[_Owner, _Result] = WeakKeyDictionary()

    @wraps(make)
    def keeping(owner: _Owner) -> _Result:
        if owner not in kept:
            kept[owner] = make(owner)
        return kept[owner]

    return keeping
