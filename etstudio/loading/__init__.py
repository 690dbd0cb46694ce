"""Paths in, a Profile out: finding the files, telling their kinds, and choosing among them."""
