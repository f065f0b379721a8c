"""What the commands do, for Python programs. The package exports the documented names."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from hqrecog.core.arrays import Box, Pixels
from hqrecog.core.catalogue import training
from hqrecog.core.catalogue.model import Model
from hqrecog.core.catalogue.training import Source
from hqrecog.core.detect import detection
from hqrecog.core.detect.detection import Detection
from hqrecog.core.errors import InputError, about
from hqrecog.core.limits import MAX_IMAGES, check_strictness
from hqrecog.core.profile import STRICTNESS, parse_stages
from hqrecog.core.recognize.evaluation import Tally, find_twins
from hqrecog.core.recognize.pipeline import BATCH, Recognizer
from hqrecog.core.recognize.results import Recognition
from hqrecog.core.register.photo import Photo, prepare
from hqrecog.io.boxes import Entry
from hqrecog.io.folders import labelled_entries, labelled_images, read_mask
from hqrecog.io.images import as_pixels, read_image
from hqrecog.io.model_file import VERSION, flags, load_model, save_model

PathLike = str | os.PathLike[str]
ImageLike = NDArray[Any] | Image | PathLike
CALIBRATION = Path(__file__).with_name("calibration.json")  # the fitted numbers, which `make calibrate` writes


def _pixels(image: ImageLike) -> Pixels:
    return read_image(os.fspath(image)) if isinstance(image, str | os.PathLike) else as_pixels(image)


def _version(path: str) -> object:
    """Something that changes when the file does."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


@lru_cache(2)
def recognizer_of(model: Model) -> Recognizer:
    """What is worked out from a model is kept between calls."""
    return Recognizer(model, json.loads(CALIBRATION.read_bytes()))


def train(
    images: PathLike | Mapping[str, ImageLike],
    *,
    mask: str | Path | None = None,
    size: int | tuple[int, int] | None = None,
    energy: float | None = None,
    components: int | None = None,
    paper: bool = False,
    skip: Callable[[str, InputError], None] | None = None,
) -> Model:
    """Build a model from a labelled folder, or from a mapping of labels to images. `size` is a side or (width, height).

    An image that cannot be used raises InputError, unless `skip` is given: then it gets the label and the error.
    """
    if isinstance(images, Mapping):
        sources = [Source(str(label), str(label), "", partial(_pixels, image)) for label, image in images.items()]
    else:
        found = islice(labelled_images(Path(images)), MAX_IMAGES + 1)
        sources = [Source(str(path), label, view, partial(read_image, path)) for path, label, view in found]
    coverage = None if mask is None else read_mask(mask)
    shape = None if size is None else tuple(np.broadcast_to(size, 2)[::-1].astype(int).tolist())
    skipped: list[InputError] = []

    def unusable(source: Source, error: InputError) -> None:
        skipped.append(error)
        if skip is None:
            raise error
        skip(source.label, error)

    try:
        return training.train(sources, unusable, coverage, shape, energy, components, paper=paper)
    except InputError as error:
        if error in skipped or isinstance(images, Mapping):
            raise
        raise InputError(f"{os.fspath(images)}: {error}") from None


def twins(model: Model) -> list[tuple[str, str]]:
    """The pairs of labels that the model cannot tell apart."""
    return find_twins(recognizer_of(model))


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
    names, pairs = None if stages is None else parse_stages(stages), iter(inputs)
    check_strictness(strictness)
    read = lru_cache(1)(lambda path, _: read_image(path))  # one scene often has many boxes

    def prepared(image: ImageLike, box: Box | None) -> Photo | InputError:
        path = os.fspath(image) if isinstance(image, str | os.PathLike) else None
        try:
            pixels = _pixels(image) if path is None else read(path, _version(path))
        except InputError as error:
            return error.with_traceback(None)
        try:
            return prepare(pixels, box, max(model.shape))
        except InputError as error:
            return InputError(str(error) if path is None else f"{path}: {error}")

    while batch := [prepared(*pair) for pair in islice(pairs, BATCH)]:
        photos = [photo for photo in batch if isinstance(photo, Photo)]
        results = iter(recognizer_of(model).recognize(photos, names, strictness))
        yield from (next(results) if isinstance(photo, Photo) else photo for photo in batch)


def detect(model: Model, image: ImageLike, *, strictness: float = STRICTNESS, threads: int = 1) -> list[Detection]:
    """Find and name every known object in a scene."""
    return detection.detect(recognizer_of(model), _pixels(image), check_strictness(strictness), max(threads, 1))


def answers(
    model: Model, stages: Sequence[str] | None, strictness: float, entries: list[Entry]
) -> list[tuple[Entry, Recognition | str]]:
    """Each row of a table with its result or its error message."""
    usable = [(entry.path, entry.box) for entry in entries if not entry.error]
    results = recognize_many(model, usable, stages=stages, strictness=strictness)
    found = ((entry, entry.error or next(results)) for entry in entries)
    return [(entry, got if isinstance(got, Recognition) else entry.failure(got)) for entry, got in found]


def evaluate(
    model: Model, photos: PathLike, *, stages: str | Sequence[str] | None = None, strictness: float = STRICTNESS
) -> dict[str, Any]:
    """Measure a model on a labelled folder or a table. Photos that cannot be used are counted as `failed`."""
    tally = Tally(model.labels, model.profile.stages if stages is None else parse_stages(stages))
    entries = labelled_entries(Path(photos), lambda _: None)
    while batch := list(islice(entries, BATCH)):
        for entry, result in answers(model, tally.stages, strictness, batch):
            tally.add(entry.label, result)
    with about(os.fspath(photos)):
        return tally.report()


def info(model: Model) -> dict[str, Any]:
    """A model's labels, size and families."""
    return {
        "format_version": VERSION,
        "images": len(model.labels),
        "labels": list(dict.fromkeys(model.labels)),
        "width": model.shape[1],
        "height": model.shape[0],
        "channels": model.channels,
        **flags(model),
        "families": [
            {
                "labels": list(dict.fromkeys(model.names[index] for index in family.members)),
                "images": len(family.members),
                "pixels": family.mean.shape[1],
                "components": len(family.basis),
                "energy": family.energy,
            }
            for family in model.families
        ],
    }
