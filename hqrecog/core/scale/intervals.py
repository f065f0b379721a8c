"""How far the coefficients of a weighted fit can be trusted."""

import numpy as np
from scipy.special import chdtrc, stdtrit

from hqrecog.core.arrays import Floats

LEVEL = 0.95
UNEVEN = 0.01  # noise whose dependence on x has a smaller chance than this gets the sandwich, which is less steady
MOST_LEVERAGE = 0.99


def covariance(design: Floats, residuals: Floats, weights: Floats, variance: float) -> tuple[Floats, float]:
    """Of the coefficients (p, p), and the standard errors that a 95% interval reaches to each side.

    `weights` are the rows' chances of being inliers, of that `variance`. If all are 0 or 1, it is least squares' own.
    """
    rows = weights > 0
    design, residuals, weights = design[rows], residuals[rows], weights[rows]
    inverse = np.linalg.pinv((design.T * weights) @ design, hermitian=True)
    freedom, squares = max(weights.sum() - design.shape[1], 1), residuals**2 / variance
    # Not knowing which rows are inliers costs information (Louis, 1982).
    known = max(1 - (weights * (1 - weights)) @ squares / weights.sum(), 0.1)
    reach = float(stdtrit(freedom, (1 + LEVEL) / 2))
    spread = squares - np.average(squares, weights=weights)
    moments = (weights * spread) @ design
    score = moments @ inverse @ moments / max(np.average(spread**2, weights=weights), 1e-12)  # Koenker's test
    if chdtrc(design.shape[1] - 1, score) > UNEVEN:
        return variance / known * inverse, reach
    influence = design @ inverse
    leverage = np.minimum(weights * np.einsum("rp,rp->r", influence, design), MOST_LEVERAGE)
    influence *= (weights * residuals / (1 - leverage) / known)[:, None]
    return influence.T @ influence, reach
