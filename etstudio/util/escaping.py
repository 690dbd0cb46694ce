"""Text from a file stays text in every format."""

import re
import shlex
import sys
from collections.abc import Iterable

# Control characters, line separators, and the marks that reverse the direction of what follows.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# An underscore inside a word marks nothing, and names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_FORMULA_STARTS = ("=", "+", "-", "@")
_PLAIN_ON_WINDOWS = re.compile(r"[\w+:./\\=-]+")


def printable(text: str) -> str:
    """One line that cannot steer a terminal: control characters are spelled out."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from taking the cell for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def picture_text(text: str) -> str:
    """Neither XML nor DOT can hold control characters."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in text)


def command_line(words: Iterable[str]) -> str:
    """To paste into this system's shell."""
    return " ".join(map(_windows_word, words)) if sys.platform == "win32" else shlex.join(words)


def _windows_word(word: str) -> str:
    """Double quotes serve both cmd and PowerShell. `list2cmdline` would leave an & or a ( bare."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    backslashes_doubled = re.sub(r'\\+(?="|$)', r"\g<0>\g<0>", word)
    return '"' + backslashes_doubled.replace('"', '""') + '"'
