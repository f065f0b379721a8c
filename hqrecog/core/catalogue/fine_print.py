"""The part of a drawing that the working size cannot show, such as a caption, kept at a higher resolution."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hqrecog.core.arrays import Floats, Pixels
from hqrecog.core.imaging.resample import (
    EVERYTHING,
    GROUND,
    blur,
    cut,
    depth_in,
    opaque,
    part,
    resize,
    whole,
    with_channels,
)

SIDE = 80  # at which that part is kept
SURVEY, CELL = 120, 3.0  # the side at which it is looked for, and its pixels in one of the matcher's
LEAST_LOST = 0.4  # of a drawing's inner edges: the share that must vanish in the matcher's blur
RIM = 1.5  # in the matcher's pixels: a border's thin lines are no print
MARGIN, STRAY = 0.05, 0.01  # of the frame, around the print; and the share of it that may lie outside on each side


class FinePrint(NamedTuple):
    window: Floats  # x1, y1, x2, y2, in shares of the drawing's frame
    pixels: NDArray[np.uint8]  # (SIDE, SIDE), grey


def _steepness(image: Floats) -> Floats:
    return np.asarray(np.hypot(*np.gradient(image)))


def fine_print(pixels: Pixels, frame: Floats, image: Floats, coverage: Floats) -> FinePrint | None:
    """Of a file whose part `frame` became `image`. Blur spreads a broad edge, but lets thin strokes cancel."""
    box = part((0, 0, pixels.shape[1], pixels.shape[0]), frame)
    large, small = cut(pixels, box, (SURVEY, SURVEY)), with_channels(image, 1)[0]

    def grey(planar: Floats, ground: float, inverted: bool) -> Floats:
        return np.asarray(np.abs(inverted - with_channels(opaque(planar, ground), 1)[0]))

    forms = [(ground, inverted) for ground in (GROUND, 0, 1) for inverted in (False, True)]
    shrunk = resize(large, whole(large), small.shape)
    form = min(forms, key=lambda form: float(np.abs(grey(shrunk, *form) - small).sum()))
    shown = grey(large, *form)
    depth = depth_in(coverage, RIM, 4)
    inside = resize(depth, whole(depth), shown.shape) > 0.97
    sharp = _steepness(blur(shown, 0.6)) * inside
    lost = blur(sharp - _steepness(blur(shown, CELL)) * inside, CELL).clip(0)
    if lost.sum() <= LEAST_LOST * sharp.sum() or sharp.max() < 0.02:
        return None
    spans = [np.searchsorted(lost.sum(axis=axis).cumsum() / lost.sum(), [STRAY, 1 - STRAY]) for axis in (0, 1)]
    window = (np.transpose(spans).ravel() + 0.5) / SURVEY + MARGIN * np.array([-1, -1, 1, 1])
    file = (EVERYTHING - np.tile(frame[:2], 2)) / np.tile(frame[2:] - frame[:2], 2)
    window = window.clip(np.tile(np.maximum(file[:2], 0.04), 2), np.tile(np.minimum(file[2:], 0.96), 2))
    if (window[2:] - window[:2]).min() < MARGIN:
        return None
    kept = grey(cut(pixels, part(box, window), (SIDE, SIDE)), *form)
    return FinePrint(window, (kept.clip(0, 1) * 255).round().astype(np.uint8))
