"""Cheap guesses at where objects are in a scene: masked, normalised FFT correlation over a pyramid."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.templates import Templates
from hqrecog.core.detect.scene import Scene
from hqrecog.core.hq.eigenspace import evenly
from hqrecog.core.imaging.correlation import normalised
from hqrecog.core.imaging.edges import NEIGHBOURHOOD, edge_field, opponent
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import Filter
from hqrecog.core.register.search import CELLS, REACH, choose_prototypes, pooled_drawings, pooling, with_outline

SMALLEST = 18.5  # pixels: the size of the first pyramid level, which also finds objects a little smaller
LEVEL_STEP = 1.35  # between sizes; correlation tolerates about half of it
PROTOTYPES, COVERED = 32, 0.35  # the most averaged drawings that are looked for; each costs an FFT or two a tile
OF_VIEWS = 64  # the same for views, in which one label has many outlines
FAIRNESS = 0.6  # at 0, families get prototypes by their size, and a lone outline in a large catalogue gets none
AVERAGED = 32  # the most images in one such average
LONGEST = 1.7  # the longest side of a prototype, in sides of a square of its area
FRAME = 8  # cells across an object
UNIT_CELLS, UNIT_PIXELS = 16, 25  # cells are pooled from so many pixels; more is slower in proportion to the square
SIDE = FRAME / REACH * UNIT_PIXELS / UNIT_CELLS  # pixels across an object
TILE, TILES = 64, 3  # cells a side of one FFT, and tiles a side whose fields are made at once
FAINT = 0.004  # edge strength of sensor noise; lower sees into the dark and finds more in the sky
QUIET = 0.9  # energy added to each place's, so that nearly flat ones cannot score
SAME_OUTLINE = 0.08  # the share of its area by which an outline may differ from the one that stands in for it
PEAKS, STRONG = 400, 0.75  # those handed on for a megapixel, besides those that correlate this well
LEAST_SCORE = 0.36  # places that correlate less are never objects


class Block(NamedTuple):
    """A part of one pyramid level."""

    corner: Floats  # left and top, in pixels of the scene
    places: Ints  # across and down, a cell apart
    cell: float  # in pixels of the scene


@cache
def _pooling(units: int) -> Filter:
    return Filter(pooling(units * UNIT_PIXELS, SIDE * CELLS / FRAME, units * UNIT_CELLS))


class Proposer:
    def __init__(self, grid: Templates) -> None:
        self.channels = grid.gallery.channels
        groups = choose_prototypes(grid, OF_VIEWS if grid.gallery.profile.recurring else PROTOTYPES, COVERED, FAIRNESS)
        aspects = grid.gallery.aspects[[group[0] for group in groups]]
        self.sides = np.stack([aspects**0.5, aspects**-0.5], axis=1)
        self.sides /= np.maximum(self.sides.max(axis=1, keepdims=True) / LONGEST, 1)
        self.cells = int(np.ceil(FRAME * self.sides.max()))
        self.stride = TILE - self.cells - 1  # tiles overlap by a kernel, and by the neighbours of a peak
        kernels, masks = [], []
        for group, sides in zip(groups, self.sides, strict=True):
            fields, covered = pooled_drawings(
                grid, evenly(group, AVERAGED), Pose.zoom(sides * FRAME / CELLS), self.cells
            )
            kernels.append(fields.mean(axis=0) / (np.linalg.norm(fields.mean(axis=0)) + 1e-9))
            masks.append(covered.mean(axis=0))
        spectra = fft.rfft2(np.array(kernels, np.float32), (TILE, TILE)).conj()
        self.kernels = np.ascontiguousarray(spectra.reshape(*spectra.shape[:2], -1).T)  # (frequency, feature, kernel)
        # Kernels with one outline share its energy, which saves an FFT each.
        outlines = np.array(masks, np.float32)
        alike = np.abs(outlines[:, None] - outlines).sum(axis=(2, 3)) <= SAME_OUTLINE * outlines.sum(axis=(1, 2))
        distinct, self.mask_of = np.unique(alike.argmax(axis=1), return_inverse=True)
        self.masks = fft.rfft2(outlines[distinct], (TILE, TILE)).conj()

    def propose(self, scene: Scene, threads: int) -> Floats:
        """Boxes (k, 4) that are local maxima of the correlation."""
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(threads) as pool:
            each = pool.map if threads > 1 else map
            rows = np.concatenate([np.empty((0, 6)), *each(partial(self._peaks, scene), self._blocks(scene))])
        # Kernels take turns, or those of plain stripes would crowd out the rest.
        rows = rows[np.lexsort((-rows[:, 4], rows[:, 5]))]
        turns = np.arange(len(rows)) - np.searchsorted(rows[:, 5], rows[:, 5])
        rows, most = rows[np.argsort(turns, kind="stable")], round(PEAKS * (0.3 + 0.7 * scene.megapixels))
        return np.vstack([rows[:most], rows[most:][rows[most:, 4] >= STRONG][: 2 * most]])[:, :4]

    def _blocks(self, scene: Scene) -> Iterator[Block]:
        """Every level of the pyramid, in parts. They start early and end late enough for an object at the very edge."""
        size, first = SMALLEST * scene.coarseness, FRAME / 4 - self.cells / 2 - 1
        while (size * self.sides <= LEVEL_STEP * scene.size).all(axis=1).any():
            cell = size * REACH / FRAME
            ends = np.ceil(scene.size / cell + 1 - FRAME / 2).clip(1).astype(int).tolist()
            for spans in product(*(pairwise([*range(0, end, TILES * self.stride), end]) for end in ends)):
                starts, stops = np.transpose(spans)
                yield Block((starts + first) * cell, stops - starts, cell)
            size *= LEVEL_STEP

    def _tiles(self, scene: Scene, block: Block) -> Floats:
        """The pooled fields (rows, columns, features, TILE, TILE), which are 0 far beyond the scene."""
        across, down = (units := -(-(block.places + TILE - self.stride) // UNIT_CELLS)).tolist()
        box = np.append(block.corner, block.corner + units * UNIT_CELLS * block.cell)
        image = opponent(scene.windows(box[None], (down * UNIT_PIXELS, across * UNIT_PIXELS), self.channels))
        (field,) = with_outline(edge_field(image, np.full(1, FAINT, np.float32), NEIGHBOURHOOD * SIDE))
        cells = _pooling(across).across(_pooling(down).down(field))
        width, height = (block.places - 1) // self.stride * self.stride + TILE
        padded = np.zeros((len(cells), height, width), np.float32)
        padded[:, : cells.shape[1], : cells.shape[2]] = cells[:, :height, :width]
        return np.moveaxis(sliding_window_view(padded, (TILE, TILE), (1, 2))[:, :: self.stride, :: self.stride], 0, 2)

    def _peaks(self, scene: Scene, block: Block) -> Floats:
        """Rows of box, score and kernel."""
        tiles = self._tiles(scene, block)
        scores = self._correlate(tiles.reshape(-1, *tiles.shape[2:]))
        flat = scores.ravel()
        (at,) = np.nonzero(flat >= LEAST_SCORE)
        for step in (1, TILE, TILE + 1, TILE - 1):
            at = at[flat[at] >= np.maximum(flat.take(at - step, mode="clip"), flat.take(at + step, mode="clip"))]
        down, across, kernel, row, column = np.unravel_index(at, (*tiles.shape[:2], *scores.shape[1:]))
        within = np.stack([column, row], axis=1)
        places = np.stack([across, down], axis=1) * self.stride + within
        kept = ((within > 0) & (within <= self.stride) & (places <= block.places)).all(axis=1)
        at, kernel, places = at[kept], kernel[kept], places[kept]
        before, after = flat[at[:, None] - (1, TILE)], flat[at[:, None] + (1, TILE)]
        between = (after - before) / (2 * (2 * flat[at, None] - before - after) + 1e-6)  # the top of a parabola
        centres = block.corner + (places + between + self.cells / 2) * block.cell
        halves = self.sides[kernel] * block.cell * FRAME / REACH / 2
        return np.column_stack([centres - halves, centres + halves, flat[at], kernel])

    def _correlate(self, fields: Floats) -> Floats:
        """(tiles, kernels, places, TILE) from fields (tiles, features, TILE, TILE). The last columns wrap around."""
        places = TILE - self.cells + 1
        spectra = fft.rfft2(fields)
        by_frequency = np.ascontiguousarray(spectra.reshape(*spectra.shape[:2], -1).transpose(2, 0, 1))
        products = (by_frequency @ self.kernels).transpose(1, 2, 0).reshape(len(fields), -1, *spectra.shape[2:])
        energy = fft.rfft2(np.einsum("tfyx,tfyx->tyx", fields, fields))[:, None] * self.masks
        columns = (fft.ifft(each, axis=2, overwrite_x=True)[:, :, :places] for each in (products, energy))
        both, own = (fft.irfft(each, TILE) for each in columns)
        scales = normalised(np.ones(1, np.float32), np.abs(own, out=own), QUIET)
        for kernel, mask in enumerate(self.mask_of):
            both[:, kernel] *= scales[:, mask]
        return np.asarray(both)
