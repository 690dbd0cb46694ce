"""The rows of the side-by-side panel: what was exported against what ran, or profile A against B."""
