"""Linear regression with no threshold to choose."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.errors import InputError
from hqrecog.core.scale.checks import finite_numbers, generator
from hqrecog.core.scale.deletion import believable
from hqrecog.core.scale.intervals import covariance
from hqrecog.core.scale.jumps import larger_side
from hqrecog.core.scale.law import Law
from hqrecog.core.scale.rounding import SAMPLE, UNTIED_FLOOR, exact_rows, grid_step, last_digit, untie
from hqrecog.core.scale.sampling import INLIER_BAND, REFIT_BAND
from hqrecog.core.scale.structure import LONG_REFITS, REFITS, Problem, Structure, find, repeated
from hqrecog.core.scale.terms import FARTHEST, NOISE, Predictors, Terms, standardised, terms_of

NARROWER = 0.8  # one side of a jump replaces the whole if σ falls to this share: higher splits wandering data
ROUNDING_JUMP = 1.5  # in last digits of y: a jump no higher is the rounding's own
MOST_CUTS = 4  # each costs a fit; enough to isolate one level of a short staircase
BEND, BEND_GAIN = 4.5, 1.05  # a further power is needed if it is this many standard errors, and raises J this much
AS_TIGHT = 1.1  # a curve with at most this times a line's σ is the law of the line's rows too


@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit` found: y ≈ intercept + x @ coefficients on the inliers."""

    intercept: float
    coefficients: Floats  # one for each of `names`
    sigma: float  # the inliers' standard deviation; 0 for an exact fit
    trials: int
    residuals: Floats = field(repr=False)  # (rows,)
    inliers: Flags = field(repr=False)  # (rows,): within 2.5σ
    fitted: Floats = field(repr=False)  # (rows,)
    names: list[str] = field(repr=False)
    standard_errors: dict[str, float] = field(repr=False)  # by name, with "intercept"
    intervals: dict[str, tuple[float, float]] = field(repr=False)  # 95%
    curved: str | None = field(repr=False)  # the predictor along which the residuals bend

    @property
    def inlier_fraction(self) -> float:
        """The share of the rows that are inliers."""
        return float(self.inliers.mean())


def fit(
    x: Predictors,
    y: ArrayLike,
    *,
    degree: int = 1,
    alpha: float = 0.5,
    seed: int = 0,
) -> Fit:
    """Regress `y` (rows,) on `x`, with an intercept, when most rows may be outliers.

    `x` is (rows,) or (rows, predictors), or it maps names to columns of numbers, texts or dates.
    `degree` adds powers of each number. `alpha` is 0.5 for Gaussian inliers and 1 for Laplacian ones.
    """
    y, law, rng = finite_numbers(y, "y"), Law(alpha), generator(seed)
    if (y := y[:, 0] if y.shape[1:] == (1,) else y).ndim != 1:
        raise InputError(f"y must be (rows,), not {y.shape}")
    terms = terms_of(x, len(y), degree)
    values, centre, unit = standardised(y)
    noise = terms.noise + NOISE * abs(centre) / unit
    digit = max(last_digit(y) / unit, grid_step(np.sort(values.clip(-FARTHEST, FARTHEST))))
    refits = REFITS if len(y) <= SAMPLE else LONG_REFITS
    plain = Problem(terms.design, values.clip(-FARTHEST, FARTHEST), law, max(noise, UNTIED_FLOOR * digit), refits)
    # Rounding puts rows exactly on lines that mean nothing, so the search sees the values spread over their cells.
    order = np.lexsort((plain.design[:, 1], values)) if len(y) <= SAMPLE else slice(None)  # long runs even out anyway
    untied = replace(plain, values=untie(plain.values, digit, order))

    used = ~repeated(plain, y)
    found, trials = find(untied, used, rng)
    if not used.all() and found.inliers[~used].mean() > 0.5:
        found = untied.settled(found.coefficients)
    side, more = _one_side(untied, terms, found, used, ROUNDING_JUMP * digit, rng)
    curved, found = (None, side) if side else _bend(untied, terms, found, used, rng)

    solution, sigma, weights, inliers = _final(plain, found, digit, noise)
    spread, reach = covariance(plain.design, plain.residuals(solution), weights, sigma**2 or 1.0)
    estimates = unit * (terms.to_units @ solution)
    estimates[0] += centre
    lengths = np.abs(terms.to_units).max(axis=1)  # taken out, so that no square overflows
    rows = terms.to_units / lengths[:, None]
    errors = bool(sigma) * unit * lengths * np.sqrt(np.einsum("ij,jk,ik->i", rows, spread, rows).clip(0))
    with np.errstate(over="ignore", invalid="ignore"):
        fitted = np.where(inliers & (sigma == 0), y, np.nan_to_num(centre + unit * (terms.columns @ solution)))
    bounds = zip((estimates - reach * errors).tolist(), (estimates + reach * errors).tolist(), strict=True)
    return Fit(
        float(estimates[0]),
        estimates[1:],
        sigma * unit,
        trials + more,
        y - fitted,
        inliers,
        fitted,
        terms.names[1:],
        dict(zip(terms.names, errors.tolist(), strict=True)),
        dict(zip(terms.names, bounds, strict=True)),
        curved,
    )


