"""Ties runs to methods, instructions to nodes and kernels to nodes."""
