"""Proposals that need no catalogue: figures on a plain ground, and regions that stand out in one colour."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from hqrecog.core.arrays import Flags, Floats, Ints, Pixels
from hqrecog.core.detect.boxes import sides
from hqrecog.core.detect.scene import Scene
from hqrecog.core.imaging.edges import opponent
from hqrecog.core.imaging.resample import opaque, planar

FIGURE_PIXELS, REGION_PIXELS = 9_000_000, 600_000  # the most that each is looked for in; larger scenes are halved
STEP = 10 / 255  # between neighbouring pixels, that is an edge and not the noise of a plain ground
PLAIN = 0.7  # the share of a scene without edges from which it has figures on a ground
SHARP = 0.6  # and, if that ground has noise, the share of half steps that are whole: a dim photo is plain, but soft
ROWS = 48  # on which those shares are judged
JOINS = (1, 3, 7, 13)  # pixels across which the parts of a figure are joined
SHADES = (-1.0, -0.6, -0.3, 0.0, 0.2, 0.4, 0.65, 0.95)  # log brightness over the scene's mean
TINTS = (-0.3, -0.17, -0.08, 0.08, 0.17, 0.3)  # colour over brightness, less the scene's
DARK = 0.04  # added to the brightness: dark pixels are noisy
SMALLEST, THINNEST, FILLED = 8, 0.1, 0.2  # the least longer side in pixels, ratio of the sides, and share of its box


def _octave(scene: Scene, most: int) -> tuple[Pixels, int]:
    most = round(most / scene.coarseness**2)
    level = next((n for n, each in enumerate(scene.octaves) if each[..., 0].size <= most), len(scene.octaves) - 1)
    return scene.octaves[level], 2**level


def _owners(starts: Ints, stops: Ints, width: int) -> tuple[int, Ints]:
    """The number of components, and that of each run of pixels. A run is joined to those that touch it from below."""
    first, last = np.searchsorted(stops, starts + width), np.searchsorted(starts, stops + width, "right")
    offsets = np.append(0, np.cumsum(last - first))
    below = np.arange(offsets[-1]) + (first - offsets[:-1]).repeat(last - first)
    count, owners = connected_components(csr_array((np.ones(len(below)), below, offsets), (len(starts),) * 2))
    return count, owners


def _components(mask: Flags, filled: float = 0.0) -> Floats:
    """The boxes of those that are large enough. They are found among runs, which are far fewer than pixels."""
    flat = np.zeros(len(mask) * (width := mask.shape[1] + 1) + 1, bool)
    flat[:-1].reshape(-1, width)[:, 1:] = mask
    starts, stops = np.flatnonzero(flat[1:] != flat[:-1]).reshape(-1, 2).T.copy()
    (count, owners), (rows, lefts) = _owners(starts, stops, width), np.divmod(starts, width)
    # Left, top, and minus right and bottom, so that each is a minimum.
    ends = np.full((4, count), width + len(mask))
    for end, values in zip(ends, (lefts, rows, starts - stops - lefts, -rows - 1), strict=True):
        np.minimum.at(end, owners, values)
    boxes, areas = np.abs(ends.T).astype(float), np.bincount(owners, stops - starts, count)
    return np.asarray(boxes[areas >= np.maximum(2 * SMALLEST, filled * sides(boxes).prod(axis=1))])


def _usable(boxes: Floats) -> Floats:
    longer = sides(boxes).max(axis=1)
    return np.asarray(boxes[(longer >= SMALLEST) & (sides(boxes).min(axis=1) >= THINNEST * longer)])


def _is_drawn(pixels: Pixels) -> bool:
    steps = np.abs(np.diff(opaque(planar(pixels[:: len(pixels) // ROWS + 1])))).max(axis=0)
    sharp = np.mean(steps > STEP) >= SHARP * np.mean(steps > STEP / 2)
    return bool(np.mean(steps < STEP / 4 if sharp else steps == 0) >= PLAIN)


def figures(scene: Scene) -> Floats:
    """Boxes (k, 4) of connected edges, as the things on a screen or a page are. A photo of a scene has none."""
    pixels, zoom = _octave(scene, FIGURE_PIXELS)
    if not _is_drawn(pixels):
        return np.empty((0, 4))
    from scipy import ndimage

    image = opaque(planar(pixels))
    edges = np.zeros(image.shape[1:], bool)
    for plane in image:
        edges[:, 1:] |= np.abs(np.diff(plane, axis=1)) > STEP
        edges[1:] |= np.abs(np.diff(plane, axis=0)) > STEP
    boxes = [
        _components(ndimage.maximum_filter(edges, join))
        + np.array([0, 0, -1, -1])
        + join // 2 * np.array([1, 1, -1, -1])
        for join in JOINS
    ]
    return np.unique(_usable(np.concatenate(boxes)), axis=0) * zoom


def regions(scene: Scene) -> Floats:
    """Boxes (k, 4) of regions that are lighter, darker or more coloured than all around them."""
    pixels, zoom = _octave(scene, REGION_PIXELS)
    masks = _level_sets(opponent(opaque(planar(pixels))))
    return _usable(np.concatenate([_components(mask, FILLED) for mask in masks])) * zoom


def _level_sets(image: Floats) -> Iterator[Flags]:
    light = image[0] + DARK
    for level in light.mean() * np.exp(SHADES, dtype=np.float32):
        yield (lighter := light > level)
        yield ~lighter
    if len(image) > 1:
        tints = image[1:] / light
        tints -= np.median(tints[:, ::8, ::8], axis=(1, 2), keepdims=True)
        for tint in (*tints, (tints[0] + tints[1]) / 2**0.5, (tints[0] - tints[1]) / 2**0.5):
            yield from (tint > level if level > 0 else tint < level for level in TINTS)
        squares = np.square(tints).sum(axis=0)
        yield from (squares > level**2 for level in TINTS if level > 0)
