"""Numbers as people and spreadsheets write them, with a decimal point or a decimal comma."""

import math
import re
import unicodedata

_SPACING = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")  # 1 234 and 1'234
_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")  # (1.5) and 1.5-
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}
_MISSING = re.compile(r"(|[-–—?.]+|n/?a|n\.a\.|nan|null|none|missing|<na>|#\S+)", re.IGNORECASE)
OTHER_MARK = {".": ",", ",": "."}


def parse_number(cell: str, mark: str) -> float | None:
    """The cell's value when `mark` is the decimal mark, or None. It may be NaN or infinite."""
    if not cell.replace(mark, "", 1).isdigit():
        cell = _SPACING.sub("", unicodedata.normalize("NFKC", cell).strip().replace("−", "-").replace("–", "-"))
        if negative := _NEGATIVE.fullmatch(cell):
            cell = f"-{negative[1] or negative[2]}"
        if _GROUPED[mark].fullmatch(cell):
            cell = cell.replace(OTHER_MARK[mark], "")
    try:
        return None if OTHER_MARK[mark] in cell or "_" in cell or cell.endswith(",") else float(cell.replace(",", "."))
    except ValueError:
        return None


def marks(cell: str) -> str:
    """The decimal marks under which the cell is a finite number: "", ".", "," or both."""
    return "".join(mark for mark in ".," if (value := parse_number(cell, mark)) is not None and math.isfinite(value))


def is_missing(cell: str) -> bool:
    """Whether the cell is empty or says that it has no value."""
    return bool(_MISSING.fullmatch(cell.strip()))
