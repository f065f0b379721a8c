"""What the commands do, for Python programs. The package exports all of it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from hqrecog.core import detection, training
from hqrecog.core.arrays import Pixels
from hqrecog.core.detection import Detection
from hqrecog.core.errors import InputError
from hqrecog.core.limits import MAX_IMAGES, check_strictness
from hqrecog.core.model import Model
from hqrecog.core.photo import Photo, prepare
from hqrecog.core.pipeline import BATCH, Recognizer
from hqrecog.core.resample import Box
from hqrecog.core.results import Recognition
from hqrecog.core.stages import STRICTNESS, parse_stages
from hqrecog.core.training import Source
from hqrecog.core.twins import find_twins
from hqrecog.io.folders import labelled_images, read_mask
from hqrecog.io.images import as_pixels, read_image
from hqrecog.io.model_file import load_model, save_model

PathLike = str | os.PathLike[str]
ImageLike = NDArray[Any] | Image | PathLike


def _pixels(image: ImageLike) -> Pixels:
    return read_image(os.fspath(image)) if isinstance(image, str | os.PathLike) else as_pixels(image)


def _version(path: str) -> object:
    """Something that changes when the file does."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@lru_cache(2)
def recognizer_of(model: Model) -> Recognizer:
    """What is worked out from a model is kept between calls."""
    return Recognizer(model)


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
        return training.train(
            sources, unusable, mask=coverage, shape=shape, energy=energy, components=components, paper=paper
        )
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
