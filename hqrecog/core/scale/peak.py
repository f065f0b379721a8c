"""The scale estimator: the first peak of the residuals from 0, refined by maximum likelihood.

At each level σ of a geometric grid, the residuals within a few σ pull σ up or down. A mode is where the pull turns
from up to down, as in mean shift, but the window grows with σ, so there is no bandwidth for the outliers to set.
"""

from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.scale.law import Law
from hqrecog.core.scale.window import LEVEL, window

SEARCH_REACH = 8  # in levels above σ, so 4σ: wider is more sensitive, narrower tells near structures apart
FINAL_REACHES = (5, SEARCH_REACH, 12, 16)  # 2.4σ to 16σ; the widest with a flat background gives the final figure
BAND = 4  # in levels, so 2σ: the rows that are counted when a peak is weighed against a wider one
EVIDENCE = 8.0  # log-likelihood that a peak must earn: lower finds fainter peaks, and more chance bumps
EVIDENCE_A_PARAMETER = 1.0  # the same for each fitted coefficient, since a search lines some rows up by chance
LEAST_CHANCE = 0.05  # bounds what one row can prove, so that a few coincidences are not a structure
LEAST_CHANCE_OF_MOST = 1e-4  # the same for a peak that holds most rows: lets a handful of rows reject one
WEIGHT_OF_MOST = 2.0  # such a peak's evidence counts this much more: chance seldom lines up most rows
# Further evidence, for each coefficient beyond a line's, from a peak that holds most rows only with the fitted ones.
DOUBT_A_PARAMETER = 1.5  # lower rejects nearer outliers in small tables of several predictors, and splits clean ones
LEAST_SHARE, LEAST_EXACT_SHARE = 0.02, 0.1  # smaller peaks, and smaller sets of zeros, are passed over
CROWDING, CROWD = 2.0, 20  # a cluster lies just past a window if it has this many times, and rows, over the background


@dataclass(frozen=True)
class Peaks:
    """One peak for each vector of residuals; every field has the shape (vectors,)."""

    sigma: Floats
    share: Floats  # of all residuals, those that belong to the peak
    background: Floats  # the share of all residuals that the background puts in a width of σ


def first_peaks(magnitudes: Floats, law: Law, floor: float, fitted: int = 0) -> Peaks:
    """The first peak of each row of `magnitudes` (vectors, count), with σ at least `floor` > 0.

    The `fitted` smallest of a row are left out: a fit of that many coefficients can make them 0.
    """
    base = -int(window(law, SEARCH_REACH).edges[0])  # the floor's level: its window has cells below it
    below = _count(magnitudes, floor * float(np.exp(-LEVEL * base)), base + BAND, fitted)
    level = _first_mode(below, base, law, fitted)
    offset, inliers, background = _refine(below, level, law)
    exact, total = level == base, below[:, -1]
    sigma = floor * np.exp(LEVEL * np.where(exact, 0, level - base + offset).clip(0))
    return Peaks(sigma, np.minimum(np.where(exact, below[:, base + BAND], inliers) / total, 1), background / total)


def _count(magnitudes: Floats, lowest: float, spare: int, fitted: int) -> Floats:
    """(vectors, levels): how many magnitudes lie below each level, from `lowest` to `spare` levels above them all."""
    levels = ((np.log(np.maximum(magnitudes, lowest * 0.99)) - float(np.log(lowest))) / LEVEL + 1).astype(np.intp)
    length = int(levels.max()) + 1 + spare
    levels += length * np.arange(len(levels))[:, None]
    counts = np.bincount(levels.ravel(), minlength=length * len(levels)).reshape(-1, length)
    below: Floats = np.maximum(counts.cumsum(axis=1) - float(fitted), 0.0)
    return below


def _first_mode(below: Floats, base: int, law: Law, fitted: int) -> Ints:
    """(vectors,): the level just above the lowest mode that is more than chance."""
    search, last = window(law, SEARCH_REACH), below.shape[1] - 1
    levels = np.broadcast_to(np.arange(last + 1), below.shape)
    pull, inliers, lead = search.probe(search.counts(below, levels))
    down = (pull < 0) & (levels >= base)
    modes = np.diff(down.astype(np.int8), prepend=0) > 0  # at `base`, a peak below the floor
    first: Ints = last - modes[:, ::-1].argmax(axis=1)  # the widest needs no evidence
    modes &= inliers >= np.where(levels == base, LEAST_EXACT_SHARE, LEAST_SHARE) * below[:, -1:]
    vectors, evidence = np.arange(len(below)), EVIDENCE + EVIDENCE_A_PARAMETER * fitted
    for level in np.flatnonzero(modes.any(axis=0))[::-1]:
        (which,) = np.nonzero(modes[:, level] & (level < first))
        narrow, wide = below[which, min(level + BAND, last)], below[vectors, np.minimum(first + BAND, last)][which]
        margin = 2 * narrow - below[which, -1]  # of the peak's rows over the others, the fitted ones aside
        excess = _excess(narrow, wide, margin + fitted > 0.5, first[which] - level, law)
        doubt = DOUBT_A_PARAMETER * max(fitted - 2, 0) * ((margin < 0.5) & (margin + fitted > 0.5))
        proof = np.maximum(lead[which, level], excess - doubt)
        first[which[proof > evidence]] = level
    return first


def _excess(narrow: Floats, wide: Floats, most: Flags, gap: Ints, law: Law) -> Floats:
    """Log-likelihood that a mode holds more rows than the one `gap` levels wider predicts. Decides in small samples."""
    shares = law.below(np.exp(LEVEL * (BAND - np.append(gap, 0))))
    chance = (shares[:-1] / shares[-1]).clip(np.where(most, LEAST_CHANCE_OF_MOST, LEAST_CHANCE), 1 - 1e-9)
    seen = (narrow / np.maximum(wide, 1)).clip(chance, 1 - 1e-9)
    excess: Floats = narrow * np.log(seen / chance) + (wide - narrow) * np.log((1 - seen) / (1 - chance))
    return np.where(most, WEIGHT_OF_MOST * excess, excess)


def _refine(below: Floats, level: Ints, law: Law) -> Floats:
    """(3, vectors): offset, inliers and background, from the widest window that the model fits."""
    fits, sound, crowded = [], [], []
    for reach in FINAL_REACHES:
        model = window(law, reach)
        offset, _, background, misfit = fit = model.fit(model.counts(below, level[:, None])[:, 0])
        ring = np.array([reach, reach + 2])
        beyond = np.diff(np.take_along_axis(below, np.minimum(level[:, None] + ring, below.shape[1] - 1), axis=1))[:, 0]
        expected = background * np.exp(-LEVEL * offset) * np.diff(np.exp(LEVEL * ring))
        crowded.append(beyond > CROWDING * expected + CROWD)
        fits.append(fit[:3])
        sound.append((misfit < 1) & ~crowded[-1])
    # The tail of a cluster just outside passes for a flat background and shrinks σ. Only then is the narrowest better.
    sound[0] = crowded[1]
    result: Floats = np.select(sound[::-1], fits[::-1], fits[1])
    return result
