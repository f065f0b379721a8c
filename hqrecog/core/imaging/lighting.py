"""Extra columns of the regression, for what light, lens and a slightly wrong pose do to an image."""

import numpy as np

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.hq.eigenspace import masked
from hqrecog.core.imaging.resample import blur, grid
from hqrecog.core.linear import Design

# Penalties on the coefficients of unit columns. Without one on colour, a blue drawing passes for a red one.
SHADE_RIDGE, COLOUR_RIDGE, BLUR_RIDGE, POSE_RIDGE = 0.02, 0.05, 0.005, 0.02


def lit_design(axes: Floats, ridge: float, mean: Floats, image: Floats, mask: Flags, *, offsets_only: bool) -> Design:
    """The regression on `axes` (k, channels, pixels) with that `ridge`, on `mean`, and on unit columns for `image`.

    The coefficient of `mean` is the gain. After it come an offset a channel, shading across and down, blur, the six
    tangents of an affine warp and, in colour, saturation and white balance.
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
    terms = terms[: len(image) if offsets_only else None]
    columns = masked(np.array([term for term, _ in terms], np.float32), mask)
    columns /= np.sqrt(np.square(columns).sum(axis=(1, 2), keepdims=True)) + 1e-6
    ridges = [ridge] * len(axes) + [0] + [each for _, each in terms]
    return Design(np.concatenate([axes, mean[None], columns]), np.array(ridges))
