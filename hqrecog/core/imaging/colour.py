"""Colour apart from brightness."""

import numpy as np

from hqrecog.core.arrays import Floats

SHADOW, BLACK = 0.25, 0.02  # added to a pixel's brightness, as a share of the mean and as it is: dark pixels are noisy
CAST = 0.5  # the share of an object's mean colour that is put down to the light; at 1, plain objects have no colour
CENTRE = 0.7  # the share of a frame's side in which that mean is taken


def chromaticity(images: Floats) -> Floats:
    """Colour over brightness (k, 2, height, width) of opponent images; no channels if they are grey."""
    light = np.maximum(images[:, :1], 0)
    return np.asarray(images[:, 1:] / (light + (SHADOW * light.mean(axis=(2, 3), keepdims=True) + BLACK)))


def tints(images: Floats, share: float = 1.0) -> Floats:
    """Chromaticity less the likely cast, for frames that fill the central `share` of the images."""
    colours, rim = chromaticity(images), round(images.shape[-1] * (1 - CENTRE * share) / 2)
    return np.asarray(colours - CAST * colours[..., rim:-rim, rim:-rim].mean(axis=(2, 3), keepdims=True))
