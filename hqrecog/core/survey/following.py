"""Follows one find from frame to frame: by its own looks to the right place, then by alignment to its drawing."""

from dataclasses import dataclass, field

import numpy as np

from hqrecog.core.arrays import Floats, Pixels
from hqrecog.core.detect.boxes import grown, sides
from hqrecog.core.imaging.correlation import normalised
from hqrecog.core.imaging.edges import edge_field, faint_edge, opponent
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import cut, opaque
from hqrecog.core.recognize.pipeline import Recognizer
from hqrecog.core.register.pairs import Pairs, Patches
from hqrecog.core.register.photo import Photo, prepare
from hqrecog.core.register.search import ANY_ANGLE, UPRIGHT
from hqrecog.core.survey.stretches import Still

SIDE, REACH = 20, 22  # pixels across the object when it is looked for, and to each side of where it is expected
SAME_LOOKS, SAME_DRAWING = 0.5, 0.55  # the correlations with its last picture, and with its drawing, that keep a track
NEARNESS = 0.12  # correlation that a place at the edge of the reach must gain
STEPS, MOST_GROWTH = 2, 0.15  # of alignment, and the most e-folds of size that it may change
LEAP, LEAP_GROWTH = 3.0, 0.8  # in sizes and in e-folds: how far a lost object may turn up from where it is expected
IN_VIEW = 0.8  # the share of a box that must lie in the frame
SMALLEST = 10  # pixels across
STEADINESS = 0.4  # the share of its speed that a track keeps from before


def _looks(pixels: Pixels, box: Floats, side: int) -> Floats:
    image = opponent(opaque(cut(pixels, tuple(box), (side, side)))[None])
    return np.asarray(edge_field(image, faint_edge(image, SIDE / side), 1.0)[0])


def _is_shown(box: Floats, still: Still) -> bool:
    shown = sides(box.clip(0, still.pixels.shape[1::-1] * 2))
    return bool(shown.prod() >= IN_VIEW * sides(box).prod() and shown.max() >= SMALLEST and shown.min() >= SMALLEST / 2)


@dataclass
class Follower:
    recognizer: Recognizer
    image: int  # of its gallery
    box: Floats
    time: float
    looks: Floats
    speed: Floats = field(default_factory=lambda: np.zeros(4))  # of the box's edges, a second
    fit: float = 0.0  # the last frame's correlation with the drawing

    @staticmethod
    def starting(recognizer: Recognizer, image: int, box: Floats, still: Still) -> "Follower":
        follower = Follower(recognizer, image, box, still.time, _looks(still.pixels, box, SIDE))
        follower.fit = follower._aligned(follower.photo(still, box), box)[1]
        return follower

    def expected(self, time: float) -> Floats:
        box = self.box + self.speed * (time - self.time)
        return box if sides(box).min() > sides(self.box).min() / 2 else self.box

    @property
    def label(self) -> str:
        return self.recognizer.gallery.names[self.image]

    def leap(self, other: "Follower") -> float:
        """How far the other is from where this one is expected, as a share of what may be the same object."""
        box = self.expected(other.time)
        growth = np.log(sides(other.box).max() / sides(box).max())
        shift = np.abs((other.box - box).reshape(2, 2).mean(axis=0)).max() / sides(other.box).max()
        return float(max(shift / LEAP, growth / LEAP_GROWTH, -2 * growth / LEAP_GROWTH))

    def step(self, still: Still) -> Photo | None:
        """The object in the next frame, or the one before; None if it is not seen there."""
        box = self.expected(still.time)
        around = _looks(still.pixels, grown(box[None], 1 + 2 * REACH / SIDE)[0], side := SIDE + 2 * REACH)
        spectra = np.fft.rfft2(around) * np.fft.rfft2(self.looks, (side, side)).conj()
        energy = np.fft.rfft2(np.square(around).sum(axis=0)) * np.fft.rfft2(np.ones((SIDE, SIDE)), (side, side)).conj()
        both, own = np.fft.irfft2([spectra.sum(axis=0), energy], (side, side))[:, : 2 * REACH + 1, : 2 * REACH + 1]
        scores = normalised(both, np.abs(own) * np.square(self.looks).sum(), 1.0)
        offsets = np.indices(scores.shape) - REACH
        y, x = np.unravel_index((scores - NEARNESS * np.square(offsets / REACH).sum(axis=0)).argmax(), scores.shape)
        box = box + np.tile(np.array([x - REACH, y - REACH]) * sides(box) / SIDE, 2)
        if scores[y, x] < SAME_LOOKS or not _is_shown(box, still):
            return None
        box, self.fit = self._aligned(self.photo(still, box), box)
        if not _is_shown(box, still):
            return None
        if still.time != self.time:
            speed = (box - self.box) / (still.time - self.time)
            self.speed = speed + STEADINESS * (self.speed - speed) * self.speed.any()
        self.box, self.time, self.looks = box, still.time, _looks(still.pixels, box, SIDE)
        return self.photo(still, box)

    def photo(self, still: Still, box: Floats) -> Photo:
        return prepare(still.pixels, tuple(box), self.recognizer.gallery.side)

    def _aligned(self, photo: Photo, box: Floats) -> tuple[Floats, float]:
        """The box where the drawing fits, which stops it from drifting, and how well. A hidden object keeps its box."""
        placer = self.recognizer.for_channels(len(photo.image)).placer
        grid, image = placer.grid, np.array([self.image])
        patches = Patches.around([photo.with_channels(grid.gallery.channels).image], [photo.box], grid)
        poses = grid.turns.boxed(self.image)[0][ANY_ANGLE if grid.gallery.profile.rotate else UPRIGHT]
        count = len(poses.matrix)
        start = poses[int(grid.bank.correlate(patches.fields(grid, np.zeros(count, int), poses), image).argmax())]
        pairs, _ = placer.aligner.align(patches, Pairs(0 * image, image, Pose.join([start])), STEPS, maps=False)
        moved = (Pose.of_box(box) @ pairs.pose[0]).bounds(grid.gallery.object_points(self.image))
        fit = float(grid.bank.correlate(patches.fields(grid, pairs.photo, pairs.pose), image)[0, 0])
        return moved if fit >= SAME_DRAWING and np.abs(
            np.log(sides(moved) / sides(box))
        ).max() < MOST_GROWTH else box, fit
