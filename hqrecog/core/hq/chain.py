"""The stages that work in an eigenspace: Q, then HS, HL and GM, each from the one before (section 5)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints, short_buffers
from hqrecog.core.hq.eigenspace import Eigenspace, masked, normalise
from hqrecog.core.hq.penalties import GM, HS, PENALTIES
from hqrecog.core.hq.reweighting import OUTLIER, Fit, least_squares, reweight
from hqrecog.core.linear import Design

A = 0.5  # Huber's a, by the paper's rule; 1 rejects more, and then rejects the digits of real signs too
QUANTISATION = 0.5 / 255  # the least σ, in image values: an exact fit has no noise to measure
TRUNCATION = 3.0  # or this times the nearest training image's own RMS residual; at 2, GM still rejects details
ITSELF = 0.1  # without a gain, that floor is only for a d1/d2 this small: a training image itself
LEAST_GAIN = 0.05  # coefficients are divided by the gain, which a photo of something else can bring to zero

# A further stage: from normalised photos, the least σ and the eigenspace coordinates so far, to a fit.
Stage = Callable[[Floats, Floats, Floats | None], Fit]


@dataclass(frozen=True)
class Outcome:
    """A stage's result for a batch, as arrays."""

    image: Ints
    rival: Ints  # -1 where there is none
    d1: Floats
    d2: Floats
    inside: Flags  # (height, width): the pixels fitted
    fit: Fit  # σ in image values; squares scaled so that outliers are above 1
    design: Design
    offset: Floats | float = 0.0  # what was taken from the normalised photos before the fit


class Chain:
    """A regression on an eigenspace, and training images as points in it.

    `design` starts with the basis; any next column is the mean, whose coefficient is a gain. `images` are the members
    and then any others that stand in as runners-up, with their `labels` and, in blocks, their normalised `vectors`.
    """

    def __init__(
        self, space: Eigenspace, design: Design, images: Ints, labels: Ints, vectors: Iterable[Floats], tolerance: float
    ):
        self.space, self.design, self.images, self.labels, self.count = space, design, images, labels, len(space.basis)
        self.has_gain, self.tolerance = design.count > self.count, tolerance
        self.points, self.remainders = map(np.concatenate, zip(*map(space.project, vectors), strict=True))
        # No fit can be closer than the components that were left out allow. A smaller σ would reject every detail.
        self.truncation = np.zeros(images.max() + 1, np.float32)
        self.truncation[images] = TRUNCATION * np.sqrt(self.remainders / design.pixels)
        self.remainders[: len(space.members)] = 0

    @short_buffers()
    def run(
        self, stages: Sequence[str], samples: Floats, trust: Floats | None = None, more: Mapping[str, Stage] = {}
    ) -> list[Outcome]:
        """The stages on registered photos (batch, channels, height, width). `trust` are the robust ones' priors."""
        values, norms = normalise(masked(samples, self.space.mask))
        offset = 0.0 if self.has_gain else self.space.mean
        values -= offset
        floor, prior = QUANTISATION / norms, None
        if trust is not None:
            prior = masked(trust, self.space.mask)
            prior /= prior.mean(axis=1, keepdims=True)
        outcomes: list[Outcome] = []
        for stage in stages:
            if stage in more:
                fit = more[stage](values, floor, self._points(outcomes[-1].fit.coefficients) if outcomes else None)
            elif stage == "Q" or not outcomes:
                fit = least_squares(self.design, values, floor, None if stage == "Q" else prior)
            if not outcomes:
                image, _, d1, d2 = self._nearest(fit.coefficients)
                floor = np.maximum(floor, self.truncation[image] * (self.has_gain | (d1 < ITSELF * d2)))
            if stage == "Q" or stage in more:
                base, cut = fit.sigma, OUTLIER * fit.sigma
            else:  # HS estimates the scale, and HL and GM keep it
                penalty, a = PENALTIES[stage], A if stage == HS.name else None
                start = fit.coefficients, penalty.widening * np.maximum(base if outcomes else fit.sigma, floor)
                fit = reweight(self.design, values, penalty, *start, floor, a=a, prior=prior, tolerance=self.tolerance)
                base = fit.sigma / penalty.widening
                cut = GM.widening * base
            squares = np.multiply(fit.squares, cut[:, None] ** -2, out=fit.squares)
            scaled = replace(fit, sigma=fit.sigma * norms, squares=squares)
            outcomes.append(Outcome(*self._nearest(fit.coefficients), self.space.mask, scaled, self.design, offset))
        return outcomes

    def _points(self, coefficients: Floats) -> Floats:
        """Coordinates in the eigenspace, with the gain undone."""
        gain = np.maximum(coefficients[:, self.count, None], LEAST_GAIN) if self.has_gain else 1
        return np.asarray(coefficients[:, : self.count] / gain, float)

    def _nearest(self, coefficients: Floats) -> tuple[Ints, Ints, Floats, Floats]:
        point, points = self._points(coefficients), self.points.astype(float)
        squares = (point**2).sum(axis=1)[:, None] - 2 * point @ points.T + (points**2).sum(axis=1) + self.remainders
        distances = np.sqrt(np.maximum(squares, 0))
        first = distances[:, : len(self.space.members)].argmin(axis=1)
        second = np.where(self.labels == self.labels[first, None], np.inf, distances).argmin(axis=1)
        rows = np.arange(len(first))
        rival = self.images[second] if len(self.images) > 1 else np.full(len(first), -1)
        return self.images[first], rival, distances[rows, first], distances[rows, second]
