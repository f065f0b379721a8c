"""Weighted least squares for a batch of targets that share one linear model. Both papers stand on it."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import DTypeLike

from hqrecog.core.arrays import Floats, Ints

MAX_PRODUCTS = 1 << 22  # floats in a table of outer products; past this, memory matters more than the time it saves
SMALL_PRODUCTS = 1 << 19  # a table up to this size stays with its design; only a few larger ones are kept
DAMPING = 1e-6  # keeps collinear columns solvable in float32; it shortens a step and leaves the minimiser alone


def weighted_gram(columns: Floats, weights: Floats) -> Floats:
    """Uᵀ B U, (p, p), for columns (p, channels, pixels) and one weight a pixel."""
    size = columns[:1].size
    return (columns * weights).reshape(len(columns), size) @ columns.reshape(len(columns), size).T


def solve(grams: Floats, moments: Floats, damping: float = DAMPING) -> Floats:
    """The solutions (batch, p, k) of normal equations, finite even where they are singular. Overwrites `grams`."""
    diagonal = np.einsum("bii->bi", grams)
    diagonal += damping * diagonal + damping**2
    return np.linalg.solve(grams, moments)


def squared_norms(residuals: Floats) -> Floats:
    """Over the channels: (batch, channels, pixels) to (batch, pixels)."""
    return np.asarray(np.einsum("bcn,bcn->bn", residuals, residuals))


class Design:
    """Columns (p, channels, pixels), with a quadratic penalty `ridge` (p,) on their coefficients."""

    def __init__(self, columns: Floats, ridge: Floats | None = None, dtype: DTypeLike = np.float32) -> None:
        self.columns = np.ascontiguousarray(columns, dtype)
        self.count, self.channels, self.pixels = columns.shape
        self.matrix = self.columns.reshape(self.count, self.channels * self.pixels)
        self.ridge = np.zeros(self.count, dtype) if ridge is None else ridge.astype(dtype)
        self._penalty = np.diag(self.ridge)

    @cached_property
    def _products(self) -> tuple[Floats, Ints]:
        return _outer_products(self)

    @cached_property
    def plain_gram(self) -> Floats:
        return np.asarray(self.matrix @ self.matrix.T)

    def gram(self, weights: Floats) -> Floats:
        """(batch, p, p) for weights (batch, pixels). A table of outer products makes it one matrix product."""
        size = self.pixels * self.count**2 // 2
        if not 0 < size <= MAX_PRODUCTS or (size > SMALL_PRODUCTS and len(weights) == 1):
            return np.stack([weighted_gram(self.columns, row) for row in weights])
        table, unpack = self._products if size <= SMALL_PRODUCTS else _large_products(self)
        return (weights @ table.T).take(unpack, axis=1)

    def residuals(self, values: Floats, coefficients: Floats) -> Floats:
        """(batch, channels, pixels). `values` may be one target for the whole batch."""
        fitted = coefficients.astype(self.matrix.dtype, copy=False) @ self.matrix
        fitted = fitted.reshape(len(coefficients), self.channels, self.pixels)
        return np.asarray(np.subtract(values, fitted, out=fitted))

    def step(
        self,
        residuals: Floats,
        weights: Floats,
        coefficients: Floats,
        damping: float = DAMPING,
        grams: Floats | None = None,
    ) -> Floats:
        """The change of coefficients that minimises the weighted squares. Overwrites `residuals`.

        Solving for the change, not the coefficients, lets each iteration correct the error of the last: that of
        rounding, and that of `grams` which are only near those of the weights.
        """
        grams = self.gram(weights) if grams is None else grams
        residuals *= weights[:, None]
        gradient = residuals.reshape(len(weights), -1) @ self.matrix.T - self.ridge * coefficients
        return solve(grams + self._penalty, gradient[..., None], damping)[..., 0]


def _outer_products(design: Design) -> tuple[Floats, Ints]:
    """Each pixel's outer product, summed over channels and packed as a triangle; and the index that unpacks it."""
    rows, columns = np.triu_indices(design.count)
    unpack = np.empty((design.count, design.count), np.intp)
    unpack[rows, columns] = unpack[columns, rows] = np.arange(len(rows))
    table = [np.einsum("cn,pcn->pn", column, design.columns[row:]) for row, column in enumerate(design.columns)]
    return np.concatenate(table), unpack


_large_products = lru_cache(8)(_outer_products)
