"""The robust fit of a photo's pixel values by one training image, with any others that show the same pose."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.catalogue.families import inner_mask
from hqrecog.core.catalogue.gallery import Gallery
from hqrecog.core.hq.eigenspace import FLAT, contrast, masked, normalise, principal_axes, unmasked
from hqrecog.core.hq.penalties import GM
from hqrecog.core.hq.reweighting import OUTLIER, Fit, graduated
from hqrecog.core.imaging.lighting import lit_design
from hqrecog.core.imaging.resample import blur, resize, whole
from hqrecog.core.linear import Design, Designs, squared_norms

KEPT_DESIGNS = 64  # regressions, of about a megabyte each
GOLDEN = (5**0.5 - 1) / 2
AXES = 8  # dimensions of the variation among images of one pose
FALLING = (0.4, 0.25)  # σ of successive fits, as shares of the photo's contrast
NOISE = 1.5  # the inliers' σ over their weighted RMS residual, which the weights make too small
ITERATIONS = 4  # at each of those
FULL_TRUST, LEAST_TRUST = 0.75, 0.02  # edge agreement, over the best in the photo, that earns all trust; and its floor
CEILING, POOL = 2.0, 1 / 32  # in a mask, the most that one residual counts, and its reach as a share of the side

Groups = list[tuple[tuple[int, ...], Ints]]  # training images that share a regression, and the rows that it fits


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


class _Regression(NamedTuple):
    """On the mean of some images, its lighting terms and their main differences."""

    design: Design
    inside: Flags
    axes: int  # the number of those differences, which are the first columns
    sample: Ints  # the design's pixels that give the coefficients
    sampled: Design  # on those alone


class ColourFitter:
    def __init__(self, gallery: Gallery, same_pose: Callable[[int], tuple[int, ...]]) -> None:
        self.gallery, self.same_pose, self._regression = gallery, same_pose, lru_cache(KEPT_DESIGNS)(self._make)

    def _make(self, group: tuple[int, ...]) -> _Regression:
        index, profile = np.array(group), self.gallery.profile
        inside = inner_mask(self.gallery.coverage[index].mean(axis=0, dtype=np.float32) / 255)
        vectors, image = self.gallery.vectors(index, inside), self.gallery.appearance(index).mean(axis=0)
        mean = vectors.mean(axis=0, keepdims=True)
        axes = principal_axes((vectors - mean).reshape(len(group), -1), 1, AXES)[0].reshape(-1, *mean.shape[1:])
        design = lit_design(axes, 0, mean[0], image, inside, offsets_only=profile.recurring or not profile.lighting)
        if not profile.fitted_share:
            return _Regression(design, inside, len(axes), np.arange(design.pixels), design)
        # Steps of the golden ratio spread the sample evenly, and never in step with the rows of pixels.
        steps = np.arange(int(profile.fitted_share * inside.size) + 1) * GOLDEN
        sample = np.sort(steps % 1 * design.pixels).astype(int)
        sampled = Design(design.columns[..., sample], design.ridge * len(sample) / design.pixels)
        return _Regression(design, inside, len(axes), sample, sampled)

    def fit(self, groups: Groups, samples: Floats, trust: Floats) -> list[tuple[Ints, ColourFit]]:
        """GM with a falling scale on registered photos, with prior weights `trust` (batch, height, width)."""
        alike: dict[tuple[int, ...], list[tuple[_Regression, Ints]]] = {}
        for group, rows in groups:
            regression = self._regression(group)
            alike.setdefault(regression.sampled.columns.shape, []).append((regression, rows))
        return [found for batch in alike.values() for found in _fit_together(batch, samples, trust)]

    def fit_each(self, images: Ints, samples: Floats, trust: Floats) -> list[tuple[Ints, ColourFit]]:
        """Each photo by its own image: the rows that share a regression, with their fit."""
        return self.fit(self.grouped(images), samples, trust)

    def unlit(self, images: Ints, samples: Floats, trust: Floats) -> Floats:
        """Registered photos with the gain and offsets of their fit undone, so in the values of their `images`."""
        unlit = np.empty_like(samples)
        for rows, found in self.fit_each(images, samples, trust):
            known = masked(self.gallery.appearance(np.array(self.same_pose(images[rows[0]]))), found.inside)
            gain = np.maximum(found.gain, FLAT) / normalise(known)[1].mean()
            unlit[rows] = (samples[rows] - found.offsets[..., None, None]) / gain[:, None, None, None] + known.mean()
        return unlit

    def grouped(self, images: Ints) -> Groups:
        """The positions in `images`, grouped by the regression that they share."""
        groups: dict[tuple[int, ...], list[int]] = {}
        for position, image in enumerate(images.tolist()):
            groups.setdefault(self.same_pose(image), []).append(position)
        return [(group, np.array(positions)) for group, positions in groups.items()]


def _fit_together(
    batch: list[tuple[_Regression, Ints]], samples: Floats, trust: Floats
) -> Iterator[tuple[Ints, ColourFit]]:
    """The coefficients come from a sample of each object's pixels, and the residuals from all of them."""
    raws = [masked(samples[rows], each.inside) for each, rows in batch]
    values, norms = zip(*map(normalise, raws), strict=True)
    priors = [masked(trust[rows], each.inside) + 1e-6 for each, rows in batch]
    sampled, prior = (
        np.concatenate([x[..., each.sample] for x, (each, _) in zip(parts, batch, strict=True)])
        for parts in (values, priors)
    )
    designs, norm = Designs([each.sampled for each, rows in batch for _ in rows]), np.concatenate(norms)
    unit = contrast(samples)[np.concatenate([rows for _, rows in batch])] / norm
    fit = graduated(designs, sampled, prior, unit, FALLING, FLAT / norm, ITERATIONS)
    weights = prior * GM.weight(fit.squares / np.square(fit.sigma[:, None]))
    sigma = np.maximum(NOISE * norm * np.sqrt((weights * fit.squares).sum(axis=1) / weights.sum(axis=1)), FLAT)
    for ((design, inside, axes, *_), rows), raw, own, (_, run) in zip(batch, raws, values, designs.runs, strict=True):
        squares = squared_norms(design.residuals(own, fit.coefficients[run])) * np.square(norm[run, None])
        gain, *offsets = fit.coefficients[run].T[axes : axes + 1 + design.channels] * norm[run]
        levels = np.transpose(offsets) / design.pixels**0.5 + raw.mean(axis=(1, 2))[:, None]
        whole_fit = Fit(fit.coefficients[run], sigma[run], squares, fit.iterations[run], fit.converged[run])
        yield rows, ColourFit(inside, whole_fit, design, norm[run], gain, levels)


def trust_in(visible: Floats, shape: tuple[int, int]) -> Floats:
    """Prior weights at `shape`, from the visible pixels (batch, side, side)."""
    visible = resize(visible, whole(visible), shape).clip(0)
    full = FULL_TRUST * visible.max(axis=(1, 2), keepdims=True) + 1e-6
    return np.asarray(np.square(np.minimum(visible / full, 1) + LEAST_TRUST))
