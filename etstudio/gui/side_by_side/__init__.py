"""What was exported against what ran, or A against B."""
