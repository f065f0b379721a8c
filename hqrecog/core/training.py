"""From labelled images to a model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from hqrecog.core.arrays import Floats, Pixels
from hqrecog.core.eigenspace import evenly
from hqrecog.core.errors import InputError
from hqrecog.core.families import find_families
from hqrecog.core.framing import Framer, preview, usual_background
from hqrecog.core.limits import (
    MAX_COMPONENTS,
    MAX_IMAGES,
    MAX_LABELS,
    MAX_MODEL_BYTES,
    MAX_SIZE,
    MIN_SIDE,
    MIN_SIZE,
    check_settings,
)
from hqrecog.core.model import Model
from hqrecog.core.outline import SAME_COLOUR

SIZE = 40  # for drawings; real photos rarely show more
PAPER_SIZE = 76
VIEW_SIZE = 64  # for views that are too large to keep as they are
NATIVE_PIXELS = 100 * 100  # photos up to this size keep their pixels, since shrinking mixes outliers into inliers
SOFTENING = 1.0  # pixels of blur that make a drawing look like a photo of it; more hides fine strokes
ENERGY, PAPER_ENERGY = 0.99, 0.9  # of the variance; the last tenth holds the digits
COMPONENTS = 40  # a family's most, unless asked for; each costs time in every iteration
SURVEYED = 24  # images looked at for the folder's background and size
FLAT_SHARE = 0.25  # of an object's pixels equal to their neighbour: photos have fewer, drawings more
GREY = 2  # 8-bit levels by which the channels of a grey image may differ


@dataclass(frozen=True)
class Source:
    """A training image, read only when it is needed."""

    name: str  # for messages
    label: str
    view: str
    read: Callable[[], Pixels]


def train(
    sources: Sequence[Source],
    skip: Callable[[Source, InputError], None],
    *,
    mask: str | Floats | None = None,
    shape: tuple[int, int] | None = None,
    energy: float | None = None,
    components: int | None = None,
    paper: bool = False,
) -> Model:
    """Build a model. `shape` is (height, width); `mask` is "auto", a shape's name or a coverage image.

    `skip` is told of each image that cannot be used.
    """
    sources = sorted(sources, key=lambda source: (source.label, source.view))
    labels = [list(group) for _, group in groupby(sources, lambda source: source.label)]
    _check_limits(len(sources), len(labels), shape, energy, components)
    surveyed = [sources[index] for index in evenly(np.arange(len(sources)), SURVEYED)]
    survey = [preview(pixels) for pixels in _readable(surveyed, [], lambda *_: None)]
    photographic = not paper and _several_each(labels) and 2 * sum(map(_drawn, survey)) < len(survey)
    shape = shape or (_photo_shape(survey) if photographic else (PAPER_SIZE if paper else SIZE,) * 2)
    _check_bytes(4 * len(sources) * shape[0] * shape[1])
    framer = Framer(shape, ("triangle" if paper else "auto") if mask is None else mask, usual_background(survey))
    images, coverage = np.empty((len(sources), 3, *shape), np.uint8), np.empty((len(sources), *shape), np.uint8)
    kept: list[tuple[str, str, Floats, float]] = []
    for group in labels:
        read: list[Source] = []
        pixels = _readable(group, read, skip)
        if len(group) > 1 and all(source.view for source in group):
            found = framer.views(pixels) or [framer.drawing(source.read()) for source in read]
        else:
            found = list(map(framer.drawing, pixels))
        for framed, source in zip(found, read, strict=True):
            index = len(kept)
            images[index], coverage[index] = (framed.image * 255).round(), (framed.coverage * 255).round()
            if np.ptp(images[index], axis=(1, 2)).max() <= GREY or not coverage[index].any():
                skip(source, InputError(f"{source.name}: is blank, so there is nothing to learn from it"))
            else:
                kept.append((source.label, source.view, framed.frame, framed.aspect))
    if not kept:
        raise InputError("none of the images can be used")
    names, views, frames, aspects = zip(*kept, strict=True)
    images, coverage = images[: len(kept)], coverage[: len(kept)]
    colour = any(np.ptp(image, axis=0).max() > GREY for image in images)
    images = images if colour else images[:, 1:2].copy()
    softness = 0.0 if paper or photographic else SOFTENING
    model = Model(
        names, views, images, coverage, np.array(frames), np.array(aspects), (), paper, photographic, softness
    )
    most = components or (MAX_COMPONENTS if energy or paper else COMPONENTS)
    energy = 1 if components else energy or (PAPER_ENERGY if paper else ENERGY)
    families = find_families(model)
    vectors = sum(min(most + 1, len(members)) * int(inside.sum()) for members, inside in families)
    _check_bytes(images.nbytes + coverage.nbytes + 4 * model.channels * vectors)
    return replace(model, families=tuple(model.eigenspace(*family, energy, most) for family in families))


def _readable(
    sources: list[Source], read: list[Source], skip: Callable[[Source, InputError], None]
) -> Iterator[Pixels]:
    """The images that can be read, one at a time. Their sources are added to `read`."""
    for source in sources:
        try:
            pixels = source.read()
            if min(pixels.shape[:2]) < MIN_SIDE:
                raise InputError(f"{source.name}: is too small to learn from; {MIN_SIDE} pixels a side is the least")
        except InputError as error:
            skip(source, error)
        else:
            read.append(source)
            yield pixels


def _check_limits(
    images: int, labels: int, shape: tuple[int, int] | None, energy: float | None, components: int | None
) -> None:
    if not images:
        raise InputError("there are no images to learn from")
    if images > MAX_IMAGES or labels > MAX_LABELS:
        raise InputError(f"there are more than {MAX_IMAGES:,} images or {MAX_LABELS:,} labels, which is the limit")
    check_settings(shape, energy, components)


def _several_each(labels: list[list[Source]]) -> bool:
    return bool(np.median([len(group) for group in labels]) > 2)


def _drawn(image: Floats) -> bool:
    """Whether an image, apart from what is like its corner, is made of areas of one colour."""
    flat = np.abs(image[:, 1:, 1:] - image[:, :-1, :-1]).max(axis=0) < 0.5 / 255
    inside = np.abs(image[:, 1:, 1:] - image[:, :1, :1]).max(axis=0) > SAME_COLOUR
    return bool((flat & inside).sum() > FLAT_SHARE * inside.sum())


def _photo_shape(survey: list[Floats]) -> tuple[int, int]:
    height, width = survey[0].shape[1:]
    native = all(image.shape[1:] == (height, width) for image in survey) and height * width <= NATIVE_PIXELS
    return (height, width) if native and MIN_SIZE <= height <= MAX_SIZE >= width >= MIN_SIZE else (VIEW_SIZE, VIEW_SIZE)


def _check_bytes(count: int) -> None:
    if count > MAX_MODEL_BYTES:
        raise InputError(
            f"the model would take {count / 2**30:.1f} GiB, past the limit of {MAX_MODEL_BYTES >> 30} GiB; "
            "use a smaller --size or fewer images"
        )
