"""Rough placement: a window on each photo, and every training image's score and pose in it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Box, Floats, Ints
from hqrecog.core.catalogue.outline import bounds
from hqrecog.core.catalogue.templates import Templates
from hqrecog.core.imaging.edges import opponent
from hqrecog.core.imaging.pose import IDENTITY, Pose
from hqrecog.core.imaging.resample import EVERYTHING, part, resize, warp
from hqrecog.core.register.alignment import Aligner
from hqrecog.core.register.pairs import Pairs, Patches
from hqrecog.core.register.photo import Photo
from hqrecog.core.register.recurrence import Recurrence
from hqrecog.core.register.search import BOXED_ENDS, LOOSE_ENDS, LOOSE_WINDOW, SLACK_ENDS, TIGHT_ENDS, Ends, Search

STARTS, TURNED_STARTS = 4, 10  # prototypes aligned, upright and at any angle; more helps a little, at a cost for all
STEPS, NEARBY_STEPS = 2, 3  # of alignment, and of it with no search to follow; more changes nothing
CENTRED_STARTS = 2  # of the first look, which takes the object to fill its window
LOOSE_ZOOMS = (0.85, 1.0, 1.15, 1.3)  # or, without a box, to be one of these sizes
PLAIN = 0.74  # the correlation from which that look needs no search
SECOND_LOOK = 0.65  # and below which a box is searched again, as too large and as too small
USUAL_SIZE = 0.85  # of a window: the least that a loose box explains
SIZE_REWARD = 0.1  # correlation for each e-fold of size: a drawing that explains more beats one inside it
SHAPE_COST = 0.6  # and for a squared log stretch from the box's shape: thin strokes would gain by being widened
SAME_FRAME, SAME_VIEW = 0.02, 0.1  # framings this close, in shares, are tried as one: for files, and for boxes of views
WIDE_MARGIN = 0.22  # of a training file: more than this on a side is beyond the search
EXACT = 0.93  # the correlation of a drawing with its own file
FRAMED_BONUS = 0.2  # correlation by which a found pose must beat the framing of training photos
CONVINCING = 0.5  # and the correlation it must reach: in clutter the search always finds something weaker

Tried = tuple[Floats, Pose]  # every gallery image's score (poses, images) at some poses, and those


class Placement(NamedTuple):
    window: Box  # in pixels of the photo's image
    scores: Floats  # (gallery images,)
    poses: Pose  # (gallery images,), relative to the window
    fixed: bool = False  # framed as the training images were, so not to be moved


class Placer:
    def __init__(self, grid: Templates, recurrence: Recurrence) -> None:
        self.grid, self.aligner, self.recurrence, self.profile = grid, Aligner(grid), recurrence, grid.gallery.profile

    @cached_property
    def search(self) -> Search:
        return Search(self.grid)

    def place(self, photos: list[Photo]) -> list[Placement]:
        found = self.searched(photos) if self.profile.align else [None] * len(photos)
        return [self._or_as_framed(*each) for each in zip(photos, found, strict=True)]

    def searched(self, photos: list[Photo], doubt: float = SECOND_LOOK) -> list[Placement]:
        """By search alone. A box whose best score is below `doubt` is searched more widely."""
        windows = [photo.box if photo.boxed else part(photo.box, LOOSE_WINDOW) for photo in photos]
        patches = Patches.around([photo.image for photo in photos], windows, self.grid)
        tried = self._try(patches, self._centred(patches, photos, CENTRED_STARTS), STEPS)
        plain = np.inf if self.profile.rotate else PLAIN  # a round rim fits well at the wrong angle too
        for boxed, ends, bar in (
            (False, LOOSE_ENDS, plain),
            (True, BOXED_ENDS, plain),
            (True, SLACK_ENDS, doubt),
            (True, TIGHT_ENDS, doubt),
        ):
            if again := [at for at, photo in enumerate(photos) if photo.boxed == boxed and tried[at][0].max() < bar]:
                widened = self._widened(patches[again], [photos[at] for at in again], ends, [tried[at] for at in again])
                for at, each in zip(again, widened, strict=True):
                    tried[at] = each
        found = []
        for photo, window, (rows, poses) in zip(photos, windows, tried, strict=True):
            if not photo.boxed:  # close in, so that a small object gets the full resolution
                start, image = np.unravel_index(rows.argmax(), rows.shape)
                closer = self.grid.turns.unturned(np.array([image]), poses[np.array([start])])[0].box[0]
                window, poses = part(window, (closer + 1) / 2), Pose.of_box(closer).inverse @ poses
            found.append(_best(window, rows, poses))
        return found

    def nearby(self, patches: Patches, photos: list[Photo]) -> list[Placement]:
        """For boxes whose place and size a search of their scene has chosen. Only an angle is left to search for."""
        tried = self._try(patches, self._centred(patches, photos, STARTS), NEARBY_STEPS)
        if self.profile.rotate:
            tried = self._widened(patches, photos, BOXED_ENDS, tried)
        return [_best(photo.box, *each) for photo, each in zip(photos, tried, strict=True)]

    def _widened(self, patches: Patches, photos: list[Photo], ends: Ends, tried: list[Tried]) -> list[Tried]:
        """With the starts that a search finds."""
        aspects, count = np.array([photo.aspect for photo in photos]), TURNED_STARTS if self.profile.rotate else STARTS
        more = self._try(patches, self.search.starts(patches, ends, aspects, count), STEPS)
        both = zip(tried, more, strict=True)
        return [(np.vstack([old, new]), Pose.join([before, added])) for (old, before), (new, added) in both]

    def _centred(self, patches: Patches, photos: list[Photo], count: int) -> Pairs:
        """The `count` images that fit best upright and in the middle of each window."""
        zooms = [(1.0,) if photo.boxed else LOOSE_ZOOMS for photo in photos]
        owner = np.arange(len(photos)).repeat(list(map(len, zooms)))
        poses = Pose.of_box(np.concatenate(zooms)[:, None] * [-1, -1, 1, 1])
        scores, images, chosen = self.grid.bank.correlate(patches.fields(self.grid, owner, poses)), [], []
        for rows in np.split(np.arange(len(owner)), np.flatnonzero(np.diff(owner)) + 1):
            images.append(np.argsort(-scores[rows].max(axis=0), kind="stable")[:count])
            chosen.append(poses[rows[scores[rows][:, images[-1]].argmax(axis=0)]])
        return Pairs.of_lists(images, chosen)

    def _try(self, patches: Patches, starts: Pairs, steps: int) -> list[Tried]:
        """For each photo, its starts aligned."""
        starts, _ = self.aligner.align(patches, starts, steps, maps=False)
        grid = self.grid
        seen = warp(patches.images, starts.photo, starts.pose, grid.shape, grid.shape)
        scores = grid.bank.correlate(grid.field(seen, patches.faint[starts.photo]).reshape(len(seen), -1, grid.side**2))
        if self.profile.colour:  # only as a handicap, so that the scores stay those of correlations
            colours = grid.colour_bank.correlate(grid.tints(seen))
            best = np.maximum.reduceat(colours.max(axis=1), starts.starts)
            scores += self.profile.colour * (colours - best[starts.photo, None])
        poses = grid.turns.unturned(starts.image, starts.pose)[0]
        stretch = np.log(np.divide(*(poses.box[:, 2:] - poses.box[:, :2]).T))
        scores -= (SIZE_REWARD * np.maximum(np.log(USUAL_SIZE) - poses.log_size, 0) + SHAPE_COST * stretch**2)[:, None]
        return [(scores[rows], starts.pose[rows]) for rows in np.split(np.arange(len(scores)), starts.starts[1:])]

    @cached_property
    def _framings(self) -> dict[bool, list[tuple[Floats, Ints]]]:
        """With and without a box: the windows that training suggests, as shares, with the images framed so."""
        gallery, every = self.grid.gallery, np.arange(len(self.grid.gallery.images))
        boxed: list[tuple[Floats, Ints]]
        boxed = [] if self.profile.align and not self.profile.recurring else [(EVERYTHING, every)]
        if self.profile.recurring:  # a box is drawn around one view, which may be a small part of the common frame
            tight = np.array([bounds(coverage) for coverage in gallery.coverage])
            around = (EVERYTHING - np.tile(tight[:, :2], 2)) / np.tile(tight[:, 2:] - tight[:, :2], 2)
            boxed += _grouped(around, every[np.abs(around - EVERYTHING).max(axis=1) > SAME_VIEW], SAME_VIEW)
        return {False: _grouped(gallery.frames, every, SAME_FRAME), True: boxed}

    def _or_as_framed(self, photo: Photo, found: Placement | None) -> Placement:
        """Choose between what the search found and the framing of the training images."""
        framings, grid, bank, recurring = self._framings[photo.boxed], self.grid, self.grid.bank, self.profile.recurring
        if found and not framings:
            return found
        windows = [part(photo.box, shares) for shares, _ in framings]
        fields = grid.clean_fields(opponent(np.stack([resize(photo.image, at, grid.shape) for at in windows])))
        members = (slice(None) if len(index) == len(bank.weights) else index for _, index in framings)
        tops = [bank.correlate(field[None], index).max() for field, index in zip(fields, members, strict=True)]
        # A box may be the common frame itself. Edges alone would often prefer a view's tighter box by chance.
        rankings = {
            each: bank.correlate(fields[[each]])[0] + self.recurrence(photo.image, windows[each], IDENTITY)
            for each in {int(np.argmax(tops)), 0 if photo.boxed else int(np.argmax(tops))}
        }
        best, fixed = max(rankings, key=lambda each: rankings[each].max()), not found or (recurring and not photo.boxed)
        if fixed:
            bar = max(tops[best] + FRAMED_BONUS, CONVINCING)
        elif tops[best] >= EXACT:  # the image as it stands beats a part of it that is another drawing
            bar = np.inf
        else:  # within the search's reach, its poses are the better starts
            beyond = np.abs(framings[best][0] - EVERYTHING).max() > WIDE_MARGIN and not photo.boxed
            bar = tops[best] if beyond else -np.inf
        if found and found.scores.max() > bar:
            scores = found.scores + self.recurrence(photo.image, found.window, found.poses[int(found.scores.argmax())])
            if not recurring or scores.max() > rankings[best].max() + (FRAMED_BONUS if fixed else 0):
                return found._replace(scores=scores)
        return Placement(windows[best], rankings[best], IDENTITY.repeated(len(bank.weights)), fixed)


def _best(window: Box, scores: Floats, poses: Pose) -> Placement:
    return Placement(window, scores.max(axis=0), poses[scores.argmax(axis=0)])


def _grouped(boxes: Floats, index: Ints, step: float) -> list[tuple[Floats, Ints]]:
    """The indexed boxes, merged where they are within about `step` of each other."""
    groups = np.unique((boxes[index] / step).round(), axis=0, return_inverse=True)[1].ravel()
    return [
        (boxes[index[groups == group]].mean(axis=0), index[groups == group])
        for group in range(groups.max(initial=-1) + 1)
    ]
