"""Dates as people and spreadsheets write them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from hqrecog.core.errors import InputError

DAYS = ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%Y/%m/%d")
NAMED = ("%Y-%m-%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%d-%b-%y")
MONTHS = ("%Y-%m", "%m/%Y", "%b %Y", "%B %Y")
TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
SAMPLE = 5  # cells that choose the forms worth trying on all

Form = Callable[[str], datetime]


def _written_as(pattern: str, cell: str) -> datetime:
    return datetime.strptime(cell, pattern)


def _read(form: Form, cell: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = form(cell)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return None


def parse_dates(cells: Sequence[str]) -> list[datetime | None] | None:
    """The cells in the one form that reads most of them, or None if they are not dates."""
    patterns = [day + time for day in DAYS + NAMED for time in TIMES] + list(MONTHS)
    forms: list[Form] = [datetime.fromisoformat, *(partial(_written_as, pattern) for pattern in patterns)]
    readings, sample = [], cells[:: len(cells) // SAMPLE + 1]
    for form in (form for form in forms if any(_read(form, cell) for cell in sample)):
        readings.append([_read(form, cell) for cell in cells])
        if form is forms[0] and all(readings[0]):
            break
    best = min(readings, key=lambda reading: reading.count(None), default=None)
    if best is None or 2 * best.count(None) >= len(cells):
        return None
    for other in readings:
        for cell, one, two in zip(cells, best, other, strict=True) if other.count(None) == best.count(None) else ():
            if one and two and one != two:
                raise InputError(f"{cell} may have its day or its month first; write dates as {one:%Y-%m-%d}")
    return best
