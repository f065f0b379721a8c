"""A video or a folder of frames, with the camera's position at each."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from hqrecog.core.errors import InputError
from hqrecog.core.survey.sighting import Sighting
from hqrecog.io.formats import EXTENSIONS, extension
from hqrecog.io.gpx import Route
from hqrecog.io.paths import ignore, only_videos
from hqrecog.io.stills import Stills
from hqrecog.io.tables import Note
from hqrecog.io.video import Video


def start_time(given: str | datetime) -> datetime:
    """A time without a zone could be hours off, and would then give wrong places."""
    try:
        moment = datetime.fromisoformat(given.strip()) if isinstance(given, str) else given
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise InputError(f"{given} is not a time with its zone, such as 2025-06-01T14:30:00+02:00 or 2025-06-01T12:30Z")
    return moment


class Drive:
    def __init__(self, path: Path, route: Route | None, start: datetime | None, note: Note) -> None:
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder")
        photos = path.is_dir() or extension(path.name) in EXTENSIONS
        self.source = source = Stills(path, only_videos(note)) if photos else Video(path)
        self.path, self.route, self.note, start = path, route, note, start or source.start
        self.start = start.timestamp() if start else 0.0
        if route and isinstance(source, Stills) and not source.timed:
            raise InputError(f"{path}: its photos do not all have EXIF times in order, so the track cannot be matched")
        if route and not start:
            if isinstance(source, Video):
                source.close()
            raise InputError(f"{path}: has no recording time with a zone; give --start to match it with the track")

    def placed(self, sighting: Sighting) -> Sighting:
        place = self.route.place(self.start + sighting.time) if self.route else self.source.place(sighting.frame)
        if self.route and not place:
            ours, first, last = (
                datetime.fromtimestamp(round(x), UTC) for x in (self.start, *self.route.times[[0, -1]])
            )
            self.note(
                f"{self.path}: starts at {ours} and the track covers {first} to {last}; some rows have no position"
            )
            self.note = ignore
        return replace(sighting, latitude=place[0], longitude=place[1]) if place else sighting
