"""What the commands do, for Python programs. The package exports the documented names."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from hqrecog.core.arrays import Box, Pixels
from hqrecog.core.catalogue.model import Model, Settings
from hqrecog.core.detect.found import Detection
from hqrecog.core.detect.scoring import SceneTally
from hqrecog.core.errors import InputError, about
from hqrecog.core.learn import training
from hqrecog.core.learn.sorting import Source
from hqrecog.core.limits import MAX_IMAGES, check_settings, check_strictness
from hqrecog.core.profile import STRICTNESS, parse_stages
from hqrecog.core.recognize.committee import Committee
from hqrecog.core.recognize.evaluation import Spellings, Tally, find_twins
from hqrecog.core.recognize.evidence import Calibration
from hqrecog.core.recognize.pipeline import BATCH
from hqrecog.core.recognize.results import Recognition
from hqrecog.core.register.photo import Photo, prepare
from hqrecog.core.survey.sighting import Sighting
from hqrecog.core.survey.stretches import Frame
from hqrecog.io.boxes import Entry
from hqrecog.io.exif import taken
from hqrecog.io.folders import labelled_entries, labelled_scenes, read_mask, training_sources
from hqrecog.io.images import LastImage, as_pixels, read_image
from hqrecog.io.model_file import VERSION, flags, load_model, save_model
from hqrecog.io.paths import ignore

if TYPE_CHECKING:
    from hqrecog.core.survey.tracks import Search
    from hqrecog.io.drives import Drive

PathLike = str | os.PathLike[str]
ImageLike = NDArray[Any] | Image | PathLike
Training = PathLike | Mapping[str, ImageLike | Sequence[ImageLike]]
CALIBRATION = Path(__file__).with_name("calibration.json")  # the fitted numbers, which `make calibrate` writes


def _pixels(image: ImageLike) -> Pixels:
    return read_image(os.fspath(image)) if isinstance(image, str | os.PathLike) else as_pixels(image)


@cache
def calibration() -> Calibration:
    return cast(Calibration, json.loads(CALIBRATION.read_bytes()))


@lru_cache(2)
def committee_of(model: Model) -> Committee:
    """What is worked out from a model is kept between calls."""
    return Committee(model, calibration())


@dataclass
class _Listener:
    """Passes on what training has to say."""

    skip: Callable[[str, InputError], None] | None
    note: Callable[[str], None]
    progress: Callable[[int], None]
    raised: InputError | None = None

    def unusable(self, source: Source, error: InputError) -> None:
        if self.skip is None:
            self.raised = error
            raise error
        self.skip(source.label, error)

    def doubtful(self, source: Source, resembles: str) -> None:
        self.note(f"Warning: {source.name}: is filed as {source.label} but looks like {resembles}, so it was set aside")


def _sources(given: Training, flat: bool, note: Callable[[str], None]) -> Iterator[Source]:
    if isinstance(given, Mapping):
        for label, images in given.items():
            if isinstance(images, Sequence) and not isinstance(images, str):
                for number, image in enumerate(images, 1):
                    yield Source(f"{label}/{number}", str(label), str(number), partial(_pixels, image))
            else:
                yield Source(str(label), str(label), "", partial(_pixels, images))
    else:
        yield from training_sources(Path(given), flat, note, lambda path, why: note(f"Passed over {path}: it {why}"))


def train(
    images: Training | Sequence[Training],
    *,
    add_to: Model | None = None,
    flat: bool = False,
    rotate: bool = False,
    mask: str | Path | None = None,
    size: int | tuple[int, int] | None = None,
    energy: float | None = None,
    components: int | None = None,
    paper: bool = False,
    skip: Callable[[str, InputError], None] | None = None,
    note: Callable[[str], None] = ignore,
    progress: Callable[[int], None] = ignore,
) -> Model:
    """Build a model from folders, images, tables, or mappings of labels to images; with `add_to`, a larger one.

    `size` is a side or (width, height). An image that cannot be used raises InputError, unless `skip` is given: then
    it gets the label and the error. `note` gets a line for each file that is passed over or seems wrongly filed.
    """
    given = [images] if isinstance(images, str | os.PathLike | Mapping) else list(images)
    height, width = (0, 0) if size is None else np.broadcast_to(size, 2)[::-1].astype(int).tolist()
    check_settings(None if size is None else (height, width), energy, components)
    settings = add_to.settings if add_to else Settings(size=(height, width), paper=paper)
    if add_to and (paper > settings.paper or (size and (height, width) != add_to.galleries[0].shape)):
        raise InputError("a model that is added to keeps its size, and whether it has the paper's settings")
    if rotate and settings.paper:
        raise InputError("the paper's settings do not align, and so cannot rotate")
    settings = replace(settings, rotate=True) if rotate > settings.rotate else settings
    settings = settings if mask is None else replace(settings, mask=read_mask(mask))
    settings = replace(settings, energy=energy or 0, components=components or 0) if energy or components else settings
    sources = list(islice((source for each in given for source in _sources(each, flat, note)), MAX_IMAGES + 1))
    listener = _Listener(skip, note, progress)
    try:
        return training.train(sources, settings, calibration(), listener, add_to)
    except InputError as error:
        if error is listener.raised or isinstance(first := next(iter(given), {}), Mapping) or len(given) > 1:
            raise
        raise InputError(f"{os.fspath(first)}: {error}") from None


def position(image: PathLike) -> tuple[float, float] | None:
    """The camera's latitude and longitude, from a photo's EXIF."""
    return taken(os.fspath(image)).place


def twins(model: Model, among: Iterable[str] | None = None) -> list[tuple[str, str]]:
    """The pairs of labels that the model cannot tell apart, or only those with a label `among` these."""
    labels = set(model.labels if among is None else among)
    return sorted(pair for member in committee_of(model).members for pair in find_twins(member, labels))


def save(model: Model, path: PathLike = "model.h5") -> None:
    """Write a model file, whole or not at all. It replaces an earlier model, and never any other file."""
    save_model(model, Path(path))


def load(path: PathLike = "model.h5") -> Model:
    """Read a model file."""
    return load_model(Path(path))


def recognize(
    model: Model,
    image: ImageLike,
    box: Box | None = None,
    *,
    stages: str | Sequence[str] | None = None,
    strictness: float = STRICTNESS,
) -> Recognition:
    """Name the object in an image (an RGB or grey array, a Pillow image or a path), or in its box (x1, y1, x2, y2)."""
    (result,) = recognize_many(model, [(image, box)], stages=stages, strictness=strictness)
    if isinstance(result, InputError):
        raise result
    return result


def recognize_many(
    model: Model,
    inputs: Iterable[tuple[ImageLike, Box | None]],
    *,
    stages: str | Sequence[str] | None = None,
    strictness: float = STRICTNESS,
) -> Iterator[Recognition | InputError]:
    """`recognize` for (image, box) pairs, in order and several times as fast. A bad input yields its error."""
    return _recognized(model, inputs, stages, strictness, LastImage())


def _recognized(
    model: Model,
    inputs: Iterable[tuple[ImageLike, Box | None]],
    stages: str | Sequence[str] | None,
    strictness: float,
    read: LastImage,
) -> Iterator[Recognition | InputError]:
    names, pairs = None if stages is None else parse_stages(stages), iter(inputs)
    check_strictness(strictness)

    def prepared(image: ImageLike, box: Box | None) -> Photo | InputError:
        path = os.fspath(image) if isinstance(image, str | os.PathLike) else None
        try:
            pixels = _pixels(image) if path is None else read(path)
        except InputError as error:
            return error.with_traceback(None)
        try:
            return prepare(pixels, box, model.side)
        except InputError as error:
            return InputError(str(error) if path is None else f"{path}: {error}")

    while batch := [prepared(*pair) for pair in islice(pairs, BATCH)]:
        photos = [photo for photo in batch if isinstance(photo, Photo)]
        results = iter(committee_of(model).recognize(photos, names, strictness))
        yield from (next(results) if isinstance(photo, Photo) else photo for photo in batch)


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

    wanted, members = None if labels is None else known_labels(model, labels), committee_of(model).members
    found = detection.detect(members, _pixels(image), check_strictness(strictness), max(threads, 1), doubtful)
    return [each for each in found if wanted is None or each.label in wanted]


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
    from hqrecog.io.drives import Drive, start_time
    from hqrecog.io.gpx import Route

    try:
        route, began = None if gpx is None else Route(Path(gpx)), None if start is None else start_time(start)
        opened = Drive(Path(drive), route, began, note)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    yield from sightings(model, opened, check_strictness(strictness), None, ignore)
    if opened.source.faults:
        raise InputError(opened.source.faults[0])


def sightings(
    model: Model, drive: "Drive", strictness: float, search: "Search | None", progress: Callable[[int], None]
) -> Iterator[Sighting]:
    from hqrecog.core.survey import tracks

    def frames() -> Iterator[Frame]:
        for frame in drive.source.frames():
            progress(1)
            yield frame

    members = committee_of(model).members
    alone = partial(map, partial(tracks.finds, members, strictness))
    return map(drive.placed, tracks.survey(members, frames(), strictness, search or alone))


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


def answers(
    model: Model, stages: Sequence[str] | None, strictness: float, read: LastImage, entries: list[Entry]
) -> list[tuple[Entry, Recognition | str]]:
    """Each row of a table with its result or its error message."""
    usable = [(entry.path, entry.box) for entry in entries if not entry.error]
    results = _recognized(model, usable, stages, strictness, read)
    found = ((entry, entry.error or next(results)) for entry in entries)
    return [(entry, got if isinstance(got, Recognition) else entry.failure(got)) for entry, got in found]


def evaluate(
    model: Model,
    photos: PathLike,
    *,
    stages: str | Sequence[str] | None = None,
    strictness: float = STRICTNESS,
    detect: bool = False,
) -> dict[str, Any]:
    """Measure a model on a labelled folder or a table. Photos that cannot be used are counted as `failed`.

    With `detect`, the table's images are scenes, in which its boxes are to be found.
    """
    if detect:
        scenes = SceneTally(model.labels)
        for entry, objects in labelled_scenes(Path(photos), ignore).items():
            scenes.add(objects, seen_in(model, check_strictness(strictness), [entry])[0][1])
        with about(os.fspath(photos)):
            return scenes.report()
    tally = Tally(model.labels, model.stages if stages is None else parse_stages(stages))
    entries, read = labelled_entries(Path(photos), ignore), LastImage()
    while batch := list(islice(entries, BATCH)):
        for entry, result in answers(model, tally.stages, strictness, read, batch):
            tally.add(entry.label, result)
    with about(os.fspath(photos)):
        return tally.report()


def info(model: Model) -> dict[str, Any]:
    """A model's labels, size and families."""
    first, labels = model.galleries[0], model.labels
    return {
        "format_version": VERSION,
        "images": len(labels),
        "labels": sorted(set(labels)),
        "width": first.shape[1],
        "height": first.shape[0],
        "channels": first.channels,
        **flags(first),
        "families": [
            {
                "labels": list(dict.fromkeys(gallery.names[index] for index in family.members)),
                "images": len(family.members),
                "pixels": family.mean.shape[1],
                "components": len(family.basis),
                "energy": family.energy,
            }
            for gallery in model.galleries
            for family in gallery.families
        ],
        "sources": model.census(),
    }
