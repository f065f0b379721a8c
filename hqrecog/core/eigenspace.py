"""Masked, normalised PCA (section 2 of the paper)."""

from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints

FLAT = 1e-3  # an RMS contrast below a quarter of an 8-bit level is no contrast
RANK_TOLERANCE = 1e-6  # variance, as a share of the largest, below which a direction is float32 rounding
MAX_SAMPLES = 1500  # images that a basis is estimated from; more cost cubic time and barely move it


@dataclass(frozen=True)
class Eigenspace:
    """One family's eigenspace. Vectors hold the masked pixels only: (channels, pixels)."""

    mask: Flags  # (height, width)
    mean: Floats
    basis: Floats  # (components, channels, pixels), orthonormal
    members: Ints  # indices of the model's images
    energy: float  # the share of the members' variance that the basis holds

    def project(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Coordinates (k, components) of normalised vectors, and each one's squared distance from the space."""
        centred = (vectors - self.mean).reshape(len(vectors), self.mean.size)
        coordinates = centred @ self.basis.reshape(len(self.basis), self.mean.size).T
        return coordinates, np.maximum(np.einsum("kd,kd->k", centred, centred) - (coordinates**2).sum(axis=1), 0)

    def picture(self, vectors: Floats, outside: float) -> Floats:
        """Vectors (..., pixels) laid out as images (..., height, width)."""
        images = np.full((*vectors.shape[:-1], *self.mask.shape), outside, np.float32)
        images[..., self.mask] = vectors
        return images


def masked(images: Floats, mask: Flags) -> Floats:
    """The pixels of (..., height, width) that lie in `mask`, as (..., pixels)."""
    return images.reshape(*images.shape[:-2], mask.size).take(np.flatnonzero(mask), axis=-1)


def normalise(vectors: Floats) -> tuple[Floats, Floats]:
    """Vectors (k, channels, pixels) with zero mean and unit norm, and the norms (k,) that they had."""
    centred = vectors - vectors.mean(axis=(1, 2), keepdims=True)
    norms = np.maximum(np.sqrt(np.einsum("kcn,kcn->k", centred, centred)), FLAT * vectors.shape[2] ** 0.5)
    centred *= 1 / norms[:, None, None]
    return centred, norms


def principal_axes(rows: Floats) -> tuple[Floats, Floats]:
    """Orthonormal axes (rank, d) of `rows` (k, d) about the origin, and their energies, largest first.

    The k×k Gram matrix has the nonzero eigenvalues of the d×d covariance, which is never formed.
    """
    rows = rows.astype(np.float64)
    energies, vectors = np.linalg.eigh(rows @ rows.T)
    keep = np.flatnonzero(energies > RANK_TOLERANCE * max(energies[-1], RANK_TOLERANCE))[::-1]
    axes = (vectors[:, keep] / np.sqrt(energies[keep])).T @ rows
    peaks = np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1)
    return (axes * np.sign(peaks)).astype(np.float32), energies[keep]  # a fixed sign makes models reproducible


def evenly(indices: Ints, most: int) -> Ints:
    """At most `most` of the indices, evenly spaced."""
    return np.asarray(indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(int)])


def fit_eigenspace(vectors: Floats, mask: Flags, members: Ints, energy: float, most: int) -> Eigenspace:
    """The fewest components, up to `most`, that hold `energy` of the variance of normalised `vectors`."""
    mean = vectors.mean(axis=0)
    axes, energies = principal_axes((vectors - mean).reshape(len(vectors), -1))
    held = np.cumsum(energies) / energies.sum() if len(axes) else energies
    count = min(int(np.searchsorted(held, energy - 1e-9)) + 1, most, len(axes))
    share = float(held[count - 1]) if count else 1.0
    return Eigenspace(mask, mean, axes[:count].reshape(count, *mean.shape).copy(), members, share)
