"""The scale of the inliers among residuals that may be mostly outliers (Dahyot and Wilson)."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from hqrecog.core.arrays import Floats
from hqrecog.core.checks import finite_numbers, generator
from hqrecog.core.errors import InputError
from hqrecog.core.law import Law
from hqrecog.core.meanshift import Mode, first_mode
from hqrecog.core.peak import first_peaks
from hqrecog.core.rounding import UNTIED_FLOOR, grid_step, unresolved_scale, untie, untied_sigma

LEAST_VALUES = 5
GROUPED_VALUES, MOST_SHUFFLES = 400_000, 200  # shuffle until this many values are grouped: more only smooths Y and Z
MOST_WORTH = 20_000  # values that the bandwidth is chosen for: a narrower one would stop on the noise of the shuffles
FLOOR = 1 / 300  # of the smallest magnitude that is not 0: a peak this narrow holds only zeros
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
    mode_y: Mode | None = field(repr=False, compare=False)  # of Y and Z computed from the residuals over `sigma`
    mode_z: Mode | None = field(repr=False, compare=False)


def scale(residuals: ArrayLike, *, alpha: float = 0.5, group_size: int | None = None, seed: int = 0) -> Scale:
    """Estimate the standard deviation of the inliers, which are centred on 0, among `residuals` of any shape.

    `alpha` is 0.5 for Gaussian inliers and 1 for Laplacian ones. `group_size` is the slides' n for Y and Z, by default
    the smallest for each, and `seed` fixes their grouping. The order of the residuals has no effect.
    """
    law, rng = Law(alpha), generator(seed)
    values = np.sort(finite_numbers(residuals, "the residuals"), axis=None)
    if len(values) < LEAST_VALUES:
        raise InputError(f"a scale needs at least {LEAST_VALUES} values, not {len(values)}")
    if group_size is not None and not 1 <= group_size <= len(values) // 2:
        raise InputError(f"the group size must be from 1 to {len(values) // 2} for these values, not {group_size}")

    step = grid_step(values)
    magnitudes = np.abs(untie(values, step) if step else values)
    smallest = float(magnitudes.min(where=magnitudes > 0, initial=magnitudes.max()))
    floor = max(FLOOR * smallest, UNTIED_FLOOR * step, 1e-200)
    peak = first_peaks(magnitudes[None], law, floor)
    sigma, share = untied_sigma(float(peak.sigma[0]), step), float(peak.share[0])
    if peak.sigma[0] <= floor:
        sigma, share = unresolved_scale(values, step)
    if not sigma:
        return Scale(0.0, 0.0, 0.0, alpha, share, len(values), None, None)

    powers = (np.minimum(magnitudes, sigma * LARGEST_POWER ** min(alpha, 1)) / sigma) ** (1 / alpha)
    size_y, size_z = group_size or 2, group_size or math.floor(1 / alpha + 1e-9) + 1
    worth = min(len(values), MOST_WORTH)
    mode_y = first_mode(_sums(powers, size_y, rng) ** alpha, worth / size_y) if size_y > 1 else None
    has_z = size_z * alpha > 1 + 1e-9 and size_z <= len(values) // 2
    mode_z = first_mode(_sums(powers, size_z, rng), worth / size_z) if has_z else None
    sigma_y = sigma * law.spread * mode_y.position / ((size_y - 1) * alpha) ** alpha if mode_y else None
    sigma_z = sigma * law.spread * (mode_z.position / (size_z * alpha - 1)) ** alpha if mode_z else None
    return Scale(sigma, sigma_y, sigma_z, alpha, share, len(values), mode_y, mode_z)


def _sums(powers: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Z, over groups of `size`. Neighbouring rows need not be independent, so the groups come from shuffles."""
    used = min(len(powers), max(GROUPED_VALUES, 2 * size)) // size * size
    shuffles = min(math.ceil(GROUPED_VALUES / used), MOST_SHUFFLES)
    return np.concatenate(
        [rng.choice(powers, (size, used // size), replace=False).sum(axis=0) for _ in range(shuffles)]
    )
