"""Element types, by the short names that every view shows."""

import numpy as np

from etstudio.model.columns import Ints, Ragged, ints

# ExecuTorch's ScalarType, as dumps, programs and weight files store it. Records number them differently.
SCALAR_TYPES = {
    0: "u8", 1: "i8", 2: "i16", 3: "i32", 4: "i64", 5: "f16", 6: "f32", 7: "f64",
    8: "c32", 9: "c64", 10: "c128", 11: "bool", 12: "qi8", 13: "qu8", 14: "qi32", 15: "bf16",
    16: "qu4x2", 17: "qu2x4", 22: "bits16", 23: "f8", 24: "f8", 25: "f8", 26: "f8",
    27: "u16", 28: "u32", 29: "u64",
}  # fmt: skip

BYTES_OF_DTYPE = {
    **dict.fromkeys(("u8", "i8", "bool", "qi8", "qu8", "qu4x2", "qu2x4", "f8"), 1),
    **dict.fromkeys(("i16", "u16", "f16", "bf16", "bits16"), 2),
    **dict.fromkeys(("i32", "u32", "f32", "qi32", "c32"), 4),
    **dict.fromkeys(("i64", "u64", "f64", "c64"), 8),
    "c128": 16,
}


def tensor_bytes(dtype: Ints, sizes: Ragged) -> Ints:
    """0 for a type that is not known."""
    widths = np.zeros(256, np.int64)
    widths[list(SCALAR_TYPES)] = [BYTES_OF_DTYPE[name] for name in SCALAR_TYPES.values()]
    nbytes = widths[ints(dtype) & 0xFF]
    np.multiply.at(nbytes, sizes.row_of_item, sizes.items)
    return ints(np.maximum(nbytes, 0))
