"""Masked, normalised PCA (section 2 of the paper)."""

from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints

FLAT = 1e-3  # an RMS contrast below a quarter of an 8-bit level is no contrast
RANK_TOLERANCE = 1e-6  # variance, as a share of the largest, below which a direction is float32 rounding
BLOCK = 4096  # columns taken to float64 at a time, which bounds the extra memory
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


def masked(images: Floats, mask: Flags) -> Floats:
    """The pixels of (..., height, width) that lie in `mask`, as (..., pixels)."""
    return images.reshape(*images.shape[:-2], mask.size).take(np.flatnonzero(mask), axis=-1)


def unmasked(vectors: Floats, mask: Flags, outside: float = 0.0) -> Floats:
    """Vectors (..., pixels) laid out as images (..., height, width)."""
    images = np.full((*vectors.shape[:-1], *mask.shape), outside, np.float32)
    images[..., mask] = vectors
    return images


def normalise(vectors: Floats) -> tuple[Floats, Floats]:
    """Vectors (k, channels, pixels) with zero mean and unit norm, and the norms (k,) that they had."""
    flat = vectors.reshape(len(vectors), vectors.shape[1] * vectors.shape[2])
    centred = flat - np.einsum("kd->k", flat)[:, None] / flat.shape[1]
    norms = np.maximum(np.sqrt(np.vecdot(centred, centred)), FLAT * vectors.shape[2] ** 0.5)
    centred *= 1 / norms[:, None]
    return centred.reshape(vectors.shape), norms


def contrast(images: Floats) -> Floats:
    """The RMS length (k,) of the pixels' deviations from the mean value."""
    return np.asarray(np.maximum(images.std(axis=(1, 2, 3)) * images.shape[1] ** 0.5, FLAT))


def principal_axes(rows: Floats, energy: float, most: int) -> tuple[Floats, float]:
    """The fewest orthonormal axes (t, d), up to `most`, that hold `energy` of `rows` (k, d); and the share they hold.

    The k×k Gram matrix has the nonzero eigenvalues of the d×d covariance, which is never formed.
    """
    blocks = np.split(rows, range(BLOCK, rows.shape[1], BLOCK), axis=1)
    energies, vectors = np.linalg.eigh(sum((wide := block.astype(float)) @ wide.T for block in blocks))
    keep = np.flatnonzero(energies > RANK_TOLERANCE * max(energies[-1], RANK_TOLERANCE))[::-1]
    if not len(keep):
        return rows[:0], 1.0
    held = np.cumsum(energies[keep]) / energies[keep].sum()
    keep = keep[: min(int(np.searchsorted(held, energy - 1e-9)) + 1, most)]
    axes = np.hstack([(vectors[:, keep] / np.sqrt(energies[keep])).T @ block for block in blocks])
    axes *= np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1))  # for reproducible models
    return axes.astype(np.float32), min(float(held[len(keep) - 1]), 1.0)


def evenly(indices: Ints, most: int) -> Ints:
    """At most `most` of the indices, evenly spaced."""
    return np.asarray(indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(int)])


def fit_eigenspace(vectors: Floats, mask: Flags, members: Ints, energy: float, most: int) -> Eigenspace:
    """The eigenspace of normalised `vectors` (k, channels, pixels)."""
    mean = vectors.mean(axis=0)
    axes, share = principal_axes((vectors - mean).reshape(len(vectors), -1), energy, most)
    return Eigenspace(mask, mean, axes.reshape(len(axes), *mean.shape), members, share)
