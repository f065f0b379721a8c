"""Dahyot, Charbonnier and Heitz's method, transcribed plainly in float64, one image at a time.

It shares no code with the product, which is tested and timed against it. Equation numbers are the paper's.
"""

from typing import NamedTuple

import numpy as np

# Each stage's weight b = ρ′/2x as a function of x², and its scale over HS's, which matches the inflexions of b.
STAGES = {
    "HS": (lambda x2: 1 / np.sqrt(1 + x2), 1.0),
    "HL": (lambda x2: 1 / (1 + x2), np.sqrt(3 / 2)),
    "GM": (lambda x2: 1 / (1 + x2) ** 2, np.sqrt(5 / 2)),
}


class Eigenspace(NamedTuple):
    mean: np.ndarray  # (channels, pixels)
    basis: np.ndarray  # (t, channels, pixels), orthonormal
    coordinates: np.ndarray  # (N, t), of the training images


class Fit(NamedTuple):
    coefficients: np.ndarray  # (t,)
    sigma: float
    weights: np.ndarray  # (pixels,)
    iterations: int


def triangle(height, width):
    """The pixels whose centres lie in the upright triangle that fills the frame."""
    y, x = np.mgrid[:height, :width] + 0.5
    return np.abs(2 * x / width - 1) <= y / height


def normalise(images):
    """Masked images (..., channels, pixels) with zero mean and unit norm each."""
    centred = np.asarray(images, np.float64)
    centred = centred - centred.mean(axis=(-2, -1), keepdims=True)
    return centred / np.linalg.norm(centred, axis=(-2, -1), keepdims=True)


def eigenspace(images, energy=0.9):
    """The fewest principal components that hold `energy` of the masked images (N, channels, pixels), normalised."""
    images = normalise(images)
    mean = images.mean(axis=0)
    left, singular, right = np.linalg.svd((images - mean).reshape(len(images), -1), full_matrices=False)
    count = min(np.searchsorted(np.cumsum(singular**2), energy * np.sum(singular**2)) + 1, len(images) - 1)
    return Eigenspace(mean, right[:count].reshape(count, *mean.shape), (left * singular)[:, :count])


def chain(basis, values, tolerance=1e-6, a=0.5, floor=1e-12, limit=10_000):
    """Q, HS, HL and GM in continuation, as {stage: Fit}, on `values`: a normalised image less the mean.

    The basis need not be orthonormal. A stage ends with the first step that moves the coefficients by at most
    `tolerance` times the norm of `values`, and σ by at most `tolerance` of itself.
    """
    basis, values = np.asarray(basis, np.float64), np.asarray(values, np.float64)
    u, e = basis.reshape(len(basis), -1), values.ravel()

    def squared_residuals(c):  # eq. 10
        return ((e - c @ u).reshape(values.shape) ** 2).sum(axis=0)

    def solve(b):  # eq. 4
        weighted = (basis * b).reshape(u.shape)
        return np.linalg.solve(weighted @ u.T, weighted @ e)

    b = np.ones(values.shape[1])
    c = solve(b)
    sigma = max(np.sqrt(squared_residuals(c).mean()), floor)
    fits = {"Q": Fit(c, sigma, b, 1)}
    for stage, (weight, ratio) in STAGES.items():
        if stage != "HS":
            sigma = ratio * fits["HS"].sigma
        iterations, settled = 0, False
        while not settled and iterations < limit:  # eq. 5 and 9
            c_before, sigma_before = c, sigma
            b = weight(squared_residuals(c) / sigma**2)
            c = solve(b)
            if stage == "HS":  # eq. 8, where χ = 2 − 2b
                sigma = max(sigma * np.sqrt(np.mean(2 - 2 * b) / a), floor)
            still = np.linalg.norm(c - c_before) <= tolerance * np.linalg.norm(e)
            iterations, settled = iterations + 1, still and abs(sigma - sigma_before) <= tolerance * sigma
        fits[stage] = Fit(c, sigma, weight(squared_residuals(c) / sigma**2), iterations)
    return fits


def nearest(coordinates, coefficients):
    """The index of the closest training image, d1, d2 and the contrast C."""
    distances = np.linalg.norm(coordinates - coefficients, axis=1)
    first, second = np.argsort(distances)[:2]
    return first, distances[first], distances[second], 100 * (1 - distances[first] / distances[second])
