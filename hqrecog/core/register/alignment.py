"""Robust alignment: Gauss-Newton on edge fields, in inverse compositional form.

A photo's field is regressed on a drawing's field, its tangents and a few terms for how cameras change a drawing.
The columns are fixed, so a step costs one warp and one matrix product.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.catalogue.templates import CACHED, DRAWN_FAINT, Templates
from hqrecog.core.imaging.correlation import products
from hqrecog.core.imaging.edges import faint_edge
from hqrecog.core.imaging.pose import AFFINE, Pose
from hqrecog.core.imaging.resample import blur, warp
from hqrecog.core.linear import inner_products, weighted_gram
from hqrecog.core.register.pairs import Pairs, Patches

BLURRED = 1.7  # times the usual blur, for the blur term
NUDGE = 0.7  # pixels by which a drawing is moved to find its tangents; larger widens the basin
POSE_RIDGE, LOOK_RIDGE = 1.5, 0.04  # looser lets a wrong drawing imitate the photo, tighter hinders the right one
MAX_STEP = 0.12  # in half frames; a linearised step is not to be trusted further
LEAST_GAIN = 0.15  # steps are divided by the gain, which is near zero for the wrong drawing
SHARED_WEIGHT = 0.08  # of the parts that a drawing shares with its neighbours, in its discriminative weights
REACH = 1 / 16  # of the side: those weights are widened, since a photo's details are not exactly in place
NEARNESS = 0.1  # correlation below the nearest neighbour's at which another counts 1/e as much
CHUNK = 24  # pairs fitted at once, to stay in the cache

Rivals = Callable[[int], tuple[int, ...]]  # for an image, those that it is to be told from


def no_rivals(_: int) -> tuple[int, ...]:
    return ()


class Aligner:
    def __init__(self, grid: Templates, freedoms: int = AFFINE) -> None:
        self.grid, self.freedoms = grid, freedoms
        self._columns = lru_cache(CACHED)(self._make_columns)
        self._weighting = lru_cache(8 * CACHED)(self._make_weighting)

    def _make_columns(self, image: int) -> Floats:
        """(columns, 2 × channels, pixels): the field, its tangents, then blur, bloom and saturation."""
        grid, nudge = self.grid, 2 * NUDGE / self.grid.side
        soft = grid.soften(sharp := grid.drawings(np.array([image])))
        moves = Pose.of_step(nudge * np.concatenate([np.eye(self.freedoms), -np.eye(self.freedoms)]))
        moved = warp(soft, np.zeros(2 * self.freedoms, int), moves, grid.shape)
        # Lenses blur light before the sensor compresses it, so bright parts spill over dark ones.
        bloomed = soft + grid.gallery.channels**-0.5 * (grid.soften(sharp * sharp[:, :1]) - soft * soft[:, :1])
        images = np.concatenate([soft, moved, grid.soften(sharp, BLURRED), bloomed])
        fields = grid.field(images, DRAWN_FAINT * faint_edge(soft)).reshape(len(images), -1, grid.side**2)
        own, ahead, behind, looks = np.split(fields, [1, 1 + self.freedoms, 1 + 2 * self.freedoms])
        colour = own * (np.arange(own.shape[1]) % grid.gallery.channels > 0)[:, None]
        return np.concatenate([own, (ahead - behind) / (2 * nudge), looks - own, colour])

    def _make_weighting(self, image: int, rivals: tuple[int, ...]) -> tuple[Floats, Floats]:
        """Pixel weights, raised where the image differs from `rivals`, and the inverse of the weighted Gram matrix."""
        grid, columns, weights = self.grid, self._columns(image), self.grid.inside(np.array([image]))[0]
        if rivals:
            differences = np.square(np.stack(list(map(grid.own_field, rivals))) - columns[0]).sum(axis=1)
            distance = differences @ weights / (2 * np.square(columns[0]).sum(axis=0) @ weights + 1e-6)
            nearness = np.exp((distance.min() - distance) / NEARNESS)
            differs = blur((nearness @ differences).reshape(grid.shape), grid.side * REACH).ravel() * np.sqrt(weights)
            weights = weights * (SHARED_WEIGHT + (1 - SHARED_WEIGHT) * differs / (differs.max() + 1e-9))
        gram = weighted_gram(columns, weights)
        ridge = np.array([1e-6] + [POSE_RIDGE] * self.freedoms + [LOOK_RIDGE] * (len(columns) - self.freedoms - 1))
        return weights, np.linalg.inv(gram + np.diag((gram[0, 0] + 1e-3) * ridge)).astype(np.float32)

    def weights(self, image: int, rivals: tuple[int, ...] = ()) -> Floats:
        return self._weighting(image, rivals)[0]

    def align(
        self,
        patches: Patches,
        pairs: Pairs,
        steps: int,
        rivals: Rivals = no_rivals,
        *,
        maps: bool = True,
        fixed: Flags | None = None,
        uncovered: Floats | None = None,
    ) -> tuple[Pairs, Floats]:
        """The pairs after `steps` steps, and the `products` (pairs, 3, side, side) of photo and fit at the last.

        The parts that tell a drawing from its `rivals` weigh most. Photos marked `fixed` keep their poses, and edges
        count only as far as they are `uncovered` (batch, pixels).
        """
        poses, side = pairs.pose.matrix.copy(), self.grid.side if maps else 0
        agreement = np.zeros((len(poses), 3, side**2), np.float32)
        order = np.argsort(pairs.image, kind="stable")
        for chunk in np.split(order, range(CHUNK, len(order), CHUNK)) if len(order) else []:
            images, starts, counts = np.unique(pairs.image[chunk], return_index=True, return_counts=True)
            runs = [
                (slice(start, start + count), self._columns(image), *self._weighting(image, rivals(image)))
                for image, start, count in zip(images.tolist(), starts, counts, strict=True)
            ]
            for step in range(steps):
                fields = patches.fields(self.grid, pairs.photo[chunk], Pose(poses[chunk]))
                if uncovered is not None:
                    fields *= uncovered[pairs.photo[chunk], None]
                solved = np.empty((len(chunk), len(runs[0][1])), np.float32)
                for run, columns, weights, inverse in runs:
                    matrix, seen = columns.reshape(len(columns), -1), fields[run]
                    solved[run] = inner_products((seen * weights).reshape(len(seen), -1), matrix) @ inverse
                    if maps and step == steps - 1:
                        # A negative of the drawing is not the drawing, and the maps must not depend on the gain.
                        terms = solved[run] / np.maximum(np.abs(solved[run, :1]), LEAST_GAIN)
                        terms[:, 0] = 1
                        agreement[chunk[run]] = products(seen, (terms @ matrix).reshape(seen.shape), weights)
                change = (solved[:, 1 : 1 + self.freedoms] / np.maximum(solved[:, :1], LEAST_GAIN)).clip(
                    -MAX_STEP, MAX_STEP
                )
                if fixed is not None:
                    change[fixed[pairs.photo[chunk]]] = 0
                poses[chunk] = (Pose(poses[chunk]) @ Pose.of_step(change).inverse).matrix
        return Pairs(pairs.photo, pairs.image, Pose(poses)), agreement.reshape(len(poses), 3, side, side)
