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
from hqrecog.core.linear import squared_norms
from hqrecog.core.register.pairs import Pairs, Patches
from hqrecog.core.register.photo import Photo
from hqrecog.core.register.placement import Placer
from hqrecog.core.register.recurrence import Recurrence

USUAL_OUTLINE, USUAL_COLOUR = 0.4, 0.4  # correlations that count neither for nor against
USUAL_VALUES = 0.3  # what recurring values must add in a gallery of views: asphalt is a little like any dark object
HOPELESS = 0.45  # the rough correlation below which the rest does not count
FILLED = 230  # the least coverage, of 255, of a drawing that fills its frame, which need not be an outline
BORDER = 3  # pixels around the frame that the outline's edges reach
CUES = "rough edges", "outline", "colour edges", "autocorrelation", "crowding"


def screen(placer: Placer, photos: list[Photo]) -> Floats:
    """For each proposal, a row: the box where rough alignment puts it, then the CUES that it is an object."""
    grid, every = placer.grid, np.arange(len(photos))
    patches = Patches.around([photo.image for photo in photos], [photo.box for photo in photos], grid)
    found = placer.nearby(patches, photos)
    options = [(at.scores, at.poses[int(at.scores.argmax())]) for at in found]
    if valued := placer.recurrence.tells_labels:  # in clutter, aligning a smooth object's edges may be worse than not
        unmoved = grid.bank.correlate(patches.fields(grid, every, IDENTITY.repeated(len(photos))))
        options = [
            _by_values(placer.recurrence, photo, [option, (edges, IDENTITY)])
            for photo, option, edges in zip(photos, options, unmoved, strict=True)
        ]
    scores, poses = np.array([each for each, _ in options]), Pose.join([pose for _, pose in options])
    best, tops = Pairs(every, scores.argmax(axis=1), poses), scores.max(axis=1)
    cues = [_outline(grid, patches, best), _colour(grid, patches, best)]
    cues += [np.array(list(map(grid.autocorrelation, best.image.tolist()))), patches.crowding(grid.side)]
    boxed = Pose.of_box(np.array([photo.source_box for photo in photos])) @ grid.turns.unturned(best.image, poses)[0]
    return np.column_stack([boxed.box, tops, *(cue * ((tops >= HOPELESS) | valued) for cue in cues)])


def _by_values(recurrence: Recurrence, photo: Photo, options: list[tuple[Floats, Pose]]) -> tuple[Floats, Pose]:
    """The best of some scores by edges, each at its pose, once recurring values are added."""
    valued = [(edges + recurrence(photo.image, photo.box, pose) - USUAL_VALUES, pose) for edges, pose in options]
    return max(valued, key=lambda option: option[0].max())


def _outline(grid: Templates, patches: Patches, pairs: Pairs) -> Floats:
    """How much better than usual edges of either sign follow each drawing's outline."""
    expected = np.stack([grid.outline(image, BORDER) for image in pairs.image.tolist()])
    wider = pairs.pose @ Pose.zoom(np.full(2, expected.shape[-1] / grid.side))
    seen = unsigned(grid.field(warp(patches.images, pairs.photo, wider, expected.shape[2:], grid.shape), patches.faint))
    outlined = grid.gallery.coverage[pairs.image].min(axis=(1, 2)) <= FILLED
    return np.asarray(((seen * expected).sum(axis=(1, 2, 3)) - USUAL_OUTLINE) * outlined)


def _colour(grid: Templates, patches: Patches, pairs: Pairs) -> Floats:
    """How much better than usual the colour edges agree, times their share of each drawing's edges."""
    seen, images = patches.fields(grid, pairs.photo, pairs.pose), pairs.image.tolist()
    drawn, inside = np.stack(list(map(grid.own_field, images))), grid.inside(pairs.image)
    colour = np.arange(drawn.shape[1]) % grid.gallery.channels > 0
    sums = products(seen[:, colour], drawn[:, colour], inside[:, None]).sum(axis=2)
    share = sums[:, 2] / (np.vecdot(squared_norms(drawn), inside) + 1e-9)
    return np.asarray((correlation(sums) - USUAL_COLOUR) * share)
