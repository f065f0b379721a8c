"""Where and when a photo was taken."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from hqrecog.io.decoders import format_of, opened

Place = tuple[float, float]  # latitude, longitude


class Taken(NamedTuple):
    place: Place | None = None
    time: datetime | None = None  # with its zone, if the camera gave one


def taken(path: str | Path) -> Taken:
    """Metadata that is absent or damaged gives None."""
    place = time = None
    with suppress(Exception):
        if not Path(path).is_file():  # a pipe can be read only once
            return Taken()
        with Path(path).open("rb") as file:
            if (kind := format_of(head := file.peek(1024)[:1024], str(path))) == "SVG":
                return Taken()
            exif = Image.Image.getexif(opened(file, kind, head))
            gps, own = exif.get_ifd(IFD.GPSInfo), exif.get_ifd(IFD.Exif)
        with suppress(Exception):
            north = _degrees(gps[GPS.GPSLatitude]) * {"N": 1, "S": -1}[gps[GPS.GPSLatitudeRef][0].upper()]
            east = _degrees(gps[GPS.GPSLongitude]) * {"E": 1, "W": -1}[gps[GPS.GPSLongitudeRef][0].upper()]
            fixed = (north or east) and gps.get(GPS.GPSStatus) != "V"  # without a fix, cameras write zeros
            place = (round(north, 8), round(east, 8)) if fixed and abs(north) <= 90 and abs(east) <= 180 else None
        fraction, zone = (
            str(own.get(tag, "")).strip("\0 :") for tag in (Base.SubsecTimeOriginal, Base.OffsetTimeOriginal)
        )
        written = (own.get(Base.DateTimeOriginal) or exif[Base.DateTime]).strip("\0 ").replace(":", "-", 2)
        time = datetime.fromisoformat(f"{written}.{fraction or 0}{zone}")
    return Taken(place, time)


def _degrees(parts: tuple[float, ...]) -> float:
    return sum(float(part) / 60**order for order, part in enumerate(np.atleast_1d(parts)))
