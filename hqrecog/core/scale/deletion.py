"""Outliers of a small table. It has too few rows to show a peak, but Student's and Fisher's laws are exact for it."""

import math

import numpy as np
from scipy.special import fdtrc

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.scale.terms import SPARE_ROWS

MOST_ROWS = 200  # beyond, the peak decides
MOST_DELETED = 12
ALARM = 0.05  # the chance that a clean table loses a row: lower misses one wild row in five, higher costs precision
ALONE = 1e-6  # a row whose leverage is this near to 1 fixes a coefficient by itself, so nothing can doubt it


def believable(design: Floats, values: Floats, kept: Flags, floor: float) -> Flags:
    """`kept`, less the most rows that all lie further from the fit of the others than chance allows."""
    count, unknowns = int(kept.sum()), design.shape[1]
    if count > MOST_ROWS:
        return kept
    best, left, nearest = kept, kept.copy(), math.inf
    for deleted in range(1, min((count - unknowns + 1) // 2, count - unknowns - SPARE_ROWS + 1, MOST_DELETED + 1)):
        (rows,) = np.nonzero(left)
        hat = design[rows] @ np.linalg.pinv(design[rows])
        residuals, free = values[rows] - hat @ values[rows], 1 - hat.diagonal()
        gains = np.where(free > ALONE, residuals**2 / np.maximum(free, ALONE), 0)  # the fall in squares without each
        left[rows[gains.argmax()]] = False
        freedom, nearest = count - deleted - unknowns, min(nearest, gains.max())
        variance = max((residuals @ residuals - gains.max()) / freedom, floor**2)
        if fdtrc(deleted, freedom, nearest / variance) * math.comb(count, deleted) < ALARM / deleted**2:
            best = left.copy()
    return best
