"""Compares pixel values with one training image at a time: for masks, and as evidence between photos of one thing."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from hqrecog.core.alignment import LookAlikes
from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.edges import edge_field, faint_edge, opponent
from hqrecog.core.eigenspace import FLAT, evenly, masked, normalise, principal_axes
from hqrecog.core.families import inner_mask
from hqrecog.core.lighting import lighting_terms
from hqrecog.core.model import Model
from hqrecog.core.penalties import GM
from hqrecog.core.resample import blur, grid, resize, whole
from hqrecog.core.solver import OUTLIER, Design, Fit, least_squares, reweight

SAME = 0.25  # of a photo's contrast: values this close are taken to show the same thing
FULL_TRUST, LEAST_TRUST = 0.75, 0.02  # edge agreement, over the best in the photo, that earns all trust; and its floor
PROBES = 24  # a side of the grid on which all training images are compared, and a photo's own values sampled
INLIER_PRIOR = 0.25  # higher charges more for each pixel that disagrees, which favours small objects
LEAST_CHANCE = 0.003  # bounds the credit for agreeing on a value that is rare in the photo
KIN, KIN_AXES = 24, 8  # the most images of a label that lend a fit their variation, and its dimensions
KIN_LIKENESS, KIN_OVERLAP = 0.3, 0.85  # how alike their edges and outlines must be
FALLING = (0.4, 0.25)  # σ of successive fits, as shares of the photo's contrast
NOISE = 1.5  # the inliers' σ over their weighted RMS residual, which the weights make too small
FIT_TOLERANCE, FIT_LIMIT = 1e-2, 4
VALUE_SHARE = 0.15  # of agreeing values beside agreeing edges; edges win under occlusion, values under speckle
CEILING, POOL = 2.0, 1 / 32  # in a mask, the most that one residual counts, and its reach as a share of the side
SPREAD = 1 / 24  # of the side: the reach of an occluder's evidence


def contrast(images: Floats) -> Floats:
    """The RMS length (k,) of the pixels' deviations from the mean value."""
    return np.asarray(np.maximum(images.std(axis=(1, 2, 3)) * images.shape[1] ** 0.5, FLAT))


def _probes(shape: tuple[int, int]) -> Ints:
    x, y = ((grid((PROBES, PROBES))[:2] + 1) / 2 * np.array(shape)[::-1, None]).astype(int)
    return np.asarray(y * shape[1] + x)


def _chance(values: Floats, image: Floats, scale: float) -> Floats:
    """How well `values` (channels, n) agree with an arbitrary pixel of `image`: a flat cover proves nothing."""
    own = image.reshape(len(image), -1)[:, _probes(image.shape[1:])[::5]]
    squares = np.square(own).sum(axis=0)[:, None] - 2 * own.T @ values + np.square(values).sum(axis=0)
    return np.asarray(GM.weight(squares / scale**2).mean(axis=0) + LEAST_CHANCE)


def _log_odds(agreement: Floats, chance: Floats) -> Floats:
    return np.log(1 - INLIER_PRIOR + INLIER_PRIOR * agreement / chance)


def coherence(images: Floats) -> Floats:
    """Weights (k, height, width) that are low where a pixel is unlike its neighbours, as speckle is."""
    scaled = images / (SAME * contrast(images))[:, None, None, None]
    total = np.zeros_like(images[:, 0])
    for shift in [(down, across) for down in range(3) for across in range(-2, 3)][3:]:
        alike = GM.weight(np.square(scaled - np.roll(scaled, shift, axis=(2, 3))).sum(axis=1))
        total += alike + np.roll(alike, np.negative(shift), axis=(1, 2))
    return np.asarray((total / 24) ** 3)


