"""Which linear law a table follows: that of most rows where there is one, and else the tightest."""

import math
from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.scale.law import Law
from hqrecog.core.scale.majority import is_bell, whole_peak
from hqrecog.core.scale.sampling import INLIER_BAND, SEARCH_ROWS, LinearModel, rows_to_search, search
from hqrecog.core.scale.terms import SPARE_ROWS, dependent

REFITS, LONG_REFITS = 20, 3  # at most; fewer in a long table, where a sample has already come close and each costs more
MEDIAN_STEPS, MEDIAN_FLOOR = 25, 0.05  # of least absolute deviations; the floor, of the median residual, bounds weights
EXPLAINED = 0.7  # a fit whose σ is under this share of y's own is a relation, and not a cloud or a level
SAME_LAW = 0.5  # in σ of the wider: two fits nearer than this are one
REPEATED_SHARE, REPEATED_ROWS, REPEATED_LEAD = 0.02, 3, 3.0  # one y in so many rows, and this many times its neighbours


@dataclass(frozen=True)
class Structure:
    coefficients: Floats  # (p,)
    sigma: float
    weights: Floats  # (rows,): each row's chance of belonging
    inliers: Flags  # (rows,)

    @property
    def holds_most(self) -> bool:
        return bool(2 * self.inliers.sum() > len(self.inliers))

    @property
    def objective(self) -> float:
        """J."""
        return float(self.inliers.mean() / self.sigma)


@dataclass(frozen=True)
class Problem:
    """`values` (rows,) ≈ `design` (rows, p) @ coefficients, with a σ of at least `floor`."""

    design: Floats
    values: Floats
    law: Law
    floor: float
    refits: int

    def only(self, rows: Flags | slice) -> "Problem":
        return Problem(self.design[rows], self.values[rows], self.law, self.floor, self.refits)

    def model(self) -> LinearModel:
        return LinearModel(self.design[:, None], self.values[:, None], self.law, self.floor)

    def residuals(self, coefficients: Floats) -> Floats:
        return np.asarray(self.values - self.design @ coefficients)

    def is_enough(self, rows: Flags) -> bool:
        return bool(rows.sum() >= self.design.shape[1] + SPARE_ROWS)

    def settled(self, start: Floats, used: Flags | None = None) -> Structure:
        """The structure that `start` leads to on the rows `used`. Only those have weight."""
        rows = slice(None) if used is None or used.all() else used
        model, weights = self.only(rows).model(), np.zeros(len(self.values))
        (coefficients,), peak, magnitudes = model.refit(start[None], self.refits, whole_peak)
        weights[rows], sigma = model.chances(magnitudes, peak)[0], float(peak.sigma[0])
        return Structure(coefficients, sigma, weights, np.abs(self.residuals(coefficients)) < INLIER_BAND * sigma)

    def refined(self, start: Floats, weights: Floats) -> Floats:
        """Weighted least squares, exact to rounding. What the rows leave open stays as it is in `start`."""
        rows, roots = self.only(weights > 0), np.sqrt(weights[weights > 0])
        design = rows.design * roots[:, None]
        for _ in range(2):
            start = start + np.linalg.lstsq(design, rows.residuals(start) * roots)[0]
        return start

    def median_fit(self) -> Floats:
        """Least absolute deviations: the fit of most rows, unless the others lie far out in x."""
        model = self.model()
        fit = model.step(np.zeros((1, model.unknowns)), 1 / (1 + np.abs(self.values))[None])
        for _ in range(MEDIAN_STEPS):
            magnitudes = model.magnitudes(fit)
            least = max(MEDIAN_FLOOR * float(np.median(magnitudes)), self.floor)
            fit = model.step(fit, least / np.maximum(magnitudes, least))
        return np.asarray(fit[0])

    def sampled(self, rng: np.random.Generator) -> "Problem":
        """On few enough rows to try many things."""
        most = rows_to_search(self.design.shape[1])
        return self if len(self.values) <= most else self.only(rng.random(len(self.values)) < most / len(self.values))


def find(problem: Problem, used: Flags, rng: np.random.Generator) -> tuple[Structure, int]:
    """The structure of the rows `used`, and the trials that it took."""
    part = problem.only(used)
    sample = part.sampled(rng)
    start, trials = search(part.model(), rng, starts=sample.median_fit()[None])
    found = sample.settled(start)
    if not found.holds_most and (majority := _majority(sample, found)):
        # The minority stays out, or a refit could slide back to it.
        used = used & (np.abs(problem.residuals(found.coefficients)) >= INLIER_BAND * found.sigma)
        found = problem.settled(majority.coefficients, used)
    elif len(sample.values) < len(used):
        found = problem.settled(found.coefficients, used)
    return _regrouped(problem, found, used), trials


def _majority(problem: Problem, minority: Structure) -> Structure | None:
    """The law that most rows follow, apart from a tight `minority`, if there is one."""
    rest = ~minority.inliers
    if not problem.is_enough(rest):
        return None
    found = problem.settled(problem.only(rest).median_fit(), rest)
    apart = problem.design[minority.inliers] @ (found.coefficients - minority.coefficients)
    if 2 * (found.inliers & rest).sum() <= len(rest) or np.sqrt(np.mean(apart**2)) < SAME_LAW * found.sigma:
        return None
    bell = is_bell(np.abs(problem.residuals(found.coefficients))[rest], found.sigma, problem.law)
    relation = found.sigma < EXPLAINED * problem.values[found.inliers | minority.inliers].std()
    # Against a true relation, the others must be one too, with noise about it. Against a level, either will do.
    level = minority.sigma > EXPLAINED * problem.values[minority.inliers].std()
    return found if (bell or relation if level else bell and relation) else None


def _regrouped(problem: Problem, found: Structure, used: Flags) -> Structure:
    """Each group follows most of its own rows. A few rows change J too little for the search to see to that."""
    sample = problem.design[:: len(used) // SEARCH_ROWS + 1]
    grouping = (sample == np.median(sample, axis=0)).mean(axis=0) >= 0.5  # the intercept's column is one
    if grouping.sum() < 2:
        return found
    residuals = problem.residuals(found.coefficients) / found.sigma
    groups = Problem(problem.design[:, grouping], residuals, problem.law, MEDIAN_FLOOR, 0).only(used)
    start = found.coefficients.copy()
    start[grouping] += found.sigma * groups.median_fit()
    other = problem.settled(start, used)
    band = INLIER_BAND * min(found.sigma, other.sigma)
    held = [np.sum(np.abs(problem.residuals(each.coefficients))[used] < band) for each in (found, other)]
    return other if held[1] > held[0] else found


def repeated(problem: Problem, y: Floats) -> Flags:
    """The rows of a minority that have one y, as a clipped sensor or -999 for "missing" gives. They fit any level."""
    ordered = np.sort(y)
    starts = np.flatnonzero(np.diff(ordered, prepend=-math.inf))
    counts = np.diff(starts, append=len(y))
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    stuck = counts >= np.maximum(REPEATED_LEAD * beside, max(REPEATED_SHARE * len(y), REPEATED_ROWS))
    rows = np.isin(y, ordered[starts[stuck]])
    spare = rows.any() and 2 * counts.max() <= len(y) and problem.is_enough(~rows)
    return rows if spare and not dependent(problem.design[~rows]).any() else np.zeros(len(y), bool)
