"""Cheap guesses at where objects are in a scene: masked, normalised FFT correlation over a pyramid."""

from functools import partial

import numpy as np
from scipy import fft

from hqrecog.core.arrays import Floats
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
SIDE, FRAME = 12, 8  # pixels and cells across an object; more is slower in proportion to the square
TILE, TILES = 64, 6  # cells a side of one FFT, and tiles transformed at once
LENGTH = round(TILE * SIDE * REACH / FRAME)  # of a tile, in pixels
FAINT = 0.004  # edge strength of sensor noise; lower sees into the dark and finds more in the sky
QUIET = 0.9  # energy added to each place's, so that nearly flat ones cannot score
SAME_OUTLINE = 0.08  # the share of its area by which an outline may differ from the one that stands in for it
PEAKS, STRONG = 400, 0.75  # those handed on for a megapixel, besides those that correlate this well
LEAST_SCORE = 0.36  # places that correlate less are never objects


class Proposer:
    def __init__(self, grid: Templates) -> None:
        self.channels = grid.gallery.channels
        groups = choose_prototypes(grid, OF_VIEWS if grid.gallery.profile.recurring else PROTOTYPES, COVERED, FAIRNESS)
        aspects = grid.gallery.aspects[[group[0] for group in groups]]
        self.sides = np.stack([aspects**0.5, aspects**-0.5], axis=1)
        self.sides /= np.maximum(self.sides.max(axis=1, keepdims=True) / LONGEST, 1)
        self.cells = int(np.ceil(FRAME * self.sides.max()))
        self.pool = Filter(pooling(LENGTH, LENGTH * CELLS / (REACH * TILE), TILE))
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

        tiles, size = [], SMALLEST * scene.coarseness
        while (size * self.sides <= LEVEL_STEP * scene.size).all(axis=1).any():
            # Tiles overlap by a kernel, and start early enough for an object at the very edge.
            cell, first = size * REACH / FRAME, FRAME / 4 - self.cells / 2 - 1
            xs, ys = (np.arange(0, n / cell + 1 - FRAME / 2, TILE - self.cells - 1) + first for n in scene.size)
            tiles += [(x * cell, y * cell, cell) for y in ys for x in xs]
            size *= LEVEL_STEP
        with ThreadPoolExecutor(threads) as pool:
            batches = (np.array(tiles[start : start + TILES]) for start in range(0, len(tiles), TILES))
            rows = np.concatenate([np.empty((0, 6)), *pool.map(partial(self._peaks, scene), batches)])
        # Kernels take turns, or those of plain stripes would crowd out the rest.
        rows = rows[np.lexsort((-rows[:, 4], rows[:, 5]))]
        turns = np.arange(len(rows)) - np.searchsorted(rows[:, 5], rows[:, 5])
        rows, most = rows[np.argsort(turns, kind="stable")], round(PEAKS * (0.3 + 0.7 * scene.megapixels))
        return np.vstack([rows[:most], rows[most:][rows[most:, 4] >= STRONG][: 2 * most]])[:, :4]

    def _peaks(self, scene: Scene, tiles: Floats) -> Floats:
        """Rows of box and score, for tiles given as rows of left, top and the pixels in a cell."""
        boxes = np.hstack([tiles[:, :2], tiles[:, :2] + TILE * tiles[:, 2:]])
        images = opponent(scene.windows(boxes, LENGTH, self.channels))
        field = with_outline(edge_field(images, np.full(len(tiles), FAINT, np.float32), NEIGHBOURHOOD * SIDE))
        scores = self._correlate(self.pool.across(self.pool.down(field)))
        places = scores.shape[-1]
        flat = np.ascontiguousarray(scores).ravel()
        (at,) = np.nonzero(flat >= LEAST_SCORE)
        for step in (1, places, places + 1, places - 1):
            at = at[flat[at] >= np.maximum(flat.take(at - step, mode="clip"), flat.take(at + step, mode="clip"))]
        at = at[((at % places - 1) % places < places - 2) & ((at // places - 1) % places < places - 2)]
        tile, kernel, row, column = np.unravel_index(at, scores.shape)
        before, after = flat[at[:, None] - (1, places)], flat[at[:, None] + (1, places)]
        between = (after - before) / (2 * (2 * flat[at, None] - before - after) + 1e-6)  # the top of a parabola
        centres = tiles[tile, :2] + (np.stack([column, row], axis=1) + between + self.cells / 2) * tiles[tile, 2:]
        halves = self.sides[kernel] * tiles[tile, 2:] * FRAME / REACH / 2
        return np.column_stack([centres - halves, centres + halves, scores[tile, kernel, row, column], kernel])

    def _correlate(self, fields: Floats) -> Floats:
        """(tiles, kernels, places, places) from pooled fields (tiles, features, TILE, TILE)."""
        places = TILE - self.cells + 1
        spectra = fft.rfft2(fields)
        by_frequency = np.ascontiguousarray(spectra.reshape(*spectra.shape[:2], -1).transpose(2, 0, 1))
        products = (by_frequency @ self.kernels).transpose(1, 2, 0).reshape(len(fields), -1, *spectra.shape[2:])
        energy = fft.rfft2(np.einsum("tfyx,tfyx->tyx", fields, fields))[:, None] * self.masks
        columns = (fft.ifft(each, axis=2, overwrite_x=True)[:, :, :places] for each in (products, energy))
        both, own = (fft.irfft(each, TILE) for each in columns)
        both *= normalised(np.ones(1, np.float32), np.abs(own), QUIET).take(self.mask_of, axis=1)
        return np.asarray(both[..., :places])
