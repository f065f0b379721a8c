"""One input of a batch. It is apart from the table reader, which is slow to load."""

from dataclasses import dataclass

Box = tuple[float, float, float, float]  # as in core.arrays, which would load numpy


@dataclass(frozen=True, slots=True)
class Entry:
    """One row. When `error` is set the row cannot be used, and the rows after it still can."""

    path: str  # joined to the table's folder
    label: str | None
    box: Box | None  # x1, y1, x2, y2; ints where whole
    origin: str  # such as "boxes.csv row 7", counting data rows from 1
    error: str | None = None  # the cause alone
    extra: tuple[str, ...] = ()  # its cells in the table's other columns

    def failure(self, cause: object) -> str:
        """A failed input's message, naming the table's row if it came from one."""
        return f"{self.origin}: {cause}" if self.origin else str(cause)
