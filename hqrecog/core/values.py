"""Fits a photo's pixel values with one training image at a time, and with the images that are its kin."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hqrecog.core.alignment import LookAlikes
from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.eigenspace import FLAT, masked, normalise, principal_axes, unmasked
from hqrecog.core.families import inner_mask
from hqrecog.core.lighting import lighting_terms
from hqrecog.core.model import Model
from hqrecog.core.penalties import GM
from hqrecog.core.resample import blur, resize, whole
from hqrecog.core.solver import OUTLIER, Design, Fit, least_squares, reweight

FULL_TRUST, LEAST_TRUST = 0.75, 0.02  # edge agreement, over the best in the photo, that earns all trust; and its floor
KIN, KIN_AXES = 24, 8  # the most images of a label that lend a fit their variation, and its dimensions
KIN_LIKENESS, KIN_OVERLAP = 0.3, 0.85  # how alike their edges and outlines must be
FALLING = (0.4, 0.25)  # σ of successive fits, as shares of the photo's contrast
NOISE = 1.5  # the inliers' σ over their weighted RMS residual, which the weights make too small
FIT_TOLERANCE, FIT_LIMIT = 1e-2, 4
CEILING, POOL = 2.0, 1 / 32  # in a mask, the most that one residual counts, and its reach as a share of the side


def contrast(images: Floats) -> Floats:
    """The RMS length (k,) of the pixels' deviations from the mean value."""
    return np.asarray(np.maximum(images.std(axis=(1, 2, 3)) * images.shape[1] ** 0.5, FLAT))


@dataclass(frozen=True)
class ValueFit:
    """A batch fitted by one training image and its kin."""

    inside: Flags
    fit: Fit  # σ and squares in image values
    design: Design
    norms: Floats  # (batch,): of the photos, before they were normalised
    lighting: Floats  # (batch, channels): the offsets

    def misfit(self) -> Floats:
        """Squared residuals over an outlier's, shared with neighbours: occluders are broad, edge misfits thin."""
        squares = unmasked(
            np.minimum(self.fit.squares / np.square(OUTLIER * self.fit.sigma[:, None]), CEILING), self.inside
        )
        spread = POOL * max(self.inside.shape)
        return masked(blur(squares, spread) / (blur(self.inside.astype(np.float32), spread) + 1e-6), self.inside)


class Values:
    def __init__(self, model: Model, look_alikes: LookAlikes, *, lighting: bool) -> None:
        self.model, self.look_alikes, self.lighting = model, look_alikes, lighting
        self._design = lru_cache(64)(self._make_design)
        self.kin = lru_cache(None)(self._find_kin)

    def _find_kin(self, image: int) -> tuple[int, ...]:
        """The images of the same label that show about the same pose, under other light or from a little aside."""
        own = np.flatnonzero(self.model.label_of == self.model.label_of[image])
        if len(own) == 1 or not self.model.photographic:
            return (image,)
        likeness = self.look_alikes.similarity(image)[own]
        outlines, outline = self.model.coverage[own] > 127, self.model.coverage[image] > 127
        overlap = (outlines & outline).sum(axis=(1, 2)) / np.maximum((outlines | outline).sum(axis=(1, 2)), 1)
        order = np.argsort(-likeness, kind="stable")
        near = own[order[(likeness[order] >= KIN_LIKENESS) & (overlap[order] >= KIN_OVERLAP)][:KIN]]
        return tuple(sorted({image, *near.tolist()}))

    def _make_design(self, kin: tuple[int, ...]) -> tuple[Design, Flags]:
        """The regression on some images: their mean, its lighting terms and their main differences."""
        index = np.array(kin)
        inside = inner_mask(self.model.coverage[index].mean(axis=0, dtype=np.float32) / 255)
        vectors = self.model.vectors(index, inside)
        mean = vectors.mean(axis=0, keepdims=True)
        axes = principal_axes((vectors - mean).reshape(len(kin), -1), 1, KIN_AXES)[0].reshape(-1, *mean.shape[1:])
        terms, ridges = lighting_terms(self.model.appearance(index).mean(axis=0), inside)
        kept = len(terms) if self.lighting and not self.model.photographic else self.model.channels
        ridge = np.concatenate([[0], ridges[:kept], np.zeros(len(axes))])
        return Design(np.concatenate([mean, terms[:kept], axes]), ridge), inside

    def fit(self, kin: tuple[int, ...], samples: Floats, trust: Floats) -> ValueFit:
        """GM with a falling scale on registered photos, with prior weights `trust` (batch, height, width)."""
        design, inside = self._design(kin)
        raw, prior = masked(samples, inside), masked(trust, inside) + 1e-6
        prior /= prior.mean(axis=1, keepdims=True)
        values, norms = normalise(raw)
        unit, floor = contrast(samples) / norms, FLAT / norms
        fit, iterations = least_squares(design, values, floor, prior), np.zeros(len(values), int)
        for share in FALLING:
            fit = reweight(
                design,
                values,
                GM,
                fit.coefficients,
                share * unit,
                floor,
                prior=prior,
                tolerance=FIT_TOLERANCE,
                limit=FIT_LIMIT,
            )
            iterations += fit.iterations
        weights = prior * GM.weight(fit.squares / np.square(fit.sigma[:, None]))
        sigma = np.maximum(NOISE * np.sqrt((weights * fit.squares).sum(axis=1) / weights.sum(axis=1)), floor)
        offsets = fit.coefficients[:, 1 : 1 + design.channels] * norms[:, None] / design.pixels**0.5
        scaled = replace(
            fit, sigma=sigma * norms, squares=fit.squares * np.square(norms[:, None]), iterations=iterations
        )
        return ValueFit(inside, scaled, design, norms, offsets + raw.mean(axis=(1, 2))[:, None])

    def unlit(self, kin: tuple[int, ...], samples: Floats, trust: Floats) -> Floats:
        """Registered photos with the gain and offsets of their fit undone, so in the values of the training images."""
        found = self.fit(kin, samples, trust)
        known = masked(self.model.appearance(np.array(kin)), found.inside)
        gain = np.maximum(found.fit.coefficients[:, 0] * found.norms, FLAT) / normalise(known)[1].mean()
        return np.asarray((samples - found.lighting[..., None, None]) / gain[:, None, None, None] + known.mean())

    def by_kin(self, images: Ints) -> list[tuple[tuple[int, ...], Ints]]:
        """The positions in `images`, grouped by the regression that they share."""
        groups: dict[tuple[int, ...], list[int]] = {}
        for position, image in enumerate(images.tolist()):
            groups.setdefault(self.kin(image), []).append(position)
        return [(kin, np.array(positions)) for kin, positions in groups.items()]


def as_trust(visible: Floats, shape: tuple[int, int]) -> Floats:
    """Prior weights at `shape` from the edge agreement `visible` (batch, side, side)."""
    resized = resize(visible, whole(visible), shape).clip(0)
    return np.asarray(
        np.square(np.minimum(resized / (FULL_TRUST * resized.max(axis=(1, 2), keepdims=True) + 1e-6), 1) + LEAST_TRUST)
    )
