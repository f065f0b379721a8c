"""The stages that work in a family's eigenspace: Q, HS, HL, GM and RS."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.eigenspace import Eigenspace, evenly, masked, normalise
from hqrecog.core.lighting import lighting_terms
from hqrecog.core.model import Model
from hqrecog.core.penalties import GM, PENALTIES
from hqrecog.core.solver import OUTLIER, TOLERANCE, Design, Fit, least_squares, reweight

A = 0.5  # Huber's a, by the paper's rule; 1 rejects more, and then rejects the digits of real signs too
QUANTISATION = 0.5 / 255  # the least σ, in image values: an exact fit has no noise to measure
TRUNCATION = 3.0  # or this times the nearest training image's own RMS residual; at 2, GM still rejects marks
ITSELF = 0.1  # with the paper's settings, that floor is only for a d1/d2 this small: a training image itself
COMPONENT_RIDGE = 1e-3  # keeps components that an occluder hides from running away
LEAST_GAIN = 0.05  # coefficients are divided by the gain, which a photo of something else can bring to zero
OUTSIDERS = 256  # images of other families that stand in as runners-up for a family of one label
SAMPLING_FLOOR = 0.12  # of the contrast: the least σ for RS, or a flat occluder would be the best structure
SAMPLING_REFITS = 4  # on the inliers; each wins back pixels, and may let an occluder's rim in
SAMPLING_TRIALS = 300  # few, to keep RS quick; the training images are starts too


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
    """One family's regression, and its training images as points."""

    def __init__(self, model: Model, space: Eigenspace, *, lighting: bool) -> None:
        self.space, self.lighting, self.count = space, lighting, len(space.basis)
        typical = model.appearance(evenly(space.members, 64))
        inside = masked(typical, space.mask)
        self.level, self.norm = inside.mean(), normalise(inside)[1].mean()
        if lighting:
            terms, ridges = lighting_terms(typical.mean(axis=0), space.mask)
            columns = np.concatenate([space.basis, space.mean[None], terms])
            self.design = Design(columns, np.concatenate([np.full(self.count, COMPONENT_RIDGE), [0], ridges]))
        else:
            self.design = Design(space.basis)
        outsiders = np.flatnonzero(model.label_of != model.label_of[space.members[0]])
        alone = not np.ptp(model.label_of[space.members])
        self.images = np.concatenate([space.members, evenly(outsiders, OUTSIDERS if alone else 0)])
        self.rivals = model.rival_of[self.images]
        parts = np.array_split(self.images, len(self.images) // 256 + 1)
        projected = [space.project(model.vectors(index, space.mask)) for index in parts]
        self.points, self.remainders = map(np.concatenate, zip(*projected, strict=True))
        # No fit can be closer than the components that were left out allow. A smaller σ would reject every mark.
        self.truncation = np.zeros(len(model.labels), np.float32)
        self.truncation[self.images] = TRUNCATION * np.sqrt(self.remainders / self.design.pixels)
        self.remainders[: len(space.members)] = 0

    def run(
        self, stages: Sequence[str], samples: Floats, trust: Floats | None = None, lit: Floats | None = None
    ) -> list[Outcome]:
        """The stages in turn, each from the one before, on registered photos (batch, channels, height, width).

        `trust` (batch, height, width) are prior weights for the robust stages. `lit` is the photos with their lighting
        undone, which RS needs: with a free gain and offset, any flat cover would fit perfectly.
        """
        values, norms = normalise(masked(samples, self.space.mask))
        offset = 0.0 if self.lighting else self.space.mean  # with lighting terms, the mean is a column
        values -= offset
        floor, prior = QUANTISATION / norms, None
        if trust is not None:
            prior = masked(trust, self.space.mask)
            prior /= prior.mean(axis=1, keepdims=True)
        outcomes: list[Outcome] = []
        for stage in stages:
            if stage == "RS":
                fit = self._sample(values, floor, lit, outcomes[-1].fit if outcomes else None)
            elif stage == "Q" or not outcomes:
                fit = least_squares(self.design, values, floor, None if stage == "Q" else prior)
            if not outcomes:
                image, _, d1, d2 = self._nearest(fit.coefficients)
                floor = np.maximum(floor, self.truncation[image] * (self.lighting | (d1 < ITSELF * d2)))
            if stage in ("Q", "RS"):
                base, cut = fit.sigma, OUTLIER * fit.sigma
            else:  # section 5: HS estimates the scale, and HL and GM keep it
                penalty = PENALTIES[stage]
                start = fit.coefficients, penalty.widening * np.maximum(base if outcomes else fit.sigma, floor)
                fit = reweight(
                    self.design,
                    values,
                    penalty,
                    *start,
                    floor,
                    a=A if stage == "HS" else None,
                    prior=prior,
                    tolerance=TOLERANCE,
                )
                base = fit.sigma / penalty.widening
                cut = GM.widening * base
            scaled = replace(fit, sigma=fit.sigma * norms, squares=fit.squares / np.square(cut[:, None]))
            outcomes.append(Outcome(*self._nearest(fit.coefficients), self.space.mask, scaled, self.design, offset))
        return outcomes

    def _points(self, coefficients: Floats) -> Floats:
        """Coordinates in the eigenspace, with the gain undone."""
        gain = np.maximum(coefficients[:, self.count, None], LEAST_GAIN) if self.lighting else 1
        return np.asarray(coefficients[:, : self.count] / gain, float)

    def _nearest(self, coefficients: Floats) -> tuple[Ints, Ints, Floats, Floats]:
        point, points = self._points(coefficients), self.points.astype(float)
        squares = (point**2).sum(axis=1)[:, None] - 2 * point @ points.T + (points**2).sum(axis=1) + self.remainders
        distances = np.sqrt(np.maximum(squares, 0))
        first = distances[:, : len(self.space.members)].argmin(axis=1)
        second = np.where(self.rivals == self.rivals[first, None], np.inf, distances).argmin(axis=1)
        rows = np.arange(len(first))
        rival = self.images[second] if len(self.images) > 1 else np.full(len(first), -1)
        return self.images[first], rival, distances[rows, first], distances[rows, second]

    def _sample(self, values: Floats, floor: Floats, lit: Floats | None, before: Fit | None) -> Fit:
        """Stage RS: the sampling loop finds the inliers. The training images and the fit before compete too."""
        from hqrecog.core.sampling import sample_consensus

        space, basis, starts = self.space, self.space.basis, self.points[: len(self.space.members)]
        targets = values if lit is None else (masked(lit, space.mask) - self.level) / self.norm - space.mean
        if not self.count:  # a single image has no components, so its contrast is what is sampled
            basis, starts = space.mean[None], np.zeros((1, 1))
        found = [
            sample_consensus(
                basis.T,
                target.T,
                np.random.default_rng(0),
                floor=SAMPLING_FLOOR / target.size**0.5,
                subset_size=2 * len(basis),
                trial_limit=SAMPLING_TRIALS,
                starts=starts if point is None or not self.count else np.vstack([starts, point]),
            )
            for target, point in zip(
                targets, self._points(before.coefficients) if before else repeat(None), strict=False
            )
        ]
        inliers = np.array([each.inliers for each in found], np.float32)
        floor = np.maximum(floor, SAMPLING_FLOOR / self.design.pixels**0.5)
        for _ in range(SAMPLING_REFITS):  # now with the lighting terms, which win back pixels
            fit = least_squares(self.design, values, floor, inliers + 1e-6)
            inliers = (fit.squares < np.square(OUTLIER * fit.sigma[:, None])).astype(np.float32)
        return replace(fit, iterations=np.array([each.trials for each in found]))
