"""Objects in whole scenes."""

import os
from collections.abc import Iterable

from hqrecog.api.models import PathLike, committee_of
from hqrecog.api.recognition import ImageLike, pixels_of
from hqrecog.core.catalogue.model import Model
from hqrecog.core.detect.found import Detection
from hqrecog.core.errors import InputError
from hqrecog.core.limits import check_strictness
from hqrecog.core.profile import STRICTNESS
from hqrecog.core.recognize.evaluation import Spellings
from hqrecog.io.entries import Entry
from hqrecog.io.exif import taken


def detect(
    model: Model,
    image: ImageLike,
    *,
    strictness: float = STRICTNESS,
    threads: int = 1,
    doubtful: bool = False,
    labels: Iterable[str] | None = None,
) -> list[Detection]:
    """Find and name every known object in a scene. With `doubtful`, objects whose name was refused are listed too.

    Only the `labels` are listed, if given; the others still compete.
    """
    from hqrecog.core.detect import detection
    from hqrecog.core.detect.scene import Scene

    wanted, members = None if labels is None else known_labels(model, labels), committee_of(model).members
    scene = Scene(pixels_of(image))
    found = detection.detect(members, scene, check_strictness(strictness), max(threads, 1), doubtful)
    return [each for each in found if wanted is None or each.label in wanted]


def known_labels(model: Model, labels: Iterable[str]) -> set[str]:
    """As the model spells them."""
    known, names = Spellings(model.labels), [labels] if isinstance(labels, str) else list(labels)
    if absent := [name for name in names if not known(name)]:
        raise InputError(f"the model has no label {absent[0]}; `hqrecog info --format json` lists its labels")
    return {str(known(name)) for name in names}


def seen_in(model: Model, strictness: float, scenes: list[Entry]) -> list[tuple[Entry, list[Detection] | str]]:
    """Each scene with all its finds or its error message."""
    found: list[tuple[Entry, list[Detection] | str]] = []
    for scene in scenes:
        try:
            seen = scene.error or detect(model, scene.path, strictness=strictness, doubtful=True)
        except InputError as error:
            seen = str(error)
        found.append((scene, scene.failure(seen) if isinstance(seen, str) else seen))
    return found


def position(path: PathLike) -> tuple[float, float] | None:
    """The camera's latitude and longitude, from a photo's EXIF."""
    return taken(os.fspath(path)).place
