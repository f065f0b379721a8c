"""The quick look that a proposal must pass before it is recognised.

Among a scene's million places, some stripe or fork of branches fits the inside of any plain drawing. A real object
also has an outline and its colours.
"""

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.catalogue.templates import Templates
from hqrecog.core.imaging.correlation import correlation, products
from hqrecog.core.imaging.edges import unsigned
from hqrecog.core.imaging.pose import IDENTITY, Pose
from hqrecog.core.imaging.resample import warp
from hqrecog.core.register.pairs import Patches
from hqrecog.core.register.photo import Photo
from hqrecog.core.register.placement import Placer

USUAL_OUTLINE, USUAL_COLOUR = 0.4, 0.4  # correlations that count neither for nor against
USUAL_VALUES = 0.3  # what recurring values must add in a gallery of views: asphalt is a little like any dark object
HOPELESS = 0.45  # the rough correlation below which the rest is not looked at
BORDER = 3  # pixels around the frame that the outline's edges reach
CUES = "rough edges", "outline", "colour edges", "autocorrelation", "crowding"
ONLY = np.zeros(1, int)


def screen(placer: Placer, photos: list[Photo]) -> Floats:
    """For each proposal, a row: the box where rough alignment puts it, then the CUES that it is an object."""
    grid, recurrence, rows = placer.grid, placer.recurrence, []
    for photo, (window, scores, poses, _) in zip(photos, placer.searched(photos, doubt=-1), strict=True):
        pose, cues = poses[int(scores.argmax())], [0.0] * 4
        if scores.max() >= HOPELESS or recurrence.tells_labels:
            patches = Patches.around([photo.image], [window], grid)
            if recurrence.tells_labels:  # in clutter, aligning a smooth object's edges may be worse than not
                options = (scores, pose), (grid.bank.correlate(patches.fields(grid, ONLY, IDENTITY))[0], IDENTITY)
                valued = [(edges + recurrence(photo.image, window, at) - USUAL_VALUES, at) for edges, at in options]
                scores, pose = max(valued, key=lambda option: option[0].max())
            best = int(scores.argmax())
            cues = [_outline(grid, patches, best, pose), _colour(grid, patches, best, pose), grid.autocorrelation(best)]
            cues.append(float(patches.crowding(grid.side)[0]))
        boxed = grid.turns.unturned(ONLY + scores.argmax(), Pose.join([pose]))[0][0]
        rows.append([*(Pose.of_box(photo.source_box) @ boxed).box, scores.max(), *cues])
    return np.array(rows)


def _outline(grid: Templates, patches: Patches, drawing: int, pose: Pose) -> float:
    """How much better than usual edges of either sign follow the drawing's outline."""
    if grid.gallery.coverage[drawing].min() > 230:  # it fills its frame, which need not be an outline
        return 0.0
    expected = grid.outline(drawing, BORDER)
    wider = pose @ Pose.zoom(np.full(2, expected.shape[-1] / grid.side))
    seen = warp(patches.images, ONLY, wider, expected.shape[-2:], grid.shape)
    return float((unsigned(grid.field(seen, patches.faint)) * expected).sum()) - USUAL_OUTLINE


def _colour(grid: Templates, patches: Patches, drawing: int, pose: Pose) -> float:
    """How much better than usual the colour edges agree, times their share of the drawing's edges."""
    seen, drawn, inside = patches.fields(grid, ONLY, pose), grid.own_field(drawing)[None], grid.inside(ONLY + drawing)
    colour = np.arange(drawn.shape[1]) % grid.gallery.channels > 0
    sums = products(seen[:, colour], drawn[:, colour], inside).sum(axis=2)
    return float((correlation(sums)[0] - USUAL_COLOUR) * sums[0, 2] / ((drawn * drawn * inside).sum() + 1e-9))
