"""Tries a grid of positions, sizes and tilts on a few prototype drawings, to give alignment its starts."""

from functools import cache

import numpy as np

from hqrecog.core.alignment import Aligner, Pairs, Patches
from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.edges import faint_edge, unsigned
from hqrecog.core.eigenspace import evenly
from hqrecog.core.resample import blur, gaussian, warp

CELLS = 12  # a side of the pooled fields that are compared; more tells drawings apart but needs a denser grid
POOLING = 0.5  # in cells
REACH = 1.05  # of the frame, so that the cells take in the whole outline
OUTLINE_WEIGHT = 0.5  # of unsigned edges beside signed ones
TILTS = (0.0, -0.24, 0.24)  # radians; alignment reaches about half way between them
TILT_COST, STRETCH_COST = 0.015, 0.3  # correlation that a tilt, or a squared log stretch, must gain
FREE_STRETCH = 0.15  # log aspect ratio that perspective often explains
PROTOTYPES, COVERED = 64, 0.9  # the most prototypes, and the correlation at which one stands for a drawing
SURVEYED = 800  # images among which prototypes are picked
# Where each end of the object may lie, in half windows from the middle.
BOXED_ENDS = (0.78, 0.92, 1.06)
SLACK_ENDS = (0.66, 0.8, 0.96)  # for a second look: a box around a tilted or narrowed object is too large
LOOSE_ENDS = (0.72, 0.9, 1.08, 1.26)
LOOSE_WINDOW = np.array([0.12, 0.12, 0.88, 0.88])  # of an image without a box, so the ends cover margins of 0 to 25%
_ONE = np.ones(1)


def choose_prototypes(aligner: Aligner, most: int, enough: float) -> list[Ints]:
    """A few images that between them resemble all up to the correlation `enough`, picked greedily.

    Each comes first in an array of the images that it stands for.
    """
    surveyed = evenly(np.arange(len(aligner.model.labels)), SURVEYED)
    aspects = aligner.model.aspects[surveyed]
    likeness = aligner.correlate(aligner.plain(surveyed)[0], surveyed) - stretch_cost(
        aspects / aspects[:, None], np.ones(1)
    )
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


def _rotation(angle: float) -> Floats:
    return np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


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


def pooled_drawings(aligner: Aligner, index: Ints, poses: Floats, cells: int = CELLS) -> tuple[Floats, Floats]:
    """The posed drawings' pooled fields (k, features, cells, cells), of unit norm; and the cells that they cover."""
    side, border = aligner.side, aligner.side * (2 * cells - CELLS) // (4 * CELLS)
    padding = ((0, 0), (0, 0), (border, border), (border, border))
    shape = (side + 2 * border,) * 2
    turn = np.broadcast_to(np.linalg.inv(poses), (len(index), 3, 3))
    drawings = np.pad(aligner.drawings(index), padding, mode="edge")
    coverage = np.pad(aligner.coverage(index)[:, None], padding)
    drawings, coverage = (aligner.soften(warp(x, np.arange(len(index)), turn, shape)) for x in (drawings, coverage))
    field = with_outline(aligner.field(drawings, faint_edge(drawings, side / shape[0])))
    centred = (coverage + np.roll(coverage, (-1, -1), axis=(2, 3))) / 2
    inside = np.square(np.clip(2 * centred - 1, 0, 1))
    field *= inside
    field[:, -2:] += (1 - inside) * with_outline(aligner.field(coverage, np.full(len(index), 0.1, np.float32)))[:, -2:]
    pool = pooling(shape[0], side, cells)
    pooled = pool @ field @ pool.T
    pooled /= np.sqrt(np.square(pooled).sum(axis=(1, 2, 3), keepdims=True) + 1e-9)
    return pooled, pool @ np.clip(2 * centred[:, 0], 0, 1) @ pool.T


class Search:
    def __init__(self, aligner: Aligner) -> None:
        self.aligner = aligner
        self.prototypes = np.array([group[0] for group in choose_prototypes(aligner, PROTOTYPES, COVERED)])
        fields, cells = zip(*(pooled_drawings(aligner, self.prototypes, tilt) for tilt in _ROTATIONS), strict=True)
        count = len(TILTS) * len(self.prototypes)
        self.fields, self.cells = np.reshape(fields, (count, -1)), np.reshape(cells, (count, -1))

    def starts(self, patches: Patches, ends: list[tuple[float, ...]], aspects: Floats, count: int) -> Pairs:
        """For each photo, the best `count` prototypes at their best poses. `aspects` are those of the windows."""
        fields = with_outline(self.aligner.field(blur(patches.images, 0.4), patches.faint))
        count = min(count, len(self.prototypes))
        images, poses = zip(
            *(self._best(*photo, count) for photo in zip(fields, ends, aspects, strict=True)), strict=True
        )
        return Pairs(np.arange(len(fields)).repeat(count), np.concatenate(images), np.concatenate(poses))

    def _best(self, field: Floats, ends: tuple[float, ...], aspect: float, count: int) -> tuple[Ints, Floats]:
        scales, shifts, pool = _axis(field.shape[-1], self.aligner.side, ends)
        places = len(scales)
        pools = pool.reshape(places, CELLS, -1)
        rows = (pools[:, None] @ field).reshape(places, 1, -1, field.shape[-1])
        cells = (rows @ pools.transpose(0, 2, 1).copy()).reshape(places**2, -1, CELLS**2)
        energy = np.einsum("pfc,pfc->pc", cells, cells) @ self.cells.T
        scores = (cells.reshape(places**2, -1) @ self.fields.T / np.sqrt(energy + 1e-3)).reshape(
            places**2, len(TILTS), -1
        )
        stretch = (scales / scales[:, None]).reshape(-1, 1, 1)
        scores -= stretch_cost(stretch * aspect / self.aligner.model.aspects[self.prototypes], stretch)
        scores[:, 1:] -= TILT_COST
        best = np.argsort(-scores.max(axis=(0, 1)), kind="stable")[:count]
        row, column, tilt = np.unravel_index(
            scores[..., best].reshape(-1, count).argmax(axis=0), (places, places, len(TILTS))
        )
        poses = np.tile(np.eye(3), (count, 1, 1))
        poses[:, 0, 0], poses[:, 0, 2], poses[:, 1, 1], poses[:, 1, 2] = (
            scales[column],
            shifts[column],
            scales[row],
            shifts[row],
        )
        return self.prototypes[best], poses @ _ROTATIONS[tilt]


def stretch_cost(of_drawing: Floats, of_window: Floats) -> Floats:
    """The correlation that a pose gives up for stretching the drawing, and for not having the window's shape."""
    excess = np.maximum(np.abs(np.log(of_drawing)) - FREE_STRETCH, 0)
    return np.asarray(STRETCH_COST * (np.log(of_window) ** 2 + np.minimum(excess, 0.7) ** 2 / 2))


_ROTATIONS = np.stack([_rotation(tilt) for tilt in TILTS])
