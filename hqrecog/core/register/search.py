"""Tries a grid of positions, sizes and tilts on a few prototype drawings, to give alignment its starts."""

from functools import cache

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.templates import Templates
from hqrecog.core.hq.eigenspace import evenly
from hqrecog.core.imaging.colour import tints
from hqrecog.core.imaging.correlation import Bank, normalised
from hqrecog.core.imaging.edges import faint_edge, unsigned
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import blur, gaussian, warp
from hqrecog.core.register.pairs import Pairs, Patches

CELLS = 12  # a side of the pooled fields that are compared; more tells drawings apart but needs a denser grid
POOLING = 0.5  # in cells
REACH = 1.05  # of the frame, so that the cells take in the whole outline
OUTLINE_WEIGHT = 0.5  # of unsigned edges beside signed ones
TILTS = Pose.turned(np.array([0.0, -0.24, 0.24]))  # radians; alignment reaches about half way between them
TILT_COST, STRETCH_COST = 0.015, 0.3  # correlation that a tilt, or a squared log stretch, must gain
FREE_STRETCH = 0.15  # log aspect ratio that perspective often explains
PROTOTYPES, COVERED = 128, 0.9  # the most prototypes, and the correlation at which one stands for a drawing
SURVEYED = 800  # images among which prototypes are picked
# Where each end of the object may lie, in half windows from the middle.
BOXED_ENDS = (0.78, 0.92, 1.06)
SLACK_ENDS = (0.66, 0.8, 0.96)  # for a second look: a box around a tilted or narrowed object is too large
TIGHT_ENDS = (0.9, 1.2, 1.5)  # for a third: a box around a part of the object is too small
LOOSE_ENDS = (0.72, 0.9, 1.08, 1.26)
LOOSE_WINDOW = np.array([0.12, 0.12, 0.88, 0.88])  # of an image without a box, so the ends cover margins of 0 to 25%
_ONE = np.ones(1)


def choose_prototypes(grid: Templates, most: int, enough: float) -> list[Ints]:
    """A few images that between them resemble all up to the correlation `enough`, picked greedily.

    Each comes first in an array of the images that it stands for.
    """
    surveyed = evenly(np.arange(len(grid.gallery.images)), SURVEYED)
    aspects = grid.gallery.aspects[surveyed]
    likeness = grid.bank.correlate(grid.fields(surveyed), surveyed) - stretch_cost(aspects / aspects[:, None], _ONE)
    worth = np.minimum(likeness, enough) ** 3
    chosen: list[int] = []
    covered = np.full(len(surveyed), -8, np.float32)
    while len(chosen) < most and (gains := np.maximum(worth - covered[:, None], 0).sum(axis=0)).max() > 1e-6:
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, worth[:, chosen[-1]])
    nearest = np.array(chosen)[likeness[:, chosen].argmax(axis=1)]
    return [surveyed[[first, *np.setdiff1d(np.flatnonzero(nearest == first), first)]] for first in sorted(chosen)]


def with_outline(field: Floats) -> Floats:
    return np.concatenate([field, OUTLINE_WEIGHT * unsigned(field)], axis=1)


def pooling(length: int, side: float, cells: int, scales: Floats = _ONE, shifts: Floats = 0 * _ONE) -> Floats:
    """(len(scales) × cells, length): weights that pool a field's axis into cells, for each scale and shift.

    A frame is `side` pixels and CELLS cells wide.
    """
    centres = (np.arange(cells) + 0.5 - cells / 2) / CELLS * REACH * scales[:, None] + shifts[:, None] / 2
    return gaussian(length, POOLING * side / CELLS, length / 2 - 1 + side * centres).reshape(-1, length)


@cache
def _axis(length: int, side: int, ends: tuple[float, ...]) -> tuple[Floats, Floats, Floats]:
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
    field[:, -2:] += (1 - inside) * with_outline(grid.field(coverage, np.full(len(index), 0.1, np.float32)))[:, -2:]
    pool = pooling(shape[0], side, cells)
    pooled: Floats = pool @ field @ pool.T
    pooled = normalised(pooled, np.square(pooled).sum(axis=(1, 2, 3), keepdims=True), 1e-9)
    return pooled, pool @ np.clip(2 * centred[:, 0], 0, 1) @ pool.T


class Search:
    def __init__(self, grid: Templates) -> None:
        self.grid = grid
        self.prototypes = np.array([group[0] for group in choose_prototypes(grid, PROTOTYPES, COVERED)])
        tilted = (pooled_drawings(grid, self.prototypes, Pose(tilt)) for tilt in TILTS.matrix)
        fields, cells = map(np.concatenate, zip(*tilted, strict=True))
        self.bank = Bank(fields.reshape(len(fields), -1), cells.reshape(len(cells), -1))
        pool, index = pooling(grid.side, grid.side, CELLS), self.prototypes
        colours, inside = (
            pool @ x @ pool.T for x in (tints(grid.drawings(index)), grid.inside(index).reshape(-1, *grid.shape))
        )
        self.colours = Bank.of(
            colours.reshape(len(index), grid.gallery.channels - 1, CELLS**2), inside.reshape(len(index), -1)
        )

    def starts(self, patches: Patches, ends: list[tuple[float, ...]], aspects: Floats, count: int) -> Pairs:
        """For each photo, the best `count` prototypes at their best poses. `aspects` are those of the windows."""
        fields = with_outline(self.grid.field(blur(patches.images, 0.4), patches.faint))
        fields = np.concatenate([tints(patches.images, self.grid.side / fields.shape[-1]), fields], axis=1)
        found = [self._best(*photo, count) for photo in zip(fields, ends, aspects, strict=True)]
        return Pairs.of_lists(*map(list, zip(*found, strict=True)))

    def _best(self, field: Floats, ends: tuple[float, ...], aspect: float, count: int) -> tuple[Ints, Pose]:
        scales, shifts, pool = _axis(field.shape[-1], self.grid.side, ends)
        places = len(scales)
        pools = pool.reshape(places, CELLS, -1)
        rows = (pools[:, None] @ field).reshape(places, 1, -1, field.shape[-1])
        cells = (rows @ pools.transpose(0, 2, 1).copy()).reshape(places**2, -1, CELLS**2)
        colours, edges = np.split(cells, [self.grid.gallery.channels - 1], axis=1)
        scores = self.bank.correlate(edges).reshape(places**2, -1, len(self.prototypes))
        scores += self.grid.gallery.profile.colour * self.colours.correlate(colours)[:, None]
        stretch = (scales / scales[:, None]).reshape(-1, 1, 1)
        scores -= stretch_cost(stretch * aspect / self.grid.gallery.aspects[self.prototypes], stretch)
        scores[:, 1:] -= TILT_COST
        best = np.argsort(-scores.max(axis=(0, 1)), kind="stable")[:count]
        where = scores[..., best].reshape(-1, len(best)).argmax(axis=0)
        row, column, tilt = np.unravel_index(where, (places, places, scores.shape[1]))
        low, high = shifts - scales, shifts + scales
        boxes = np.stack([low[column], low[row], high[column], high[row]], axis=1)
        return self.prototypes[best], Pose.of_box(boxes) @ TILTS[tilt]


def stretch_cost(of_drawing: Floats, of_window: Floats) -> Floats:
    """The correlation that a pose gives up for stretching the drawing, and for not having the window's shape."""
    excess = np.maximum(np.abs(np.log(of_drawing)) - FREE_STRETCH, 0)
    return np.asarray(STRETCH_COST * (np.log(of_window) ** 2 + np.minimum(excess, 0.7) ** 2 / 2))
