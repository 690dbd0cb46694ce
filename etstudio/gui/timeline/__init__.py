"""The run strip and the tracks."""
