"""Cheap guesses at where objects are in a scene: masked, normalised FFT correlation over a pyramid."""

from functools import partial

import numpy as np
from numpy import fft
from numpy.lib.stride_tricks import sliding_window_view

from hqrecog.core.arrays import Floats, Pixels
from hqrecog.core.catalogue.templates import Templates
from hqrecog.core.hq.eigenspace import evenly
from hqrecog.core.imaging.correlation import normalised
from hqrecog.core.imaging.edges import NEIGHBOURHOOD, edge_field, opponent
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import cut, opaque, with_channels
from hqrecog.core.register.search import CELLS, REACH, choose_prototypes, pooled_drawings, pooling, with_outline

SMALLEST = 21  # pixels: the size of the first pyramid level, which also finds objects a little smaller
LEVEL_STEP = 1.24  # between sizes; correlation tolerates about half of it
PROTOTYPES, COVERED = 32, 0.55  # the most averaged drawings that are looked for; each costs two FFTs a tile
AVERAGED = 32  # the most images in one such average
LONGEST = 1.7  # the longest side of a prototype, in sides of a square of its area
SIDE = 16  # pixels across an object when its edges are taken; more is slower in proportion to the square
TILE, TILES = 64, 16  # cells a side of one FFT, and tiles transformed at once
FAINT = 0.004  # edge strength of sensor noise; lower sees into the dark and finds more in the sky
QUIET = 2.0  # energy added to each place's, so that nearly flat ones cannot score
SAME_OUTLINE = 0.08  # the share of its area by which an outline may differ from the one that stands in for it
LEAST_SCORE = 0.36  # places that correlate less are never objects


def _halved(pixels: Pixels) -> Pixels:
    even = pixels[: pixels.shape[0] // 2 * 2, : pixels.shape[1] // 2 * 2]
    rows = np.add(even[::2], even[1::2], dtype=np.uint16 if pixels.itemsize == 1 else np.uint32)
    return np.asarray((rows[:, ::2] + rows[:, 1::2] + 2) >> 2, pixels.dtype)


class Proposer:
    def __init__(self, grid: Templates) -> None:
        self.channels = grid.gallery.channels
        groups = choose_prototypes(grid, PROTOTYPES, COVERED)
        aspects = grid.gallery.aspects[[group[0] for group in groups]]
        self.sides = np.stack([aspects**0.5, aspects**-0.5], axis=1)
        self.sides /= np.maximum(self.sides.max(axis=1, keepdims=True) / LONGEST, 1)
        self.cells = int(np.ceil(CELLS * self.sides.max()))
        length = round(TILE * SIDE * REACH / CELLS)
        self.pool = pooling(length, length * CELLS / (REACH * TILE), TILE)
        kernels, masks = [], []
        for group, sides in zip(groups, self.sides, strict=True):
            fields, covered = pooled_drawings(grid, evenly(group, AVERAGED), Pose.zoom(sides), self.cells)
            kernels.append(fields.mean(axis=0) / (np.linalg.norm(fields.mean(axis=0)) + 1e-9))
            masks.append(covered.mean(axis=0))
        spectra = fft.rfft2(np.array(kernels, np.float32), (TILE, TILE)).conj()
        self.kernels = np.ascontiguousarray(spectra.reshape(*spectra.shape[:2], -1).T)  # (frequency, feature, kernel)
        # Kernels with one outline share its energy, which saves an FFT each.
        outlines = np.array(masks, np.float32)
        alike = np.abs(outlines[:, None] - outlines).sum(axis=(2, 3)) <= SAME_OUTLINE * outlines.sum(axis=(1, 2))
        distinct, self.mask_of = np.unique(alike.argmax(axis=1), return_inverse=True)
        self.masks = fft.rfft2(outlines[distinct], (TILE, TILE)).conj()

    def propose(self, pixels: Pixels, threads: int) -> tuple[Floats, Floats]:
        """Boxes (k, 4) that are local maxima of the correlation, and their scores."""
        from concurrent.futures import ThreadPoolExecutor

        tiles, size = [], float(SMALLEST)
        while (size * self.sides <= LEVEL_STEP * np.array(pixels.shape[1::-1])).all(axis=1).any():
            # Tiles overlap by a kernel, and start early enough for an object at the very edge.
            cell, first = size * REACH / CELLS, CELLS / 4 - self.cells / 2 - 1
            xs, ys = (
                np.arange(0, n / cell + 1 - CELLS / 2, TILE - self.cells - 1) + first for n in pixels.shape[1::-1]
            )
            tiles += [(x * cell, y * cell, cell) for y in ys for x in xs]
            size *= LEVEL_STEP
        octaves = [pixels]
        while min(octaves[-1].shape[:2]) >= 2 * SIDE:
            octaves.append(_halved(octaves[-1]))
        with ThreadPoolExecutor(threads) as pool:
            batches = (np.array(tiles[start : start + TILES]) for start in range(0, len(tiles), TILES))
            rows = np.concatenate([np.empty((0, 5)), *pool.map(partial(self._peaks, octaves), batches)])
        return rows[:, :4], rows[:, 4]

    def _peaks(self, octaves: list[Pixels], tiles: Floats) -> Floats:
        """Rows of box and score, for tiles given as rows of left, top and the pixels in a cell."""
        length = self.pool.shape[1]
        cuts = []
        for x, y, cell in tiles:
            octave = min(int(np.log2(max(TILE * cell / length, 1))), len(octaves) - 1)
            x1, y1, x2, y2 = np.array([x, y, x + TILE * cell, y + TILE * cell]) / 2**octave
            cuts.append(opaque(cut(octaves[octave], (x1, y1, x2, y2), (length, length))))
        images = opponent(with_channels(np.stack(cuts), self.channels))
        field = with_outline(edge_field(images, np.full(len(tiles), FAINT, np.float32), NEIGHBOURHOOD * SIDE))
        across = (field.reshape(-1, length) @ self.pool.T).reshape(len(tiles), -1, length, TILE)
        scores = self._correlate(self.pool @ across)
        best = scores.max(axis=1)
        tile, row, column = np.nonzero(best[:, 1:-1, 1:-1] >= LEAST_SCORE)
        around = sliding_window_view(best, (3, 3), axis=(1, 2))[tile, row, column]
        peak = around[:, 1, 1] >= around.max(axis=(1, 2))
        tile, row, column = tile[peak], row[peak] + 1, column[peak] + 1
        centres = tiles[tile, :2] + (np.stack([column, row], axis=1) + self.cells / 2) * tiles[tile, 2:]
        halves = self.sides[scores[tile, :, row, column].argmax(axis=1)] * tiles[tile, 2:] * CELLS / REACH / 2
        return np.column_stack([centres - halves, centres + halves, best[tile, row, column]])

    def _correlate(self, fields: Floats) -> Floats:
        """(tiles, kernels, places, places) from pooled fields (tiles, features, TILE, TILE)."""
        places = TILE - self.cells + 1
        spectra = fft.rfft2(fields)
        by_frequency = np.ascontiguousarray(spectra.reshape(*spectra.shape[:2], -1).transpose(2, 0, 1))
        products = (by_frequency @ self.kernels).transpose(1, 2, 0).reshape(len(fields), -1, *spectra.shape[2:])
        energy = fft.rfft2(np.einsum("tfyx,tfyx->tyx", fields, fields))[:, None] * self.masks
        both, own = (fft.irfft2(each, (TILE, TILE))[..., :places, :places] for each in (products, energy))
        return np.asarray(both * normalised(np.ones(1, np.float32), np.abs(own), QUIET)[:, self.mask_of])
