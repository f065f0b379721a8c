"""The scale of the inliers among residuals that may be mostly outliers (Dahyot and Wilson)."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from hqrecog.core.arrays import Floats
from hqrecog.core.errors import InputError
from hqrecog.core.scale.centre import centre_of
from hqrecog.core.scale.checks import finite_numbers, generator
from hqrecog.core.scale.law import Law
from hqrecog.core.scale.majority import is_bell, joined
from hqrecog.core.scale.meanshift import Mode, first_mode
from hqrecog.core.scale.peak import first_peaks
from hqrecog.core.scale.rounding import LEAST_TIE, UNTIED_FLOOR, grid_step, unresolved_scale, untie, untied_sigma

LEAST_VALUES = 5
GROUPED_VALUES, MOST_SHUFFLES = 400_000, 200  # shuffle until this many values are grouped: more only smooths Y and Z
MOST_WORTH = 20_000  # values that the bandwidth is chosen for: a narrower one would stop on the noise of the shuffles
FLOOR = 1 / 300  # of the smallest magnitude that is not 0: a peak this narrow holds only zeros
BULK = 0.5  # more exact zeros than this share are the inliers, whatever the rest: lower takes padding for them
RESOLVED, CLEAR = 0.8, 1.5  # in grid steps: a σ under the first yields to one over the second
SHAPE_REACH, SHAPE_SHARE = 5.0, 0.8  # the law's shape is judged within this many σ, if this share are inliers
SHAPE_LEAD, SHAPE_EVIDENCE = 0.015, 3.0  # the log-likelihood, a value and in all, by which Laplace's law must lead
LARGEST_POWER = 1e100  # |x|^(1/α) stops here, far beyond any first mode


@dataclass(frozen=True)
class Scale:
    """What `scale` found. Every σ is a standard deviation, in the residuals' unit."""

    sigma: float  # the best estimate; 0 when the inliers are exact zeros
    sigma_y: float | None  # the slides' two estimates; None where the group size does not define one
    sigma_z: float | None
    alpha: float
    inlier_fraction: float
    count: int
    centre: float  # 0 where the values have a peak at 0; else the peak that σ was measured about
    peaked: bool  # whether α = 1 would describe the inliers better
    mode_y: Mode | None = field(repr=False, compare=False)  # of Y and Z computed from the residuals over `sigma`
    mode_z: Mode | None = field(repr=False, compare=False)


def scale(residuals: ArrayLike, *, alpha: float = 0.5, group_size: int | None = None, seed: int = 0) -> Scale:
    """Estimate the standard deviation of the inliers, about 0 or their own peak, among `residuals` of any shape.

    `alpha` is 0.5 for Gaussian inliers and 1 for Laplacian ones. `group_size` is the slides' n for Y and Z, by default
    the smallest for each, and `seed` fixes their grouping. The order of the residuals has no effect.
    """
    law, rng = Law(alpha), generator(seed)
    values = np.sort(finite_numbers(residuals, "the residuals"), axis=None)
    if len(values) < LEAST_VALUES:
        raise InputError(f"a scale needs at least {LEAST_VALUES} values, not {len(values)}")
    if group_size is not None and not 1 <= group_size <= len(values) // 2:
        raise InputError(f"the group size must be from 1 to {len(values) // 2} for these values, not {group_size}")

    magnitudes, sigma, share = _about_zero(values, law)
    if centre := centre_of(values, sigma, share, law, lambda shifted: _about_zero(shifted, law)[1]):
        magnitudes, sigma, share = _about_zero(values - centre, law)
    if not sigma:
        return Scale(0.0, 0.0, 0.0, alpha, share, len(values), centre, False, None, None)

    powers = (np.minimum(magnitudes, sigma * LARGEST_POWER ** min(alpha, 1)) / sigma) ** (1 / alpha)
    size_y, size_z = group_size or 2, group_size or math.floor(1 / alpha + 1e-9) + 1
    worth = min(len(powers), MOST_WORTH)
    mode_y = first_mode(_sums(powers, size_y, rng) ** alpha, worth / size_y) if 1 < size_y <= len(powers) // 2 else None
    has_z = size_z * alpha > 1 + 1e-9 and size_z <= len(powers) // 2
    mode_z = first_mode(_sums(powers, size_z, rng), worth / size_z) if has_z else None
    sigma_y = sigma * law.spread * mode_y.position / ((size_y - 1) * alpha) ** alpha if mode_y else None
    sigma_z = sigma * law.spread * (mode_z.position / (size_z * alpha - 1)) ** alpha if mode_z else None
    peaked = alpha == 0.5 and _has_sharp_peak(np.minimum(magnitudes, SHAPE_REACH * sigma) / sigma, share)
    return Scale(sigma, sigma_y, sigma_z, alpha, share, len(values), centre, peaked, mode_y, mode_z)


