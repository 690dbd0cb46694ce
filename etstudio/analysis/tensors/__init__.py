"""The tensors that a dump logs, whose bytes lie in a debug buffer."""

from etstudio.analysis.tensors.buffers import buffer_notices, logs_tensors
from etstudio.analysis.tensors.document import tensors_document

__all__ = ["buffer_notices", "logs_tensors", "tensors_document"]
