"""The tensors that a dump logs, whose bytes lie in a debug buffer."""