def _about_zero(values: Floats, law: Law) -> tuple[Floats, float, float]:
    found = _first_peak(values, law)
    return _unpadded(values, found[1], law) or found


def _first_peak(values: Floats, law: Law) -> tuple[Floats, float, float]:
    """The magnitudes of the sorted `values` with their ties undone, and the σ and share of their first peak."""
    step = grid_step(values)
    magnitudes = np.abs(untie(values, step) if step else values)
    smallest = float(magnitudes.min(where=magnitudes > 0, initial=magnitudes.max()))
    floor = max(FLOOR * smallest, UNTIED_FLOOR * step, 1e-200)
    peak = first_peaks(magnitudes[None], law, floor)
    if peak.sigma[0] <= floor:
        return magnitudes, *unresolved_scale(values, step)
    peak = joined(peak, magnitudes[None], law, floor)
    return magnitudes, untied_sigma(float(peak.sigma[0]), step), float(peak.share[0])


def _unpadded(values: Floats, sigma: float, law: Law) -> tuple[Floats, float, float] | None:
    """`_first_peak` without the zeros that are padding or rows fitted exactly. None if `sigma` stands."""
    zeros = np.flatnonzero(values == 0)
    if not LEAST_TIE <= len(zeros) < len(values):
        return None
    step = grid_step(np.delete(values, zeros))
    own = np.count_nonzero(np.abs(np.abs(values) - step) < step / 2) // 2  # on a grid, noise fills 0 as it does ±1
    rest = np.delete(values, zeros[own:])
    if 0 < RESOLVED * step < sigma or len(rest) < max((1 - BULK) * len(values), LEAST_VALUES):
        return None
    magnitudes, wider, share = _first_peak(rest, law)
    if wider <= CLEAR * step or not is_bell(magnitudes, wider, law):
        return None
    return magnitudes, wider, 1 - (1 - share) * len(rest) / len(values)


def _has_sharp_peak(magnitudes: Floats, share: float) -> bool:
    """Whether Laplace's law fits the magnitudes, in σ, clearly better than Gauss's. Many outliers would mimic that."""
    near = magnitudes[magnitudes < SHAPE_REACH]
    if share < SHAPE_SHARE or not near.any():
        return False
    lead = math.log(math.pi / 2 * np.mean(near**2)) / 2 - math.log(np.mean(near)) - 0.5  # in log-likelihood, a value
    return bool(lead > max(SHAPE_LEAD, SHAPE_EVIDENCE / len(near)))


def _sums(powers: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Z, over groups of `size`. Neighbouring rows need not be independent, so the groups come from shuffles."""
    used = min(len(powers), max(GROUPED_VALUES, 2 * size)) // size * size
    shuffles = min(math.ceil(GROUPED_VALUES / used), MOST_SHUFFLES)
    return np.concatenate(
        [rng.choice(powers, (size, used // size), replace=False).sum(axis=0) for _ in range(shuffles)]
    )