@dataclass(frozen=True)
class ValueFit:
    """A batch fitted by one training image and its kin."""

    inside: Flags
    fit: Fit  # σ and squares in image values
    design: Design
    norms: Floats  # (batch,): of the photos, before they were normalised
    lighting: Floats  # (batch, channels): the offsets

    def picture(self, vectors: Floats) -> Floats:
        images = np.zeros((*vectors.shape[:-1], *self.inside.shape), np.float32)
        images[..., self.inside] = vectors
        return images

    def misfit(self) -> Floats:
        """Squared residuals over an outlier's, shared with neighbours: occluders are broad, edge misfits thin."""
        squares = self.picture(np.minimum(self.fit.squares / np.square(OUTLIER * self.fit.sigma[:, None]), CEILING))
        spread = POOL * max(self.inside.shape)
        return masked(blur(squares, spread) / (blur(self.inside.astype(np.float32), spread) + 1e-6), self.inside)


class Values:
    def __init__(self, model: Model, look_alikes: LookAlikes, *, lighting: bool) -> None:
        self.model, self.look_alikes, self.lighting = model, look_alikes, lighting
        self._design = lru_cache(64)(self._make_design)
        self.kin = lru_cache(None)(self._find_kin)

    @cached_property
    def _probed(self) -> tuple[Floats, Floats]:
        where = _probes(self.model.shape)
        images, coverage = self.model.images, self.model.coverage
        return (
            images.reshape(*images.shape[:2], -1).take(where, axis=2) / np.float32(255),
            coverage.reshape(len(coverage), -1).take(where, axis=1) / np.float32(255 * len(where)),
        )

    def recurrence(self, image: Floats) -> Floats:
        """For each training image, the mean log odds that its own values recur in `image`, or 0 if they do not."""
        known, coverage = self._probed
        values = image.reshape(len(image), -1)[:, _probes(self.model.shape)]
        scale = SAME * float(contrast(image[None])[0])
        differences = known - values
        agreement = GM.weight(np.einsum("kcn,kcn->kn", differences, differences) / scale**2)
        odds: Floats = np.einsum("kn,kn->k", coverage, _log_odds(agreement, _chance(values, image, scale))).clip(0)
        if self.light_varies:  # then values tell the nearest view of a label, but not the label
            best = np.zeros(self.model.label_of.max() + 1, np.float32)
            np.maximum.at(best, self.model.label_of, odds)
            odds -= best[self.model.label_of]
        return odds

    @cached_property
    def light_varies(self) -> bool:
        """Whether the images of a label typically show one pose, and so differ in their light."""
        counts = np.bincount(self.model.label_of)[self.model.label_of].clip(max=KIN)
        return bool(
            np.median([len(self.kin(i)) / counts[i] for i in evenly(np.arange(len(counts)), 15).tolist()]) > 0.8
        )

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
        axes = principal_axes((vectors - mean).reshape(len(kin), -1))[0][:KIN_AXES].reshape(-1, *mean.shape[1:])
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

    def evidence(self, samples: Floats, trust: Floats, photo: Ints, image: Ints) -> Floats:
        """A score for each (photo, image) pair: how far the fit to a registered photo shares its edges and values."""
        scale = SAME * contrast(samples)
        spread = SPREAD * max(self.model.shape)
        colours = opponent(samples)
        faint = faint_edge(colours)
        fields = edge_field(colours, faint, spread / 2)
        chance = np.stack([_chance(x.reshape(len(x), -1), x, s) for x, s in zip(samples, scale, strict=True)])
        scores = np.empty(len(photo))
        for kin, pairs in self.by_kin(image):
            rows = photo[pairs]
            found = self.fit(kin, samples[rows], trust[rows])
            agreement = GM.weight(found.fit.squares / np.square(scale[rows, None]))
            odds = _log_odds(agreement, chance[rows][:, found.inside.ravel()]).sum(axis=1)
            fitted = np.tensordot(found.fit.coefficients, found.design.columns, 1) * found.norms[:, None, None]
            fitted = opponent(found.picture(fitted))
            products = (edge_field(fitted, faint_edge(fitted), spread / 2) * fields[rows]).sum(axis=1)
            local = np.maximum(blur(products * (found.inside & np.roll(found.inside, (-1, -1), (0, 1))), spread), 0)
            scores[pairs] = ((local * local * local).sum(axis=(1, 2)) + VALUE_SHARE * odds) / found.inside.size
        return scores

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
