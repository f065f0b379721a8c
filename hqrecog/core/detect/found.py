"""What detection returns. It is apart from the search, whose libraries are slow to load."""

from dataclasses import dataclass

from hqrecog.core.recognize.results import Recognition


@dataclass(frozen=True)
class Detection:
    box: tuple[int, int, int, int]  # x1, y1, x2, y2, with x2 and y2 exclusive
    label: str  # the nearest, if the recognition is doubtful
    recognition: Recognition
