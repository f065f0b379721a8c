"""What a survey returns."""

from dataclasses import dataclass, field

from hqrecog.core.arrays import Pixels


@dataclass(frozen=True)
class Sighting:
    """One physical thing. Times are seconds from the start, or count frames where these have no times."""

    label: str
    confidence: float
    time: float  # of its best frame
    start: float
    end: float
    frames: int  # that it was seen in
    box: tuple[int, int, int, int]  # in the best frame
    damaged: bool
    frame: int  # the number of the best, from 0
    picture: Pixels = field(repr=False, compare=False)  # the box, with a margin
    latitude: float | None = None  # the camera's, at that frame
    longitude: float | None = None
