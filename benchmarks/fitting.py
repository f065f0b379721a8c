"""Fits the `Weights` of hqrecog.core.recognize.evidence, with a sign for each cue."""

import numpy as np
from scipy.optimize import minimize

from hqrecog.core.recognize.decision import by_label
from hqrecog.core.recognize.evidence import bend

MISLABELLED = 0.005  # the share of labels taken to be wrong, which bounds what one photo can cost
CUES_A_TERM = 4  # more terms learn the trials by heart
DIGITS = 4


def fit(evidence, signs, loss, ridge, iterations=200, seed=0):
    """Minimise `loss(odds) -> (value, gradient)`. Cues of sign 1 never lower the odds, and of -1 never raise them."""
    terms = len(signs) // CUES_A_TERM + 1
    cues, sign = np.stack([evidence[name] for name in signs], axis=1), np.array(list(signs.values())).repeat(terms)
    mean, spread, varies = cues.mean(axis=0), cues.std(axis=0) + 1e-3, np.ptp(cues, axis=0) > 0
    cues = ((cues - mean) / spread).astype(np.float32)

    def unpack(numbers):
        slopes, offsets, scales, bias = np.split(numbers, np.cumsum([len(sign), terms, terms]))
        return slopes.reshape(-1, terms), offsets, scales, bias[0]

    def objective(numbers):
        slopes, offsets, scales, bias = unpack(numbers.astype(np.float32))
        linear = cues @ slopes + offsets
        bent = bend(linear)
        value, gradient = loss(bent @ scales + bias)
        gradient = gradient.astype(np.float32)
        inner = gradient[:, None] * scales * bent / (2 * bent - linear)
        parts = (
            (cues.T @ inner + ridge * slopes).ravel(),
            inner.sum(axis=0),
            gradient @ bent + ridge * scales,
            [gradient.sum()],
        )
        return value + ridge * (np.square(slopes).sum() + scales @ scales) / 2, np.concatenate(parts)

    rng = np.random.default_rng(seed)
    slopes = rng.normal(0, 0.1, len(sign))
    start = np.concatenate(
        [np.where(sign, np.abs(slopes) * sign, slopes), rng.normal(size=terms), np.full(terms, 0.5), [0]]
    )
    bounds = [(0 if s > 0 else None, 0 if s < 0 else None) for s in (*sign, *[0] * terms, *[1] * terms, 0)]
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": iterations})
    slopes, offsets, scales, bias = unpack(best.x)
    slopes = slopes * (varies / spread)[:, None]  # of a constant cue, nothing was learnt
    return {
        "slopes": dict(zip(signs, (slopes.round(DIGITS) + 0.0).tolist(), strict=True)),
        "offsets": (offsets - mean @ slopes).round(DIGITS).tolist(),
        "scales": scales.round(DIGITS).tolist(),
        "bias": round(float(bias), DIGITS),
    }


def averaged(fits):
    """The mean of their odds, as one fit. Each is padded to whole threes, by which `bend` picks its hinges."""

    def chained(rows):
        return [value for row in rows for value in (*row, *[0.0] * (-len(row) % 3))]

    return {
        "slopes": {cue: chained(each["slopes"][cue] for each in fits) for cue in fits[0]["slopes"]},
        "offsets": chained(each["offsets"] for each in fits),
        "scales": [round(value / len(fits), DIGITS) for value in chained(each["scales"] for each in fits)],
        "bias": float(np.mean([each["bias"] for each in fits])),
    }


def choice_loss(photo, labels, right, weights):
    """Each photo's labels compete by softmax. `photo` is sorted, and all have one value for each candidate."""
    _, starts, photo = np.unique(photo, return_index=True, return_inverse=True)
    weights = weights[starts] / weights[starts].sum()
    group = np.unique(photo * (labels.max() + 1) + labels, return_inverse=True)[1]

    def loss(odds):
        odds, shares = by_label(odds, photo, labels)
        np.maximum.at(best := np.full(group.max() + 1, -np.inf), group, odds)
        chances = shares * np.exp(best[group] - np.maximum.reduceat(odds, starts)[photo])
        chances /= np.add.reduceat(chances, starts)[photo]
        hit = np.add.reduceat(chances * right, starts)
        return -weights @ np.log(hit + MISLABELLED), (weights / (hit + MISLABELLED))[photo] * chances * (
            hit[photo] - right
        )

    return loss


def test_loss(right, weights, caution=1):
    """Logistic, with the wrong answers weighing `caution` times as much in all as the right ones."""
    weights = weights / np.where(right, weights[right].sum(), weights[~right].sum() / caution) / (1 + caution)
    return lambda odds: (
        weights @ (np.logaddexp(0, odds) - right * odds),
        weights * (0.5 + np.tanh(odds / 2) / 2 - right),
    )


def quantile(values, weights, share):
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))
