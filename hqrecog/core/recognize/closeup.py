"""What scorers of drawings are given: photos registered to their candidates, first rigidly and then elastically."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.catalogue.templates import Templates
from hqrecog.core.imaging.correlation import products
from hqrecog.core.imaging.flow import flow
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import displaced, pooled, warp
from hqrecog.core.recognize.evidence import Evidence
from hqrecog.core.register.pairs import Pairs, Patches

PLACES, WORST = 13, 3  # a side of the grid of local misfits, and how many of them make the worst
BORDER = 4  # pixels kept around the frame, for the flow and the comparison network


@dataclass(frozen=True)
class CloseUp:
    """A few pairs, sorted by image. Maps have one row a pair, and lie in the drawing's frame."""

    grid: Templates
    patches: Patches
    pairs: Pairs
    drawn: Floats  # (k, 2 × channels, pixels): the drawings' fields
    inside: Floats  # (k, pixels): weights that keep to the object
    details: Floats  # (k, pixels): the discriminative weights
    visible: Floats  # (k, pixels): how far some candidate explains the edges
    uncovered: Floats  # (k, pixels): 0 under a broad occluder

    @cached_property
    def runs(self) -> list[tuple[int, slice]]:
        """Each image with its rows."""
        images, starts, counts = np.unique(self.pairs.image, return_index=True, return_counts=True)
        return [(int(image), slice(at, at + count)) for image, at, count in zip(images, starts, counts, strict=True)]

    def square(self, maps: Floats) -> Floats:
        return maps.reshape(*maps.shape[:-1], *self.grid.shape)

    @cached_property
    def surroundings(self) -> Floats:
        side = self.grid.side + 2 * BORDER
        poses = self.pairs.pose @ Pose.zoom(np.full(2, side / self.grid.side))
        return warp(self.patches.images, self.pairs.photo, poses, (side, side), self.grid.shape)

    @cached_property
    def flow(self) -> Floats:
        rigid = self.grid.field(self.surroundings, self.patches.faint[self.pairs.photo])
        return flow(rigid, self.square(self.drawn * self.inside[:, None]))

    @cached_property
    def seen(self) -> Floats:
        """The photos' opponent values (k, channels, side, side), bent to the drawings."""
        return displaced(self.surroundings, self.flow)

    @cached_property
    def fields(self) -> Floats:
        return self.grid.field(self.seen, self.patches.faint[self.pairs.photo]).reshape(self.drawn.shape)

    @cached_property
    def products(self) -> Floats:
        return products(self.fields, self.drawn, np.ones(1, np.float32))


def worst(maps: Floats, count: int) -> Floats:
    """The mean of the `count` highest values of each map."""
    return np.asarray(np.sort(maps.reshape(len(maps), -1))[:, -count:].mean(axis=1))


def local_misfits(products: Floats) -> Evidence:
    """From weighted `products` (k, 3, side, side): where the edges agree least, and which side has more of them."""
    seen, both, drawn = pooled(products, PLACES).swapaxes(0, 1)
    return {
        "worst edges": worst(seen + drawn - 2 * both, WORST),
        "extra edges": worst(seen - both, WORST),
        "missing edges": worst(drawn - both, WORST),
    }


def mean(maps: Floats, weights: Floats) -> Floats:
    """Each map's weighted mean."""
    maps, weights = maps.reshape(len(maps), -1), weights.reshape(-1, maps[0].size)
    return np.asarray(np.vecdot(maps, weights) / (weights.sum(axis=1) + 1e-6))
