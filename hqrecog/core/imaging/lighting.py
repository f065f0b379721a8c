"""Extra columns of the regression, for what light, lens and a slightly wrong pose do to an image."""

import numpy as np

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.hq.eigenspace import FLAT, masked, unmasked
from hqrecog.core.imaging.resample import blur, grid, halved
from hqrecog.core.linear import Design

# Penalties on the coefficients of unit columns. Without one on colour, a blue drawing passes for a red one.
SHADE_RIDGE, COLOUR_RIDGE, BLUR_RIDGE, POSE_RIDGE = 0.02, 0.05, 0.005, 0.02
FREE_RIDGE, SLIGHT_RIDGE = 0.001, 0.01  # for one drawing alone: on what cameras do much, and a little
BLUR_COLUMNS = slice(1, 3)  # of `camera_design`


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
    columns, ridges = _unit(terms[: len(image) if offsets_only else None], mask)
    return Design(np.concatenate([axes, mean[None], columns]), np.concatenate([[ridge] * len(axes), [0], ridges]))


def camera_design(drawing: Floats, mask: Flags) -> Design:
    """The regression of a poor photo on one sharp opponent drawing (channels, side, side), at half its resolution.

    Its columns fill the frame, with 0 off the `mask`. The first is the drawing's brightness. Colours may fade freely,
    but turn only a little.
    """
    soft, softer, light = blur(drawing, 1.0), blur(drawing, 1.7), drawing[:1]
    x, y, _ = grid(drawing.shape[1:]).reshape(3, *drawing.shape[1:])
    grey, *colours = channels = np.eye(len(drawing), dtype=np.float32)[:, :, None, None]
    centred = soft - masked(halved(soft), mask).mean(axis=1)[:, None, None]
    down, across = np.gradient(soft, axis=(1, 2))
    terms = [(grey * centred, 0.0), (softer - soft, FREE_RIDGE), (blur(drawing, 3.0) - softer, FREE_RIDGE)]
    terms += [(channel * np.ones_like(x), 0.0) for channel in channels]
    terms += [(grey * (blur(light**2, reach) - blur(light, reach) ** 2), FREE_RIDGE) for reach in (1.3, 2.3)]  # bloom
    slight = [soft * x, soft * y, across, down, grey * centred**2]
    slight.append(np.gradient(across, axis=2) - np.gradient(down, axis=1))  # blur in one direction
    if colours:
        tint = blur(centred, 1.1) * (1 - grey)
        terms.append((tint, FREE_RIDGE))
        slight += [colours[1] * tint[1] - colours[0] * tint[2], *(colour * centred[0] for colour in colours)]
        slight += [grey * each for each in (np.hypot(soft[1], soft[2]), tint[1], tint[2])]  # inks differ in lightness
    terms += [(each, SLIGHT_RIDGE) for each in slight]
    columns, ridges = _unit([(halved(term), ridge) for term, ridge in terms], mask)
    return Design(unmasked(columns, mask).reshape(*columns.shape[:2], -1), ridges)


def _unit(terms: list[tuple[Floats, float]], mask: Flags) -> tuple[Floats, Floats]:
    """Images with their ridges, as columns of unit norm. One that is all but zero stays so."""
    columns = masked(np.array([term for term, _ in terms], np.float32), mask)
    columns /= np.maximum(np.linalg.norm(columns, axis=(1, 2), keepdims=True), FLAT * mask.sum() ** 0.5)
    return columns, np.array([ridge for _, ridge in terms])
