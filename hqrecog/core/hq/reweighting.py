"""The half-quadratic loop (equations 5 and 9), for a batch of images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.hq.penalties import GM, HS, Penalty
from hqrecog.core.linear import Regression, solve, squared_norms

# Reweighting undershoots, so steps are lengthened. They reach the same minimum.
RELAXATION, SCALE_RELAXATION = 1.4, 1.8  # of the coefficients and of σ; from 2, steps would raise the energy
MIXING = (-1.0, 0.5)  # the shares of the last step that may be taken back; wider overshoots where ρ is not convex
RENEWAL = 0.1  # how far coefficients move before the Gram matrix is formed again; until then it is only rescaled
ROUGH_TOLERANCE = 2e-2  # where only the residuals are wanted
MAX_ITERATIONS = 40  # of a stage; only photos of something else take longer
OUTLIER = 2.5  # in RMS residuals of the inliers
CACHE_FLOATS = 1 << 20  # image values reweighted at once: enough for fast matrix products, few enough for the cache


@dataclass(frozen=True)
class Fit:
    """Where a stage left a batch."""

    coefficients: Floats  # (batch, p)
    sigma: Floats  # (batch,) the stage's own scale
    squares: Floats  # (batch, pixels) squared residual norms, equation 10
    iterations: Ints
    converged: Flags


def least_squares(design: Regression, values: Floats, floor: Floats, weights: Floats | None = None) -> Fit:
    """Stage Q, in closed form. σ is the RMS residual, at least `floor` (batch,). `Designs` need `weights`."""
    count = len(values)
    if weights is None:  # one system serves the whole batch
        weights = np.ones((1, design.pixels), np.float32)
        gram = design.rough_gram(weights) + np.diag(design.ridge)
        coefficients = solve(gram, design.moments(values.reshape(count, -1)).T[None])[0].T
    else:
        coefficients = design.step(values.copy(), weights, np.zeros((count, design.count), np.float32))
    squares = squared_norms(design.residuals(values, coefficients))
    sigma = np.maximum(np.sqrt(np.vecdot(weights, squares) / weights.sum(axis=1)), floor)
    return Fit(coefficients, sigma, squares, np.ones(count, int), np.ones(count, bool))


def reweight(
    design: Regression,
    values: Floats,
    penalty: Penalty,
    coefficients: Floats,
    sigma: Floats,
    floor: Floats,
    *,
    a: float | None = None,
    prior: Floats | None = None,
    tolerance: float,
    limit: int = MAX_ITERATIONS,
) -> Fit:
    """Minimise Σ ρ(ε/σ) for `values` (batch, channels, pixels), from the given coefficients and σ.

    σ stays fixed (equation 5) unless Huber's `a` is given, for HS: then it is estimated too (equation 9), and kept
    above `floor`. `prior` (batch, pixels), of mean 1, multiplies each pixel's penalty.
    Each image stops by itself, once no coefficient, nor σ relative to itself, moves by `tolerance`.
    So its result does not depend on the batch.
    """
    assert a is None or penalty is HS, "equation 8 is written for HS, where χ = 2 - 2b"
    coefficients, sigma = coefficients.astype(np.float32), sigma.astype(np.float32)
    iterations, converged = np.zeros(len(values), int), np.zeros(len(values), bool)
    width, final = max(1, CACHE_FLOATS // values[0].size), np.empty((len(values), design.pixels), np.float32)
    for start in range(0, len(values), width):
        active = np.arange(len(values))[part := slice(start, start + width)]
        given, trust, least = values[part], None if prior is None else prior[part], floor[part]
        model = design.rows(part)
        current, scale, travelled = coefficients[active], sigma[active], np.full(len(active), np.inf)
        grams = np.empty((len(active), design.count, design.count), np.float32)
        last = step = np.zeros_like(current)
        for count in range(1, limit + 1):
            squares = squared_norms(residuals := model.residuals(given, current))
            weights = penalty.weight(squares * scale[:, None] ** -2)
            if trust is not None:
                weights *= trust
            level = np.einsum("bn->b", weights)[:, None, None] / design.pixels
            if (stale := travelled > RENEWAL).any():
                renewed = model.rows(stale).rough_gram(weights if stale.all() else weights[stale])
                grams[stale] = renewed / level[stale]
                travelled[stale] = 0
            change = model.step(residuals, weights, current, grams=level * grams)
            del residuals  # so that the next ones take their place, which is still in the cache
            last, step = change, RELAXATION * change - (_secant(last, change, step) if count > 1 else 0)
            current += step
            travelled += (moved := np.abs(change).max(axis=1, initial=0))
            if a is not None:
                chi, before = np.maximum(2 - 2 * level[:, 0, 0], 0), scale
                scale = np.maximum(scale * (chi / a) ** (SCALE_RELAXATION / 2), least, dtype=np.float32)
                moved = np.maximum(moved, np.abs(scale / before - 1))
            if (done := moved <= tolerance).any():  # so small a step leaves the residuals as they were
                rows, going = active[done], ~done
                coefficients[rows], sigma[rows], final[rows] = current[done], scale[done], squares[done]
                iterations[rows], converged[rows], trust = count, True, None if trust is None else trust[going]
                active, given, least, current = active[going], given[going], least[going], current[going]
                scale, travelled, grams, last, step = (x[going] for x in (scale, travelled, grams, last, step))
                if not len(active):
                    break
                model = model.rows(going)
        else:
            coefficients[active], sigma[active], iterations[active] = current, scale, limit
            final[active] = squared_norms(model.residuals(given, current))
    return Fit(coefficients, sigma, final, iterations, converged)


def _secant(last: Floats, change: Floats, step: Floats) -> Floats:
    """What to take back along the last `step`, judged by how that altered the change (Anderson mixing)."""
    altered = change - last
    share = (np.vecdot(change, altered) / (np.vecdot(altered, altered) + 1e-30)).clip(*MIXING)
    return np.asarray(share[:, None] * (step + RELAXATION * altered))


def graduated(
    design: Regression, values: Floats, prior: Floats, unit: Floats, scales: Sequence[float], floor: Floats, limit: int
) -> Fit:
    """Least squares with the weights `prior`, then up to `limit` steps of GM at each of `scales` times `unit`.

    Pixels of weight 0 are padding.
    """
    prior = prior / prior.mean(axis=1, keepdims=True, where=prior > 0)
    fit, iterations = least_squares(design, values, floor, prior), np.zeros(len(values), int)
    for scale in scales:
        start = fit.coefficients, scale * unit
        fit = reweight(design, values, GM, *start, floor, prior=prior, tolerance=ROUGH_TOLERANCE, limit=limit)
        iterations += fit.iterations
    return replace(fit, iterations=iterations)
