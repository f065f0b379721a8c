"""Reads a table of images: a path a row and, where known, a label and a box."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os.path import lexists, realpath
from pathlib import Path

from hqrecog.core.errors import InputError
from hqrecog.io.numbers import is_missing, marks, parse_number
from hqrecog.io.tables import Note, Table, read_table
from hqrecog.io.text import unguard_formula

CORNERS = ("x1", "y1", "x2", "y2")
FIELDS = ("path", "label", *CORNERS)
UNNAMED = {1: FIELDS[:1], 2: FIELDS[:2], 5: ("path", *CORNERS), 6: FIELDS}  # with no header, by the number of columns
OTHER_BOX_NAMES = {"xmin", "x_min", "left", "x0", "bbox", "box"}  # a box that we would ignore without a word

Box = tuple[float, float, float, float]


@dataclass(frozen=True, slots=True)
class Entry:
    """One row. When `error` is set the row cannot be used, and the rows after it still can."""

    path: str  # joined to the table's folder
    label: str | None
    box: Box | None  # x1, y1, x2, y2; ints where whole
    origin: str  # such as "boxes.csv row 7", counting data rows from 1
    error: str | None = None  # the cause alone

    def failure(self, cause: object) -> str:
        """A failed input's message, naming the table's row if it came from one."""
        return f"{self.origin}: {cause}" if self.origin else str(cause)


def read_boxes(path: Path, note: Note) -> Iterator[Entry]:
    """The table's rows, one by one. A fault in its header is raised at once; `note` is told what was skipped."""
    table = read_table(path, note, key="path")
    return _entries(table, _columns(table), path.parent)


def with_boxes(images: Iterable[Entry], table: Iterable[Entry], note: Note) -> Iterator[Entry]:
    """Each image once for each of its rows in the table, or as it is if the table does not list it."""
    rows: dict[str, list[Entry]] = {}
    for row in table:
        rows.setdefault(_real(row.path), []).append(row)
    for image in images:
        if (listed := rows.get(_real(image.path))) is None and not image.error:
            note(f"{image.path}: is not in the table, so it is read without a box")
        yield from (replace(row, path=image.path) for row in listed or [image])


def _real(path: str) -> str:
    return path if "\0" in path else realpath(path)


def _columns(table: Table) -> list[int | None]:
    """Where each of FIELDS is."""
    names = table.layout.names
    if not any(names):
        if len(names) not in UNNAMED:
            raise InputError(f"{table.name}: has {len(names)} columns and no header; add one: {','.join(FIELDS)}")
        order = UNNAMED[len(names)]
        table.note(f"{table.name}: has no header, so its columns are taken as {','.join(order)}")
        return [order.index(field) if field in order else None for field in FIELDS]
    columns = [table.find(field) for field in FIELDS]
    absent = [corner for corner, column in zip(CORNERS, columns[2:], strict=True) if column is None]
    if absent and (len(absent) < len(CORNERS) or OTHER_BOX_NAMES & {name.casefold() for name in names}):
        raise InputError(f"{table.name}: a box needs the columns {','.join(CORNERS)}; it lacks {','.join(absent)}")
    return columns


def _entries(table: Table, columns: list[int | None], folder: Path) -> Iterator[Entry]:
    for number, row in enumerate(table.rows(), 1):
        path, label, *corners = ("" if column is None else row[column].strip() for column in columns)
        box, error = _box(corners, table.layout.separator)
        if overflow := table.overflow(row):
            error = f"the row {overflow}"
        elif not path:
            error = "the row has no path"
        elif "\0" in path:
            error = "the path holds a NUL character"
        elif "\n" in path + label and table.layout.separator in path + label:
            error = "the row has a quote that is never closed"
        origin = f"{table.name} row {number}"
        yield Entry(_located(path, folder), unguard_formula(label) or None, None if error else box, origin, error)


def _located(cell: str, folder: Path) -> str:
    """A backslash separates folders, as on Windows, unless a file really has that name."""
    path = str(folder / unguard_formula(cell)) if cell else ""
    return path.replace("\\", "/") if "\\" in path and not lexists(path) else path


def _box(cells: list[str], separator: str) -> tuple[Box | None, str | None]:
    """The box, or why it cannot be used."""
    if all(map(is_missing, cells)):
        return None, None
    corners: list[float] = []
    for name, cell in zip(CORNERS, cells, strict=True):
        if is_missing(cell):
            return None, f"the box has no {name}"
        # In pixels, 12.345 is a fraction, and so is 12,345 where commas do not separate.
        mark = "," if separator != "," and "," in cell else "."
        value = parse_number(cell, mark)
        value = parse_number(cell, marks(cell)[:1] or mark) if value is None else value
        if value is None or not math.isfinite(value):
            return None, f"the box's {name} is not a number: {cell[:40]}"
        corners.append(int(value) if value.is_integer() else value)
    x1, y1, x2, y2 = corners
    if x2 <= x1 or y2 <= y1:
        fault = "reversed" if x2 < x1 or y2 < y1 else "empty"
        return None, f"the box {x1},{y1},{x2},{y2} is {fault}: x2 and y2 must be greater than x1 and y1"
    return (x1, y1, x2, y2), None
