"""The output formats, messages and progress. Users' text stays text in all of them."""

import csv
import errno
import io
import json
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, repeat
from typing import Any

from hqrecog.core.errors import InputError
from hqrecog.io.text import printable, to_cell


def emit(text: str) -> None:
    """Write whole lines to standard output in one piece, so that parallel callers do not interleave them."""
    if sys.stdout is None:
        raise InputError("standard output: is closed")
    try:
        sys.stdout.buffer.write(f"{text}\n".encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:  # as Windows reports a closed pipe
            raise BrokenPipeError from error
        raise


def say(message: str) -> None:
    """Write one line to standard error. Where that is not possible, the results still matter."""
    if sys.stderr is not None:
        with suppress(OSError):
            sys.stderr.write(f"{printable(message)}\n")


def quieten_libraries() -> None:
    """Damaged metadata, or a name that a font cannot spell, is no news. The Python API leaves that to its host."""
    warnings.filterwarnings("ignore", module="PIL")
    warnings.filterwarnings("ignore", "Glyph .* missing")


def describe(error: BaseException) -> str:
    """One line for a failure: the file, where there is one, and the cause."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'standard output'}: {error.strerror}"
    return "not enough memory for this input" if isinstance(error, MemoryError) else str(error)


def json_line(record: object) -> str:
    """Strict JSON on one line."""
    return json.dumps(record, allow_nan=False)


@contextmanager
def feature_collection(wanted: bool) -> Iterator[Callable[[dict[str, Any]], list[str]]]:
    """GeoJSON that streams, a feature a line. Gives what makes a record's line; the end is written whatever happens."""
    from hqrecog.io.exports import feature

    commas = chain([""], repeat(","))
    if wanted:
        emit('{"type": "FeatureCollection", "features": [')
    try:
        yield lambda record: [next(commas) + json_line(feature(record))]
    finally:
        if wanted:
            emit("]}")


def csv_line(cells: Iterable[object]) -> str:
    """One CSV row. None is an empty cell, and text cannot become a spreadsheet formula."""
    line, row = io.StringIO(), [to_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    fragile = any(isinstance(cell, str) and cell.startswith((" ", "#", "`")) for cell in row)  # for a reader to drop
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC if fragile else csv.QUOTE_MINIMAL).writerow(row)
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

    def __init__(self, unit: str = "images") -> None:
        self.failures = 0
        self.bar = None
        if sys.stderr and sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # its thread would be running when workers are forked
            self.bar = tqdm(unit=f" {unit}", leave=False, delay=0.5, dynamic_ncols=True)

    def done(self, lines: Iterable[str] = (), error: str | None = None, steps: int = 1) -> None:
        """One input is finished."""
        self.failures += error is not None
        if error is not None:
            self.note(f"Error: {error}")
        for line in lines:
            if self.bar is not None and sys.stdout and sys.stdout.isatty():
                self.bar.clear()
            emit(line)
        self.advance(steps)

    def expect(self, total: int | None) -> None:
        """Start the bar again, for an input of that many steps."""
        if self.bar is not None:
            self.bar.total = total
            self.bar.reset()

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
