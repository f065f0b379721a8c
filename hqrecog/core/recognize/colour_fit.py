"""The robust fit of a photo's pixel values by one training image, with any others that show the same pose."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.catalogue.families import inner_mask
from hqrecog.core.catalogue.gallery import Gallery
from hqrecog.core.hq.eigenspace import FLAT, contrast, masked, normalise, principal_axes, unmasked
from hqrecog.core.hq.penalties import GM
from hqrecog.core.hq.reweighting import OUTLIER, Fit, graduated
from hqrecog.core.imaging.lighting import lit_design
from hqrecog.core.imaging.resample import blur, resize, whole
from hqrecog.core.linear import Design

KEPT_DESIGNS = 64  # regressions, of about a megabyte each
AXES = 8  # dimensions of the variation among images of one pose
FALLING = (0.4, 0.25)  # σ of successive fits, as shares of the photo's contrast
NOISE = 1.5  # the inliers' σ over their weighted RMS residual, which the weights make too small
ITERATIONS = 4  # at each of those
FULL_TRUST, LEAST_TRUST = 0.75, 0.02  # edge agreement, over the best in the photo, that earns all trust; and its floor
CEILING, POOL = 2.0, 1 / 32  # in a mask, the most that one residual counts, and its reach as a share of the side


@dataclass(frozen=True)
class ColourFit:
    """A batch fitted by one group of training images."""

    inside: Flags
    fit: Fit  # σ and squares in image values
    design: Design
    norms: Floats  # (batch,): of the photos, before they were normalised
    gain: Floats  # (batch,): the fitted norm of the training image
    offsets: Floats  # (batch, channels)

    def misfit(self) -> Floats:
        """Squared residuals over an outlier's, shared with neighbours: occluders are broad, edge misfits thin."""
        squares = self.fit.squares / np.square(OUTLIER * self.fit.sigma[:, None])
        squares = unmasked(np.minimum(squares, CEILING), self.inside)
        spread = POOL * max(self.inside.shape)
        return masked(blur(squares, spread) / (blur(self.inside.astype(np.float32), spread) + 1e-6), self.inside)


class ColourFitter:
    def __init__(self, gallery: Gallery, same_pose: Callable[[int], tuple[int, ...]]) -> None:
        self.gallery, self.same_pose, self._design = gallery, same_pose, lru_cache(KEPT_DESIGNS)(self._make_design)

    def _make_design(self, group: tuple[int, ...]) -> tuple[Design, Flags, int]:
        """The regression on some images: their mean, its lighting terms and their main differences."""
        index = np.array(group)
        inside = inner_mask(self.gallery.coverage[index].mean(axis=0, dtype=np.float32) / 255)
        vectors = self.gallery.vectors(index, inside)
        mean = vectors.mean(axis=0, keepdims=True)
        axes = principal_axes((vectors - mean).reshape(len(group), -1), 1, AXES)[0].reshape(-1, *mean.shape[1:])
        plain, image = (
            self.gallery.profile.recurring or not self.gallery.profile.lighting,
            self.gallery.appearance(index),
        )
        return lit_design(axes, 0, mean[0], image.mean(axis=0), inside, offsets_only=plain), inside, len(axes)

    def fit(self, group: tuple[int, ...], samples: Floats, trust: Floats) -> ColourFit:
        """GM with a falling scale on registered photos, with prior weights `trust` (batch, height, width)."""
        design, inside, axes = self._design(group)
        raw, prior = masked(samples, inside), masked(trust, inside) + 1e-6
        values, norms = normalise(raw)
        floor = FLAT / norms
        fit = graduated(design, values, prior, contrast(samples) / norms, FALLING, floor, ITERATIONS)
        weights = prior * GM.weight(fit.squares / np.square(fit.sigma[:, None]))
        sigma = np.maximum(NOISE * np.sqrt((weights * fit.squares).sum(axis=1) / weights.sum(axis=1)), floor)
        gain, *offsets = fit.coefficients.T[axes : axes + 1 + design.channels] * norms
        levels = np.transpose(offsets) / design.pixels**0.5 + raw.mean(axis=(1, 2))[:, None]
        fit = replace(fit, sigma=sigma * norms, squares=fit.squares * np.square(norms[:, None]))
        return ColourFit(inside, fit, design, norms, gain, levels)

    def fit_each(self, images: Ints, samples: Floats, trust: Floats) -> list[tuple[Ints, ColourFit]]:
        """Each photo by its own image: the rows that share a regression, with their fit."""
        return [(rows, self.fit(group, samples[rows], trust[rows])) for group, rows in self.grouped(images)]

    def unlit(self, images: Ints, samples: Floats, trust: Floats) -> Floats:
        """Registered photos with the gain and offsets of their fit undone, so in the values of their `images`."""
        unlit = np.empty_like(samples)
        for rows, found in self.fit_each(images, samples, trust):
            known = masked(self.gallery.appearance(np.array(self.same_pose(images[rows[0]]))), found.inside)
            gain = np.maximum(found.gain, FLAT) / normalise(known)[1].mean()
            unlit[rows] = (samples[rows] - found.offsets[..., None, None]) / gain[:, None, None, None] + known.mean()
        return unlit

    def grouped(self, images: Ints) -> list[tuple[tuple[int, ...], Ints]]:
        """The positions in `images`, grouped by the regression that they share."""
        groups: dict[tuple[int, ...], list[int]] = {}
        for position, image in enumerate(images.tolist()):
            groups.setdefault(self.same_pose(image), []).append(position)
        return [(group, np.array(positions)) for group, positions in groups.items()]


def trust_in(visible: Floats, shape: tuple[int, int]) -> Floats:
    """Prior weights at `shape`, from the visible pixels (batch, side, side)."""
    visible = resize(visible, whole(visible), shape).clip(0)
    full = FULL_TRUST * visible.max(axis=(1, 2), keepdims=True) + 1e-6
    return np.asarray(np.square(np.minimum(visible / full, 1) + LEAST_TRUST))
