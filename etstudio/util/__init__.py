"""Plumbing that knows nothing of models: errors, caches, saving, units as text and worker processes."""
