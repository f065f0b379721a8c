"""Training images proposed for photos, and the patches of the photos that they are compared with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Box, Floats, Ints
from hqrecog.core.catalogue.templates import Templates
from hqrecog.core.imaging.edges import faint_edge, gradients, opponent
from hqrecog.core.imaging.patches import patches
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import blur, warp

CENTRE = 0.76  # the share of a window that is surely object, where its faint edges are judged
CLEARANCE = 0.65  # the outer share of a patch's margin, which the object's own outline does not reach
CHROMA_BLUR = 0.0175  # of the side


@dataclass(frozen=True)
class Patches:
    """Photos around their windows, at one grid's resolution."""

    images: Floats  # (batch, channels, height, width), opponent
    faint: Floats  # (batch,)

    @staticmethod
    def around(images: list[Floats], windows: list[Box], grid: Templates) -> "Patches":
        return Patches.of(patches(images, windows, grid.shape), grid)

    @staticmethod
    def of(images: Floats, grid: Templates) -> "Patches":
        """From images whose central pixels, as many as the grid has, are the windows."""
        cut = opponent(images)
        if (vividness := grid.gallery.profile.vividness) != 1:  # noise and JPEG blocks must not grow with the colours
            cut[:, 1:] = vividness * blur(cut[:, 1:], CHROMA_BLUR * grid.side)
        return Patches(cut, faint_edge(cut, CENTRE * grid.side / cut.shape[-1]))

    def __getitem__(self, index: list[int]) -> "Patches":
        return Patches(self.images[index], self.faint[index])

    def crowding(self, side: int) -> Floats:
        """(batch,): the log of the edges' strength around the windows, of that `side`, over that within them."""
        strength, rim = np.sqrt(gradients(self.images)[1]), (self.images.shape[-1] - side) // 2
        near = round(CLEARANCE * rim)
        inner = strength[:, rim:-rim, rim:-rim].mean(axis=(1, 2))
        strength[:, near:-near, near:-near] = 0
        return np.asarray(np.log(2 * strength.mean(axis=(1, 2)) / (inner + 1e-6) + 0.05))

    def fields(self, grid: Templates, photo: Ints, poses: Pose) -> Floats:
        """The photos' fields (pairs, 2 × channels, pixels) in the drawings' frame."""
        images = warp(self.images, photo, poses, grid.shape, grid.shape)
        return grid.field(images, self.faint[photo]).reshape(len(photo), -1, grid.side**2)


@dataclass(frozen=True)
class Pairs:
    """Sorted by photo, with at least one for each."""

    photo: Ints
    image: Ints
    pose: Pose

    @staticmethod
    def of_lists(images: Sequence[Ints], poses: Sequence[Pose]) -> "Pairs":
        photo = np.arange(len(images)).repeat([len(index) for index in images])
        return Pairs(photo, np.concatenate(images), Pose.join(poses))

    def __getitem__(self, index: Ints) -> "Pairs":
        return Pairs(self.photo[index], self.image[index], self.pose[index])

    @property
    def starts(self) -> Ints:
        return np.unique(self.photo, return_index=True)[1]

    def leaders(self, scores: Floats) -> Ints:
        """For each photo, the index of its highest score."""
        return np.lexsort((-scores, self.photo))[self.starts]
