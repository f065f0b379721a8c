"""Rounded data. Its ties would pass for a perfect fit, so they are found and undone before a scale is estimated."""

import math

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints

SAMPLE = 5000  # values looked at: plenty to show a grid or a shape
GRAIN = 1e-4 / math.pi  # of a typical deviation: closer values are one level. Irrational, so no level sits on an edge
LEAST_TIE, LIGHT_LEVEL = 3, 0.05  # the fullest level must hold this many; levels under this share of it are ignored
OFF_GRID, ON_GRID_SHARE = 0.1, 0.9  # how far from a whole number of steps a gap may be, and how many gaps must agree
UNTIED_FLOOR = 0.45  # in steps: a narrower peak of untied values would be a single level
COINCIDENCE = 3e-4  # the chance that noise puts so many rows on one line, under which the line is exact
MOST_DIGITS = 12  # more significant digits than this are floating point's own


def grid_step(ordered: Floats) -> float:
    """The spacing of the grid on which the sorted values are tied, or 0 when there are no such ties."""
    values = ordered[:: len(ordered) // SAMPLE + 1]
    values = values - values[len(values) // 2]
    if not values.any():
        return 0.0
    grain = GRAIN * float(np.median(np.abs(values[values != 0])))
    levels, counts = np.unique(np.round(values.clip(-1e15 * grain, 1e15 * grain) / grain), return_counts=True)
    gaps = np.diff(levels[counts >= LIGHT_LEVEL * counts.max()])
    if counts.max() < LEAST_TIE or len(gaps) < 2:
        return 0.0
    step = gaps[gaps < (1 + OFF_GRID) * gaps.min()].mean()
    on_grid = np.abs(gaps / step - np.round(gaps / step)) < OFF_GRID
    return float(step * grain) if on_grid.mean() >= ON_GRID_SHARE else 0.0


def untie(values: Floats, step: float, order: Ints | slice = slice(None)) -> Floats:
    """The values moved within ±step/2, so that any run of them in that `order` is spread evenly. It adds step²/12."""
    moves = np.empty(len(values))
    moves[order] = np.arange(len(values)) * (math.sqrt(5) - 1) / 2 % 1 - 0.5
    return values + step * moves


def untied_sigma(sigma: float, step: float) -> float:
    """The σ of the values as they were before `untie`."""
    return sigma * math.sqrt(max(1 - (step / sigma) ** 2 / 12, 0)) if sigma else 0.0


def unresolved_scale(values: Floats, step: float) -> tuple[float, float]:
    """σ and the inlier share when the inliers reach only the levels next to 0. The levels after give the background."""
    zeros, ones, twos = (int((np.abs(np.abs(values) - level * step) <= step / 2).sum()) for level in range(3))
    near = ones - twos if ones - twos > 3 * math.sqrt(2 * twos) else 0
    return step * math.sqrt(near / max(zeros + near, 1)), (zeros + near) / len(values)


def last_digit(values: Floats) -> float:
    """The unit of the last decimal digit that a typical value was written with."""
    sample = np.abs(values[:: len(values) // SAMPLE + 1])
    sample = sample[sample > 1e-290]
    if not len(sample):
        return 0.0
    units = 10.0 ** (np.floor(np.log10(sample))[:, None] - np.arange(MOST_DIGITS + 1))
    digits = sample[:, None] / units
    whole = np.abs(digits - np.round(digits)) < 1e-14 * digits
    finest, typical = np.quantile(np.where(whole, units, units[:, -1:]).max(axis=1), [0.1, 0.5], method="lower")
    # A whole number may end in 0 by chance, and so may two.
    return float(max(min(typical, 1), finest if len(np.unique(sample)) > 2 else 0))


def exact_rows(magnitudes: Floats, kept: Flags, fitted: int, digit: float, noise: float) -> Flags | None:
    """The rows on a fit, if it is truly exact: most `kept` rows are on it, and rounded noise does not explain that."""
    exact = magnitudes <= noise
    count, others = int(exact.sum()), magnitudes[~exact]
    if 2 * count <= kept.sum():
        return None
    if not len(others):
        return exact
    beside, further = np.sum(others < 1.5 * digit), np.sum((others >= 1.5 * digit) & (others < 5.5 * digit))
    if beside > further / 2 + (further > 0) * math.sqrt(further):  # outliers are no denser at one digit than at five
        return None
    subsets = math.lgamma(len(exact) + 1) - math.lgamma(count + 1) - math.lgamma(len(others) + 1)
    each = math.log(max(digit, noise) / (2.5 * float(np.median(others))))  # noise as wide as the others hits a level
    return exact if subsets + (count - fitted) * each < math.log(COINCIDENCE) else None
