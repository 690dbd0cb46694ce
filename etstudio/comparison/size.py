"""Why one program is larger than another. The causes add up to the whole change."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from etstudio.analysis.size import Piece, ProgramSize, SizePart, size_of
from etstudio.analysis.size.uses import WeightRole
from etstudio.comparison.memory import Growth
from etstudio.model.profile import Profile
from etstudio.util.units import count_text

_OTHER_TITLES = {
    SizePart.WEIGHTS: "compiled weights",
    SizePart.DELEGATES: "delegates' graphs and code",
    SizePart.STRUCTURE: "instructions and tensor descriptions",
    SizePart.PADDING: "padding",
    SizePart.OTHER: "other data",
}
_NAMED = 2


class SizeCause(NamedTuple):
    text: str
    delta: int


class SizeChange(NamedTuple):
    total: Growth  # with the .ptd files
    program: Growth  # the .pte alone
    causes: list[SizeCause]  # the largest first


def size_change(profile_a: Profile, profile_b: Profile) -> SizeChange | None:
    """None unless both sides have a program."""
    a, b = size_of(profile_a), size_of(profile_b)
    if a is None or b is None:
        return None
    rest: Counter[str] = Counter()
    for size, sign in ((a, -1), (b, 1)):
        for piece in size.pieces:
            if not _is_tensor(piece):
                rest["quantization scales" if piece.form else _OTHER_TITLES[piece.part]] += (
                    sign * piece.nbytes
                )
    causes = [
        *_weight_causes(a, b),
        *(SizeCause(f"{title} {'grew' if delta > 0 else 'shrank'}", delta) for title, delta in rest.items()),
    ]
    return SizeChange(
        Growth(a.nbytes, b.nbytes),
        Growth(a.file_bytes(0), b.file_bytes(0)),
        sorted((cause for cause in causes if cause.delta), key=lambda cause: -abs(cause.delta)),
    )


def _weight_causes(a: ProgramSize, b: ProgramSize) -> list[SizeCause]:
    old, new = ([piece for piece in size.pieces if _is_tensor(piece)] for size in (a, b))
    count, pairs = len(new), list[tuple[Piece, Piece]]()
    keys: tuple[Callable[[Piece], Hashable], ...] = (
        lambda piece: (piece.name, _elements(piece)),
        lambda piece: (_elements(piece), _dtype(piece)),
        lambda piece: (_elements(piece), piece.role),
        _elements,
        lambda piece: piece.name,
    )
    for key in keys:
        found, old, new = _paired(old, new, key)
        pairs += found
    changed = defaultdict(list)
    for before, after in pairs:
        if _elements(before) != _elements(after):
            changed["changed shape"].append((before, after))
        elif _dtype(before) != _dtype(after):
            changed[f"went from {_dtype(before)} to {_dtype(after)}"].append((before, after))
        elif before.nbytes != after.nbytes:
            changed["changed packing"].append((before, after))
    causes = [
        SizeCause(
            f"every weight {what}"
            if 1 < len(own) == count
            else f"{_subject([after for _, after in own])} {what}",
            sum(after.nbytes - before.nbytes for before, after in own),
        )
        for what, own in changed.items()
    ]
    for pieces, sign, side in ((old, -1, "A"), (new, 1, "B")):
        if pieces:
            causes.append(
                SizeCause(f"only {side} lists {_subject(pieces)}", sign * sum(own.nbytes for own in pieces))
            )
    return causes


def _paired(
    old: list[Piece], new: list[Piece], key: Callable[[Piece], Hashable]
) -> tuple[list[tuple[Piece, Piece]], list[Piece], list[Piece]]:
    """Those with equal keys, and what is left of each side."""
    waiting = defaultdict(list)
    for piece in reversed(old):
        waiting[key(piece)].append(piece)
    pairs = [(waiting[key(piece)].pop(), piece) for piece in new if waiting[key(piece)]]
    taken = {piece for pair in pairs for piece in pair}
    return pairs, [own for own in old if own not in taken], [own for own in new if own not in taken]


def _subject(pieces: list[Piece]) -> str:
    return (
        count_text(len(pieces), "weight")
        if len(pieces) > _NAMED
        else " and ".join(own.name for own in pieces)
    )


def _is_tensor(piece: Piece) -> bool:
    return piece.form is not None and piece.role != WeightRole.SCALES


def _elements(piece: Piece) -> int:
    return math.prod(piece.form.shape) if piece.form else 0


def _dtype(piece: Piece) -> str:
    """A backend's own name for a quantized type is no change."""
    return piece.form.dtype.removeprefix("q") if piece.form else ""
