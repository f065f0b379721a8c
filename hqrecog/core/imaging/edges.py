"""Edge fields: colour gradients scaled to about unit length.

Light, shade and blur change an edge's strength far more than its direction, and an occluder's edges count no more
than the object's own. So correlation of these fields is robust without a threshold.
"""

from functools import partial

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.imaging.resample import blur, mix

# Brightness and two colour differences. Orthonormal, so that distances are those of RGB.
OPPONENT = (np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)
NEIGHBOURHOOD = 0.05  # of the width: edges are scaled by the energy this near, so a strong edge mutes its halo
FAINT = 0.5  # edges under this share of a typical one fade out; lower lets noise in, higher loses dim strokes
LEAST_EDGE = 2e-4  # keeps a flat image at zero


def opponent(images: Floats) -> Floats:
    return mix(OPPONENT, images) if images.shape[-3] == 3 else images


def gradients(images: Floats) -> tuple[Floats, Floats]:
    """The two diagonal differences (k, 2, channels, height, width), and their energy (k, height, width).

    Diagonals share a centre and need only contiguous subtractions. The last row and column are zero.
    """
    count, channels, height, width = images.shape
    flat = images.reshape(count, -1)
    field = np.empty((count, 2, flat.shape[1]), np.float32)
    np.subtract(flat[:, width + 1 :], flat[:, : -width - 1], out=field[:, 0, : -width - 1])
    np.subtract(flat[:, 1:-width], flat[:, width:-1], out=field[:, 1, : -width - 1])
    shaped = field.reshape(count, 2, channels, height, width)
    shaped[..., -1, :] = shaped[..., -1] = 0
    planes = field.reshape(count, 2 * channels, -1)
    return shaped, np.einsum("kcn,kcn->kn", planes, planes).reshape(count, height, width)


def faint_edge(images: Floats, share: float = 1.0) -> Floats:
    """The strength (k,) below which an edge counts as noise, judged in the central `share` of each image."""
    rim = round(images.shape[-1] * (1 - share) / 2)
    centre = images[..., rim : images.shape[-2] - rim, rim : images.shape[-1] - rim]
    strengths = np.sqrt(gradients(centre)[1][:, :-1, :-1]).reshape(len(images), -1)
    # The median ignores an occluder's edges; the mean matters where a clean image is mostly flat.
    median = np.partition(strengths, strengths.shape[1] // 2, axis=1)[:, strengths.shape[1] // 2]
    return np.asarray(FAINT * np.maximum(median, 0.5 * strengths.mean(axis=1)) + LEAST_EDGE, np.float32)


def edge_field(images: Floats, faint: Floats, spread: float) -> Floats:
    """Fields (k, 2 × channels, height, width) of opponent images, scaled by the energy within `spread` pixels."""
    field, energy = gradients(images)
    energy += blur(energy, spread)
    energy += 2 * np.square(faint)[:, None, None]
    field *= (np.float32(2**0.5) / np.sqrt(energy, out=energy))[:, None, None]
    return field.reshape(len(images), -1, *images.shape[2:])


def unsigned(field: Floats) -> Floats:
    """Edge directions with the sign dropped (doubled angles), (k, 2, height, width).

    An outline is darker or lighter than its background, so only these can match it.
    """
    first, second = field[:, : field.shape[1] // 2], field[:, field.shape[1] // 2 :]
    doubled, dot = np.empty((len(field), 2, *field.shape[2:]), field.dtype), partial(np.einsum, "kcyx,kcyx->kyx")
    np.subtract(dot(first, first), dot(second, second), out=doubled[:, 0])
    np.multiply(dot(first, second), 2, out=doubled[:, 1])
    return doubled
