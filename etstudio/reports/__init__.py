"""Profiles and comparisons as text and files."""
