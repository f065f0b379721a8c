"""Tells a label's drawings from its views and its photos, by what they look like and how they are filed."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Box, Floats, Pixels
from hqrecog.core.catalogue.framing import preview
from hqrecog.core.catalogue.outline import SAME_COLOUR, border_colour
from hqrecog.core.errors import InputError, about
from hqrecog.core.imaging.resample import cropped
from hqrecog.core.limits import MIN_SIDE
from hqrecog.core.register.photo import check_box

FLAT_SHARE = 0.25  # of an object's pixels equal to their neighbour: photos have fewer, drawings more
LEAST_VIEWS = 3  # photos of one size from which they are taken to share a frame


@dataclass(frozen=True)
class Source:
    """A training image, read only when it is needed."""

    name: str  # for messages
    label: str
    view: str
    read: Callable[[], Pixels]
    box: Box | None = None


class Role(Enum):
    DRAWING, VIEW, PHOTO = range(3)


class Look(IntEnum):
    """How much an image is like a drawing."""

    PHOTO, ON_GROUND, FLAT_COLOURS, CUT_OUT = range(4)


class Seen(NamedTuple):
    source: Source
    digest: str
    size: tuple[int, ...]
    look: Look


def examine(source: Source, pixels: Pixels) -> Seen:
    if min(pixels.shape[:2]) < MIN_SIDE:
        raise InputError(f"{source.name}: is too small to learn from; {MIN_SIDE} pixels a side is the least")
    with about(source.name):
        box = check_box(pixels, source.box)
    digest = sha256(np.ascontiguousarray(cropped(pixels, box)).data).hexdigest()[:32]
    return Seen(source, digest, pixels.shape[:2], Look.PHOTO if source.box else _look(preview(pixels)))


def _look(image: Floats) -> Look:
    if len(image) % 2 == 0:
        return Look.CUT_OUT
    flat = np.abs(image[:, 1:, 1:] - image[:, :-1, :-1]).max(axis=0) < 0.5 / 255
    inside = np.abs(image[:, 1:, 1:] - image[:, :1, :1]).max(axis=0) > SAME_COLOUR
    if (flat & inside).sum() > FLAT_SHARE * inside.sum():
        return Look.FLAT_COLOURS
    return Look.PHOTO if border_colour(image) is None else Look.ON_GROUND


def roles(images: Sequence[Seen], has_drawing: bool, has_views: bool) -> list[Role]:
    """For one label's new images, given what the model already has of it."""
    if has_views and not has_drawing:
        return [Role.VIEW if each.source.view or each.source.box else Role.DRAWING for each in images]
    loose = [each for each in images if each.source.view and not each.source.box]
    filed = [each for each in images if not each.source.view and not each.source.box]
    size, count = next(iter(Counter(each.size for each in loose).most_common(1)), (None, 0))
    usual = Look(int(np.median([each.look for each in loose if each.size == size] or [Look.PHOTO])))
    drawn = has_drawing or bool(filed) or any(each.look >= Look.FLAT_COLOURS and each.size != size for each in loose)
    # Beside a drawing, photos of one size are only crops that were resized, unless they have a studio's ground.
    framed = count >= LEAST_VIEWS and usual < Look.FLAT_COLOURS and (usual == Look.ON_GROUND or not drawn)
    best = max((each.look for each in loose if not (framed and each.size == size)), default=Look.PHOTO)
    plain = 2 * sum(each.look > Look.PHOTO for each in loose) >= len(loose)

    def role(each: Seen) -> Role:
        if each.source.box:
            return Role.PHOTO
        if each.source.view and framed and each.size == size:
            return Role.VIEW
        if not each.source.view:
            return Role.PHOTO if has_drawing and each.look < Look.FLAT_COLOURS else Role.DRAWING
        # Glare and a clear sky can make one photo among many look drawn.
        if each.look == Look.CUT_OUT or (
            not has_drawing and not filed and each.look == best > Look.PHOTO and (plain or best > Look.ON_GROUND)
        ):
            return Role.DRAWING
        return Role.DRAWING if len(images) == 1 and not has_drawing else Role.PHOTO

    return list(map(role, images))
