"""The part of a user's image that recognition needs."""

from dataclasses import dataclass, replace

import numpy as np

from hqrecog.core.arrays import Box, Floats, Pixels
from hqrecog.core.errors import InputError
from hqrecog.core.imaging.resample import cut, opaque, part, planar, with_channels
from hqrecog.core.limits import MIN_SIDE

SURROUND = 0.45  # of a box, kept on each side: boxes are not exact
DETAIL = 3  # pixels kept for each pixel of the gallery; the object may be half of the image
WORTH_SHRINKING = 0.7  # a smaller change saves less than it costs
OVERSIZE = 20  # a box this many times its image belongs to another image
GREY_SAMPLES = 400  # pixels a side that are looked at for any colour
GREY = 1.5 / 255  # the most by which the channels of a grey photo differ


@dataclass(frozen=True)
class Photo:
    image: Floats  # (1 or 3, height, width), opaque
    box: Box  # the user's box, or the whole image, in pixels of `image`
    source_box: Box  # the same in pixels of the user's image
    boxed: bool

    @property
    def aspect(self) -> float:
        x1, y1, x2, y2 = self.source_box
        return (x2 - x1) / (y2 - y1)

    def with_channels(self, channels: int) -> "Photo":
        return replace(self, image=with_channels(self.image, channels))

    def negative(self) -> "Photo":
        grey = with_channels(self.image, 1)
        return replace(self, image=grey.max() + grey.min() - grey)


def check_box(pixels: Pixels, box: Box | None) -> Box:
    """The box, or the whole image, if there is enough of it to look at."""
    height, width = pixels.shape[:2]
    try:
        x1, y1, x2, y2 = map(float, (0, 0, width, height) if box is None else box)
    except (TypeError, ValueError):
        raise InputError("a box must be four numbers: x1, y1, x2, y2") from None
    what = "the image" if box is None else "the box " + f"{x1:g},{y1:g},{x2:g},{y2:g}"
    if not np.isfinite([x1, y1, x2, y2]).all() or x2 <= x1 or y2 <= y1:
        raise InputError(f"{what} is empty or reversed; it must be x1,y1,x2,y2 with x2 > x1 and y2 > y1")
    seen = min(x2, width) - max(x1, 0), min(y2, height) - max(y1, 0)
    if min(seen) <= 0 or x2 - x1 > OVERSIZE * width or y2 - y1 > OVERSIZE * height:
        raise InputError(f"{what} is off the {width}×{height} image")
    if min(seen) < MIN_SIDE:
        raise InputError(f"{what} is too small: {seen[0]:g}×{seen[1]:g} pixels, and {MIN_SIDE} a side is the least")
    return x1, y1, x2, y2


def is_grey(image: Floats) -> bool:
    return bool(np.abs(image - image[0]).max() <= GREY)


def has_no_colour(pixels: Pixels) -> bool:
    """Whether a whole image is grey. A grey thing in a coloured one is not the coloured thing of that shape."""
    step = max(pixels.shape[:2]) // GREY_SAMPLES + 1
    return is_grey(opaque(planar(pixels[::step, ::step])))


def prepare(pixels: Pixels, box: Box | None, side: int) -> Photo:
    """Cut out the box and its surroundings, no larger than a gallery whose longest side is `side` can use."""
    source = check_box(pixels, box)
    around = np.array(part(source, np.array([-SURROUND, -SURROUND, 1 + SURROUND, 1 + SURROUND])))
    left, top, right, bottom = around.round().clip(0, pixels.shape[1::-1] * 2).astype(int).tolist()
    extent = np.array([right - left, bottom - top])
    shrink = np.minimum(DETAIL * side / (np.array(source[2:]) - source[:2]), 1)
    if shrink.min() > WORTH_SHRINKING:
        image = planar(pixels[top:bottom, left:right])
    else:
        width, height = np.ceil(extent * shrink).astype(int).tolist()
        image = cut(pixels, (left, top, right, bottom), (height, width))
    image = opaque(image)
    if is_grey(image) and (len(image) == 1 or has_no_colour(pixels)):
        image = with_channels(image, 1)
    inner = (np.reshape(source, (2, 2)) - (left, top)) * image.shape[:0:-1] / extent
    return Photo(image, tuple(inner.ravel().tolist()), source, box is not None)
