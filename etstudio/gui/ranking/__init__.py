"""The views of a ranking: its table, its trade-offs and its layers."""
