"""A folder of photos, as the frames of a drive."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from hqrecog.core.arrays import Pixels
from hqrecog.core.errors import InputError
from hqrecog.core.survey.stretches import Frame
from hqrecog.io.exif import Place, taken
from hqrecog.io.images import read_image
from hqrecog.io.paths import Passed, find_images


class Stills:
    """Its times come from EXIF if every photo has one, in order; otherwise they count frames."""

    def __init__(self, path: Path, passed: Passed) -> None:
        self.paths = sorted(find_images(path, passed), key=_natural) if path.is_dir() else [path]
        if not self.paths:
            raise InputError(f"{path}: the folder holds no images")
        self.taken, self.faults, self.length = list(map(taken, self.paths)), list[str](), len(self.paths)
        times = [each.time for each in self.taken if each.time]
        timed = len(times) == self.length and len({bool(each.tzinfo) for each in times}) == 1
        self.timed = timed and all(before <= after for before, after in pairwise(times))
        self.times = [(each - times[0]).total_seconds() for each in times] if self.timed else range(self.length)
        self.start: datetime | None = times[0] if self.timed and times[0].tzinfo else None

    def place(self, number: int) -> Place | None:
        return self.taken[number].place

    def frames(self) -> Iterator[Frame]:
        """A photo that cannot be read is passed over, and is then in `faults`."""
        for number, (path, time) in enumerate(zip(self.paths, self.times, strict=True)):
            try:
                pixels: Pixels = read_image(path)
            except InputError as error:
                self.faults.append(str(error))
            else:
                yield Frame(number, time, partial(np.asarray, pixels))


def _natural(path: Path) -> list[str]:
    """So that frame9 comes before frame10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
