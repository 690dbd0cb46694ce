"""One module a format: bytes in, model objects out."""
