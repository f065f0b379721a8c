"""Weighted least squares for a batch of targets. Both papers stand on it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from hqrecog.core.arrays import Flags, Floats, Ints

MAX_PRODUCTS = 1 << 22  # floats in a table of outer products; past this, memory matters more than the time it saves
SMALL_PRODUCTS = 1 << 19  # a table up to this size stays with its design; only a few larger ones are kept
ROUGH_WEIGHTS = 512  # the fewest from which a rough Gram matrix is formed; fewer cost iterations
FEW_ROWS = 8  # up to so many, a product for each is quicker than one for all
PANEL = 4  # BLAS takes rows in fours, and any that are left over slowly
DAMPING = 1e-6  # keeps collinear columns solvable in float32; it shortens a step and leaves the minimiser alone


def inner_products(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix.T`. For a few rows, BLAS would spend longer on packing the matrix than on the products."""
    return np.asarray((matrix @ rows[..., None])[..., 0] if len(rows) <= FEW_ROWS else (matrix @ rows.T).T)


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


class Regression(ABC):
    """A linear model for each row of a batch, with a quadratic penalty `ridge` on its `count` coefficients."""

    count: int
    channels: int
    pixels: int
    ridge: Floats  # (count,) or (batch, count)

    @abstractmethod
    def rows(self, index: Flags | slice) -> "Regression":
        """For that part of the batch."""

    @abstractmethod
    def gram(self, weights: Floats) -> Floats:
        """(batch, count, count) for weights (batch, pixels)."""

    @abstractmethod
    def rough_gram(self, weights: Floats) -> Floats:
        """Nearly `gram`, from the mean weight of each run of neighbouring pixels."""

    @abstractmethod
    def fitted(self, coefficients: Floats) -> Floats:
        """(batch, channels × pixels)."""

    @abstractmethod
    def moments(self, values: Floats) -> Floats:
        """(batch, count): the products of the columns with `values` (batch, channels × pixels)."""

    def residuals(self, values: Floats, coefficients: Floats) -> Floats:
        """(batch, channels, pixels). `values` may be one target for the whole batch."""
        fitted = self.fitted(coefficients.astype(self.ridge.dtype, copy=False))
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
        """The change of coefficients that minimises the weighted squares. Overwrites `residuals` and `grams`.

        Solving for the change, not the coefficients, lets each iteration correct the error of the last: that of
        rounding, and that of `grams` which are only near those of the weights.
        """
        grams = self.gram(weights) if grams is None else grams
        residuals *= weights[:, None]
        gradient = self.moments(residuals.reshape(len(weights), -1)) - self.ridge * coefficients
        np.einsum("bii->bi", grams)[:] += self.ridge
        return solve(grams, gradient[..., None], damping)[..., 0]


class Design(Regression):
    """The same columns (count, channels, pixels) for every row."""

    def __init__(self, columns: Floats, ridge: Floats | None = None, dtype: DTypeLike = np.float32) -> None:
        self.count, self.channels, self.pixels = columns.shape
        self._padded: Floats = np.zeros((-(-self.count // PANEL) * PANEL, self.channels * self.pixels), dtype)
        self.matrix = self._padded[: self.count]
        self.columns = self.matrix.reshape(columns.shape)
        self.columns[:] = columns
        self.ridge = np.zeros(self.count, dtype) if ridge is None else ridge.astype(dtype)
        self.run = self.pixels // ROUGH_WEIGHTS

    @cached_property
    def _products(self) -> tuple[Floats, Ints]:
        return _outer_products(self)

    @cached_property
    def _in_runs(self) -> "Design":
        """With each run of pixels as the channels of one."""
        padded = np.pad(self.columns, ((0, 0), (0, 0), (0, -self.pixels % self.run)))
        runs = [padded[..., start :: self.run] for start in range(self.run)]
        return Design(np.concatenate(runs, axis=1), dtype=padded.dtype)

    def rows(self, index: Flags | slice) -> "Design":
        return self

    def gram(self, weights: Floats) -> Floats:
        """A table of outer products makes it one matrix product."""
        size = self.pixels * self.count**2 // 2
        if not 0 < size <= MAX_PRODUCTS or (size > SMALL_PRODUCTS and len(weights) == 1):
            return np.stack([weighted_gram(self.columns, row) for row in weights])
        table, unpack = self._products if size <= SMALL_PRODUCTS else _large_products(self)
        return inner_products(weights, table).take(unpack, axis=1)

    def rough_gram(self, weights: Floats) -> Floats:
        if self.run < 2:
            return self.gram(weights)
        whole, mean = self.pixels // self.run * self.run, np.full(self.run, 1 / self.run, weights.dtype)
        means = weights[:, :whole].reshape(len(weights), -1, self.run) @ mean
        return self._in_runs.gram(np.hstack([means, weights[:, whole : whole + 1]]))

    def fitted(self, coefficients: Floats) -> Floats:
        return np.asarray(coefficients @ self.matrix)

    def moments(self, values: Floats) -> Floats:
        return inner_products(values, self._padded)[:, : self.count]


class Designs(Regression):
    """A design for each row, all of one shape, so that photos of different things share every step but the products.

    Rows with the same design should lie together.
    """

    def __init__(self, each: Sequence[Design]) -> None:
        self.each, self.count, self.channels, self.pixels = each, each[0].count, each[0].channels, each[0].pixels
        starts = [at for at, design in enumerate(each) if not at or design is not each[at - 1]]
        self.runs = [(each[start], slice(start, stop)) for start, stop in pairwise([*starts, len(each)])]
        self.ridge = np.array([design.ridge for design in each])

    def rows(self, index: Flags | slice) -> "Designs":
        return Designs([self.each[at] for at in np.arange(len(self.each))[index].tolist()])

    def gram(self, weights: Floats) -> Floats:
        return np.concatenate([design.gram(weights[run]) for design, run in self.runs])

    def rough_gram(self, weights: Floats) -> Floats:
        return np.concatenate([design.rough_gram(weights[run]) for design, run in self.runs])

    def fitted(self, coefficients: Floats) -> Floats:
        return np.concatenate([design.fitted(coefficients[run]) for design, run in self.runs])

    def moments(self, values: Floats) -> Floats:
        return np.concatenate([design.moments(values[run]) for design, run in self.runs])


def _outer_products(design: Design) -> tuple[Floats, Ints]:
    """Each pixel's outer product, summed over channels and packed as a triangle; and the index that unpacks it."""
    rows, columns = np.triu_indices(design.count)
    unpack = np.empty((design.count, design.count), np.intp)
    unpack[rows, columns] = unpack[columns, rows] = np.arange(len(rows))
    table = [np.einsum("cn,pcn->pn", column, design.columns[row:]) for row, column in enumerate(design.columns)]
    return np.concatenate(table), unpack


_large_products = lru_cache(8)(_outer_products)
