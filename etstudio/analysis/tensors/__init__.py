"""The tensors that a dump logs, whose bytes lie in a debug buffer."""

from etstudio.analysis.tensors.buffers import buffer_notices

__all__ = ["buffer_notices"]
