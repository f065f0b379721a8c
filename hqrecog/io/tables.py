"""The one table reader: bytes to named columns and rows of text."""

import csv
import io
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from hqrecog.core.errors import InputError
from hqrecog.io.layout import COMMENT, ONE_COLUMN, Layout, keyed_layout, numeric_layout, split
from hqrecog.io.numbers import marks

MOST_BYTES = 256 * 2**20  # over ten million numbers at full precision
MOST_COLUMNS = 10_000
HEAD_LINES, HEAD_CHARACTERS = 300, 200_000  # the layout is judged on this much
STRAY_NULS = 4  # more in the first kilobyte make it a binary file
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # by preference: a table has too few words to be judged as language
SUMMARIES = {"total", "totals", "sum", "mean", "average"}

Note = Callable[[str], None]


@dataclass(frozen=True)
class Table:
    name: str  # for messages
    layout: Layout
    content: bytes  # UTF-8
    note: Note

    def rows(self) -> Iterator[list[str]]:
        """The data rows, without comments, empty rows and a last row of totals. Short rows are filled with ""."""
        width, held, empty, gaps = len(self.layout.names), None, 0, 0
        try:
            for row in split(islice(_lines(self.content), self.layout.start, None), self.layout.separator):
                if len(row) != width or row[0] < "$" or row[0][0] == "`":  # the few rows that need a closer look
                    if not any(map(str.strip, row)):
                        empty += 1
                        continue
                    if COMMENT.match(row[0]) or (len(row) != width and row[0].startswith("#")):
                        continue
                    row = row[:width] if not any(map(str.strip, row[width:])) else row
                    row += [""] * (width - len(row))
                if held:
                    gaps = empty
                    yield held
                held = row
        except csv.Error as error:
            raise InputError(f"{self.name}: is not a table, or has a quote that is never closed ({error})") from None
        if held is None:
            raise InputError(f"{self.name}: has no data rows")
        if held[0].strip(" :").casefold() in SUMMARIES and all(marks(cell) or not cell.strip() for cell in held[1:]):
            self.note(f"{self.name}: skipped the last row, {held[0]}")
        else:
            yield held
        if gaps:
            self.note(f"{self.name}: skipped {counted(gaps, 'empty row')}")

    def bare_column(self) -> str | None:
        """The data lines, if each is one cell as it stands. This is several times faster than `rows`."""
        if self.layout.separator != ONE_COLUMN:
            return None
        lines = _lines(self.content)
        for _ in range(self.layout.start):
            lines.readline()
        text = lines.read().rstrip()
        return (
            text
            if text and not any(sign in text for sign in ('"', "#", "`", "\n\n", " \n")) and text[0] != "\n"
            else None
        )

    def find(self, name: str) -> int | None:
        """The column called `name`, in any letter case unless that is what tells two apart."""
        names = self.layout.names
        found = [i for i, known in enumerate(names) if known == name]
        found = found or [i for i, known in enumerate(names) if known.casefold() == name.strip().casefold()]
        if len(found) > 1:
            raise InputError(f"{self.name}: columns {found[0] + 1} and {found[1] + 1} are both called {name}")
        return found[0] if found else None

    def overflow(self, row: list[str]) -> str | None:
        """What is wrong with a row that has more cells than there are columns."""
        if len(row) == len(self.layout.names):
            return None
        advice = "quote cells that hold the separator, and use semicolons with decimal commas"
        return f"has {len(row)} cells for {counted(len(self.layout.names), 'column')}; {advice}"


def read_table(path: Path, note: Note, key: str | None = None) -> Table:
    """Open the table at `path`, or on standard input for "-". It holds numbers, or files in the column `key`."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        content = _content(path)
        head = _lines(content).readlines(HEAD_CHARACTERS)[:HEAD_LINES]
        if any(sum(map(line.count, "\t;,")) > 2 * MOST_COLUMNS or len(line) > 10 * HEAD_CHARACTERS for line in head):
            raise InputError(f"has too long a line; a table has one record a line and at most {MOST_COLUMNS:,} columns")
        layout = keyed_layout(head, key) if key else numeric_layout(head)
        if len(layout.names) > MOST_COLUMNS:
            raise InputError(f"has {len(layout.names):,} columns, over the limit of {MOST_COLUMNS:,}")
    except (InputError, csv.Error) as error:
        raise InputError(f"{name}: {error}") from None
    if layout.titles:
        note(f"{name}: skipped {counted(layout.titles, 'line')} of titles or units")
    return Table(name, layout, content, note)


def counted(number: int, noun: str) -> str:
    """For example "1 row" or "2 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _content(path: Path) -> bytes:
    too_large = InputError(f"is larger than the limit of {MOST_BYTES >> 20} MB for a table")
    if str(path) != "-" and path.stat().st_size > MOST_BYTES:
        raise too_large
    raw = io.BytesIO()
    with open(sys.stdin.fileno(), "rb", closefd=False) if str(path) == "-" else path.open("rb") as file:
        while block := file.read(2**20):  # a pipe has no size to ask for
            if raw.write(block) and raw.tell() > MOST_BYTES:
                raise too_large
    readings = from_bytes(raw.getvalue(), cp_isolation=ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    text = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)
    content = str(text).encode()
    if text is None or content.count(0, 0, 1000) > STRAY_NULS:
        raise InputError("is not a text table; save it as CSV, in UTF-8")
    return content


def _lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig")
