"""What pixel values add to edges when the training images are photos, and so can be trusted to recur."""

from functools import cached_property

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.edges import edge_field, faint_edge, opponent
from hqrecog.core.eigenspace import evenly, unmasked
from hqrecog.core.penalties import GM
from hqrecog.core.resample import blur, grid
from hqrecog.core.values import KIN, Values, contrast

SAME = 0.25  # of a photo's contrast: values this close are taken to show the same thing
PROBES = 24  # a side of the grid on which all training images are compared, and a photo's own values sampled
INLIER_PRIOR = 0.25  # higher charges more for each pixel that disagrees, which favours small objects
LEAST_CHANCE = 0.003  # bounds the credit for agreeing on a value that is rare in the photo
VALUE_SHARE = 0.15  # of agreeing values beside agreeing edges; edges win under occlusion, values under speckle
SPREAD = 1 / 24  # of the side: the reach of an occluder's evidence
CHANCE_STRIDE = 5  # one probe in this many stands for the photo's own values; fewer is faster and noisier
ONE_POSE, SURVEYED = 0.8, 15  # the share of a label's images that must be kin, and the images asked


def _probes(shape: tuple[int, int]) -> Ints:
    x, y = ((grid((PROBES, PROBES))[:2] + 1) / 2 * np.array(shape)[::-1, None]).astype(int)
    return np.asarray(y * shape[1] + x)


def _chance(values: Floats, image: Floats, scale: float) -> Floats:
    """How well `values` (channels, n) agree with an arbitrary pixel of `image`: a flat cover proves nothing."""
    own = image.reshape(len(image), -1)[:, _probes(image.shape[1:])[::CHANCE_STRIDE]]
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


class Evidence:
    def __init__(self, values: Values) -> None:
        self.values, self.model = values, values.model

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

    @property
    def recurs(self) -> bool:
        """Whether a photo can be expected to repeat the values of some training image."""
        return self.model.photographic and not self.light_varies

    @cached_property
    def light_varies(self) -> bool:
        """Whether the images of a label typically show one pose, and so differ in their light."""
        counts = np.bincount(self.model.label_of)[self.model.label_of].clip(max=KIN)
        surveyed = evenly(np.arange(len(counts)), SURVEYED).tolist()
        return bool(np.median([len(self.values.kin(image)) / counts[image] for image in surveyed]) > ONE_POSE)

    def score(self, samples: Floats, trust: Floats, photo: Ints, image: Ints) -> Floats:
        """A score for each (photo, image) pair: how far the fit to a registered photo shares its edges and values."""
        scale = SAME * contrast(samples)
        spread = SPREAD * max(self.model.shape)
        colours = opponent(samples)
        faint = faint_edge(colours)
        fields = edge_field(colours, faint, spread / 2)
        chance = np.stack([_chance(x.reshape(len(x), -1), x, s) for x, s in zip(samples, scale, strict=True)])
        scores = np.empty(len(photo))
        for kin, pairs in self.values.by_kin(image):
            rows = photo[pairs]
            found = self.values.fit(kin, samples[rows], trust[rows])
            agreement = GM.weight(found.fit.squares / np.square(scale[rows, None]))
            odds = _log_odds(agreement, chance[rows][:, found.inside.ravel()]).sum(axis=1)
            fitted = np.tensordot(found.fit.coefficients, found.design.columns, 1) * found.norms[:, None, None]
            fitted = opponent(unmasked(fitted, found.inside))
            products = (edge_field(fitted, faint_edge(fitted), spread / 2) * fields[rows]).sum(axis=1)
            local = np.maximum(blur(products * (found.inside & np.roll(found.inside, (-1, -1), (0, 1))), spread), 0)
            scores[pairs] = ((local * local * local).sum(axis=(1, 2)) + VALUE_SHARE * odds) / found.inside.size
        return scores
