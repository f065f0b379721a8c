"""Registration: which drawings a photo may show, and where."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hqrecog.core.alignment import (
    COARSE,
    DRAWN_FAINT,
    FINE,
    Aligner,
    LookAlikes,
    Pairs,
    Patches,
    correlation,
    local_agreement,
)
from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.edges import faint_edge, opponent
from hqrecog.core.evidence import Evidence
from hqrecog.core.model import Model
from hqrecog.core.outline import bounds
from hqrecog.core.photo import Photo
from hqrecog.core.resample import EVERYTHING, Box, blur, part, patch, pose_of, resize, upright, warp, with_channels
from hqrecog.core.search import BOXED_ENDS, LOOSE_ENDS, LOOSE_WINDOW, SLACK_ENDS, Search
from hqrecog.core.values import Values

SHARPNESS = 0.8  # of the drawings' blur, which sharp photos are given too; all of it would smear occluders
STARTS = 4  # prototypes aligned; more helps hidden signs a little, at a cost for all
COARSE_STEPS = 2  # more changes nothing: the fine steps follow
SECOND_LOOK = 0.65  # the correlation below which a box is searched again, as one that is too large
SHORTLIST = 12  # the most drawings aligned one by one
DOUBT = 0.4  # drawings are listed within this share of the leader's shortfall from a perfect correlation
LEAST_SHORTFALL = 0.2  # so that a perfect leader still has its near twins listed
SAME_FRAME, SAME_VIEW = 0.02, 0.1  # framings this close, in shares, are tried as one: for files, and for boxes of views
WIDE_MARGIN = 0.22  # of a training file: more than this on a side is beyond the search
USUAL_SIZE = 0.85  # of a window: the least that a loose box explains
EXACT = 0.93  # the correlation of a drawing with its own file
SIZE_REWARD = 0.1  # correlation for each e-fold of size: a drawing that explains more beats one inside it
FRAMED_BONUS = 0.2  # correlation by which a found pose must beat the framing of training photos
CONVINCING = 0.5  # and the correlation it must reach: in clutter the search always finds something weaker
VALUE_WEIGHT = 3.0  # of agreeing pixel values beside agreeing edges, in a model of photos


@dataclass(frozen=True)
class Located:
    """A batch of photos, each with a shortlist of drawings aligned to it."""

    images: list[Floats]
    windows: list[Box]  # in pixels of `images`; poses are relative to these
    fixed: Flags  # (batch,): framed as the training images were, so not to be moved
    ranking: Floats  # (batch, model images): the coarse score of every image
    patches: Patches
    pairs: Pairs
    products: Floats  # see `Aligner.align`
    leading: Pairs  # one a photo: the registration that the stages start from
    scores: Floats  # (pairs,): correlation on the visible pixels
    visible: Floats  # (batch, side, side), from 0 to 1

    def to_photo(self, pairs: Pairs, photos: list[Photo]) -> Floats:
        """The maps (pairs, 3, 3) from the drawings' frame to pixels of the users' images."""
        windows = [
            pose_of(p.source_box) @ np.linalg.solve(pose_of(p.box), pose_of(w))
            for p, w in zip(photos, self.windows, strict=True)
        ]
        return np.asarray(np.array(windows)[pairs.photo] @ pairs.pose)

    def sample(self, pairs: Pairs, model: Model) -> Floats:
        """The photos' pixels (pairs, channels, height, width) in the drawings' frame."""
        shape = model.shape
        photos, index = np.unique(pairs.photo, return_inverse=True)
        patches = np.stack(
            [patch(self.images[photo], self.windows[photo], shape, SHARPNESS * model.softness) for photo in photos]
        )
        return warp(patches, index, pairs.pose, shape, shape)


def leaders(photo: Ints, scores: Floats) -> Ints:
    """For each photo, in order, the index of its highest score."""
    order = np.lexsort((-scores, photo))
    return order[np.unique(photo[order], return_index=True)[1]]


def size_reward(pairs: Pairs) -> Floats:
    """At most 0: what each pair gives up for being clearly smaller than its window."""
    size = np.log(np.abs(np.linalg.det(pairs.pose)) + 1e-9) / 2
    return np.asarray(SIZE_REWARD * np.minimum(size - np.log(USUAL_SIZE), 0))


def shared_correlation(pairs: Pairs, products: Floats) -> tuple[Floats, Floats]:
    """Each pair's correlation on the pixels that any of its photo's drawings explains; and those pixels, a photo.

    Judged on pixels of its own choosing, every drawing would call its misfit an occlusion.
    """
    starts = np.unique(pairs.photo, return_index=True)[1]
    agreement = local_agreement(products)
    best = blur(np.stack([rivals.max(axis=0) for rivals in np.split(agreement, starts[1:])]), 1.0)
    visible = best * best * best
    return correlation(products, visible[pairs.photo, None]), visible


class Locator:
    def __init__(self, model: Model, *, align: bool, lighting: bool) -> None:
        self.model, self.aligning = model, align
        self.coarse, self.fine = Aligner(model, COARSE), Aligner(model, FINE)
        self.look_alikes = LookAlikes(self.coarse)
        self.values = Values(model, self.look_alikes, lighting=lighting)
        self.evidence = Evidence(self.values)

    @cached_property
    def search(self) -> Search:
        return Search(self.coarse)

    def locate(self, photos: list[Photo]) -> Located:
        images = [with_channels(photo.image, self.model.channels) for photo in photos]
        found = self.place_roughly(photos, images) if self.aligning else [None] * len(photos)
        placed = [self._place(*each) for each in zip(photos, images, found, strict=True)]
        windows, fixed, ranking, poses = map(list, zip(*placed, strict=True))
        listed = [self.contenders(scores, SHORTLIST) for scores in ranking]
        pairs = Pairs(
            np.arange(len(photos)).repeat([len(index) for index in listed]),
            np.concatenate(listed),
            np.concatenate([pose[index] for pose, index in zip(poses, listed, strict=True)]),
        )
        patches = Patches.around(images, windows, FINE, SHARPNESS * self.fine.softness)
        pairs, products = self.fine.align(patches, pairs, 1, fixed=np.array(fixed))
        scores, visible = shared_correlation(pairs, products)
        ranks = np.array(ranking)
        leading = pairs[leaders(pairs.photo, ranks[pairs.photo, pairs.image] if self.model.photographic else scores)]
        return Located(images, windows, np.array(fixed), ranks, patches, pairs, products, leading, scores, visible)

    def including(self, located: Located, images: Ints) -> Located:
        """The same, with each photo's shortlist also holding the label of `images` (batch,)."""
        old, rivals = located.pairs, self.model.rival_of
        missing = np.setdiff1d(np.arange(len(images)), old.photo[rivals[old.image] == rivals[images[old.photo]]])
        if not len(missing):
            return located
        new = Pairs(missing, images[missing], located.leading.pose[missing])
        new, products = self.fine.align(located.patches, new, 1, fixed=located.fixed)
        photo, image = np.concatenate([old.photo, new.photo]), np.concatenate([old.image, new.image])
        order = np.argsort(photo, kind="stable")
        pairs = Pairs(photo, image, np.concatenate([old.pose, new.pose]))[order]
        products = np.concatenate([located.products, products])[order]
        scores, visible = shared_correlation(pairs, products)
        return replace(located, pairs=pairs, products=products, scores=scores, visible=visible)

    def place_roughly(
        self, photos: list[Photo], images: list[Floats], doubt: float = SECOND_LOOK
    ) -> list[tuple[Box, Floats, Floats]]:
        """For each photo: a window, and every model image's score and pose in it. Below `doubt`, look twice."""
        windows = [photo.box if photo.boxed else part(photo.box, LOOSE_WINDOW) for photo in photos]
        patches = Patches.around(images, windows, COARSE)
        aspects = np.array([photo.aspect for photo in photos])
        tried = self._try(patches, [BOXED_ENDS if photo.boxed else LOOSE_ENDS for photo in photos], aspects)
        if again := [index for index, photo in enumerate(photos) if photo.boxed and tried[index][0].max() < doubt]:
            some = Patches(patches.images[again], patches.faint[again])
            for index, (rows, poses) in zip(
                again, self._try(some, [SLACK_ENDS] * len(again), aspects[again]), strict=True
            ):
                tried[index] = np.concatenate([tried[index][0], rows]), np.concatenate([tried[index][1], poses])
        found = []
        for photo, window, (rows, poses) in zip(photos, windows, tried, strict=True):
            if not photo.boxed:  # close in, so that a small object gets the full resolution
                closer = upright(poses[rows.max(axis=1).argmax()])
                window, poses = part(window, (np.array(closer) + 1) / 2), np.linalg.inv(pose_of(closer)) @ poses
            found.append((window, rows.max(axis=0), poses[rows.argmax(axis=0)]))
        return found

    def _try(self, patches: Patches, ends: list[tuple[float, ...]], aspects: Floats) -> list[tuple[Floats, Floats]]:
        """For each photo, a few aligned poses: every model image's score (poses, images) at them, and the poses."""
        starts, _ = self.coarse.align(
            patches, self.search.starts(patches, ends, aspects, STARTS), COARSE_STEPS, maps=False
        )
        scores = self.coarse.correlate(self.coarse.sample(patches, starts.photo, starts.pose))
        scores += size_reward(starts)[:, None]
        return list(zip(np.split(scores, len(ends)), np.split(starts.pose, len(ends)), strict=True))

    @cached_property
    def _framings(self) -> dict[bool, list[tuple[Floats, Ints]]]:
        """With and without a box: the windows that training suggests, as shares, with the images framed so."""
        model, everything = self.model, np.tile(EVERYTHING, (len(self.model.labels), 1))
        exact = model.photographic or not self.aligning
        framings = {False: _grouped(model.frames, np.arange(len(everything)), SAME_FRAME), True: []}
        if exact:
            framings[True] = [(everything[0], np.arange(len(everything)))]
        if model.photographic:  # a box is drawn around one view, which may be a small part of the common frame
            tight = np.array([bounds(coverage) for coverage in model.coverage])
            around = (everything - np.tile(tight[:, :2], 2)) / np.tile(tight[:, 2:] - tight[:, :2], 2)
            framings[True] += _grouped(
                around, np.flatnonzero(np.abs(around - everything).max(axis=1) > SAME_VIEW), SAME_VIEW
            )
        return framings

    def _place(
        self, photo: Photo, image: Floats, found: tuple[Box, Floats, Floats] | None
    ) -> tuple[Box, bool, Floats, Floats]:
        """Choose between what the search found and the framing of the training images."""
        framings = self._framings[photo.boxed]
        if not framings and found:
            return found[0], False, found[1], found[2]
        windows = [part(photo.box, shares) for shares, _ in framings]
        cuts = self.coarse.soften(opponent(np.stack([resize(image, window, self.coarse.shape) for window in windows])))
        fields = self.coarse.field(cuts, DRAWN_FAINT * faint_edge(cuts)).reshape(len(cuts), -1, COARSE**2)
        members = (slice(None) if len(index) == len(self.model.labels) else index for _, index in framings)
        tops = [self.coarse.correlate(field[None], index).max() for field, index in zip(fields, members, strict=True)]
        best, poses = int(np.argmax(tops)), np.broadcast_to(np.eye(3), (len(self.model.labels), 3, 3))
        # A box may be the common frame itself. Edges alone would often prefer a view's tighter box by chance.
        rankings = {
            each: self.with_values(self.coarse.correlate(fields[[each]])[0], image, windows[each], poses[0])
            for each in {best, 0 if photo.boxed else best}
        }
        best = max(rankings, key=lambda each: rankings[each].max())
        window, ranking = windows[best], rankings[best]
        fixed = not found or (self.model.photographic and not photo.boxed)
        if fixed:
            bar = max(tops[best] + FRAMED_BONUS, CONVINCING)
        elif tops[best] >= EXACT:  # the image as it stands beats a part of it that is another drawing
            bar = np.inf
        else:  # within the search's reach, its poses are the better starts
            bar = (
                tops[best]
                if np.abs(framings[best][0] - EVERYTHING).max() > WIDE_MARGIN and not photo.boxed
                else -np.inf
            )
        if found and found[1].max() > bar:
            searched = self.with_values(found[1], image, found[0], found[2][found[1].argmax()])
            if not self.model.photographic or searched.max() > ranking.max() + (FRAMED_BONUS if fixed else 0):
                return found[0], False, searched, found[2]
        return window, fixed, ranking, poses

    def with_values(self, scores: Floats, image: Floats, window: Box, pose: Floats) -> Floats:
        """Edges say little about smooth objects in clutter, but their values recur from photo to photo."""
        if not self.model.photographic:
            return scores
        shape = self.model.shape
        sample = warp(patch(image, window, shape)[None], np.zeros(1, int), pose[None], shape, shape)[0]
        return scores + VALUE_WEIGHT * self.evidence.recurrence(sample)

    def contenders(self, scores: Floats, most: int) -> Ints:
        """The best image of each label that is near the leader, best first; at least two, if the model has two."""
        order = np.argsort(-scores, kind="stable")
        order = order[np.sort(np.unique(self.model.rival_of[order], return_index=True)[1])]
        near = np.count_nonzero(scores[order] >= scores[order[0]] - DOUBT * max(1 - scores[order[0]], LEAST_SHORTFALL))
        return order[: min(max(near, 2), most)]


def _grouped(boxes: Floats, index: Ints, step: float) -> list[tuple[Floats, Ints]]:
    """The indexed boxes, merged where they are within about `step` of each other."""
    groups = np.unique((boxes[index] / step).round(), axis=0, return_inverse=True)[1].ravel()
    return [(np.median(boxes[index[groups == group]], axis=0), index[groups == group]) for group in np.unique(groups)]
