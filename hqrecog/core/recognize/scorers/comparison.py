"""A small convolutional network that compares any drawing with a photo registered to it. It knows no label.

It learnt from made-up catalogues what cameras, makers and covers do to an object, and what they never do.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hqrecog.core.arrays import Floats
from hqrecog.core.catalogue.gallery import STENCILS
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import warp
from hqrecog.core.recognize.closeup import BORDER, CloseUp, mean
from hqrecog.core.recognize.evidence import Evidence, Layer

OUTPUTS = "same", "object", "defaced"  # log odds against another object, against clutter, and of a cover
STRIDES = 2, 2, 1, 2, 1  # of the convolutions; dense layers follow
PLANES, CHROMA = 12, (slice(1, 3), slice(5, 7))  # the network's inputs, and those of the photo's and drawing's colours
CONTEXT = 1.6  # frames across: what lies beside a letter shows that it is one
LIMIT = 3.5  # of the values, in times the object's contrast: a sky is far brighter than a sign
CHUNK = 8  # pairs at once, to stay in the cache
DIM, FLAT = 0.08, 0.003  # added to that contrast, as a share of the brightness and as it is


def _standardised(images: Floats, context: Floats, inside: Floats) -> Floats:
    """Opponent images, and a plane of brightness after them, by the level and the contrast `inside` the object."""
    level = mean(images[:, 0], inside)[:, None, None]
    planes = np.concatenate([images, context], axis=1)
    planes[:, 0] -= level
    planes[:, images.shape[1] :] -= level[:, None]
    spread = mean(np.linalg.norm(planes[:, : images.shape[1]], axis=1), inside)[:, None, None]
    planes /= (spread + DIM * np.abs(level) + FLAT)[:, None]
    return np.asarray(planes / np.sqrt(1 + np.square(planes / LIMIT)))


def planes(view: CloseUp) -> Floats:
    """(k, side, side, PLANES): the photo, its context, the drawing, its coverage, their edges and the bending."""
    grid, pairs, channels, side = view.grid, view.pairs, view.grid.gallery.channels, view.surroundings.shape[-1]
    images, which = np.unique(pairs.image, return_inverse=True)
    stack = np.zeros((len(which), PLANES, side, side), np.float32)
    framed, coverage, drawings = (
        stack[..., BORDER:-BORDER, BORDER:-BORDER],
        grid.coverage(images),
        grid.drawings(images),
    )
    framed[:, 7] = coverage[which]
    wider, light = pairs.pose @ Pose.zoom(np.full(2, CONTEXT)), np.ascontiguousarray(view.patches.images[:, :1])
    context = warp(light, pairs.photo, wider, (side, side), grid.shape)
    stack[:, [*range(channels), 3]] = _standardised(view.surroundings, context, stack[:, 7])
    framed[:, 4 : 4 + channels] = (_standardised(drawings, drawings[:, :0], coverage) * coverage[:, None])[which]
    framed[np.isin(grid.gallery.kinds[pairs.image], STENCILS), 7] *= -1
    framed[:, 8:11], framed[:, 11] = view.square(view.products), np.linalg.norm(view.flow, axis=1)
    return stack.transpose(0, 2, 3, 1)


def forward(layers: Sequence[Layer], values: Floats) -> Floats:
    """(k, OUTPUTS) from `planes`."""
    for (kernel, bias), stride in zip(layers, STRIDES, strict=False):
        padded = np.zeros(np.add(values.shape, (0, 2, 2, 0)), np.float32)
        padded[:, 1:-1, 1:-1] = values
        windows = sliding_window_view(padded, kernel.shape[:3], (1, 2, 3))[:, ::stride, ::stride]
        values = windows.reshape(-1, kernel[..., 0].size) @ kernel.reshape(-1, len(bias)) + bias
        values = np.maximum(values, 0, out=values).reshape(*windows.shape[:3], -1)
    (hidden, offsets), (last, bias) = layers[len(STRIDES) :]
    pooled = np.hstack([values.mean(axis=(1, 2)), values.max(axis=(1, 2))])
    return np.asarray(np.maximum(pooled @ hidden + offsets, 0) @ last + bias)


def comparison(layers: Sequence[Layer], view: CloseUp) -> Evidence:
    blocks = np.split(planes(view), range(CHUNK, len(view.pairs.photo), CHUNK))
    return dict(zip(OUTPUTS, np.vstack([forward(layers, block) for block in blocks]).T, strict=True))
