"""The local model of the residuals' magnitudes: the inlier law on a flat background, in a window of a few σ.

Magnitudes are counted on a geometric grid, so a window has the same cells at every level and one table serves all.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.scale.law import Law

LEVEL = float(np.log(2)) / 4  # the grid's step in log σ: finer costs time, coarser costs precision
CELL_SHARES = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96, 0.99)  # where a window is cut, as quantiles of the law
TAIL_CUTS = (6, 7, 8, 10, 12, 14, 16)  # further cuts, in levels above σ
SHARES = 0.9995 * np.sin(np.linspace(0.1, np.pi / 2, 121)) ** 2  # the peak's share of a window; the last is "all"
COARSE = slice(None, None, 5)  # the SHARES that are enough for a search
OFFSETS = np.linspace(-4, 3, 43)  # in levels: where a fit looks for σ around its window's own level
RIVAL_LEVELS = (5, 8, 16)  # wider laws that must not explain a peak's window as well as the peak does
BACKGROUND_COST = 3.0  # log-likelihood that a background must earn: keeps a small clean sample whole
MISFIT, MISFIT_A_ROW = 12.0, 0.001  # log-likelihood lost to chance, and to an inexact law, in a window that fits


@dataclass(frozen=True)
class Window:
    """From 0 to `reach` levels above σ."""

    law: Law
    reach: int

    @cached_property
    def edges(self) -> Ints:
        """The cells' upper edges, in levels above σ."""
        grid = np.arange(-40 - int(12 * self.law.alpha), self.reach)
        cuts = np.abs(self.law.below(np.exp(LEVEL * grid))[:, None] - CELL_SHARES).argmin(axis=0)
        return np.array(sorted({*grid[cuts], *(cut for cut in TAIL_CUTS if cut < self.reach), self.reach}))

    def counts(self, below: Floats, levels: Ints) -> Floats:
        """(vectors, k, cells) for the windows at `levels` (vectors, k), from the counts `below` each level."""
        edges = (levels[..., None] + self.edges).clip(0, below.shape[1] - 1)
        counts: Floats = np.diff(below.take(edges + below.shape[1] * np.arange(len(below))[:, None, None]), prepend=0)
        return counts

    def probe(self, counts: Floats) -> tuple[Floats, Floats, Floats]:
        """At each window's own σ: the likelihood's slope in σ, the rows in the peak and its lead over the rivals."""
        log_chances, slopes, log_rivals = self._search_tables
        likelihoods = counts @ log_chances
        likelihoods[..., :-1] -= BACKGROUND_COST
        best = likelihoods.argmax(axis=-1)
        lead = np.take_along_axis(likelihoods, best[..., None], axis=-1)[..., 0] - (counts @ log_rivals).max(axis=-1)
        return np.einsum("...c,...c", counts, slopes[best]), SHARES[COARSE][best] * counts.sum(axis=-1), lead

    def fit(self, counts: Floats) -> Floats:
        """Maximum likelihood on `counts` (vectors, cells). Returns (4, vectors).

        These are σ's offset in levels, the rows in the peak, the background's rows in a width of σ, and the misfit,
        which is under 1 where the model holds.
        """
        log_chances, held = self._fit_tables
        likelihoods = (counts @ log_chances).reshape(len(counts), len(OFFSETS), len(SHARES))
        likelihoods[..., :-1] -= BACKGROUND_COST
        profile, vectors, total = likelihoods.max(axis=-1), np.arange(len(counts)), counts.sum(axis=-1)
        best = profile.argmax(axis=1).clip(1, len(OFFSETS) - 2)
        left, top, right = (profile[vectors, best + side] for side in (-1, 0, 1))
        vertex = ((right - left) / np.maximum(4 * top - 2 * left - 2 * right, 1e-9)).clip(-1, 1)
        offset = OFFSETS[best] + vertex * (OFFSETS[1] - OFFSETS[0])
        share = SHARES[likelihoods[vectors, best].argmax(axis=1)] / SHARES[-1]
        ideal = (counts * np.log(np.maximum(counts, 1) / np.maximum(total, 1)[:, None])).sum(axis=-1)
        background = (1 - share) * total * np.exp(LEVEL * (offset - self.reach))
        misfit = (ideal - top) / (MISFIT + MISFIT_A_ROW * total)
        return np.stack([offset, share * total / held[best], background, misfit])

    def _chances(self, offsets: Floats) -> tuple[Floats, Floats, Floats]:
        """Each cell's chance under the law at `offsets` (offsets, cells) and when flat; the law's share inside."""
        below = self.law.below(np.exp(LEVEL * (self.edges - offsets[:, None])))
        flat = np.diff(np.exp(LEVEL * (self.edges - self.reach)), prepend=0)
        return np.diff(below, prepend=0).clip(1e-12) / below[:, -1:], flat, below[:, -1]

    @cached_property
    def _fit_tables(self) -> tuple[Floats, Floats]:
        peak, flat, held = self._chances(OFFSETS)
        mixed = flat + SHARES[:, None] * (peak[:, None] - flat)
        return np.log(mixed).reshape(-1, len(flat)).T.copy(), held

    @cached_property
    def _search_tables(self) -> tuple[Floats, Floats, Floats]:
        (peak, wider, narrower, *rivals), flat, _ = self._chances(np.array([0, 0.05, -0.05, *RIVAL_LEVELS]))
        shares = SHARES[COARSE, None]
        mixed = flat + shares * (peak - flat)
        by_sigma, by_share = (wider - narrower) / mixed, (peak - flat) / mixed
        # The share is only known to a grid step, so take from σ's score the part that a change of share would explain.
        overlap = (mixed * by_sigma * by_share).sum(axis=1) / (mixed * by_share**2).sum(axis=1)
        overlap[[0, -1]] = 0  # at its bounds the share cannot move
        return np.log(mixed.T), by_sigma - overlap[:, None] * by_share, np.log([flat, *rivals]).T


window = lru_cache(maxsize=64)(Window)  # keeps the tables between calls
