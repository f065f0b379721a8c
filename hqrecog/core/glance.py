"""The quick look that a proposal must pass before the stages run on it.

Among a scene's million places, some stripe or fork of branches fits the inside of any plain drawing. A real object
also has an outline and its colours.
"""

import numpy as np

from hqrecog.core.alignment import Aligner, Patches
from hqrecog.core.arrays import Floats
from hqrecog.core.edges import gradients, unsigned
from hqrecog.core.locate import Locator
from hqrecog.core.photo import Photo
from hqrecog.core.resample import blur, pose_of, upright, warp, with_channels

OUTLINE_WEIGHT, COLOUR_WEIGHT, STRIPE_WEIGHT = 0.33, 0.7, 0.28  # beside the rough correlation
USUAL_OUTLINE, USUAL_COLOUR = 0.4, 0.4  # correlations that count neither for nor against
USUAL_VALUES = 0.3  # what recurring values must add in a model of photos: asphalt is a little like any dark object
HOPELESS = 0.45  # the rough correlation below which the rest is not looked at
BORDER = 3  # pixels around the frame that the outline's edges reach


def glance(locator: Locator, photos: list[Photo]) -> Floats:
    """For each proposal, a row: the box where rough alignment puts it, and how promising it is."""
    images = [with_channels(photo.image, locator.model.channels) for photo in photos]
    rows = []
    for photo, image, (window, scores, poses) in zip(
        photos, images, locator.place_roughly(photos, images, doubt=-1), strict=True
    ):
        best = int(scores.argmax())
        promise, pose = float(scores[best]), poses[best]
        if promise >= HOPELESS or locator.evidence.recurs:
            patches = Patches.around([image], [window], locator.coarse.side)
            if locator.evidence.recurs:  # in clutter, aligning a smooth object's edges may be worse than not
                unmoved = locator.coarse.correlate(locator.coarse.sample(patches, np.zeros(1, int), np.eye(3)[None]))[0]
                options = [
                    (locator.with_values(edges, image, window, at), at)
                    for edges, at in ((scores, pose), (unmoved, np.eye(3)))
                ]
                scores, pose = max(options, key=lambda option: option[0].max())
                best, promise = int(scores.argmax()), float(scores.max()) - USUAL_VALUES
            promise += OUTLINE_WEIGHT * _outline(locator.coarse, patches, best, pose)
            promise += COLOUR_WEIGHT * _colour(locator.coarse, patches, best, pose)
            promise -= STRIPE_WEIGHT * locator.coarse.stripiness(best)
        rows.append((*upright(pose_of(photo.source_box) @ pose), promise))
    return np.array(rows)


def _outline(aligner: Aligner, patches: Patches, drawing: int, pose: Floats) -> float:
    """How much better than usual edges of either sign follow the drawing's outline."""
    coverage = aligner.coverage(np.array([drawing]))
    if coverage.min() > 0.9:  # it fills its frame, which need not be an outline
        return 0.0
    outline = blur(np.pad(coverage[0], BORDER)[None, None], 1.0)
    expected = unsigned(gradients(outline)[0][:, :, 0])
    wider = pose @ np.diag([outline.shape[-1] / aligner.side] * 2 + [1])
    seen = warp(patches.images, np.zeros(1, int), wider[None], outline.shape[-2:], aligner.shape)
    agreement = (unsigned(aligner.field(seen, patches.faint)) * expected).sum() / (np.hypot(*expected[0]).sum() + 1e-9)
    return float(agreement) - USUAL_OUTLINE


def _colour(aligner: Aligner, patches: Patches, drawing: int, pose: Floats) -> float:
    """How much better than usual the colour edges agree, times their share of the drawing's edges."""
    seen = aligner.sample(patches, np.zeros(1, int), pose[None])[0]
    (drawn,), (inside,) = aligner.plain(np.array([drawing]))
    colour = np.arange(len(drawn)) % aligner.model.channels > 0
    both, own, other = (((a * b)[colour] @ inside).sum() for a, b in ((seen, drawn), (drawn, drawn), (seen, seen)))
    return float((both / np.sqrt(own * other + 1e-9) - USUAL_COLOUR) * own / (((drawn * drawn) @ inside).sum() + 1e-9))
