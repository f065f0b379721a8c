"""Thousands of proposals, each compared once with every image of the gallery."""

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.detect.boxes import grown, sides
from hqrecog.core.detect.scene import Scene
from hqrecog.core.hq.eigenspace import evenly
from hqrecog.core.imaging.edges import faint_edge, opponent
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.register.pairs import CENTRE
from hqrecog.core.register.search import CELLS, UPRIGHT, Posed, Search, features, pooling

CHUNK = 48  # proposals at once, to stay in the cache
MOST_IMAGES = 1500  # that are compared; more take time and memory in proportion
SIDE = 18  # pixels across a proposal; more finds no more, and is slower in proportion to the square
COLOUR = 0.2  # of agreeing tints beside agreeing edges
SLANT = 2.0  # times by which perspective may change the proportions of an object
BORDER = 0.15  # of a proposal: what is cut with it, beyond its largest size


class Ranker:
    def __init__(self, search: Search) -> None:
        self.grid, gallery = search.grid, search.grid.gallery
        index = evenly(np.arange(len(gallery.images)), MOST_IMAGES)
        self.posed = search.posed if gallery.profile.rotate else Posed.filling(self.grid, index, UPRIGHT, COLOUR)

    def shaped(self, boxes: Floats) -> Floats:
        """Those that have about the proportions of some image."""
        aspects = np.divide(*sides(boxes).T)
        return np.asarray(
            boxes[(aspects * SLANT > self.posed.aspects.min()) & (aspects < SLANT * self.posed.aspects.max())]
        )

    def rank(self, scene: Scene, boxes: Floats, sizes: tuple[float, ...]) -> tuple[Floats, Floats]:
        """For each box: the best of these multiples of its size, and its correlations, both (k, images)."""
        grid, count = self.grid, len(self.posed.index)
        scales, found = np.array(sizes, np.float32), [np.empty((2, 0, count), np.float32)]
        side = 2 * round(SIDE * (max(sizes) + BORDER) / 2)
        pools = pooling(side, SIDE, CELLS, scales, 0 * scales).reshape(len(sizes), CELLS, side)
        for chunk in (boxes[start : start + CHUNK] for start in range(0, len(boxes), CHUNK)):
            images = opponent(scene.windows(grown(chunk, side / SIDE), (side, side), grid.gallery.channels))
            images[:, 1:] *= grid.gallery.profile.vividness
            planes = features(images, faint_edge(images, CENTRE * SIDE / side), SIDE).reshape(-1, side, side)
            cells = (pools[:, None] @ planes).reshape(len(sizes), -1, side) @ pools.mT
            aspects = np.tile(np.exp(np.log(np.divide(*sides(chunk).T)).round(1)), len(sizes))
            scores = self.posed.scores(cells.reshape(len(aspects), -1, CELLS**2), aspects, np.ones(len(aspects)))
            scores = scores.max(axis=1).reshape(len(sizes), len(chunk), count)
            found.append(np.stack([scales[scores.argmax(axis=0)], scores.max(axis=0)]))
        best, scores = np.concatenate(found, axis=1)
        return best, scores

    def frames(self, boxes: Floats, images: Ints) -> Floats:
        """Where those of the compared images have their frames, if their objects fill the boxes."""
        return boxes if self.grid.gallery.profile.rotate else (Pose.of_box(boxes) @ self.posed.poses[0][images]).box
