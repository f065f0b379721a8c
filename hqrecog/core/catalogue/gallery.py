"""Images at one working size that are compared with a photo in one way."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.catalogue.fine_print import FinePrint
from hqrecog.core.hq.eigenspace import MAX_SAMPLES, Eigenspace, evenly, fit_eigenspace, masked, normalise
from hqrecog.core.imaging.resample import blur, grid, with_channels
from hqrecog.core.profile import Profile


class Kind(IntEnum):
    """What an image of a gallery is. Those from REGROUNDED on are made from the training images."""

    DRAWING = 0
    VIEW = 1  # a photo of an object, whose framing and values other photos will repeat
    STENCIL = 2  # one neutral ink on transparency, which may appear in any ink
    REGROUNDED = 3  # a coloured silhouette on the opposite ground
    INVERTED = 4  # a stencil, with ink and ground exchanged
    LEARNT = 5  # a mean of photos, registered to a drawing
    EXEMPLAR = 6  # a photo that stands for itself


INK = 0.25  # of its most, by which a silhouette's pixel differs from the ground
SMALL_PRINT = 0.6  # of the frame's side
STENCILS = Kind.STENCIL, Kind.INVERTED


@dataclass(frozen=True, eq=False)
class Gallery:
    """The training images at the working size, and the eigenspaces of their families."""

    names: tuple[str, ...]  # the label of each image
    view_names: tuple[str, ...]  # "" where a label is a single drawing
    kinds: NDArray[np.uint8]
    support: Ints  # the number of photos that each was learnt from
    images: NDArray[np.uint8]  # (count, channels, height, width)
    coverage: NDArray[np.uint8]  # (count, height, width): 255 on the object, 0 off it
    frames: Floats  # (count, 4): the part of its file that each image shows, in shares of the width and height
    aspects: Floats  # (count,): width over height before stretching to the working size
    prints: tuple[FinePrint | None, ...]
    families: tuple[Eigenspace, ...]
    profile: Profile

    @property
    def shape(self) -> tuple[int, int]:
        return self.images.shape[2], self.images.shape[3]

    @property
    def channels(self) -> int:
        return int(self.images.shape[1])

    @cached_property
    def side(self) -> int:
        """The longest side of the working size, or twice that if some fine print is a small part of its drawing."""
        small = any(each and (each.window[2:] - each.window[:2]).max() < SMALL_PRINT for each in self.prints)
        return max(self.shape) * (1 + small)

    @cached_property
    def label_of(self) -> Ints:
        """A number for each image's label."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(label, len(numbers)) for label in self.names])

    @cached_property
    def family_of(self) -> Ints:
        numbers = np.zeros(len(self.images), int)
        for number, family in enumerate(self.families):
            numbers[family.members] = number
        return numbers

    @cached_property
    def rival_of(self) -> Ints:
        """Images with different numbers are rivals: those of other labels or, with only one label, all."""
        return self.label_of if self.label_of.max() else np.arange(len(self.images))

    def picture(self, image: int) -> NDArray[np.uint8]:
        """An image, with its coverage as a last plane."""
        return np.concatenate([self.images[image], self.coverage[image, None]])

    def object_points(self, image: int) -> Floats:
        """Homogeneous frame coordinates (3, n) of corners that span the object. A silhouette's ground is none of it."""
        pixels, inside = self.images[image].astype(int), self.coverage[image] > self.coverage[image].max() // 2
        apart = np.abs(pixels - pixels[:, :1, :1]).max(axis=0)
        if inside.all() and apart.any() and self.frames[image][0] != 0 and max(apart[0].max(), apart[:, 0].max()) < 10:
            inside = apart > INK * apart.max()
        counts = inside.cumsum(axis=1)
        inside &= (counts == 1) | (counts == counts[:, -1:])  # the ends of each row
        centres, (height, width) = grid(self.shape)[:, inside.ravel()], self.shape
        return np.hstack([centres + np.array([[x / width], [y / height], [0]]) for x in (-1, 1) for y in (-1, 1)])

    def floats(self, index: Ints) -> Floats:
        return self.images[index] / np.float32(255)

    def appearance(self, index: Ints) -> Floats:
        """Images as they are compared with a photo's pixels."""
        return blur(self.floats(index), self.profile.softness)

    def vectors(self, index: Ints, mask: Flags) -> Floats:
        """Images as normalised vectors (k, channels, pixels) under `mask`."""
        return normalise(masked(self.appearance(index), mask))[0]

    def eigenspace(self, members: Ints, mask: Flags, energy: float, most: int) -> Eigenspace:
        return fit_eigenspace(self.vectors(evenly(members, MAX_SAMPLES), mask), mask, members, energy, most)

    def in_grey(self) -> "Gallery":
        """The gallery that a grey photo is compared with."""
        images = np.stack([with_channels(image.astype(np.float32), 1).round() for image in self.images])
        grey = replace(self, images=images.astype(np.uint8))
        return replace(grey, families=tuple(grey.eigenspace(f.members, f.mask, 1, len(f.basis)) for f in self.families))
