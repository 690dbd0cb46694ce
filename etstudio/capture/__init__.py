"""Traces a model on this machine, with a runner, or on Android."""
