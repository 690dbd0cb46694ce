"""Dynamic sizes. A record writes each as an expression of symbols, and a program as its upper bound."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce

BOUND_SIGN = "≤"

_LONGEST_EXPRESSION = 400
_HIGHEST_POWER = 8
_OPERATORS: dict[type[ast.operator], Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base**power if 0 <= power <= _HIGHEST_POWER else math.nan,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "Add": lambda *terms: sum(terms),
    "Mul": lambda *factors: math.prod(factors),
    "Max": max,
    "Min": min,
    "Pow": _OPERATORS[ast.Pow],
    "CeilDiv": lambda a, b: -(-a // b),
    **dict.fromkeys(("FloorDiv", "CleanDiv"), operator.floordiv),
    **dict.fromkeys(("Mod", "PythonMod"), operator.mod),
    **dict.fromkeys(("IntTrueDiv", "FloatTrueDiv", "Rational"), operator.truediv),
    **dict.fromkeys(("floor", "FloorToInt", "TruncToInt"), math.floor),
    **dict.fromkeys(("ceiling", "CeilToInt"), math.ceil),
    "ToFloat": float,
}
_SIGNS: dict[str, ast.operator] = {
    "Add": ast.Add(),
    "Mul": ast.Mult(),
    "Pow": ast.Pow(),
    **dict.fromkeys(("FloorDiv", "CleanDiv"), ast.FloorDiv()),
    **dict.fromkeys(("Mod", "PythonMod"), ast.Mod()),
}


def size_at(size: int | str, symbols: Mapping[str, int]) -> float:
    """NaN where it has a symbol that `symbols` lacks. The expression is only read, never run."""
    if isinstance(size, int):
        return size
    try:
        value = _value(_parsed(size.removeprefix(BOUND_SIGN)), symbols)
    except (ArithmeticError, LookupError, SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        return math.nan
    return value if 0 <= value < 2**62 else math.nan


def formula_text(expression: str) -> str:
    """Such as "2*n+1" for "Add(Mul(2, n), 1)"."""
    try:
        return ast.unparse(_with_signs(_parsed(expression))).replace(" ", "").replace("+-", "-")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return expression


def _with_signs(term: ast.expr) -> ast.expr:
    match term:
        case ast.Call(ast.Name(name), [_, _, *_] as arguments) if name in _SIGNS:
            return reduce(
                lambda left, right: ast.BinOp(left, _SIGNS[name], right), map(_with_signs, arguments)
            )
        case ast.Call(function, arguments):
            return ast.Call(function, list(map(_with_signs, arguments)), [])
    return term


@lru_cache(maxsize=1024)
def _parsed(expression: str) -> ast.expr:
    if len(expression) > _LONGEST_EXPRESSION:
        raise ValueError(expression)
    return ast.parse(expression, mode="eval").body


def _value(term: ast.expr, symbols: Mapping[str, int]) -> float:
    match term:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.Name(name):
            return float(symbols[name])
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, symbols)
        case ast.BinOp(left, sign, right):
            return _OPERATORS[type(sign)](_value(left, symbols), _value(right, symbols))
        case ast.Call(ast.Name(name), arguments):
            return float(_FUNCTIONS[name](*(_value(argument, symbols) for argument in arguments)))
    raise ValueError(term)
