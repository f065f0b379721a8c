"""Objects along a drive."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from hqrecog.api.models import PathLike, committee_of
from hqrecog.core.catalogue.model import Model
from hqrecog.core.errors import InputError
from hqrecog.core.limits import check_strictness
from hqrecog.core.profile import STRICTNESS
from hqrecog.core.survey import tracks
from hqrecog.core.survey.sighting import Sighting
from hqrecog.core.survey.stretches import Frame
from hqrecog.io.drives import Drive, start_time
from hqrecog.io.gpx import Route
from hqrecog.io.paths import ignore


def survey(
    model: Model,
    drive: PathLike,
    *,
    gpx: PathLike | None = None,
    start: str | datetime | None = None,
    strictness: float = STRICTNESS,
    note: Callable[[str], None] = ignore,
) -> Iterator[Sighting]:
    """Each physical object in a video or a folder of frames, in order of time.

    `start` is when the recording began, with its zone. A damaged input raises InputError after its last object.
    """
    if start is not None and gpx is None:
        raise InputError("`start` places a drive on its track, so it needs `gpx`")
    try:
        route, began = None if gpx is None else Route(Path(gpx)), None if start is None else start_time(start)
        opened = Drive(Path(drive), route, began, note)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    yield from sightings(model, opened, check_strictness(strictness), None, ignore)
    if opened.source.faults:
        raise InputError(opened.source.faults[0])


def sightings(
    model: Model, drive: Drive, strictness: float, search: tracks.Search | None, progress: Callable[[int], None]
) -> Iterator[Sighting]:
    def frames() -> Iterator[Frame]:
        for frame in drive.source.frames():
            progress(1)
            yield frame

    members = committee_of(model).members
    alone = partial(map, partial(tracks.finds, members, strictness))
    return map(drive.placed, tracks.survey(members, frames(), strictness, search or alone))
