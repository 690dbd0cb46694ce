"""Nested Graphviz layout."""
