"""What pixel values add to edges when the training images are photos, and so can be trusted to recur."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hqrecog.core.arrays import Box, Floats
from hqrecog.core.catalogue.neighbours import SAME_POSE, Neighbours
from hqrecog.core.hq.eigenspace import contrast, evenly
from hqrecog.core.hq.penalties import GM
from hqrecog.core.imaging.patches import patches
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import grid, warp
from hqrecog.core.linear import squared_norms

SAME = 0.25  # of a photo's contrast: values this close are taken to show the same thing
PROBES = 24  # a side of the grid on which all training images are compared, and a photo's own values sampled
INLIER_PRIOR = 0.25  # higher charges more for each pixel that disagrees, which favours small objects
LEAST_CHANCE = 0.003  # bounds the credit for agreeing on a value that is rare in the photo
CHANCE_STRIDE = 5  # one probe in this many stands for the photo's own values; fewer is faster and noisier
ONE_POSE, SURVEYED = 0.8, 15  # the share of a label's images that must show one pose, and the images asked
WEIGHT = 3.0  # of recurring values beside agreeing edges


def _probed(images: NDArray[Any]) -> NDArray[Any]:
    shape = images.shape[-2:]
    x, y = ((grid((PROBES, PROBES))[:2] + 1) / 2 * np.array(shape)[::-1, None]).astype(int)
    return np.asarray(images.reshape(*images.shape[:-2], -1).take(y * shape[1] + x, axis=-1))


def chance(values: Floats, image: Floats, scale: float) -> Floats:
    """How well `values` (channels, n) agree with an arbitrary pixel of `image`: a flat cover proves nothing."""
    own = _probed(image)[:, ::CHANCE_STRIDE]
    squares = np.square(own).sum(axis=0)[:, None] - 2 * own.T @ values + np.square(values).sum(axis=0)
    return np.asarray(GM.weight(squares / scale**2).mean(axis=0) + LEAST_CHANCE)


def log_odds(agreement: Floats, by_chance: Floats) -> Floats:
    return np.log(1 - INLIER_PRIOR + INLIER_PRIOR * agreement / by_chance)


class Recurrence:
    """Edges say little about smooth objects in clutter, but their values recur from photo to photo."""

    def __init__(self, neighbours: Neighbours) -> None:
        self.same_pose, self.gallery = neighbours.same_pose, neighbours.gallery

    @cached_property
    def _known(self) -> tuple[Floats, Floats]:
        return _probed(self.gallery.images) / np.float32(255), _probed(self.gallery.coverage) / np.float32(
            255 * PROBES**2
        )

    def __call__(self, photo: Floats, window: Box, pose: Pose) -> Floats:
        """For each training image, what its values add to its correlation; nothing if they cannot recur."""
        labels, shape = self.gallery.label_of, self.gallery.shape
        if not self.gallery.profile.recurring:
            return np.zeros(len(labels), np.float32)
        (image,) = warp(patches([photo], [window], shape), np.zeros(1, int), pose, shape, shape)
        (known, coverage), values, scale = self._known, _probed(image), SAME * float(contrast(image[None])[0])
        agreement = GM.weight(squared_norms(known - values) / scale**2)
        odds: Floats = np.einsum("kn,kn->k", coverage, log_odds(agreement, chance(values, image, scale))).clip(0)
        if not self.tells_labels:
            best = np.zeros(labels.max() + 1, np.float32)
            np.maximum.at(best, labels, odds)
            odds -= best[labels]
        return WEIGHT * odds

    @cached_property
    def tells_labels(self) -> bool:
        """Where a label's images show one pose, they differ in light: values then tell the view, but not the label."""
        counts = np.bincount(self.gallery.label_of)[self.gallery.label_of].clip(max=SAME_POSE)
        shares = (len(self.same_pose(image)) / counts[image] for image in evenly(np.arange(len(counts)), SURVEYED))
        return self.gallery.profile.recurring and bool(np.median(list(shares)) <= ONE_POSE)
