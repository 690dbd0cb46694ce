"""A language model in its own terms: time to first token, tokens a second, and the cost of context."""

from etstudio.analysis.generation.summary import Generation, generation_of, method_for

__all__ = ["Generation", "generation_of", "method_for"]
