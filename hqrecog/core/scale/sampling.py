"""The one random-sampling loop: coefficients and scale of a linear model together, by the slides' objective J."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.errors import InputError
from hqrecog.core.linear import Design, solve, squared_norms
from hqrecog.core.scale.law import Law
from hqrecog.core.scale.peak import Peaks, first_peaks

INLIER_BAND = 2.5  # in σ, from the slides' eq. 1
SEARCH_ROWS = 2000  # hypotheses are compared on this many rows: more resolves fainter structures, and is slower
ROUND_TRIALS, ROUND_VALUES = 2000, 1_600_000  # the least trials, or fewer if they make that many residuals
TRIAL_LIMIT = 30_000  # about a second
DRAWS_A_SUBSET = 5  # a small table has few subsets; this many draws of each leave none of the good ones out
MISS_CHANCE = 1e-3  # accepted chance that no subset was good
GOOD_SUBSETS = 0.25  # of the subsets of inliers, the share taken to be spread well enough to lead to the structure
SHORTLIST_SHARES = (0.06, 0.12, 0.2, 0.3, 0.45, 0.6, 0.8)  # the tightest fits to each share of the rows go on
SHORTLIST_DEPTH = 2  # how many for each share: more is safer and slower
TRIM_STEPS = 3  # least-squares steps on that share, which rescue a subset with some outliers
SEARCH_REFITS, FINAL_REFITS = 2, 20  # most refits of a shortlisted hypothesis, and of the winner
SETTLED = 0.01  # in σ: a refit that moves the residuals less is the last
REFIT_BAND = 4.0  # in σ: rows further out have no weight, whatever the background
BLOCK_VALUES = 1 << 18  # residuals computed at once; keeps them in cache

Measure = Callable[[Floats, Law, float, int], Peaks]  # as `first_peaks`


@dataclass(frozen=True)
class Consensus:
    """The structure with the highest J."""

    coefficients: Floats  # (p,)
    sigma: float  # of a row's RMS residual over its channels
    inliers: Flags  # (rows,): within INLIER_BAND σ
    trials: int


def sample_consensus(
    design: Floats,
    values: Floats,
    rng: np.random.Generator,
    *,
    floor: float,
    subset_size: int | None = None,
    trial_limit: int = TRIAL_LIMIT,
    starts: Floats | None = None,
) -> Consensus:
    """Fit `values` (rows, channels) ≈ `design` (rows, channels, p) @ coefficients with Gaussian inliers.

    `floor` > 0 is the least σ. A subset has `subset_size` rows, by default the fewest that fix p coefficients; it may
    be rank-deficient. `starts` (k, p) are further hypotheses, judged like the sampled ones. Works in `design`'s type.
    """
    if len(design) <= design.shape[2]:
        raise InputError(f"{len(design)} rows are too few to fit {design.shape[2]} coefficients and a scale")
    model = LinearModel(design, values, Law(0.5), floor)
    start, trials = search(model, rng, subset_size, trial_limit, starts)
    best, peaks, magnitudes = model.refit(start[None], FINAL_REFITS)
    return Consensus(best[0], float(peaks.sigma[0]), magnitudes[0] < INLIER_BAND * peaks.sigma[0], trials)


def rows_to_search(unknowns: int) -> int:
    return max(SEARCH_ROWS, 20 * unknowns)


def search(
    model: "LinearModel",
    rng: np.random.Generator,
    subset_size: int | None = None,
    trial_limit: int = TRIAL_LIMIT,
    starts: Floats | None = None,
) -> tuple[Floats, int]:
    """The coefficients (p,) with the highest J on a sample of the rows, and the trials that it took."""
    unknowns, search_rows = model.unknowns, rows_to_search(model.unknowns)
    if model.rows > search_rows:
        part = rng.choice(model.rows, search_rows, replace=False)
        model = LinearModel(model.design.columns.T[part], model.values.T[part], model.law, model.floor)
    size = min(subset_size or math.ceil(unknowns / model.channels), model.rows)
    trial_limit = min(trial_limit, DRAWS_A_SUBSET * model.rows**size)
    spread = max(float(np.std(model.values)), 10 * model.floor)

    best = model.step(np.zeros((1, unknowns)), np.ones((1, model.rows)))  # least squares competes too
    given = np.empty((0, unknowns)) if starts is None else starts
    first_round = min(ROUND_TRIALS, ROUND_VALUES // model.rows + 1)
    trials, needed = 0, min(first_round, trial_limit)
    while True:
        count = min(needed - trials, max(first_round, 3 * trials))
        hypotheses = np.concatenate([given, best, model.solve_subsets(rng.integers(model.rows, size=(count, size)))])
        rivals, peaks, magnitudes = model.refit(np.concatenate([best, model.shortlist(hypotheses)]), SEARCH_REFITS)
        winner = int(objective(magnitudes, peaks.sigma).argmax())
        best, trials = rivals[[winner]], trials + count
        # A fit as wide as the data holds every row and explains none.
        explained = peaks.share[winner] * max(1 - peaks.sigma[winner] / spread, 0)
        needed = math.ceil(min(-math.log(MISS_CHANCE) / max(GOOD_SUBSETS * explained**size, 1e-300), trial_limit))
        if trials >= needed:
            return best[0], trials


def objective(magnitudes: Floats, sigma: Floats) -> Floats:
    """J of eq. 1 for each row of `magnitudes` (hypotheses, rows): the share within 2.5σ, over σ."""
    score: Floats = (magnitudes < INLIER_BAND * sigma[:, None]).mean(axis=1) / sigma
    return score


class LinearModel:
    """A linear model, with everything batched over hypotheses (hypotheses, p)."""

    def __init__(self, design: Floats, values: Floats, law: Law, floor: float) -> None:
        self.rows, self.channels, self.unknowns = design.shape
        self.design = Design(design.transpose(2, 1, 0), dtype=design.dtype)
        self.damping = 100 * float(np.finfo(design.dtype).eps)  # just above rounding
        self.values = np.ascontiguousarray(values.T, dtype=design.dtype)
        self.law, self.floor = law, floor

    def magnitudes(self, hypotheses: Floats) -> Floats:
        """(hypotheses, rows): the RMS over the channels. In photos they are too correlated to count as a group."""
        residuals = self.design.residuals(self.values, hypotheses)
        if self.channels == 1:
            return np.abs(residuals[:, 0], out=residuals[:, 0])
        return np.sqrt(squared_norms(residuals) / self.values.dtype.type(self.channels))

    def solve_subsets(self, subsets: Ints) -> Floats:
        """Least squares on each of `subsets` (trials, size). A row drawn twice only wastes a trial."""
        solutions: list[Floats] = [np.empty((0, self.unknowns))]
        for block in _blocks(len(subsets), self.unknowns * self.channels * subsets.shape[1]):
            chosen = subsets[block]
            design = self.design.columns[:, :, chosen].transpose(2, 0, 1, 3).reshape(len(chosen), self.unknowns, -1)
            values = self.values[:, chosen].transpose(1, 0, 2).reshape(len(chosen), -1, 1)
            solutions.append(solve(design @ design.mT, design @ values, self.damping)[..., 0])
        return np.concatenate(solutions)

    def step(self, hypotheses: Floats, weights: Floats) -> Floats:
        """Weighted least squares, `weights` (hypotheses, rows), as a correction: repeating it removes rounding."""
        residuals, weights = self.design.residuals(self.values, hypotheses), weights.astype(self.values.dtype)
        return hypotheses + self.design.step(residuals, weights, hypotheses.astype(weights.dtype), self.damping)

    def shortlist(self, hypotheses: Floats) -> Floats:
        """The few hypotheses that are worth a scale estimate, each improved on the rows that it fits best."""
        ranks = np.unique(self.unknowns + (np.array(SHORTLIST_SHARES) * (self.rows - self.unknowns)).astype(int))
        blocks = _blocks(len(hypotheses), self.values.size)
        with np.errstate(over="ignore"):  # a wild hypothesis may be infinitely bad
            widths = [np.sort(self.magnitudes(hypotheses[b]).astype(np.float32))[:, ranks] for b in blocks]
        leaders = np.concatenate(widths).argsort(axis=0)[:SHORTLIST_DEPTH]
        chosen, kept = hypotheses[leaders.ravel()], np.tile(ranks, len(leaders))
        for _ in range(TRIM_STEPS):
            magnitudes = self.magnitudes(chosen)
            limits = np.take_along_axis(np.sort(magnitudes), kept[:, None], axis=1)
            chosen = self.step(chosen, (magnitudes <= limits).astype(magnitudes.dtype))
        return chosen

    def refit(self, hypotheses: Floats, steps: int, measure: Measure = first_peaks) -> tuple[Floats, Peaks, Floats]:
        """Alternate the scale estimate and a refit on the inliers. Returns hypotheses, their peaks and magnitudes."""
        magnitudes = self.magnitudes(hypotheses)
        peaks = measure(magnitudes, self.law, self.floor, self.unknowns)
        for _ in range(steps):
            weights = self.chances(magnitudes, peaks)
            hypotheses = self.step(hypotheses, weights * self.law.weight(magnitudes / peaks.sigma[:, None]))
            before, magnitudes = magnitudes, self.magnitudes(hypotheses)
            peaks = measure(magnitudes, self.law, self.floor, self.unknowns)
            if (np.abs(magnitudes - before) < SETTLED * peaks.sigma[:, None]).all(where=weights > 0):
                break
        return hypotheses, peaks, magnitudes

    def chances(self, magnitudes: Floats, peaks: Peaks) -> Floats:
        """Each row's chance of being an inlier. On clean data all are 1."""
        scaled = magnitudes / peaks.sigma[:, None]
        (cells,) = np.nonzero(scaled.ravel() < REFIT_BAND)
        vector, chances = cells // self.rows, np.zeros(scaled.shape)
        inlier = peaks.share[vector] * self.law.density(scaled.take(cells))
        chances.put(cells, inlier / (inlier + peaks.background[vector] + np.finfo(float).tiny))
        return chances


def _blocks(count: int, values_each: int) -> list[slice]:
    length = max(BLOCK_VALUES // values_each, 1)
    return [slice(start, start + length) for start in range(0, count, length)]
