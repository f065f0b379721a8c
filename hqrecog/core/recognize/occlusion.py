"""Finds what covers an object, before it is known which of several look-alikes the object is."""

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.hq.eigenspace import unmasked
from hqrecog.core.hq.reweighting import OUTLIER
from hqrecog.core.imaging.resample import blur, resize, whole
from hqrecog.core.recognize.colour_fit import ColourFit

BROAD, DENSE = 2.0, 0.75  # pixels of blur, and the share of outliers that must survive it: a wrong digit's do not
NEAR = 0.04  # after that blur again, how much of such a core makes an outlier part of the cover
FRINGE, STEEPNESS = 0.8, 1.7  # pixels by which a cover's own edges reach beyond it, and how fully they are dropped


def uncovered(fits: list[tuple[Ints, ColourFit]], shape: tuple[int, int]) -> Floats:
    """(batch, pixels at `shape`): 0 on broad regions that the fit of each photo's likeliest image rejects, else 1."""
    outliers = np.zeros((sum(len(rows) for rows, _ in fits), *fits[0][1].inside.shape), np.float32)
    for rows, found in fits:
        rejected = found.fit.squares > np.square(OUTLIER * found.fit.sigma[:, None])
        outliers[rows] = unmasked(rejected.astype(np.float32), found.inside)
    outliers = resize(outliers, whole(outliers), shape)
    cores = (blur(outliers, BROAD) > DENSE).astype(np.float32)
    cover = outliers * (blur(cores, 1.25 * BROAD) > NEAR)
    return np.asarray((1 - STEEPNESS * blur(cover, FRINGE)).clip(0, 1).reshape(len(cover), -1))
