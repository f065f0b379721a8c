"""A table's columns as arrays of numbers, chosen by name, by number or by default."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.errors import InputError
from hqrecog.io.numbers import OTHER_MARK, is_missing, marks, parse_number
from hqrecog.io.tables import Note, counted, read_table

BLOCK_CELLS, BLOCK_CHARACTERS = 2000, 20_000  # held as Python strings at once; small blocks stay in cache
SAMPLE_CELLS = 200  # a column is numeric if most of its first filled cells are numbers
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
    """The column `y`, then the columns `x`: by default every other numeric one but a leading row counter."""
    table = _Columns(path, note)
    target, predictors = table.choose(y), [table.choose(name) for name in x]
    if target in predictors:
        raise table.error(f"{table.labels[target]} cannot be both --y and --x")
    if not x:
        predictors = [column for column in table.numeric() if column != target]
        if predictors and table.is_counter(predictors[0]) and (len(predictors) > 1 or table.is_named_counter(0)):
            del predictors[0]
        if not predictors:
            raise table.error(
                f"has no numeric column besides {table.labels[target]} and row numbers; name one with --x"
            )
        unused = [column for column, name in enumerate(table.table.layout.names) if name]
        unused = [column for column in unused if column not in (target, *predictors)]
        note(f"Predictors: {table.listed(predictors)}" + (f" (not {table.listed(unused)})" if unused else ""))
    return table.numbers([target, *predictors])


class _Columns:
    """A table turned on its side. A column is blocks of text, a cell a line, which is far smaller than cells."""

    def __init__(self, path: Path, note: Note) -> None:
        self.table = read_table(path, note)
        names = self.table.layout.names
        unique = [name if names.count(name) == 1 else "" for name in names]
        self.labels = [name or f"column {number}" for number, name in enumerate(unique, 1)]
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
                    text = self._unbroken(cells, before)
                blocks.append(text)
            before += len(block)

    def _unbroken(self, cells: tuple[str, ...], before: int) -> str:
        """A note may run over several lines, but one that has swallowed rows is a stray quote."""
        for number, cell in enumerate(cells, before + 1):
            lines = cell.splitlines()[1:]
            if any(all(map(marks, line.split(self.table.layout.separator))) for line in lines):
                raise self.error(f"row {number} has a quote that is never closed")
        return "\n".join(cell.replace("\n", " ") for cell in cells)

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

    def sample(self, column: int) -> list[str]:
        cells = (cell for block in self.blocks[column] for cell in block.split("\n"))
        return list(islice((cell for cell in cells if not is_missing(cell)), SAMPLE_CELLS))

    def numeric(self) -> list[int]:
        samples = map(self.sample, range(len(self.labels)))
        found = [i for i, cells in enumerate(samples) if 2 * sum(bool(marks(cell)) for cell in cells) > len(cells)]
        if not found:
            raise self.error("has no column of numbers")
        return found

    def is_named_counter(self, column: int) -> bool:
        names = self.table.layout.names
        return any(names) and bool(COUNTER_NAME.fullmatch(names[column]))

    def is_counter(self, column: int) -> bool:
        """A first column of whole numbers that is named like a counter, or that counts 1, 2, 3 and is not called x."""
        cells = [cell.strip() for cell in self.sample(column)]
        if column or not all(cell.isascii() and cell.isdigit() for cell in cells):
            return False
        counts = any(cells == [str(n) for n in range(start, start + len(cells))] for start in (0, 1))
        return self.is_named_counter(column) or (counts and not re.fullmatch(r"[xX]_?\d+|x", self.labels[column]))

    def numbers(self, columns: list[int]) -> Numbers:
        values = np.column_stack([self._parse(column) for column in columns])
        (rows,) = np.nonzero(np.isfinite(values).all(axis=1))
        return Numbers(self.table.name, [self.labels[column] for column in columns], values[rows], rows + 1)

    def _parse(self, column: int) -> Floats:
        """The column, with NaN for each cell that is not a number."""
        mark, label = self._mark(column), self.labels[column]
        values = np.concatenate([self._parse_block(block, mark, label) for block in self.blocks[column]])
        (bad,) = np.nonzero(~np.isfinite(values))
        if len(bad):
            cells = (cell for block in self.blocks[column] for cell in block.split("\n"))
            example = f"row {bad[0] + 1}: {next(islice(cells, int(bad[0]), None)).strip()[:40] or 'empty'}"
            if len(bad) == len(values):
                raise self.error(f"{label} holds no numbers ({example})")
            self.table.note(
                f"{self.table.name}: skipped {counted(len(bad), 'row')} with no number in {label} ({example})"
            )
        return values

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
