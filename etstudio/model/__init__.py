"""Frozen columns that every layer shares."""
