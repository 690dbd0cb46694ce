"""`etstudio tune`: exports the variants of a model, measures them, and names the one to ship."""
