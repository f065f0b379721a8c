"""Tries a grid of positions, sizes and tilts on a few prototype drawings, to give alignment its starts."""

from functools import cache
from itertools import starmap

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.templates import Templates
from hqrecog.core.hq.eigenspace import evenly
from hqrecog.core.imaging.colour import tints
from hqrecog.core.imaging.correlation import Bank, normalised
from hqrecog.core.imaging.edges import NEIGHBOURHOOD, edge_field, faint_edge, unsigned
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import blur, gaussian, warp
from hqrecog.core.register.pairs import Pairs, Patches

CELLS = 12  # a side of the pooled fields that are compared; more tells drawings apart but needs a denser grid
POOLING = 0.5  # in cells
REACH = 1.05  # of the frame, so that the cells take in the whole outline
OUTLINE_WEIGHT = 0.5  # of unsigned edges beside signed ones
TILTS = Pose.turned(np.array([0.0, -0.24, 0.24]))  # radians; alignment reaches about half way between them
UPRIGHT, ANY_ANGLE = slice(1), slice(None, None, 3)  # of the angles of `Turns`
BLOCK = 64  # images pooled at once, to bound the memory
TILT_COST, STRETCH_COST = 0.015, 0.3  # correlation that a tilt, or a squared log stretch, must gain
FREE_STRETCH = 0.15  # log aspect ratio that perspective often explains
PROTOTYPES, COVERED = 128, 0.9  # the most prototypes, and the correlation at which one stands for a drawing
SURVEYED = 800  # images among which prototypes are picked
Ends = tuple[float, ...]  # where each end of the object may lie, in half windows from the middle
BOXED_ENDS = (0.78, 0.92, 1.06)
SLACK_ENDS = (0.66, 0.8, 0.96)  # for a second look: a box around a tilted or narrowed object is too large
TIGHT_ENDS = (0.9, 1.2, 1.5)  # for a third: a box around a part of the object is too small
LOOSE_ENDS = (0.72, 0.9, 1.08, 1.26)
LOOSE_WINDOW = np.array([0.12, 0.12, 0.88, 0.88])  # of an image without a box, so the ends cover margins of 0 to 25%
_ONE = np.ones(1)


def choose_prototypes(grid: Templates, most: int, enough: float, fairness: float = 0) -> list[Ints]:
    """A few images that between them resemble all up to the correlation `enough`, picked greedily.

    Each comes first in an array of the images of its family that it stands for.
    At a `fairness` of 1, each family counts the same, and only its own images can stand for it.
    """
    surveyed = evenly(np.arange(len(grid.gallery.images)), SURVEYED)
    aspects = np.log(grid.gallery.aspects[surveyed])
    likeness = grid.bank.correlate(grid.fields(surveyed), surveyed) - stretch_cost(aspects - aspects[:, None], 0 * _ONE)
    families = grid.gallery.family_of[surveyed]
    worth = np.minimum(likeness, enough) ** 3 / np.bincount(families)[families, None] ** fairness
    worth *= 1 - fairness * (families[:, None] != families)
    chosen: list[int] = []
    covered = np.full(len(surveyed), -8, np.float32)
    while len(chosen) < most and (gains := np.maximum(worth - covered[:, None], 0).sum(axis=0)).max() > 1e-6:
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, worth[:, chosen[-1]])
    nearest = np.array(chosen)[likeness[:, chosen].argmax(axis=1)]
    others = ((nearest == x) & (families == families[x]) & (surveyed != surveyed[x]) for x in sorted(chosen))
    return [np.append(surveyed[x], surveyed[own]) for x, own in zip(sorted(chosen), others, strict=True)]


def with_outline(field: Floats, *before: Floats) -> Floats:
    """Any planes to go `before`, the field, and its unsigned edges."""
    return np.concatenate([*before, field, OUTLINE_WEIGHT * unsigned(field)], axis=1)


def features(images: Floats, faint: Floats, side: int) -> Floats:
    """Tints, then edges and outline, of opponent images in which a frame is `side` pixels wide."""
    return with_outline(edge_field(images, faint, NEIGHBOURHOOD * side), tints(images, side / images.shape[-1]))


