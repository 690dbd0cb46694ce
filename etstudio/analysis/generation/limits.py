"""What bounds decoding: the context's length, and the memory that delivers every weight for each token."""

from typing import NamedTuple

from etstudio.analysis.roofline import roofline_of
from etstudio.analysis.size.method_weights import Weights
from etstudio.analysis.size.pieces import Piece, SizePart
from etstudio.analysis.timing import Timing
from etstudio.model.operators import Category, category_of
from etstudio.model.profile import Method, Profile

_CONTEXT_METHODS = ("get_max_context_len", "get_max_seq_len")
_LOOK_UPS = frozenset({"index", "index_select", "select_copy", "slice_copy", "gather"})


class WeightTraffic(NamedTuple):
    nbytes: int  # that a step reads, estimated from the program
    least_ticks: float | None  # to read them at the memory ceiling; None where that was not measured or given


def context_length(profile: Profile) -> int | None:
    constants = profile.program.constants if profile.program else {}
    lengths = (constants.get(name) for name in _CONTEXT_METHODS)
    return next((length for length in lengths if isinstance(length, int) and 1 < length < 2**40), None)


def weight_traffic(profile: Profile, decode: Timing) -> WeightTraffic | None:
    """None with no program."""
    method = decode.method
    if method.plan is None or profile.program is None:
        return None
    nbytes = sum(piece.nbytes for piece in Weights(profile, method).items if _is_read_whole(piece, method))
    ceiling = roofline_of(decode).known.bytes if method.ceilings.bytes else None
    return WeightTraffic(nbytes, nbytes / ceiling if ceiling else None) if nbytes else None


def _is_read_whole(piece: Piece, method: Method) -> bool:
    """A step reads one row of an embedding, or of a table of positions."""
    if piece.part != SizePart.WEIGHTS:
        return piece.is_opaque
    ops = [
        method.graph.op[reader.node] if reader.node >= 0 else method.instructions.op[reader.instruction]
        for reader in piece.readers
        if reader.method == method.name and max(reader.node, reader.instruction) >= 0
    ]
    return not ops or any(op not in _LOOK_UPS and category_of(op) != Category.EMBEDDING for op in ops)
