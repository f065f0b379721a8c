"""A table's columns as arrays of numbers, chosen by name, by number or by default."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.errors import InputError, about
from hqrecog.io.dates import parse_dates
from hqrecog.io.numbers import OTHER_MARK, is_missing, marks, parse_number
from hqrecog.io.tables import Note, counted, read_table

BLOCK_CELLS, BLOCK_CHARACTERS = 2000, 20_000  # held as Python strings at once; small blocks stay in cache
SAMPLE_CELLS = 200  # a column is numeric if most of its first filled cells are numbers
DAY = timedelta(days=1)
COUNTER_NAME = re.compile(
    r"|unnamed: 0|rownames|row\.names|rows?|index|idx|id|obs|no\.?|nr\.?|#|\.\.\.1", re.IGNORECASE
)


@dataclass(frozen=True)
class Numbers:
    """The rows in which every chosen column has a finite number."""

    source: str  # the table's name in messages
    names: list[str]
    values: Floats  # (rows, columns)
    rows: Ints  # their numbers among the data rows, from 1
    levels: dict[str, list[str]]  # for each category, the texts that its values number

    def column(self, name: str) -> NDArray[Any]:
        """Its numbers, or a category's texts."""
        values = self.values[:, self.names.index(name)]
        return np.array(self.levels[name], object)[values.astype(int)] if name in self.levels else values


def read_residuals(path: Path, column: str | None, note: Note) -> Numbers:
    """One column: the one asked for, or else the only numeric one."""
    table = _Columns(path, note)
    if column is not None:
        return table.numbers([table.choose(column)])
    found = table.numeric()
    if len(found) > 1 and table.is_counter(found[0]):
        del found[0]
    if len(found) > 1:
        raise table.error(f"has several numeric columns ({table.listed(found)}); choose one with --column")
    return table.numbers(found)


def read_regression(path: Path, y: str, x: list[str], note: Note) -> Numbers:
    """The column `y`, then the columns `x`: by default the other numeric ones but a row counter, or else a date."""
    table = _Columns(path, note)
    target, predictors = table.choose(y), [table.choose(name) for name in x]
    if target in predictors:
        raise table.error(f"{table.labels[target]} cannot be both --y and --x")
    if not x:
        predictors = [column for column in table.numeric() if column != target]
        predictors = [column for column in predictors if not table.is_counter(column)]
        others = (column for column in range(len(table.labels)) if not table.is_numeric(column))
        predictors = predictors or list(islice(filter(table.has_dates, others), 1))
        if not predictors:
            raise table.error(
                f"has no numeric column besides {table.labels[target]} and row numbers; name one with --x"
            )
        unused = [column for column, name in enumerate(table.table.layout.names) if name]
        unused = [column for column in unused if column not in (target, *predictors)]
        note(f"Predictors: {table.listed(predictors)}" + (f" (not {table.listed(unused)})" if unused else ""))
    return table.numbers([target, *dict.fromkeys(predictors)])


