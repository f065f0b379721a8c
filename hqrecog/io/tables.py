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
from hqrecog.io.layout import COMMENT, ONE_COLUMN, Layout, layout_of, split
from hqrecog.io.numbers import marks

MOST_BYTES = 256 * 2**20  # over ten million numbers at full precision
MOST_COLUMNS, MOST_LINE = 10_000, 8 * 2**20
HEAD_LINES, HEAD_CHARACTERS = 300, 200_000  # the layout is judged on this much
STRAY_NULS = 4  # more in the first kilobyte make it a binary file
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
SUMMARIES = {"total", "totals", "sum", "mean", "average"}

Note = Callable[[str], None]


@dataclass(frozen=True)
class Table:
    name: str  # for messages
    layout: Layout
    content: bytes  # UTF-8
    encoding: str  # that the file was read in
    note: Note

    def rows(self, is_row: Callable[[list[str]], bool] = lambda _: False) -> Iterator[list[str]]:
        """The data rows, without comments, empty rows and a last row of totals. Short rows are filled with "".

        `is_row` may claim a line that starts like a comment.
        """
        width, separator = len(self.layout.names), self.layout.separator
        held, count, empty, gaps, comments = None, 0, 0, 0, 0
        lines: list[str] = []  # those of the row at hand

        def is_comment(line: str) -> bool:
            cells = next(split([line], separator), [])
            return bool(COMMENT.match(line) or (line[0] == "#" and len(cells) != width)) and not is_row(cells)

        def uncommented() -> Iterator[str]:
            nonlocal comments
            for line in islice(_lines(self.content, newline=""), self.layout.start, None):
                if not lines and line.lstrip(" ")[:1] in ("#", "`") and is_comment(line):
                    comments += line.lstrip()[0] == "#"
                else:
                    lines.append(line)
                    yield line
            lines.append("")  # a row that sees this has run into the end

        for row in split(uncommented(), separator):
            if len(lines) > 1 and self._is_open_quote(lines):
                raise InputError(f"{self.name}: row {count + 1} has a quote that is never closed")
            lines.clear()
            if len(row) != width or row[0] < "!":  # the few rows that need a closer look
                if not any(map(str.strip, row)):
                    empty += 1
                    continue
                row = row[:width] if not any(map(str.strip, row[width:])) else row
                row += [""] * (width - len(row))
            if held:
                gaps = empty
                yield held
            held, count = row, count + 1
        if held is None:
            raise InputError(f"{self.name}: has no data rows")
        if held[0].strip(" :").casefold() in SUMMARIES and all(marks(cell) or not cell.strip() for cell in held[1:]):
            self.note(f"{self.name}: skipped the last row, {held[0]}")
        else:
            yield held
        for number, noun in ((gaps, "empty row"), (comments, "comment line")):
            if number:
                self.note(f"{self.name}: skipped {counted(number, noun)}")

    def _is_open_quote(self, lines: list[str]) -> bool:
        """A cell may run over several lines, but not to the end of the file, nor over lines that are whole rows."""
        least = max(len(self.layout.names) - 1, 1)
        return not lines[-1] or all(line.count(self.layout.separator) >= least for line in lines if line.strip())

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


def read_table(path: Path, note: Note, keys: tuple[str, ...] = ()) -> Table:
    """Open the table at `path`, or on standard input for "-". It holds numbers, or files in a column of `keys`."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        content, encoding = _content(path)
        head = _lines(content).readlines(HEAD_CHARACTERS)[:HEAD_LINES]
        if max(map(len, head), default=0) > MOST_LINE:
            raise InputError(f"has a line over the limit of {MOST_LINE >> 20} MB; a table has one record a line")
        csv.field_size_limit(max(csv.field_size_limit(), len(content)))
        layout = layout_of(head, keys)
        if len(layout.names) > MOST_COLUMNS:
            raise InputError(f"has {len(layout.names):,} columns, over the limit of {MOST_COLUMNS:,}")
    except (InputError, csv.Error) as error:
        raise InputError(f"{name}: {error}") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    if encoding == "cp1252" and not content.isascii():
        note(f"{name}: was read as Windows-1252; if that is wrong, save it as UTF-8 with a byte-order mark")
    if layout.titles:
        note(f"{name}: skipped {counted(layout.titles, 'line')} of titles or units")
    return Table(name, layout, content, encoding, note)


def counted(number: int, noun: str) -> str:
    """For example "1 row" or "2 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _content(path: Path) -> tuple[bytes, str]:
    """The text as UTF-8, and the encoding that it came in."""
    too_large = InputError(f"is larger than the limit of {MOST_BYTES >> 20} MB for a table")
    if str(path) != "-" and path.stat().st_size > MOST_BYTES:
        raise too_large
    if str(path) == "-" and sys.stdin is None:
        raise InputError("is closed")
    raw = io.BytesIO()
    with open(sys.stdin.fileno(), "rb", closefd=False) if str(path) == "-" else path.open("rb") as file:
        while block := file.read(2**20):  # a pipe has no size to ask for
            if raw.write(block) and raw.tell() > MOST_BYTES:
                raise too_large
    text = from_bytes(raw.getvalue(), cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if text is None or (content := str(text).encode()).count(0, 0, 1000) > STRAY_NULS:
        raise InputError("is not a text table in an encoding that can be read; save it as CSV, in UTF-8")
    return content, text.encoding


def _lines(content: bytes, newline: str | None = None) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline=newline)
