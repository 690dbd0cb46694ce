"""The capture dialog."""
