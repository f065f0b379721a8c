"""Whether the photo's colours are the drawing's. Fading and darkness weaken colours, but do not change them."""

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.gallery import STENCILS, Gallery
from hqrecog.core.imaging.colour import chromaticity
from hqrecog.core.imaging.correlation import QUIET, normalised, products
from hqrecog.core.recognize.evidence import Evidence

VIVID = 1.3  # the most by which a photo's colours may exceed the drawing's


def _compare(seen: Floats, drawn: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Their correlation, the colour that no faded drawing explains, and all the colour that is seen."""
    photo, both, drawing = products(seen, drawn, weights).sum(axis=2).T
    gain = (both / (drawing + QUIET)).clip(0, VIVID)
    clash = np.sqrt(np.maximum(photo - 2 * gain * both + gain**2 * drawing, 0))
    return normalised(both, (photo + QUIET) * (drawing + QUIET), 0), clash, np.sqrt(photo)


def hue(gallery: Gallery, images: Ints, seen: Floats, drawn: Floats, weights: Floats) -> Evidence:
    """For opponent images (k, channels, height, width), on pixels with those weights. Stencils have no colour."""
    weights = weights.reshape(len(weights), 1, -1)
    weights = weights / (weights.sum(axis=2, keepdims=True) + 1e-6)
    colours = [chromaticity(x).reshape(len(x), gallery.channels - 1, weights.shape[2]) for x in (seen, drawn)]
    means = [(x * weights).sum(axis=2, keepdims=True) for x in colours]
    values = [
        *_compare(colours[0], colours[1], weights)[:2],
        *_compare(colours[0] - means[0], colours[1] - means[1], weights),  # a cast leaves these alone
        np.linalg.norm(means[0] - means[1], axis=(1, 2)),
    ]
    names = "hue", "hue clash", "hue pattern", "pattern clash", "saturation", "cast"
    coloured = ~np.isin(gallery.kinds[images], STENCILS) & (gallery.channels > 1)
    return {name: x * coloured for name, x in zip(names, values, strict=True)} | {"colourless": 1.0 - coloured}