class _Columns:
    """A table turned on its side. A column is blocks of text, a cell a line, which is far smaller than cells."""

    def __init__(self, path: Path, note: Note) -> None:
        self.table = read_table(path, note)
        names = self.table.layout.names
        unique = [name if names.count(name) == 1 else "" for name in names]
        self.labels = [name or f"column {number}" for number, name in enumerate(unique, 1)]
        self.levels: dict[str, list[str]] = {}
        self.blocks: list[list[str]] = [[] for _ in names]
        if text := self.table.bare_column():
            self.blocks[0] = re.findall(rf"(?s)(.{{1,{BLOCK_CHARACTERS}}}[^\n]*)\n?", text)
        else:
            self._transpose()

    def _transpose(self) -> None:
        rows, width, before = self.table.rows(), len(self.labels), 0
        while block := list(islice(rows, BLOCK_CELLS // width + 10)):
            if max(map(len, block)) > width:
                number, row = next((n, row) for n, row in enumerate(block, before + 1) if len(row) > width)
                raise self.error(f"row {number} {self.table.overflow(row)}")
            for blocks, cells in zip(self.blocks, zip(*block, strict=True), strict=True):
                text = "\n".join(cells)
                if text.count("\n") >= len(cells):
                    text = "\n".join(cell.replace("\n", " ") for cell in cells)
                blocks.append(text)
            before += len(block)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.table.name}: {cause}")

    def listed(self, columns: list[int]) -> str:
        return ", ".join(self.labels[column] for column in columns[:30]) + (", ..." if len(columns) > 30 else "")

    def choose(self, name: str) -> int:
        """The column with that name, or else that number, from 1."""
        column = self.table.find(name)
        if column is None and (number := re.fullmatch(r"(?:column )?(\d{1,9})", name)):
            column = int(number[1]) - 1
        if column is None or not 0 <= column < len(self.labels):
            raise self.error(f"has no column {name}; its columns are {self.listed(list(range(len(self.labels))))}")
        return column

    def cells(self, column: int) -> Iterator[str]:
        return (cell.strip() for block in self.blocks[column] for cell in block.split("\n"))

    def sample(self, column: int) -> list[str]:
        return list(islice((cell for cell in self.cells(column) if not is_missing(cell)), SAMPLE_CELLS))

    def is_numeric(self, column: int) -> bool:
        cells = self.sample(column)
        return 2 * sum(bool(marks(cell)) for cell in cells) > len(cells)

    def has_dates(self, column: int) -> bool:
        with suppress(InputError):  # which way round they are is for the whole column to show
            return parse_dates(self.sample(column)) is not None
        return True

    def numeric(self) -> list[int]:
        if found := list(filter(self.is_numeric, range(len(self.labels)))):
            return found
        raise self.error("has no column of numbers")

    def is_counter(self, column: int) -> bool:
        """A first column of whole numbers that is named like a counter."""
        names = self.table.layout.names
        named = not column and any(names) and bool(COUNTER_NAME.fullmatch(names[0]))
        return named and all(cell.isascii() and cell.isdigit() for cell in self.sample(0))

    def numbers(self, columns: list[int]) -> Numbers:
        """The first column must be numeric. The others may be dates or categories."""
        values = np.column_stack([self._parse(column, column == columns[0]) for column in columns])
        (rows,) = np.nonzero(np.isfinite(values).all(axis=1))
        names = [self.labels[column] for column in columns]
        return Numbers(self.table.name, names, values[rows], rows + 1, self.levels)

    def _parse(self, column: int, only_numbers: bool) -> Floats:
        """The column, with NaN for each cell that has no value."""
        label, noun = self.labels[column], "number"
        if only_numbers or self.is_numeric(column):
            mark = self._mark(column)
            values = np.concatenate([self._parse_block(block, mark, label) for block in self.blocks[column]])
        else:
            values, noun = self._parse_texts(list(self.cells(column)), label), "value"
        (bad,) = np.nonzero(~np.isfinite(values))
        if len(bad):
            example = f"row {bad[0] + 1}: {next(islice(self.cells(column), int(bad[0]), None))[:40] or 'empty'}"
            if len(bad) == len(values):
                raise self.error(f"{label} holds no {noun}s ({example})")
            self.table.note(
                f"{self.table.name}: skipped {counted(len(bad), 'row')} with no {noun} in {label} ({example})"
            )
        return values

    def _parse_texts(self, cells: list[str], label: str) -> Floats:
        """Days from the earliest date; or else the numbers of a category's levels, whatever their letter case."""
        texts = [cell for cell in dict.fromkeys(cells) if not is_missing(cell) or cell.casefold() == "none"]
        with about(f"{self.table.name}: {label}"):
            dates = parse_dates(texts)
        if dates:
            first = min(filter(None, dates))
            self.table.note(f"{label} counts days from {first.isoformat(' ').removesuffix(' 00:00:00')}")
            values = {text: (date - first) / DAY for text, date in zip(texts, dates, strict=True) if date}
        else:
            spellings = {text.casefold(): text for text in reversed(texts)}
            self.levels[label], codes = list(spellings.values()), {key: code for code, key in enumerate(spellings)}
            values = {text: codes[text.casefold()] for text in texts}
        return np.array([values.get(cell, np.nan) for cell in cells], float)

    def _parse_block(self, block: str, mark: str, label: str) -> Floats:
        if OTHER_MARK[mark] not in block and "_" not in block:
            with suppress(ValueError):
                return np.array(block.replace(",", ".").split("\n"), float)
        cells = block.split("\n")
        values = [parse_number(cell, mark) for cell in cells]
        for cell, value in zip(cells, values, strict=True):
            if value is None and marks(cell):
                raise self.error(f"{label} mixes decimal points and decimal commas (as in {cell.strip()}); use one")
        return np.array(values, float)

    def _mark(self, column: int) -> str:
        """The column's decimal mark. 1,234 reads both ways, so other cells decide, or else the separator."""
        shown, doubtful = self._evidence(column)
        if shown or not doubtful:
            return shown or "."
        others = {self._evidence(other)[0] for other in range(len(self.labels))} - {""}
        own = "," if "," in doubtful else "."
        if own in others or (not others and (own == "." or self.table.layout.separator == ";")):
            return own
        if others == {"."}:
            return "."
        raise self.error(
            f"{doubtful} in {self.labels[column]} may be a decimal or thousands; write it without grouping"
        )

    def _evidence(self, column: int) -> tuple[str, str]:
        """The mark of the first cell that reads only one way, and else a cell that reads two ways."""
        doubtful = ""
        for block in self.blocks[column]:
            for cell in block.split("\n") if "," in block or "." in block else ():
                if ("," in cell or "." in cell) and (found := marks(cell)):
                    if len(found) == 1:
                        return found, ""
                    doubtful = cell.strip()
        return "", doubtful
