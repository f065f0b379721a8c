"""The first paper's chain on a gallery's families, with the second paper's sampling as the stage RS."""

from dataclasses import replace
from functools import partial

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.catalogue.gallery import Gallery
from hqrecog.core.hq.chain import Chain
from hqrecog.core.hq.eigenspace import Eigenspace, evenly, masked, normalise
from hqrecog.core.hq.reweighting import OUTLIER, Fit, least_squares
from hqrecog.core.imaging.lighting import lit_design
from hqrecog.core.linear import Design

COMPONENT_RIDGE = 1e-3  # keeps components that an occluder hides from running away
TYPICAL = 64  # images of a family that give its typical look
OUTSIDERS = 256  # images of other families that stand in as runners-up for a family of one label
SAMPLING_FLOOR = 0.12  # of the contrast: the least σ for RS, or a flat occluder would be the best structure
SAMPLING_REFITS = 4  # on the inliers; each wins back pixels, and may let an occluder's rim in
SAMPLING_TRIALS = 300  # few, to keep RS quick; the training images are starts too


def family_chain(gallery: Gallery, space: Eigenspace) -> Chain:
    design = Design(space.basis)
    if gallery.profile.lighting:
        typical = gallery.appearance(evenly(space.members, TYPICAL)).mean(axis=0)
        design = lit_design(space.basis, COMPONENT_RIDGE, space.mean, typical, space.mask, offsets_only=False)
    labels = gallery.label_of[space.members]
    outsiders = evenly(np.flatnonzero(gallery.label_of != labels[0]), 0 if np.ptp(labels) else OUTSIDERS)
    images = np.concatenate([space.members, outsiders])
    blocks = (gallery.vectors(index, space.mask) for index in np.array_split(images, len(images) // 256 + 1))
    return Chain(space, design, images, gallery.rival_of[images], blocks, gallery.profile.tolerance)


def sampled(
    gallery: Gallery, chain: Chain, unlit: Floats | None, values: Floats, floor: Floats, at: Floats | None
) -> Fit:
    """Stage RS: the sampling loop finds the inliers. The training images and the coordinates `at` compete too.

    `unlit` is the photos with their lighting undone: with a free gain and offset, any flat cover would fit perfectly.
    """
    from hqrecog.core.scale.sampling import sample_consensus

    space, basis, starts, targets = chain.space, chain.space.basis, chain.points[: len(chain.space.members)], values
    if unlit is not None:
        typical = masked(gallery.appearance(evenly(space.members, TYPICAL)), space.mask)
        targets = (masked(unlit, space.mask) - typical.mean()) / normalise(typical)[1].mean() - space.mean
    if not chain.count:  # a single image has no components, so its contrast is what is sampled
        basis, starts, at = space.mean[None], np.zeros((1, 1)), None
    least, trials = SAMPLING_FLOOR / targets[0].size ** 0.5, SAMPLING_TRIALS
    search = partial(sample_consensus, floor=least, subset_size=2 * len(basis), trial_limit=trials)
    given = [starts if at is None else np.vstack([starts, at[row]]) for row in range(len(targets))]
    found = [search(basis.T, x.T, np.random.default_rng(0), starts=s) for x, s in zip(targets, given, strict=True)]
    inliers = np.array([each.inliers for each in found], np.float32)
    floor = np.maximum(floor, SAMPLING_FLOOR / chain.design.pixels**0.5)
    for _ in range(SAMPLING_REFITS):  # now with the lighting terms, which win back pixels
        fit = least_squares(chain.design, values, floor, inliers + 1e-6)
        inliers = (fit.squares < np.square(OUTLIER * fit.sigma[:, None])).astype(np.float32)
    return replace(fit, iterations=np.array([each.trials for each in found]))
