"""Normalised correlation."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.linear import squared_norms

QUIET = 4e-4  # energy a pixel that is noise: a nearly flat or colourless image correlates with nothing


def normalised(product: Floats, energy: Floats, quiet: float = 1e-6) -> Floats:
    """An inner product over the root of `energy`, the product of the squared norms. Below `quiet` it fades to 0."""
    return np.asarray(product / np.sqrt(energy + quiet))


def products(seen: Floats, expected: Floats, weights: Floats) -> Floats:
    """(k, 3, pixels): seen·seen, seen·expected and expected·expected of (k, features, pixels), weighted."""
    sums = np.empty((len(seen), 3, seen.shape[2]), np.result_type(seen, expected, weights))
    for row, pair in enumerate([(seen, seen), (seen, expected), (expected, expected)]):
        np.einsum("kcn,kcn->kn", *pair, out=sums[:, row])
    sums *= weights
    return sums


def correlation(sums: Floats, quiet: float = 1e-6) -> Floats:
    """From `products` (k, 3, ...) that have been summed or blurred over pixels."""
    return normalised(sums[:, 1], sums[:, 0] * sums[:, 2], quiet)


@dataclass(frozen=True)
class Bank:
    """Templates that are compared with many fields at once, each within its own outline."""

    templates: Floats  # (count, features × pixels), weighted and of unit norm
    weights: Floats  # (count, pixels)

    @staticmethod
    def of(fields: Floats, weights: Floats) -> "Bank":
        energy = ((squared_norms(fields) + QUIET) * weights).sum(axis=1, keepdims=True)
        return Bank(normalised((fields * weights[:, None]).reshape(len(fields), fields[0].size), energy), weights)

    @staticmethod
    def join(banks: Iterable["Bank"], count: int) -> "Bank":
        """Banks of `count` templates in all, taken one at a time to bound the memory."""
        done = 0
        for bank in banks:
            if not done:
                joined = Bank(*(np.empty((count, x.shape[1]), np.float32) for x in (bank.templates, bank.weights)))
            rows, done = slice(done, done + len(bank.weights)), done + len(bank.weights)
            joined.templates[rows], joined.weights[rows] = bank.templates, bank.weights
        return joined

    def correlate(self, fields: Floats, index: Ints | slice = slice(None)) -> Floats:
        """(k, templates) for fields (k, features, pixels)."""
        energy = (squared_norms(fields) + QUIET) @ self.weights[index].T
        return normalised(fields.reshape(len(fields), fields[0].size) @ self.templates[index].T, energy, 1e-3)
