"""Finds the object in a training image: from transparency, from a flat background, or by a given shape."""

import numpy as np

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.imaging.resample import EVERYTHING, grid

SAME_COLOUR = 0.12  # per channel; above JPEG ringing and a studio ground's shading, below a faint outline
FLAT_BORDER = 0.6  # the share of the border that a background must cover; a tight crop touches the rest
GAPS = 0.1  # the share of a solid object that may have its background's colour
SOLID = 0.9  # the share of its convex hull that a plate fills
SPECK = 0.02  # islands smaller than this share of the largest are dirt, not object


def border_colour(image: Floats) -> Floats | None:
    """The one colour (channels,) in the corners and on most of the border of an opaque image, if there is one."""
    border = np.concatenate([image[:, 0], image[:, -1], image[:, :, 0], image[:, :, -1]], axis=1)
    corners = image[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    colour: Floats = np.median(border, axis=1)
    on_border, in_corners = ((np.abs(part.T - colour).max(axis=1) < SAME_COLOUR).mean() for part in (border, corners))
    return colour if on_border >= FLAT_BORDER and in_corners >= 0.5 else None


def against(image: Floats, background: Floats) -> Flags:
    """What stands out from a flat background, with the gaps that it surrounds filled in."""
    from scipy import ndimage

    found = np.abs(image - background[:, None, None]).max(axis=0) > SAME_COLOUR
    islands, count = ndimage.label(ndimage.binary_dilation(found), np.ones((3, 3)))
    areas = np.bincount(islands[found], minlength=count + 1)
    found &= (areas >= SPECK * areas.max())[islands]
    # A flood from the border would leak through any gap in a faint outline; this does not.
    for _ in range(2):
        sides = [np.logical_or.accumulate(np.rot90(found, turns)) for turns in range(4)]
        found = sum(np.rot90(side, -turns).astype(int) for turns, side in enumerate(sides)) == 4
    return np.asarray(found)


def solidity(image: Floats, background: Floats, found: Flags) -> tuple[bool, bool]:
    """Whether `found` is convex, and whether it is free of the background's colour. Lettering is neither."""
    from scipy.spatial import ConvexHull

    corners = (np.argwhere(found)[:, None] + [[0, 0], [0, 1], [1, 0], [1, 1]]).reshape(-1, 2)
    gaps = np.abs(image[:, found].T - background).max(axis=1) < SAME_COLOUR
    return bool(found.sum() >= SOLID * ConvexHull(corners).volume), bool(gaps.mean() <= GAPS)


def bounds(coverage: Floats) -> Floats:
    """The tight box of the object, in shares of the width and height; the whole frame if there is no object."""
    found = coverage > 0.5 * coverage.max()
    if not found.any():
        return EVERYTHING
    rows, columns = np.flatnonzero(found.any(axis=1)), np.flatnonzero(found.any(axis=0))
    return np.asarray(np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]) / np.tile(found.shape[::-1], 2))


def shape_coverage(name: str, shape: tuple[int, int]) -> Floats:
    """An upright triangle, a disc or everything, filling the frame."""
    x, y, _ = grid(shape)
    inside = {"triangle": 2 * np.abs(x) <= y + 1, "disc": x * x + y * y <= 1, "none": np.ones_like(x, bool)}[name]
    return np.asarray(inside.reshape(shape).astype(np.float32))
