"""Registration: a shortlist of training images aligned to each photo, and the pixels that are visible."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.gallery import Gallery, Kind
from hqrecog.core.catalogue.neighbours import best_of_each
from hqrecog.core.imaging.correlation import correlation
from hqrecog.core.imaging.patches import patches
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import blur, warp
from hqrecog.core.register.alignment import Aligner, Rivals, no_rivals
from hqrecog.core.register.pairs import Pairs, Patches
from hqrecog.core.register.photo import Photo
from hqrecog.core.register.placement import Placement

SHARPNESS = 0.8  # of the drawings' blur, which sharp photos are given too; all of it would smear occluders
SHORTLIST = 12  # the most drawings aligned one by one
PAIRED = 3  # the leading labels that are listed with both a drawing and an image learnt from photos
DOUBT = 0.4  # drawings are listed within this share of the leader's shortfall from a perfect correlation
LEAST_SHORTFALL = 0.2  # so that a perfect leader still has its near twins listed
LOCAL = 1.5  # pixels over which agreement is judged; wider blurs an occluder's border, narrower is noisy


@dataclass(frozen=True)
class Registered:
    """A batch of photos, each with a shortlist of training images aligned to it."""

    photos: list[Photo]
    placements: list[Placement]
    shape: tuple[int, int]  # the working size
    values: Floats  # the photos around their windows, at that size
    patches: Patches
    pairs: Pairs
    products: Floats  # see `Aligner.align`

    @cached_property
    def visible(self) -> Floats:
        """(batch, side, side), from 0 to 1: how far any of a photo's drawings explains the edges around a pixel.

        Judged on pixels of its own choosing, every drawing would call its misfit an occlusion.
        """
        agreement = np.maximum(correlation(blur(self.products, LOCAL), 1e-4), 0)
        best = blur(np.stack([rivals.max(axis=0) for rivals in np.split(agreement, self.pairs.starts[1:])]), 1.0)
        return best * best * best

    @cached_property
    def scores(self) -> Floats:
        """(pairs,): the correlation on the visible pixels."""
        return correlation(np.einsum("kpyx,kyx->kp", self.products, self.visible[self.pairs.photo]))

    @cached_property
    def ranks(self) -> Floats:
        """(pairs,): the scores from rough placement."""
        return np.array([each.scores for each in self.placements])[self.pairs.photo, self.pairs.image]

    def realigned(
        self, aligner: Aligner, pairs: Pairs, steps: int, rivals: Rivals = no_rivals, uncovered: Floats | None = None
    ) -> "Registered":
        fixed = np.array([each.fixed for each in self.placements])
        pairs, products = aligner.align(self.patches, pairs, steps, rivals, fixed=fixed, uncovered=uncovered)
        return replace(self, pairs=pairs, products=products)

    def only(self, rows: Ints) -> "Registered":
        """Those pairs and their photos."""
        kept, photo = np.unique(self.pairs.photo[rows], return_inverse=True)
        photos, placements = ([each[at] for at in kept] for each in (self.photos, self.placements))
        pairs = replace(self.pairs[rows], photo=photo)
        return Registered(
            photos, placements, self.shape, self.values[kept], self.patches[kept.tolist()], pairs, self.products[rows]
        )

    def including(self, aligner: Aligner, wanted: Pairs) -> "Registered":
        """The same, with the labels of `wanted`, one a photo, on the shortlists."""
        old, labels = self.pairs, aligner.grid.gallery.rival_of
        missing = np.flatnonzero(np.bincount(old.photo, labels[old.image] == labels[wanted.image[old.photo]]) == 0)
        if not len(missing):
            return self
        new = self.realigned(aligner, wanted[missing], 1)
        photo, image = np.concatenate([old.photo, missing]), np.concatenate([old.image, new.pairs.image])
        order = np.argsort(photo, kind="stable")
        pairs = Pairs(photo, image, Pose.join([old.pose, new.pairs.pose]))[order]
        return replace(self, pairs=pairs, products=np.concatenate([self.products, new.products])[order])

    def to_photo(self, pairs: Pairs) -> Pose:
        """The maps from the drawings' frame to pixels of the users' images."""
        boxes = np.array([(p.source_box, p.box, at.window) for p, at in zip(self.photos, self.placements, strict=True)])
        source, box, window = map(Pose.of_box, boxes[pairs.photo].swapaxes(0, 1))
        return source @ box.inverse @ window @ pairs.pose

    def sample(self, pairs: Pairs) -> Floats:
        """The photos' pixels (pairs, channels, height, width) in the drawings' frame."""
        return warp(self.values, pairs.photo, pairs.pose, self.shape, self.shape)


def register(photos: list[Photo], placements: list[Placement], aligner: Aligner) -> Registered:
    grid, listed = aligner.grid, [shortlist(at.scores, aligner.grid.gallery) for at in placements]
    pairs = Pairs.of_lists(listed, [at.poses[index] for at, index in zip(placements, listed, strict=True)])

    @cache
    def cut(shape: tuple[int, int], softness: float) -> Floats:
        return patches([x.image for x in photos], [at.window for at in placements], shape, SHARPNESS * softness)

    around = Patches.of(cut(grid.shape, grid.softness), grid)
    values = cut(grid.gallery.shape, grid.gallery.profile.softness)
    unaligned = Registered(photos, placements, grid.gallery.shape, values, around, pairs, np.empty(0))
    return unaligned.realigned(aligner, pairs, 1)


def shortlist(scores: Floats, gallery: Gallery) -> Ints:
    """The contenders. A leader with both drawings and images learnt from photos is there with the best of each."""
    listed, learnt = contenders(scores, gallery.rival_of, SHORTLIST), gallery.kinds >= Kind.LEARNT
    if not learnt.any():
        return listed
    others = (
        np.flatnonzero((gallery.label_of == gallery.label_of[at]) & (learnt != learnt[at])) for at in listed[:PAIRED]
    )
    return np.array([*listed, *(own[scores[own].argmax()] for own in others if len(own))])


def contenders(scores: Floats, labels: Ints, most: int) -> Ints:
    """The best image of each label that is near the leader, best first; at least two, if the gallery has two."""
    order = best_of_each(scores, labels)
    near = np.count_nonzero(scores[order] >= scores[order[0]] - DOUBT * max(1 - scores[order[0]], LEAST_SHORTFALL))
    return order[: min(max(near, 2), most)]
