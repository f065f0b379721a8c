"""A batch's results, messages, progress bar and exit status."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from hqrecog.cli.output import emit, say
from hqrecog.io.boxes import Entry


class Report:
    """Results to standard output and messages to standard error, around a progress bar."""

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
        if self.bar is not None:
            self.bar.update()

    def note(self, message: str) -> None:
        if self.bar is not None:
            self.bar.clear()
        say(message)


@contextmanager
def reporting() -> Iterator[Report]:
    """A report that ends the command with status 1 if any input failed."""
    report = Report()
    try:
        yield report
    finally:
        if report.bar is not None:
            report.bar.close()
    if report.failures:
        sys.exit(1)


def failure(entry: Entry, cause: object) -> str:
    """A failed input's message, naming the table's row if it came from one."""
    return f"{entry.origin}: {cause}" if entry.origin else str(cause)
