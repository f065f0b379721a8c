"""The output formats, messages and progress. Users' text stays text in all of them."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Sequence

from hqrecog.io.text import guard_formula, printable


def emit(text: str) -> None:
    """Write whole lines to standard output in one piece, so that parallel callers do not interleave them."""
    sys.stdout.buffer.write(f"{text}\n".encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()


def say(message: str) -> None:
    """Write one line to standard error."""
    sys.stderr.write(f"{printable(message)}\n")


def describe(error: BaseException) -> str:
    """One line for a failure: the file, where there is one, and the cause."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'standard output'}: {error.strerror}"
    return "not enough memory for this input" if isinstance(error, MemoryError) else str(error)


def json_line(record: object) -> str:
    """Strict JSON on one line."""
    return json.dumps(record, allow_nan=False)


def csv_line(cells: Iterable[object]) -> str:
    """One CSV row. None is an empty cell, and text cannot become a spreadsheet formula."""
    line = io.StringIO()
    csv.writer(line).writerow(guard_formula(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue().removesuffix("\r\n")


def columns(rows: Sequence[Sequence[object]], indent: str = "") -> str:
    """Rows as aligned text. None is a dash, and floats have four significant digits."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.4g}" if isinstance(value, float) else printable(str(value))


class Report:
    """Results to standard output and messages to standard error, around a progress bar. Any failure gives status 1."""

    def __init__(self) -> None:
        self.failures = 0
        self.bar = None
        if sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # its thread would be running when workers are forked
            self.bar = tqdm(unit=" images", leave=False, delay=0.5, dynamic_ncols=True)

    def done(self, lines: Iterable[str] = (), error: str | None = None) -> None:
        """One input is finished."""
        self.failures += error is not None
        if error is not None:
            self.note(f"Error: {error}")
        for line in lines:
            if self.bar is not None and sys.stdout.isatty():
                self.bar.clear()
            emit(line)
        self.advance(1)

    def advance(self, images: int) -> None:
        if self.bar is not None:
            self.bar.update(images)

    def note(self, message: str) -> None:
        if self.bar is not None:
            self.bar.clear()
        say(message)

    def __enter__(self) -> "Report":
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()
        if self.failures and not raised:
            sys.exit(1)
