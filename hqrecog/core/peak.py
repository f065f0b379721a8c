"""The scale estimator: the first peak of the residuals from 0, fitted as the inlier law on a locally flat background.

Magnitudes are counted once on a geometric ladder. At each rung σ, the counts in a window of a few σ give a
maximum-likelihood step for σ. A peak is where the steps turn from up to down, as a mode is for mean shift. The window
grows with σ, so there is no bandwidth for the outliers to set, and every rung uses the same small tables.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.law import Law

RUNG = np.log(2) / 4  # the ladder's step in log σ: finer costs time, coarser costs precision
SEARCH_WINDOW = 8  # in rungs above σ, so 4σ: wider is more sensitive, narrower tells near structures apart
FINAL_WINDOWS = (6, 8, 12, 16)  # 2.8σ to 16σ; the widest in which the background is flat gives the final figure
BAND = 4  # in rungs, so 2σ: the rows that are counted when a peak is weighed against a wider one
CELL_SHARES = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96, 0.99)  # where a window is cut, as quantiles of the law
PEAK_SHARES = 0.999 * np.sin(np.linspace(0.15, np.pi / 2, 28)) ** 2  # the peak's share of a window; the last is "all"
BACKGROUND_COST = 2.0  # log-likelihood that a background must earn: keeps a small clean sample whole
EVIDENCE = 8.0  # log-likelihood that a peak must earn: lower finds fainter peaks, and more chance bumps
EVIDENCE_A_PARAMETER = 2.0  # the same for each fitted coefficient, since a search lines some rows up by chance
RIVAL_RUNGS = (5, 8, 16)  # wider laws that must not explain the peak's window as well
LEAST_CHANCE = 0.05  # bounds what one row can prove, so that a few coincidences are not a structure
LEAST_SHARE, LEAST_EXACT_SHARE = 0.02, 0.1  # smaller peaks, and smaller sets of zeros, are passed over
MISFIT, MISFIT_A_ROW = 12.0, 0.001  # log-likelihood lost to chance, and to an inexact law, in a window that is flat
FINAL_REACH = 4  # in rungs: how far the final fit may move σ


@dataclass(frozen=True)
class Peaks:
    """One peak for each vector of residuals; every field has the shape (vectors,)."""

    sigma: Floats
    share: Floats  # of all residuals, those that belong to the peak
    background: Floats  # the share of all residuals that the background puts in a width of σ


@dataclass(frozen=True)
class _Window:
    """The cells of a window, and what a count in each says under each of PEAK_SHARES."""

    edges: Ints  # (cells,) upper edges, in rungs above σ
    held: float  # the share of the law inside the window
    log_chances: Floats  # (cells, shares)
    steps: Floats  # (shares, cells) Fisher-scoring step of log σ
    share_steps: Floats  # (shares, cells) the same for the share
    log_rivals: Floats  # (cells, rivals)


def first_peaks(magnitudes: Floats, law: Law, floor: float, fitted: int = 0) -> Peaks:
    """The first peak of each row of `magnitudes` (vectors, count), with σ at least `floor` > 0.

    The `fitted` smallest of a row are left out: a fit of that many coefficients can make them 0.
    """
    below = _count(magnitudes, law, floor, fitted)
    vectors, total = np.arange(len(below))[:, None], below[:, -1]
    rungs = np.broadcast_to(np.arange(below.shape[1]), below.shape)
    window = _window(law, SEARCH_WINDOW)
    counts = _cells(below, rungs, window)
    steps, shares, likelihood = _fit(counts, window, BACKGROUND_COST)
    turns = _turns(steps)
    turns[:, 0] = steps[:, 0] < 0  # a peak below the floor

    evidence = np.maximum(likelihood - (counts @ window.log_rivals).max(axis=-1), _excess(below, turns, law))
    least = np.where(rungs == 0, LEAST_EXACT_SHARE, LEAST_SHARE) * total[:, None]
    real = turns & (evidence > EVIDENCE + EVIDENCE_A_PARAMETER * fitted) & (shares * counts.sum(axis=-1) >= least)
    widest = turns.shape[1] - 1 - turns[:, ::-1].argmax(axis=1)
    first = np.where(real.any(axis=1), real.argmax(axis=1), widest)[:, None]

    near = first + np.arange(-FINAL_REACH, FINAL_REACH + 1)
    result, _ = _settle(below, near, window, BACKGROUND_COST)
    for reach in FINAL_WINDOWS:
        wider, flat = _settle(below, near, _window(law, reach), 0.0)
        result = np.where(flat, wider, result)
    exact = first[:, 0] == 0
    result[:2, exact] = np.zeros(exact.sum()), counts[vectors, first].sum(axis=-1)[exact, 0]
    position, inliers, background = result
    return Peaks(floor * np.exp(RUNG * position.clip(0)), np.minimum(inliers / total, 1), background / total)


def _count(magnitudes: Floats, law: Law, floor: float, fitted: int) -> Floats:
    """(vectors, rungs): how many magnitudes lie below each rung. Rung 0 is the floor."""
    rungs = ((np.log(np.maximum(magnitudes, floor / 2)) - float(np.log(floor))) / float(RUNG) + 1).astype(np.intp)
    np.maximum(rungs, 0, out=rungs)
    length = int(rungs.max()) + 2 - int(_window(law, SEARCH_WINDOW).edges[0])  # until all are in the first cell
    rungs += length * np.arange(len(rungs))[:, None]
    counts = np.bincount(rungs.ravel(), minlength=length * len(rungs)).reshape(-1, length)
    return np.maximum(counts.cumsum(axis=1) - float(fitted), 0.0)


def _cells(below: Floats, rungs: Ints, window: _Window) -> Floats:
    """(vectors, rungs, cells): the counts in the window of each of `rungs` (vectors, rungs)."""
    edges = (rungs[..., None] + window.edges).clip(0, below.shape[1] - 1)
    counts = below.take(edges + below.shape[1] * np.arange(len(below))[:, None, None])
    counts[..., 1:] -= counts[..., :-1].copy()
    return counts


def _fit(counts: Floats, window: _Window, background_cost: float) -> tuple[Floats, Floats, Floats]:
    """For each window of counts: the step of log σ, the peak's share and the log-likelihood."""
    likelihoods = counts @ window.log_chances
    likelihoods[..., :-1] -= background_cost
    best, total = likelihoods.argmax(axis=-1), np.maximum(counts.sum(axis=-1), 1)
    steps = np.einsum("...c,...c", counts, window.steps[best]) / total
    shares = PEAK_SHARES[best] + np.einsum("...c,...c", counts, window.share_steps[best]) / total
    return steps, shares.clip(0, 1), np.take_along_axis(likelihoods, best[..., None], axis=-1)[..., 0]


