"""Where the peak of some values lies, when it is not at 0."""

import math
from collections.abc import Callable

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.scale.law import Law
from hqrecog.core.scale.rounding import SAMPLE

MIDDLE, FULL, CHANCE = 0.5, 0.9, 1.5  # a peak at 0 has, within this many σ, this much of its due, less these errors
DENSEST_SHARE, DENSEST_ROWS = 0.1, 20  # the search starts in the shortest run of this many values
WINDOW, STEPS, SETTLED = 2.5, 30, 0.01  # mean shift: its reach in σ, its most steps, and the last one's length in σ
APART, APART_ERRORS = 0.3, 3.0  # a peak nearer to 0 than this many σ, plus its standard errors, is at 0


def centre_of(ordered: Floats, sigma: float, share: float, law: Law, sigma_of: Callable[[Floats], float]) -> float:
    """0 if the sorted values have a peak there, which is said to have that `sigma` and `share`; else their peak."""
    values = ordered[:: len(ordered) // SAMPLE + 1]
    due = share * len(values) * float(law.below(np.array([MIDDLE]))[0])
    if not sigma or np.count_nonzero(np.abs(values) < MIDDLE * sigma) >= FULL * due - CHANCE * math.sqrt(due / 2):
        return 0.0
    run = max(int(DENSEST_SHARE * len(values)), min(len(values) // 2, DENSEST_ROWS))
    centre = float(values[np.argmin(values[run:] - values[:-run]) + run // 2])
    for _ in range(STEPS):
        sigma = sigma_of(values - centre)
        near = values[np.abs(values - centre) <= WINDOW * sigma]
        if not sigma or not len(near):
            return centre
        step = float(np.mean(near - centre))
        centre += step
        if abs(step) < SETTLED * sigma:
            break
    return centre if abs(centre) > sigma * (APART + APART_ERRORS / math.sqrt(len(near))) else 0.0
