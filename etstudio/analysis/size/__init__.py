"""Where a program's bytes go, and what a device must supply to run it."""

from etstudio.analysis.size.pieces import Piece, ProgramSize, SizePart, size_of

__all__ = ["Piece", "ProgramSize", "SizePart", "size_of"]
