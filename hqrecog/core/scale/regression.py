"""Linear regression with no threshold to choose, on top of the sampling loop."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.errors import InputError
from hqrecog.core.scale.checks import finite_numbers, generator
from hqrecog.core.scale.jumps import larger_side
from hqrecog.core.scale.rounding import SAMPLE, UNTIED_FLOOR, grid_step, last_digit, untie, untied_sigma
from hqrecog.core.scale.sampling import INLIER_BAND, sample_consensus

SPARE_ROWS = 2  # rows beyond the number of coefficients, without which no row could be doubted
MOST_PREDICTORS = 100  # a clean subset is already rare at 20
FARTHEST = 1e15  # in typical deviations: values beyond are searched as if they were here
NOISE = 1e-13  # of a typical value: smaller residuals are floating point's own
FINE_DIGIT = 0.01  # of y's typical deviation: a last digit below this is rounding, not a difference between rows
NEIGHBOUR_SHARE = 0.1  # of an exact line: more rows than this one digit above it, and below it, are no accident
PLACEHOLDER_SHARE = 0.8  # inliers of which this share have one y are a level, such as -999 for "missing" or a clip
EXPLAINED = 0.7  # a fit whose σ is under this share of y's own is a structure, and may replace a smaller level
NARROWER = 0.8  # one side of a jump replaces the whole if σ falls to this share: higher splits wandering data
ROUNDING_JUMP = 1.5  # in last digits of y: a jump no higher is the rounding's own
MOST_CUTS = 4  # each costs a fit; enough to isolate one level of a short staircase
COLLINEAR, INVOLVED = 1e-12, 1e-4  # the eigenvalue that counts as 0, and the loading that names a column


@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit` found: y ≈ intercept + x @ coefficients on the inliers."""

    intercept: float
    coefficients: Floats  # (predictors,)
    sigma: float  # the inliers' standard deviation; 0 for an exact fit
    trials: int
    residuals: Floats = field(repr=False)  # (rows,)
    inliers: Flags = field(repr=False)  # (rows,): within 2.5σ

    @property
    def inlier_fraction(self) -> float:
        """The share of the rows that are inliers."""
        return float(self.inliers.mean())