def _one_side(
    problem: Problem, terms: Terms, found: Structure, used: Flags, least: float, rng: np.random.Generator
) -> tuple[Structure | None, int]:
    """The fit to one side of a step that `found` bridges, and its trials. J prefers a bridge up to about 7σ."""
    part, trials, predictors = found, 0, problem.design[:, list(terms.highest.values())].T
    for _ in range(MOST_CUTS):
        residuals = problem.residuals(part.coefficients)
        axes = predictors if len(predictors) < 2 else np.vstack([predictors, problem.values - residuals])
        side = larger_side(axes, residuals, part.inliers & used, least) if part.sigma > problem.floor else None
        if side is None or not problem.is_enough(used := used & side):
            break
        part, more = find(problem, used, rng)
        trials += more
    return part if part.sigma < NARROWER * found.sigma else None, trials


def _bend(
    problem: Problem, terms: Terms, found: Structure, used: Flags, rng: np.random.Generator
) -> tuple[str | None, Structure]:
    """The predictor that needs a further power, if any. A tangent to the curve of most rows gives way to a chord."""
    powers = (problem.design[:, list(terms.highest.values())] ** (terms.degree + 1)).clip(-FARTHEST, FARTHEST)
    bent = replace(problem, design=np.column_stack([problem.design, powers]))
    sample, count = bent.only(used).sampled(rng), len(found.coefficients)
    if not terms.highest or found.sigma <= problem.floor or len(sample.values) < 3 * sample.design.shape[1]:
        return None, found
    curve = sample.settled(sample.median_fit())
    if not curve.holds_most or curve.objective < BEND_GAIN * found.inliers[used].mean() / found.sigma:
        return None, found
    spread, _ = covariance(sample.design, sample.residuals(curve.coefficients), curve.weights, curve.sigma**2)
    scores = np.abs(curve.coefficients[count:]) / np.sqrt(spread.diagonal()[count:].clip(1e-300))
    if scores.max() < BEND:
        return None, found
    if curve.sigma < AS_TIGHT * found.sigma:
        found = replace(found, weights=bent.settled(curve.coefficients, used).weights)
    return list(terms.highest)[int(scores.argmax())], found


def _final(problem: Problem, found: Structure, digit: float, noise: float) -> tuple[Floats, float, Floats, Flags]:
    """Coefficients, σ, weights and inliers, from the values as they are."""
    design, values, unknowns = problem.design, problem.values, len(found.coefficients)
    weights = found.weights * believable(design, values, found.weights > 0, problem.floor)
    solution = problem.refined(found.coefficients, weights)
    if digit > noise:
        core = (weights > 0) & (np.abs(problem.residuals(solution)) < max(digit / 2, noise))
        level = problem.refined(solution, core.astype(float)) if problem.is_enough(core) else solution
    else:
        level = solution
    exact = exact_rows(np.abs(problem.residuals(level)), weights > 0, unknowns, digit, noise)
    if exact is not None:
        return level, 0.0, exact.astype(float), exact
    magnitudes = np.abs(problem.residuals(solution))
    variance = weights @ magnitudes**2 / max(weights.sum() - unknowns, 1) / problem.law.variance_within(REFIT_BAND)
    sigma = max(math.sqrt(variance), noise) if variance > noise**2 else max(digit / math.sqrt(12), noise)
    return solution, sigma, weights, magnitudes < max(INLIER_BAND * sigma, (1 + UNTIED_FLOOR) * digit)
