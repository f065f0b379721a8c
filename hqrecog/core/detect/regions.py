"""Proposals that need no catalogue: figures on a plain ground, and regions that stand out in one colour."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.detect.boxes import sides
from hqrecog.core.detect.scene import Scene
from hqrecog.core.imaging.edges import opponent
from hqrecog.core.imaging.resample import opaque, planar

FIGURE_PIXELS, REGION_PIXELS = 9_000_000, 600_000  # the most that each is looked for in; larger scenes are halved
STEP = 10 / 255  # between neighbouring pixels, that is an edge and not the noise of a plain ground
PLAIN = 0.7  # the share of a scene without edges from which it has figures on a ground
JOINS = (1, 3, 7, 13)  # pixels across which the parts of a figure are joined
SHADES = (-1.0, -0.6, -0.3, 0.0, 0.2, 0.4, 0.65, 0.95)  # log brightness over the scene's mean
TINTS = (-0.3, -0.17, -0.08, 0.08, 0.17, 0.3)  # colour over brightness, less the scene's
DARK = 0.04  # added to the brightness: dark pixels are noisy
SMALLEST, THINNEST, FILLED = 8, 0.1, 0.2  # the least longer side in pixels, ratio of the sides, and share of its box
NEIGHBOURS = np.ones((3, 3), bool)


def _octave(scene: Scene, most: int) -> tuple[Floats, int]:
    level = next((n for n, each in enumerate(scene.octaves) if each[..., 0].size <= most), len(scene.octaves) - 1)
    return opaque(planar(scene.octaves[level])), 2**level


def _components(mask: Flags, filled: float = 0.0) -> Floats:
    """The boxes of those that are large enough."""
    labels, _ = ndimage.label(mask, NEIGHBOURS)
    areas = np.bincount(labels[mask], minlength=1)
    (large,) = np.nonzero(areas >= 2 * SMALLEST)
    if not len(large):
        return np.empty((0, 4))
    numbers = np.zeros(len(areas), np.int32)
    numbers[large] = np.arange(1, len(large) + 1)
    spans = ndimage.find_objects(numbers.take(labels))
    boxes = np.array([(x.start, y.start, x.stop, y.stop) for y, x in spans], float)
    return np.asarray(boxes[areas[large] >= filled * sides(boxes).prod(axis=1)])


def _usable(boxes: Floats) -> Floats:
    longer = sides(boxes).max(axis=1)
    return np.unique(boxes[(longer >= SMALLEST) & (sides(boxes).min(axis=1) >= THINNEST * longer)], axis=0)


def figures(scene: Scene) -> Floats:
    """Boxes (k, 4) of connected edges, as the things on a screen or a page are. A busy scene has none."""
    image, zoom = _octave(scene, FIGURE_PIXELS)
    rough = image[:, ::7]
    if np.mean(np.abs(np.diff(rough)).max(axis=0) < STEP / 4) < PLAIN:
        return np.empty((0, 4))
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
    return _usable(np.concatenate(boxes)) * zoom


def regions(scene: Scene) -> Floats:
    """Boxes (k, 4) of regions that are lighter, darker or more coloured than all around them."""
    image, zoom = _octave(scene, REGION_PIXELS)
    return _usable(np.concatenate([_components(mask, FILLED) for mask in _level_sets(opponent(image))])) * zoom


def _level_sets(image: Floats) -> Iterator[Flags]:
    light = image[0] + DARK
    for shade in SHADES:
        yield (lighter := light > light.mean() * np.exp(shade))
        yield ~lighter
    if len(image) > 1:
        tints = image[1:] / light
        tints -= np.median(tints[:, ::8, ::8], axis=(1, 2), keepdims=True)
        for tint in (*tints, (tints[0] + tints[1]) / 2**0.5, (tints[0] - tints[1]) / 2**0.5):
            yield from (tint > level if level > 0 else tint < level for level in TINTS)
        yield from (np.hypot(*tints) > level for level in TINTS if level > 0)
