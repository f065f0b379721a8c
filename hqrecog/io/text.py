"""Keeps users' text from acting as a formula in a spreadsheet or as a command in a terminal."""

import re

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")


def to_cell(text: str) -> str:
    """What a spreadsheet would run gets an apostrophe, and a file name's bytes that are not UTF-8 are spelt out."""
    text = text.encode(errors="backslashreplace").decode()
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """The text that `to_cell` was given."""
    text = cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
    return _BYTE.sub(lambda byte: chr(int(byte[1], 16)), text)


def printable(text: str) -> str:
    """The text with control characters and undecodable bytes spelt out as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
