"""The tensors that a dump logs, whose bytes lie in a debug buffer."""

from etstudio.analysis.tensors.buffers import buffer_notices, logs_tensors

__all__ = ["buffer_notices", "logs_tensors"]