def pooling(length: int, side: float, cells: int, scales: Floats = _ONE, shifts: Floats = 0 * _ONE) -> Floats:
    """(len(scales) × cells, length): weights that pool a field's axis into cells, for each scale and shift.

    A frame is `side` pixels and CELLS cells wide.
    """
    centres = (np.arange(cells) + 0.5 - cells / 2) / CELLS * REACH * scales[:, None] + shifts[:, None] / 2
    return gaussian(length, POOLING * side / CELLS, length / 2 - 1 + side * centres).reshape(-1, length)


@cache
def _axis(length: int, side: int, ends: Ends) -> tuple[Floats, Floats, Floats]:
    low, high = (values.ravel() for values in np.meshgrid(ends, ends))
    scales, shifts = (high + low) / 2, (high - low) / 2
    return scales, shifts, pooling(length, side, CELLS, scales, shifts)


def pooled_drawings(grid: Templates, index: Ints, pose: Pose, cells: int = CELLS) -> tuple[Floats, Floats]:
    """The posed drawings' pooled fields (k, features, cells, cells), of unit norm; and the cells that they cover."""
    side, border = grid.side, grid.side * (2 * cells - CELLS) // (4 * CELLS)
    padding = ((0, 0), (0, 0), (border, border), (border, border))
    shape = (side + 2 * border,) * 2
    turn = pose.inverse.repeated(len(index))
    drawings = np.pad(grid.drawings(index), padding, mode="edge")
    coverage = np.pad(grid.coverage(index)[:, None], padding)
    drawings, coverage = (grid.soften(warp(x, np.arange(len(index)), turn, shape)) for x in (drawings, coverage))
    field = with_outline(grid.field(drawings, faint_edge(drawings, side / shape[0])))
    centred = (coverage + np.roll(coverage, (-1, -1), axis=(2, 3))) / 2
    inside = np.square(np.clip(2 * centred - 1, 0, 1))
    field *= inside
    field[:, -2:] += (1 - inside) * (OUTLINE_WEIGHT * unsigned(grid.field(coverage, np.full(len(index), 0.1, "f"))))
    pool = pooling(shape[0], side, cells)
    pooled: Floats = pool @ field @ pool.T
    pooled = normalised(pooled, np.square(pooled).sum(axis=(1, 2, 3), keepdims=True), 1e-9)
    return pooled, pool @ np.clip(2 * centred[:, 0], 0, 1) @ pool.T


