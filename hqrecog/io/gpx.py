"""A GPX track, as positions by time."""

from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from hqrecog.core.errors import InputError
from hqrecog.io.exif import Place

MOST_BYTES = 256 << 20
GAP, PAUSE = 60.0, 0.002  # points more seconds apart, and more degrees, say nothing of the way between them


class Route:
    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: is larger than the limit of {MOST_BYTES >> 20} MB for a track")
        points, number = [], 0
        try:
            with path.open("rb") as file:
                for _, element in ElementTree.iterparse(file):
                    if element.tag.rpartition("}")[2] == "trkpt":
                        number += 1
                        points += _point(element)
                        element.clear()
        except (ElementTree.ParseError, LookupError) as error:
            raise InputError(f"{path}: is not a GPX file, or is cut off ({error})") from None
        except ValueError as error:
            raise InputError(f"{path}: track point {number} cannot be read ({error})") from None
        if not points:
            raise InputError(f"{path}: has no track points with times")
        self.times, self.north, east = np.array(sorted(points)).T
        self.east = np.unwrap(east, period=360)

    def place(self, time: float) -> Place | None:
        """At that many seconds from 1970, between the two nearest points."""
        after = int(np.searchsorted(self.times, time))
        if not self.times[0] <= time <= self.times[-1]:
            return None
        seconds, *degrees = (abs(each[after] - each[after - 1]) for each in (self.times, self.north, self.east))
        if time != self.times[after] and seconds > GAP and max(degrees) > PAUSE:
            return None
        north, east = (float(np.interp(time, self.times, each)) for each in (self.north, self.east))
        return round(north, 8), round((east + 180) % 360 - 180, 8)


def _point(element: ElementTree.Element) -> list[tuple[float, float, float]]:
    if not (written := element.findtext("{*}time", "").strip()):
        return []
    moment = datetime.fromisoformat(written)
    north, east = (float(element.get(name, "").replace(",", ".")) for name in ("lat", "lon"))
    if not (abs(north) <= 90 and abs(east) <= 180):
        raise ValueError(f"{north}, {east} is not on Earth")
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()  # GPX times are UTC
    return [(seconds, north, east)] if north or east else []  # without a fix, loggers write zeros
