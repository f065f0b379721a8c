"""Reads a table of images: a path a row and, where known, a label and a box."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import fsdecode
from os.path import lexists, realpath
from pathlib import Path

from hqrecog.core.errors import InputError
from hqrecog.io.entries import Box, Entry
from hqrecog.io.numbers import is_missing, marks, parse_number
from hqrecog.io.tables import Note, Table, read_table
from hqrecog.io.text import from_cell

CORNERS = ("x1", "y1", "x2", "y2")
FIELDS = ("path", "label", *CORNERS)
UNNAMED = {1: FIELDS[:1], 2: FIELDS[:2], 5: ("path", *CORNERS), 6: FIELDS}  # with no header, by the number of columns
PATH_NAMES, LABEL_NAMES = ("path", "filename", "file", "image"), ("label", "class")
CORNER_NAMES = (
    CORNERS,
    ("xmin", "ymin", "xmax", "ymax"),
    ("x_min", "y_min", "x_max", "y_max"),
    ("left", "top", "right", "bottom"),
)
SIZE_NAMES = (("width", "height"), ("w", "h"))
# Corners come first: beside them, a width and a height are the image's.
BOX_NAMES = (*CORNER_NAMES, *((*names[:2], *size) for names in (("x", "y"), *CORNER_NAMES) for size in SIZE_NAMES))
PART_OF_A_BOX = re.compile(
    r"(.*[._ ])?(x_?min|x_?max|x_?cent(er|re)|bbox)|.*\.x1|[xy][12]|x0|left|cx|box", re.IGNORECASE
)


@dataclass(frozen=True)
class Boxes:
    """A table of images. It is read row by row as it is gone through."""

    table: Table
    folder: Path
    columns: list[int | None]  # where each of FIELDS is
    others: dict[str, int]  # the other columns, by name

    def __iter__(self) -> Iterator[Entry]:
        rows = self.table.rows(lambda row: self.columns[0] == 0 and lexists(self._located(row[0])))
        for number, row in enumerate(rows, 1):
            path, label, *corners = ("" if column is None else row[column] for column in self.columns)
            box, error = self._box([cell.strip() for cell in corners])
            if overflow := self.table.overflow(row):
                error = f"the row {overflow}"
            elif not path.strip():
                error = "the row has no path"
            elif "\0" in path:
                error = "the path holds a NUL character"
            yield Entry(
                self._located(path),
                from_cell(label.strip()) or None,
                None if error else box,
                f"{self.table.name} row {number}",
                error,
                tuple(from_cell(row[column]) for column in self.others.values()),
            )

    def _located(self, cell: str) -> str:
        """Spaces around a path are dropped and a backslash separates folders, unless a file has that very name."""
        spellings = [cell.strip().replace("\\", "/"), cell, cell.strip()]
        if self.table.encoding == "cp1252":  # a file's name is its bytes
            spellings.append(fsdecode(cell.encode("cp1252")))
        usual, *exact = (str(self.folder / from_cell(text)) if text else "" for text in spellings)
        return next((path for path in exact if path != usual and lexists(path)), usual)

    def _box(self, cells: list[str]) -> tuple[Box | None, str | None]:
        """The box, or why it cannot be used."""
        if all(map(is_missing, cells)):
            return None, None
        names = [
            self.table.layout.names[at or 0].casefold() or own
            for at, own in zip(self.columns[2:], CORNERS, strict=True)
        ]
        numbers: list[float] = []
        for name, cell in zip(names, cells, strict=True):
            if is_missing(cell):
                return None, f"the box has no {name}"
            # In pixels, 12.345 is a fraction, and so is 12,345 where commas do not separate.
            mark = "," if self.table.layout.separator != "," and "," in cell else "."
            value = parse_number(cell, mark)
            value = parse_number(cell, marks(cell)[:1] or mark) if value is None else value
            if value is None or not math.isfinite(value):
                return None, f"the box's {name} is not a number: {cell[:40]}"
            numbers.append(value)
        if tuple(names[2:]) in SIZE_NAMES:
            numbers[2:] = round(numbers[0] + numbers[2], 9), round(numbers[1] + numbers[3], 9)
        x1, y1, x2, y2 = (int(value) if value.is_integer() else value for value in numbers)
        if x2 <= x1 or y2 <= y1:
            fault = "reversed" if x2 < x1 or y2 < y1 else "empty"
            return None, f"the box {x1},{y1},{x2},{y2} is {fault}: x2 and y2 must be greater than x1 and y1"
        return (x1, y1, x2, y2), None


def read_boxes(path: Path, note: Note) -> Boxes:
    """A fault in the table's header is raised at once; `note` is told what was skipped."""
    table = read_table(path, note, PATH_NAMES)
    columns, names = _columns(table), table.layout.names
    others = {
        name if names.index(name) == at else f"column {at + 1}": at
        for at, name in enumerate(names)
        if name and at not in columns
    }
    return Boxes(table, path.parent, columns, others)


def with_boxes(images: Iterable[Entry], table: Iterable[Entry], note: Note) -> Iterator[Entry]:
    """Each image once for each of its rows in the table, or as it is if the table does not list it."""
    rows: dict[str, list[Entry]] = {}
    for row in table:
        rows.setdefault(_real(row.path), []).append(row)
        if not row.path:
            note(row.failure(row.error))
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

    def first(aliases: tuple[str, ...]) -> int | None:
        return next((column for alias in aliases if (column := table.find(alias)) is not None), None)

    present = {name.casefold() for name in names}
    box = min(BOX_NAMES, key=lambda box: len(set(box) - present))
    absent = [name for name in box if name not in present]
    if absent and (len(absent) == 1 or any(map(PART_OF_A_BOX.fullmatch, names))):
        raise InputError(f"{table.name}: a box needs the columns {','.join(box)}; it lacks {','.join(absent)}")
    return [first(PATH_NAMES), first(LABEL_NAMES), *(None if absent else table.find(name) for name in box)]