class Posed:
    """Some images in a few poses each, pooled. `poses` and `aspects` are by (tilt, image); one row may serve all."""

    def __init__(self, grid: Templates, index: Ints, poses: Pose, aspects: Floats, colour: float) -> None:
        self.grid, self.index, self.poses, self.aspects, self.colour = grid, index, poses, aspects, colour
        blocks = np.array_split(np.arange(len(index)), len(index) // BLOCK + 1)
        parts = [(index[block], Pose(matrices[block])) for matrices in poses.matrix for block in blocks]
        self.bank = Bank.join(starmap(self._edges, parts), len(poses.matrix) * len(index))
        self.colours = Bank.join(starmap(self._colours, parts[: len(aspects) * len(blocks)]), aspects.size)

    @staticmethod
    def filling(grid: Templates, index: Ints, angles: slice, colour: float) -> "Posed":
        """Each object filling the window, at those of the angles of `Turns`."""
        poses, aspects = zip(*map(grid.turns.boxed, index.tolist()), strict=True)
        matrices = np.stack([each.matrix[angles] for each in poses], axis=1)
        return Posed(grid, index, Pose(matrices), np.transpose(aspects)[angles], colour)

    def _edges(self, index: Ints, poses: Pose) -> Bank:
        fields, cells = pooled_drawings(self.grid, index, poses)
        return Bank(fields.reshape(len(index), -1), cells.reshape(len(index), -1))

    def _colours(self, index: Ints, poses: Pose) -> Bank:
        grid = self.grid
        pool, inside = pooling(grid.side, grid.side, CELLS), grid.inside(index).reshape(-1, 1, *grid.shape)
        maps = np.pad(np.concatenate([tints(grid.drawings(index)), inside], axis=1), ((0, 0), (0, 0), (1, 1), (1, 1)))
        maps = pool @ warp(maps, np.arange(len(index)), poses.inverse, grid.shape, grid.shape) @ pool.T
        maps = maps.reshape(len(index), -1, CELLS**2)
        return Bank.of(maps[:, :-1], maps[:, -1])

    def scores(self, cells: Floats, aspects: Floats, stretch: Floats) -> Floats:
        """(k, tilts, images) for pooled features (k, features, cells) of windows with those `aspects` (k,)."""
        colours, edges = np.split(cells, [self.grid.gallery.channels - 1], axis=1)
        scores = self.bank.correlate(edges).reshape(len(cells), -1, len(self.index))
        scores += self.colour * self.colours.correlate(colours).reshape(-1, *self.aspects.shape)
        shapes, own, stretch = (np.log(x, dtype=np.float32) for x in (aspects, self.aspects, stretch))
        scores -= stretch_cost(shapes[:, None, None] - own, stretch[:, None, None])
        return scores


class Search:
    def __init__(self, grid: Templates) -> None:
        self.grid, gallery = grid, grid.gallery
        self.prototypes = index = np.array([group[0] for group in choose_prototypes(grid, PROTOTYPES, COVERED)])
        if gallery.profile.rotate:
            self.posed, self.tilt_cost = Posed.filling(grid, index, ANY_ANGLE, gallery.profile.colour), 0.0
        else:
            tilts = Pose(TILTS.matrix[:, None].repeat(len(index), axis=1))
            self.posed = Posed(grid, index, tilts, gallery.aspects[index][None], gallery.profile.colour)
            self.tilt_cost = TILT_COST

    def starts(self, patches: Patches, ends: Ends, aspects: Floats, count: int) -> Pairs:
        """For each photo, the best `count` prototypes at their best poses. `aspects` are those of the windows."""
        planes = features(blur(patches.images, 0.4), patches.faint, self.grid.side)
        found = [self._best(each, ends, aspect, count) for each, aspect in zip(planes, aspects, strict=True)]
        return Pairs.of_lists(*map(list, zip(*found, strict=True)))

    def _best(self, field: Floats, ends: Ends, aspect: float, count: int) -> tuple[Ints, Pose]:
        scales, shifts, pool = _axis(field.shape[-1], self.grid.side, ends)
        places = len(scales)
        pools = pool.reshape(places, CELLS, -1)
        rows = (pools[:, None] @ field).reshape(places, 1, -1, field.shape[-1])
        cells = (rows @ pools.transpose(0, 2, 1).copy()).reshape(places**2, -1, CELLS**2)
        stretch = (scales / scales[:, None]).ravel()
        scores = self.posed.scores(cells, stretch * aspect, stretch)
        scores[:, 1:] -= self.tilt_cost
        tops = scores.max(axis=0)
        # A prototype may start at several angles, but not at two that lie side by side.
        tops[(tops < np.roll(tops, 1, axis=0)) | (tops < np.roll(tops, -1, axis=0))] -= 2
        best = np.argsort(-tops, axis=None, kind="stable")[: min(count, len(self.prototypes) * (len(tops) // 3))]
        tilt, prototype = np.unravel_index(best, tops.shape)
        row, column = np.divmod(scores[:, tilt, prototype].argmax(axis=0), places)
        low, high = shifts - scales, shifts + scales
        boxes = np.stack([low[column], low[row], high[column], high[row]], axis=1)
        return self.prototypes[prototype], Pose.of_box(boxes) @ Pose(self.posed.poses.matrix[tilt, prototype])


def stretch_cost(of_drawing: Floats, of_window: Floats) -> Floats:
    """The correlation that a pose gives up for stretching the drawing, and for leaving the window's shape, in logs."""
    excess = np.maximum(np.abs(of_drawing) - FREE_STRETCH, 0)
    return np.asarray(STRETCH_COST * (of_window**2 + np.minimum(excess, 0.7) ** 2 / 2))