def _turns(steps: Floats) -> Flags:
    """The rungs whose step is down while the one before is not."""
    return (steps < 0) & (np.roll(steps, 1, axis=1) >= 0) & (np.arange(steps.shape[1]) > 0)


def _excess(below: Floats, turns: Flags, law: Law) -> Floats:
    """Log-likelihood that a peak holds more than the next wider one predicts. It decides in small samples."""
    vector, rung = np.nonzero(turns)
    inside = below[vector, np.minimum(rung + BAND, below.shape[1] - 1)]
    narrow, wide = inside[:-1], np.maximum(inside[1:], 1)
    shares = law.below(np.exp(RUNG * (BAND - np.abs(np.diff(rung))))) / law.below(np.exp([RUNG * BAND]))
    chance = shares.clip(LEAST_CHANCE, 1 - 1e-9)
    seen = (narrow / wide).clip(chance, 1 - 1e-9)
    excess = np.zeros(turns.shape)
    gain = narrow * np.log(seen / chance) + (wide - narrow) * np.log((1 - seen) / (1 - chance))
    excess[vector[:-1], rung[:-1]] = gain * (np.diff(vector) == 0)
    return excess


def _settle(below: Floats, near: Ints, window: _Window, background_cost: float) -> tuple[Floats, Flags]:
    """The turn nearest the middle of `near`, as (position, inliers, background), and whether the window fits there."""
    counts = _cells(below, near, window)
    steps, shares, likelihood = _fit(counts, window, background_cost)
    turns, vectors, total = _turns(steps), np.arange(len(below)), counts.sum(axis=-1)
    after = np.where(turns, np.abs(np.arange(near.shape[1]) - FINAL_REACH), np.inf).argmin(axis=1)
    found = turns[vectors, after]
    after = np.where(found, after, FINAL_REACH)
    down, up = steps[vectors, after], steps[vectors, after - 1]
    back = np.divide(down, down - up, out=np.zeros_like(down), where=found)
    misfit = (counts * np.log(np.maximum(counts, 1) / np.maximum(total, 1)[..., None])).sum(axis=-1) - likelihood
    figures = np.stack([near, shares * total / window.held, (1 - shares) * total / np.exp(RUNG * window.edges[-1])])
    flat = (misfit < MISFIT + MISFIT_A_ROW * total)[vectors, after - (back > 0.5)]
    return (1 - back) * figures[:, vectors, after] + back * figures[:, vectors, after - 1], found & flat


@lru_cache(maxsize=64)
def _window(law: Law, reach: int) -> _Window:
    """The tables for a window that ends `reach` rungs above σ."""
    ladder = np.arange(-40 - int(12 * law.alpha), reach)
    cuts = np.abs(law.below(np.exp(RUNG * ladder))[:, None] - CELL_SHARES).argmin(axis=0)
    edges = np.union1d(ladder[cuts], [edge for edge in (6, 7, 8, 10, 12, 14, 16) if edge <= reach])
    limits = np.exp(RUNG * edges)

    def chances(rungs: float) -> Floats:
        below = law.below(limits * np.exp(-RUNG * rungs))
        cells: Floats = np.diff(below, prepend=0).clip(1e-12) / below[-1]
        return cells

    peak, flat, shares = chances(0), np.diff(limits, prepend=0) / limits[-1], PEAK_SHARES[:, None]
    mixed = shares * peak + (1 - shares) * flat
    by_sigma = shares * (chances(0.05) - chances(-0.05)) / (0.1 * RUNG) / mixed
    by_share = (peak - flat) / mixed

    def information(a: Floats, b: Floats) -> Floats:
        product: Floats = (mixed * a * b).sum(axis=1, keepdims=True)
        return product

    share_steps = by_share / information(by_share, by_share)
    share_steps[[0, -1]] = 0  # at its bounds the share cannot move
    by_sigma -= information(by_sigma, by_share) * share_steps  # what a change of share cannot explain
    rivals = np.stack([flat, *map(chances, RIVAL_RUNGS)], axis=1)
    held = float(law.below(limits)[-1])
    return _Window(edges, held, np.log(mixed.T), by_sigma / information(by_sigma, by_sigma), share_steps, np.log(rivals))
