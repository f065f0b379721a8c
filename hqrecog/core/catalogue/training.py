"""From labelled images to a model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from hqrecog.core import limits
from hqrecog.core.arrays import Floats, Pixels
from hqrecog.core.catalogue.families import find_families
from hqrecog.core.catalogue.framing import Framed, Framer, preview, usual_background
from hqrecog.core.catalogue.model import Kind, Model
from hqrecog.core.catalogue.outline import SAME_COLOUR
from hqrecog.core.errors import InputError
from hqrecog.core.hq.eigenspace import evenly
from hqrecog.core.profile import DRAWINGS, PAPER, PHOTOS

NATIVE_PIXELS = 100 * 100  # photos up to this size keep their pixels, since shrinking mixes outliers into inliers
FIELDS = ("image", "coverage", "frame", "aspect", "kind")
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
    mask: str | Floats | None = None,
    shape: tuple[int, int] | None = None,
    energy: float | None = None,
    components: int | None = None,
    *,
    paper: bool = False,
) -> Model:
    """Build a model. `shape` is (height, width); `mask` is "auto", a shape's name or a coverage image.

    `skip` is told of each image that cannot be used.
    """
    sources = sorted(sources, key=lambda source: (source.label, source.view))
    labels = [list(group) for _, group in groupby(sources, lambda source: source.label)]
    if not sources:
        raise InputError("there are no images to learn from")
    limits.check_counts(len(sources), len(labels))
    limits.check_settings(shape, energy, components)
    surveyed = [sources[index] for index in evenly(np.arange(len(sources)), SURVEYED)]
    survey = [preview(pixels) for pixels in _readable(surveyed, [], lambda *_: None)]
    several = np.median([len(group) for group in labels]) > 2
    profile = PAPER if paper else PHOTOS if several and 2 * sum(map(_drawn, survey)) < len(survey) else DRAWINGS
    shape = shape or (_native_shape(survey) if profile.recurring else None) or (profile.size, profile.size)
    limits.check_bytes(4 * len(sources) * shape[0] * shape[1])
    framer = Framer(shape, profile.mask if mask is None else mask, usual_background(survey))
    kept: list[tuple[Source, Framed]] = []
    for group in labels:
        read: list[Source] = []
        pixels = _readable(group, read, skip)
        if len(group) > 1 and all(source.view for source in group):
            found = [[view] for view in framer.views(pixels) or ()] or [framer.drawing(each.read()) for each in read]
        else:
            found = list(map(framer.drawing, pixels))
        for forms, source in zip(found, read, strict=True):
            forms = [replace(form, image=_bytes(form.image), coverage=_bytes(form.coverage)) for form in forms]
            if np.ptp(forms[0].image, axis=(1, 2)).max() <= GREY or not forms[0].coverage.any():
                skip(source, InputError(f"{source.name}: is blank, so there is nothing to learn from it"))
            else:
                kept += [(source, form) for form in forms]
    if not kept:
        raise InputError("none of the images can be used")
    names, views = zip(*((source.label, source.view) for source, _ in kept), strict=True)
    images, coverage, frames, aspects, kinds = (np.array([getattr(form, name) for _, form in kept]) for name in FIELDS)
    images = images if any(np.ptp(image, axis=0).max() > GREY for image in images) else images[:, 1:2].copy()
    kinds = np.where(profile.recurring & (kinds == Kind.DRAWING), Kind.VIEW, kinds).astype(np.uint8)
    model = Model(names, views, kinds, images, coverage, frames, aspects, (), profile)
    most = components or (limits.MAX_COMPONENTS if energy else profile.components)
    energy = 1 if components else energy or profile.energy
    families = find_families(model)
    vectors = sum(min(most + 1, len(members)) * int(inside.sum()) for members, inside in families)
    limits.check_bytes(images.nbytes + coverage.nbytes + 4 * model.channels * vectors)
    return replace(model, families=tuple(model.eigenspace(*family, energy, most) for family in families))


def _bytes(image: Floats) -> Any:
    return (image * 255).round().astype(np.uint8)


def _readable(
    sources: list[Source], read: list[Source], skip: Callable[[Source, InputError], None]
) -> Iterator[Pixels]:
    """The images that can be read, one at a time. Their sources are added to `read`."""
    for source in sources:
        try:
            pixels = source.read()
            if min(pixels.shape[:2]) < limits.MIN_SIDE:
                raise InputError(f"{source.name}: is too small to learn from; it needs {limits.MIN_SIDE} pixels a side")
        except InputError as error:
            skip(source, error)
        else:
            read.append(source)
            yield pixels


def _drawn(image: Floats) -> bool:
    """Whether an image, apart from what is like its corner, is made of areas of one colour."""
    flat = np.abs(image[:, 1:, 1:] - image[:, :-1, :-1]).max(axis=0) < 0.5 / 255
    inside = np.abs(image[:, 1:, 1:] - image[:, :1, :1]).max(axis=0) > SAME_COLOUR
    return bool((flat & inside).sum() > FLAT_SHARE * inside.sum())


def _native_shape(survey: list[Floats]) -> tuple[int, int] | None:
    height, width = survey[0].shape[1:]
    small = height * width <= NATIVE_PIXELS and limits.MIN_SIZE <= height <= limits.MAX_SIZE >= width >= limits.MIN_SIZE
    return (height, width) if small and all(image.shape[1:] == (height, width) for image in survey) else None