def fit(x: ArrayLike, y: ArrayLike, *, alpha: float = 0.5, seed: int = 0, names: Sequence[str] | None = None) -> Fit:
    """Regress `y` (rows,) on `x` (rows,) or (rows, predictors), with an intercept, when most rows may be outliers.

    `alpha` is 0.5 for Gaussian inliers and 1 for Laplacian ones. `names` are the predictors' names in error messages.
    """
    x, y = _checked(x, y)
    _require_independent(_design(x)[0], names or [f"column {number + 1}" for number in range(x.shape[1])])
    found = _fit(x, y, slice(None), alpha, generator(seed))
    # Whole numbers near a line lie on it and on its neighbours. That is one rounded line, not an exact one.
    if not found.sigma:
        digit = last_digit(y)
        near = found.residuals[np.abs(found.residuals) < 1.5 * digit]
        if min((near > 0).sum(), (near < 0).sum()) > NEIGHBOUR_SHARE * found.inliers.sum():
            found = _fit(x, y, slice(None), alpha, generator(seed), digit)
    # One repeated y is a perfect line, and J has no bound for it. It stands unless more of the other rows agree.
    held = np.sort(y[found.inliers])
    level = y == held[len(held) // 2]
    if level[found.inliers].mean() >= PLACEHOLDER_SHARE and (~level).sum() > max(level.sum(), x.shape[1] + SPARE_ROWS):
        other = _fit(x, y, ~level, alpha, generator(seed))
        if other.inliers.sum() > len(held) and other.sigma < EXPLAINED * y[other.inliers].std():
            return replace(other, trials=found.trials + other.trials)
    return _unbridged(x, y, found, alpha, seed)


def _unbridged(x: Floats, y: Floats, found: Fit, alpha: float, seed: int) -> Fit:
    """`found`, or the fit to one side of the step that it bridges. J prefers a bridge up to a step of about 7σ."""
    used, part, trials = np.ones(len(y), bool), found, found.trials
    least = ROUNDING_JUMP * max(last_digit(y), grid_step(np.sort(y)))
    for _ in range(MOST_CUTS):
        axes = x.T if x.shape[1] == 1 else np.vstack([x.T, y - part.residuals])
        side = larger_side(axes, part.residuals, part.inliers & used, least) if part.sigma else None
        if side is None or (used & side).sum() <= x.shape[1] + SPARE_ROWS:
            break
        used &= side
        part = _fit(x, y, used, alpha, generator(seed))
        trials += part.trials
    return replace(part if part.sigma < NARROWER * found.sigma else found, trials=trials)


def _fit(x: Floats, y: Floats, used: Flags | slice, alpha: float, rng: np.random.Generator, grid: float = 0) -> Fit:
    """The fit that has the highest J on the rows `used`. `grid` is the spacing of y, where ties do not show it."""
    (design, x_centre, x_unit), (values, y_centre, y_unit) = _design(x[used]), _standardised(y[used])
    # Rounding puts rows exactly on lines that mean nothing: level ones if it is coarse, parallel ones if it is fine.
    step, digit = float(grid / y_unit) or grid_step(np.sort(values)), last_digit(y[used]) / y_unit
    noise = NOISE * float(1 + abs(y_centre) / y_unit + (np.abs(x_centre) / x_unit).max())
    floor = float(max(noise, digit / 2 if digit < FINE_DIGIT else 0, UNTIED_FLOOR * step))
    searched = values.copy()
    if step:
        order = np.lexsort((design[:, 1], values))
        searched[order] = untie(values[order], step)
    found = sample_consensus(design[:, None], searched[:, None], rng, floor=floor, alpha=alpha)

    solution, sigma, inliers = found.coefficients, untied_sigma(found.sigma, step), found.inliers
    band = max(INLIER_BAND * sigma, step / 2)
    if step or found.sigma <= floor:  # σ owes something to the rounding: go back to the values as they are
        for _ in range(2):
            solution = solution + np.linalg.lstsq(design[inliers], (values - design @ solution)[inliers])[0]
            magnitudes = np.abs(values - design @ solution)
            inliers = magnitudes < band
        spread = float(np.sqrt((magnitudes[inliers] ** 2).sum() / max(inliers.sum() - len(solution), 1)))
        sigma = 0.0 if spread <= noise else spread if found.sigma <= floor else sigma
    slopes, offset = solution[1:] * y_unit / x_unit, y_centre + solution[0] * y_unit
    residuals = y - offset - (x - x_centre) @ slopes
    inliers = np.abs(residuals) < band * y_unit
    residuals[inliers & (sigma == 0)] = 0
    return Fit(float(offset - x_centre @ slopes), slopes, float(sigma * y_unit), found.trials, residuals, inliers)


def _checked(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    x, y = finite_numbers(x, "x"), finite_numbers(y, "y")
    x, y = x[:, None] if x.ndim == 1 else x, y[:, 0] if y.shape[1:] == (1,) else y
    if x.ndim != 2 or y.ndim != 1 or len(x) != len(y):
        raise InputError(f"x must be (rows, predictors) and y (rows,), not {x.shape} and {y.shape}")
    if not 1 <= x.shape[1] <= MOST_PREDICTORS:
        raise InputError(f"a fit takes 1 to {MOST_PREDICTORS} predictors, not {x.shape[1]}")
    if len(y) < (least := x.shape[1] + 1 + SPARE_ROWS):
        raise InputError(f"a fit of {x.shape[1] + 1} coefficients needs at least {least} rows, not {len(y)}")
    return x, y


def _design(x: Floats) -> tuple[Floats, Floats, Floats]:
    """`_standardised`, after a column of ones."""
    columns, centre, unit = _standardised(x)
    return np.column_stack([np.ones(len(x)), columns]), centre, unit


def _standardised(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns about their medians, in typical deviations; then those medians and deviations."""
    sample = values[:: len(values) // SAMPLE + 1]
    centre = np.median(sample, axis=0)
    typical, largest = np.median(np.abs(sample - centre), axis=0), np.abs(values - centre).max(axis=0)
    unit = np.where(typical > NOISE * np.abs(centre), typical, np.where(largest > 0, largest, 1))
    return (values - centre).clip(-FARTHEST * unit, FARTHEST * unit) / unit, centre, unit


def _require_independent(design: Floats, names: Sequence[str]) -> None:
    """Name the predictors that the others, or the intercept, already determine."""
    rows = design / np.sqrt(np.einsum("rp,rp->r", design, design))[:, None]  # so that one far row cannot hide the rest
    gram = rows.T @ rows
    lengths = np.sqrt(gram.diagonal()).clip(1e-100)
    eigenvalues, vectors = np.linalg.eigh(gram / np.outer(lengths, lengths))
    involved = (np.abs(vectors[1:, eigenvalues < COLLINEAR]) > INVOLVED).any(axis=1)
    culprits = [name for name, guilty in zip(names, involved, strict=True) if guilty]
    if len(culprits) == 1:
        raise InputError(f"the predictor {culprits[0]} is constant; leave it out")
    if culprits:
        raise InputError(f"the predictors {', '.join(culprits)} are collinear; leave one out")
