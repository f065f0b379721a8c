"""Names for photos."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from numpy.typing import NDArray
from PIL.Image import Image

from hqrecog.api.models import PathLike, committee_of
from hqrecog.core.arrays import Box, Pixels
from hqrecog.core.catalogue.model import Model
from hqrecog.core.errors import InputError
from hqrecog.core.limits import check_strictness
from hqrecog.core.profile import STRICTNESS, parse_stages
from hqrecog.core.recognize.pipeline import BATCH
from hqrecog.core.recognize.results import Recognition
from hqrecog.core.register.photo import Photo, prepare
from hqrecog.io.entries import Entry
from hqrecog.io.images import LastImage, as_pixels, read_image

ImageLike = NDArray[Any] | Image | PathLike


def pixels_of(image: ImageLike) -> Pixels:
    return read_image(os.fspath(image)) if isinstance(image, str | os.PathLike) else as_pixels(image)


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
            pixels = pixels_of(image) if path is None else read(path)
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


def answers(
    model: Model, stages: Sequence[str] | None, strictness: float, read: LastImage, entries: list[Entry]
) -> list[tuple[Entry, Recognition | str]]:
    """Each row of a table with its result or its error message."""
    usable = [(entry.path, entry.box) for entry in entries if not entry.error]
    results = _recognized(model, usable, stages, strictness, read)
    found = ((entry, entry.error or next(results)) for entry in entries)
    return [(entry, got if isinstance(got, Recognition) else entry.failure(got)) for entry, got in found]
