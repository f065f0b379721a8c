"""Normalised correlation."""

from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.linear import squared_norms


def normalised(product: Floats, energy: Floats, quiet: float = 1e-6) -> Floats:
    """An inner product over the root of `energy`, the product of the squared norms. Below `quiet` it fades to 0."""
    return np.asarray(product / np.sqrt(energy + quiet))


def products(seen: Floats, expected: Floats, weights: Floats) -> Floats:
    """(k, 3, pixels): seen·seen, seen·expected and expected·expected of (k, features, pixels), weighted."""
    pairs = (seen, seen), (seen, expected), (expected, expected)
    return np.asarray(np.stack([np.einsum("kcn,kcn->kn", *pair) for pair in pairs], axis=1) * weights)


def correlation(sums: Floats, quiet: float = 1e-6) -> Floats:
    """From `products` (k, 3, ...) that have been summed or blurred over pixels."""
    return normalised(sums[:, 1], sums[:, 0] * sums[:, 2], quiet)


@dataclass(frozen=True)
class Bank:
    """Templates that are compared with many fields at once, each within its own outline."""

    templates: Floats  # (count, features × pixels), weighted and of unit norm
    weights: Floats  # (count, pixels)

    def correlate(self, fields: Floats, index: Ints | slice = slice(None)) -> Floats:
        """(k, templates) for fields (k, features, pixels)."""
        energy = squared_norms(fields) @ self.weights[index].T
        return normalised(fields.reshape(len(fields), -1) @ self.templates[index].T, energy, 1e-3)
