"""Works out a table's separator, column names and first data line from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from hqrecog.core.errors import InputError
from hqrecog.io.formats import EXTENSIONS, extension
from hqrecog.io.numbers import is_missing, marks

ONE_COLUMN = "\x1f"  # a separator that never occurs
SEPARATORS = ("\t", ";", ",", " ")  # on a tie the first wins: a comma or a space is likelier to be part of a cell
HEADER_LINES = 6  # that one row may run over, where the layout is judged
COMMENT = re.compile(r" *(#+( |[,;\t]*\r?$)|```\w*\s*$|sep=.?\r?$)")
_UNIT = re.compile(r"\W*|\(.*\)|\[.*\]|[kcmµn]?(m|s|g|l|V|A|W|N|Pa|Hz)|px|pixels?|deg|rad|min|h|°\w|K|units?")
_FILE = re.compile(r".+\.[A-Za-z]\w{1,3}")
_OPENS, _CLOSES = re.compile(r'(?:^|[,;\t])"[^"]*$'), re.compile(r'[^"]*"([,;\t]|$)')
_WHOLE_PAIR = re.compile(r"[+-]?\d+,\d+")

Rows = list[tuple[int, list[str]]]  # each row's cells, after the number of lines before it


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # one a column; empty where a column has none
    start: int  # lines before the data
    titles: int = 0  # of these, the ones that are neither header, comment nor empty


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each row."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def layout_of(lines: list[str], keys: tuple[str, ...]) -> Layout:
    """The layout of a table of files, which are in a column of one of the `keys`; or with no keys, of numbers."""
    lines = [*lines, "\n"]
    for first, line in enumerate(lines):  # a heading may be wrapped; its later lines become ""
        last = first
        while _OPENS.search(line) and not COMMENT.match(line):
            ahead = (n for n in range(last + 1, min(first + HEADER_LINES, len(lines))) if '"' in lines[n])
            if (end := next(ahead, None)) is None or not _CLOSES.match(lines[end]):
                break
            line = " ".join(part.rstrip("\n") for part in [line, *lines[last + 1 : end + 1]])
            lines[first : end + 1], last = [line] + [""] * (end - first), end
    layout = _keyed_layout(lines, keys) if keys else _numeric_layout(lines)
    return replace(layout, start=next(number for number in range(layout.start, len(lines)) if lines[number]))


def _numeric_layout(lines: list[str]) -> Layout:
    separator = _separator(lines)
    rows = _rows(lines, separator)
    body = [cells for _, cells in rows[len(rows) // 2 :]]
    width = max(Counter(map(len, body)).most_common(1)[0][0], 1)
    numeric = [i for i in range(width) if 2 * sum(bool(marks(row[i])) for row in body if i < len(row)) >= len(body)]

    def is_data(cells: list[str]) -> bool:
        found = [cells[i] for i in numeric if i < len(cells) and not is_missing(cells[i])]
        return bool(found) and all(map(marks, found))

    first = next((i for i, (_, cells) in enumerate(rows) if is_data(cells)), 1)
    header = _header(rows[:first], numeric)
    if header is None and len(rows) > first + 1 and rows[first][1] == ["", *map(str, range(max(width - 1, 1)))]:
        header = first  # pandas numbers the columns that have no name
    if header is not None:
        names = rows[header][1]
        quoted_start = header + 1 < len(rows) and lines[rows[header + 1][0]].startswith('"')
        if len(names) == width - 1 and any(row[-1] for row in body) and (separator != "," or quoted_start):
            is_title = len(names) == 1 and not quoted_start and not body[-1][0].isdigit()
            names = names if is_title else ["", *names]  # R gives its row names no heading
        too_short = len(names) < width and any(any(row[len(names) :]) for row in body)
        if not (too_short and (len(names) == 1 or separator == " ")) and (len(names) <= width or separator != " "):
            return _below_header(separator, rows, header, names)
    start = rows[first if header is not None else 0][0] if first < len(rows) else 0
    return Layout(separator, _commented_names(lines[:start], separator, width), start, first * (header is not None))


def _keyed_layout(lines: list[str], keys: tuple[str, ...]) -> Layout:
    """With no header, a file comes first."""
    tables = [(separator, _rows(lines, separator)) for separator in SEPARATORS]
    headers = [
        (sum(map(bool, cells)), separator, rows, number)
        for separator, rows in tables
        for number, (_, cells) in enumerate(rows)
        if any(cell.casefold() in keys for cell in cells) and not any(extension(cell) in EXTENSIONS for cell in cells)
    ]
    # A title or a heading such as "path,file size" splits at spaces too, so they are the last resort.
    if headers := [header for header in headers if header[1] != " "] or headers:
        _, separator, rows, number = max(headers, key=lambda header: header[0])
        return _below_header(separator if len(rows[number][1]) > 1 else ONE_COLUMN, rows, number, rows[number][1])
    separator = _separator(lines)
    rows = _rows(lines, separator)
    if _FILE.fullmatch(rows[0][1][0]):
        return Layout(separator, [""] * max(len(cells) for _, cells in rows), rows[0][0])
    raise InputError(f"has no column called {' or '.join(keys)}; its first row is: {', '.join(rows[0][1])[:200]}")


def _rows(lines: list[str], separator: str) -> Rows:
    """The rows that hold something. Each line is split alone, so that a stray quote in a title does no harm."""
    cells = ((n, next(split([line], separator), [])) for n, line in enumerate(lines) if not COMMENT.match(line))
    rows = [(n, [cell.strip() for cell in row]) for n, row in cells if any(map(str.strip, row))]
    if not rows:
        raise InputError("is empty")
    return rows


def _separator(lines: list[str]) -> str:
    """The separator that gives the most rows the same number of cells."""
    texts = [line.strip() for line in lines if line.strip(' \t\n,;"') and not COMMENT.match(line)]
    if not texts or _has_comma_numbers(texts):
        return ONE_COLUMN

    def merit(separator: str) -> tuple[int, bool]:
        rows = [cells for _, cells in _rows(lines, separator)]
        count = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
        if 2 * sum(len(row) > 1 for row in rows[len(rows) // 2 :]) <= len(
            rows[len(rows) // 2 :]
        ):  # only titles have it
            return 0, False
        return count, separator != "," or not all(map(marks, texts[-1].split()))  # 1,5 2,5 has two cells

    best = max(SEPARATORS, key=merit)
    bare = best == "," and marks(texts[0].split(",")[0])  # under a header, the number of cells shows the fault
    if bare and not any("." in text for text in texts[-20:]) and any(re.search(r"(^|,)-0,\d", t) for t in texts):
        raise InputError("has commas both in and between its numbers (as in -0,5); save it with semicolons")
    return best if merit(best)[0] else ONE_COLUMN


def _has_comma_numbers(texts: list[str]) -> bool:
    """Whether the lines are one column of numbers with commas in them, like 1,5, and not two columns."""
    first = next((number for number, text in enumerate(texts) if marks(text)), len(texts))
    numbers = [text for text in texts[first:] if marks(text)]
    pairs = [text for text in numbers if "," in text]
    others = [text for text in texts if not marks(text) and any(map(marks, text.split(",")))]
    if not pairs or 10 * len(others) > len(numbers):
        return False
    if any(re.match(r"-0,", text) for text in pairs) and not (
        first and re.fullmatch(r"[^,]+,\S[^,]*", texts[first - 1])
    ):
        return True
    if first:
        return len(next(split([texts[first - 1].rstrip(",")], ","))) == 1
    if len(pairs) < len(numbers) or any(re.search(r",0\d", text) for text in pairs):
        return True
    if all(map(_WHOLE_PAIR.fullmatch, pairs)):
        raise InputError(f"{pairs[0]} may be one number or two; add a header line, such as 'residual' or 'x,y'")
    return False


def _header(rows: Rows, numeric: list[int]) -> int | None:
    """Of the rows above the data, the one that names the most columns. Titles come before it and units after."""

    def merit(number: int) -> tuple[int, bool, int]:
        cells = rows[number][1]
        words = [i for i, cell in enumerate(cells) if not is_missing(cell) and not marks(cell)]
        return len(set(words) & set(numeric)) if numeric else len(words), not _is_units(cells), number

    best = max(range(len(rows)), key=merit, default=None)
    return best if best is not None and merit(best)[0] else None


def _is_units(cells: list[str]) -> bool:
    return all(map(_UNIT.fullmatch, cells))


def _below_header(separator: str, rows: Rows, header: int, names: list[str]) -> Layout:
    below = rows[header + 1][1] if header + 1 < len(rows) else []
    has_units = len(below) >= min(len(names), 2) and _is_units(below) and not any(map(marks, below))
    return Layout(separator, names, rows[header + has_units][0] + 1, header + has_units)


def _commented_names(lines: list[str], separator: str, width: int) -> list[str]:
    """numpy writes its header as a comment."""
    last = next((line for line in reversed(lines) if line.strip()), "")
    names = [name.strip() for name in next(split([last.lstrip("# ")], separator), [])]
    return names if last.startswith("#") and ":" not in last and len(names) == width else [""] * width
