"""Keeps users' text from acting as a formula in a spreadsheet or as a command in a terminal."""

import re

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def guard_formula(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. `unguard_formula` undoes this exactly."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguard_formula(cell: str) -> str:
    """The text that `guard_formula` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def printable(text: str) -> str:
    """The text with control characters and undecodable bytes spelt out as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
