"""Windows of photos, cut with room around them for a pose to move in."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from hqrecog.core.arrays import Box, Floats
from hqrecog.core.imaging.resample import between, blur, gaussian, part, resize, whole

MARGIN = 0.3  # of a window, added on each side
FADE = 1 / 7  # of a window: the distance over which what lies off the image is blurred away
LEAST_TERM = 0.01  # the least singular value of that blur that is kept
LENS_BLUR = 0.8  # of a typical photo, in its own pixels


def patches(images: Sequence[Floats], windows: Sequence[Box], shape: tuple[int, int], softness: float = 0.0) -> Floats:
    """Each image's window at `shape`, with a whole number of pixels of margin around it.

    A large photo is sharper than a small one; it is blurred until its own and the added blur come to `softness`.
    """
    above, beside = (round(MARGIN * count) for count in shape)
    x, y, size = beside / shape[1], above / shape[0], (shape[0] + 2 * above, shape[1] + 2 * beside)
    shares, reach = np.array([-x, -y, 1 + x, 1 + y]), FADE * min(shape)
    wider = [part(window, shares) for window in windows]
    cut = np.empty((len(images), len(images[0]), *size), np.float32)
    beyond = _beyond(np.array(wider), np.array(list(map(whole, images))), size, reach)
    for each, image, (x1, y1, x2, y2), box, off in zip(cut, images, windows, wider, beyond, strict=True):
        seen, own = resize(image, box, size), LENS_BLUR**2 * shape[0] * shape[1] / abs((x2 - x1) * (y2 - y1) + 1e-9)
        if off.any():  # there, repeated pixels would draw streaks
            (rows, down), (columns, across) = (_broad_blur(length, reach) for length in size)
            seen = between(seen, rows @ (down @ seen @ across.T) @ columns.T, off)
        each[:] = blur(seen, round(max(softness**2 - own, 0) ** 0.5, 1))
    return cut


def _beyond(boxes: Floats, frames: Floats, shape: tuple[int, int], reach: float) -> Floats:
    """(k, *shape), from 0 to 1: how far each pixel of the boxes lies off its frame, as a share of `reach` pixels."""
    shares = []
    for low, high, end, count in zip(boxes.T[:2], boxes.T[2:], frames.T[2:], shape[::-1], strict=True):
        step = (high - low)[:, None] / count
        centres = low[:, None] + step * np.arange(0.5, count)
        shares.append((np.maximum(-centres, centres - end[:, None]) / (step * reach)).clip(0, 1).astype(np.float32))
    return np.asarray(np.maximum(shares[0][:, None], shares[1][..., None]))


@lru_cache(16)
def _broad_blur(length: int, sigma: float) -> tuple[Floats, Floats]:
    """Its matrix, as the product of two thin ones."""
    left, values, right = np.linalg.svd(gaussian(length, sigma, np.arange(length, dtype=float)))
    rank = np.count_nonzero(values > LEAST_TERM)
    return left[:, :rank] * values[:rank], right[:rank]
