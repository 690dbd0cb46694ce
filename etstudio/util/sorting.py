"""The order that people expect of names."""

import re


def natural_key(text: str) -> str:
    """Puts "layers.2" before "layers.10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())
