"""Extra columns of the regression, for what light, lens and a slightly wrong pose do to an image."""

import numpy as np

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.eigenspace import masked
from hqrecog.core.resample import blur, grid

# Penalties on the coefficients of unit columns. Without one on colour, a blue drawing passes for a red one.
SHADE_RIDGE, COLOUR_RIDGE, BLUR_RIDGE, POSE_RIDGE = 0.02, 0.05, 0.005, 0.02


def lighting_terms(image: Floats, mask: Flags) -> tuple[Floats, Floats]:
    """Columns (k, channels, pixels) of unit norm for `image` (channels, height, width), and their ridges (k,).

    In order: an offset a channel, shading across and down, blur, the six tangents of an affine warp and, in colour,
    saturation and white balance. The gain is the coefficient of the image itself, which the caller supplies.
    """
    x, y, _ = grid(mask.shape).reshape(3, *mask.shape)
    channels = np.eye(len(image), dtype=np.float32)[:, :, None, None]
    down, across = np.gradient(image, axis=(1, 2))
    terms = [(channel * np.ones_like(x), 0.0) for channel in channels]
    terms += [(image * x, SHADE_RIDGE), (image * y, SHADE_RIDGE), (blur(image, 1.0) - image, BLUR_RIDGE)]
    terms += [(slope * along, POSE_RIDGE) for slope in (across, down) for along in (x, y, 1)]
    if len(image) == 3:
        centred = image - masked(image, mask).mean(axis=1)[:, None, None]
        terms.append((centred - centred.mean(axis=0), COLOUR_RIDGE))
        terms += [(centred * (channel - 1 / 3), COLOUR_RIDGE) for channel in channels[::2]]
    columns = masked(np.array([term for term, _ in terms], np.float32), mask)
    columns /= np.sqrt(np.square(columns).sum(axis=(1, 2), keepdims=True)) + 1e-6
    return columns, np.array([ridge for _, ridge in terms])
