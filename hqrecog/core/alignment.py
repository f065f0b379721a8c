"""Robust affine alignment: Gauss-Newton on edge fields, in inverse compositional form.

A photo's field is regressed on a drawing's field, its six tangents and a few terms for how cameras change a drawing.
The columns are fixed, so a step costs one warp and one matrix product.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.edges import NEIGHBOURHOOD, edge_field, faint_edge, opponent
from hqrecog.core.model import Model
from hqrecog.core.resample import Box, blur, patch, resize, warp, whole

COARSE, FINE = 24, 40  # sides of the two grids: the first has a wide basin, the second reads small marks
SOFTNESS = {COARSE: 0.6, FINE: 1.0}  # pixels of blur on a drawing, to look like a typical photo
PHOTO_SOFTNESS, BLURRED = 0.6, 1.7  # times that blur: on a training photo, and for the blur term
DRAWN_FAINT = 2  # a drawing has no noise to set its faint edges by, so their bar is raised
CENTRE = 0.76  # the share of a window that is surely object, where its faint edges are judged
NUDGE = 0.7  # pixels by which a drawing is moved to find its tangents; larger widens the basin
POSE_RIDGE, LOOK_RIDGE = 1.5, 0.04  # looser lets a wrong drawing imitate the photo, tighter hinders the right one
MAX_STEP = 0.12  # in half frames; a linearised step is not to be trusted further
RIM = 0.88  # blurred coverage at which an edge counts half: the outline itself depends on the background
SHARED_WEIGHT = 0.08  # of the parts that a drawing shares with its look-alikes, where it is told from them
LOOK_ALIKES = 8  # compared with each drawing to find its marks
MARK_REACH = 1 / 16  # of the side: marks are widened, since a photo's are not exactly in place
LOCAL = 1.5  # pixels over which agreement is judged; wider blurs an occluder's border, narrower is noisy
LEAST_GAIN = 0.15  # steps are divided by the gain, which is near zero for the wrong drawing
LOOK_ALIKE = 0.1  # correlation below the nearest drawing's at which another counts 1/e as much
SLIDE = 7 / 24  # of the side: how far a drawing is slid along itself to see whether it is a stripe
CACHED = 192  # drawings whose columns are kept; each takes 0.4 MB and 2 ms to make
CHUNK = 24  # pairs fitted at once, to stay in the cache


@dataclass(frozen=True)
class Patches:
    """Photos around their windows, at one grid's resolution."""

    images: Floats  # (batch, channels, height, width), opponent
    faint: Floats  # (batch,)

    @staticmethod
    def around(images: list[Floats], windows: list[Box], side: int, softness: float = 0.0) -> "Patches":
        cut = opponent(np.stack([patch(*pair, (side, side), softness) for pair in zip(images, windows, strict=True)]))
        return Patches(cut, faint_edge(cut, CENTRE * side / cut.shape[-1]))


@dataclass(frozen=True)
class Pairs:
    """Drawings proposed for photos, sorted by photo."""

    photo: Ints
    image: Ints
    pose: Floats  # (pairs, 3, 3)

    def __getitem__(self, index: Ints) -> "Pairs":
        return Pairs(self.photo[index], self.image[index], self.pose[index])


class Aligner:
    """A model's images as edge fields on one grid."""

    def __init__(self, model: Model, side: int) -> None:
        self.model, self.side, self.shape = model, side, (side, side)
        self.softness = SOFTNESS[side] * (PHOTO_SOFTNESS if model.photographic else 1)
        self.stripiness = lru_cache(None)(self._find_stripiness)
        self._columns = lru_cache(CACHED)(self._make_columns)
        self._weighting = lru_cache(8 * CACHED)(self._make_weighting)

    def drawings(self, index: Ints) -> Floats:
        images = self.model.floats(index)
        return opponent(resize(images, whole(images), self.shape))

    def coverage(self, index: Ints) -> Floats:
        coverage = self.model.coverage[index] / np.float32(255)
        return resize(coverage, whole(coverage), self.shape)

    def soften(self, drawings: Floats, times: float = 1.0) -> Floats:
        return blur(drawings, times * self.softness)

    def field(self, images: Floats, faint: Floats) -> Floats:
        return edge_field(images, faint, NEIGHBOURHOOD * self.side)

    def sample(self, patches: Patches, photo: Ints, poses: Floats) -> Floats:
        """The photos' fields (pairs, 2 × channels, pixels) in the drawings' frame."""
        images = warp(patches.images, photo, poses, self.shape, self.shape)
        return self.field(images, patches.faint[photo]).reshape(len(photo), -1, self.side**2)

    def _inside(self, index: Ints) -> Floats:
        """Weights (k, pixels) that keep to the object."""
        padded = np.pad(self.coverage(index), ((0, 0), (2, 2), (2, 2)))
        depth = blur(padded, self.side / FINE)[:, 2:-1, 2:-1]
        depth = (depth[:, :-1, :-1] + depth[:, 1:, 1:] + depth[:, 1:, :-1] + depth[:, :-1, 1:]) / 4
        rim = np.minimum(RIM, depth.max(axis=(1, 2), keepdims=True) - 0.1)
        inside: Floats = np.square(np.clip((depth - rim) * 4 + 0.5, 0, 1))
        inside[:, -1] = inside[..., -1] = 0
        return inside.reshape(len(index), -1)

    def plain(self, index: Ints) -> tuple[Floats, Floats]:
        """The images' own fields (k, 2 × channels, pixels) and their weights (k, pixels)."""
        soft = self.soften(self.drawings(index))
        return self.field(soft, DRAWN_FAINT * faint_edge(soft)).reshape(len(index), -1, self.side**2), self._inside(
            index
        )

    @cached_property
    def bank(self) -> tuple[Floats, Floats]:
        """Every image's weighted field (count, d), of unit weighted norm, and its weights (count, pixels)."""
        count = len(self.model.labels)
        bank = np.empty((count, 2 * self.model.channels * self.side**2), np.float32)
        inside = np.empty((count, self.side**2), np.float32)
        for index in np.array_split(np.arange(count), count // 64 + 1):
            fields, inside[index] = self.plain(index)
            weighted = fields * inside[index, None]
            norms = np.sqrt(np.einsum("kcn,kcn->k", weighted, fields) + 1e-6)
            bank[index] = weighted.reshape(len(index), -1) / norms[:, None]
        return bank, inside

    def correlate(self, fields: Floats, index: Ints | slice = slice(None)) -> Floats:
        """The correlation (k, images) of fields with the model's images as they stand, each within its outline."""
        bank, inside = self.bank
        energy = np.einsum("kcn,kcn->kn", fields, fields) @ inside[index].T
        correlation: Floats = fields.reshape(len(fields), -1) @ bank[index].T / np.sqrt(energy + 1e-3)
        return correlation

    def _find_stripiness(self, image: int) -> float:
        """An image's best correlation with itself slid aside. The world is full of whatever scores high."""
        (drawn,), (inside,) = self.plain(np.array([image]))
        field = (drawn * np.sqrt(inside)).reshape(-1, *self.shape)
        shifts = SLIDE * self.side * np.exp(1j * np.linspace(0, np.pi, 12, endpoint=False))
        products = [np.vdot(field, np.roll(field, (round(z.imag), round(z.real)), axis=(1, 2))) for z in shifts]
        return float(np.max(products) / (np.vdot(field, field) + 1e-9))

    def _make_columns(self, image: int) -> Floats:
        """(columns, 2 × channels, pixels): the field, its tangents, then blur, bloom and saturation."""
        sharp = self.drawings(np.array([image]))
        soft = self.soften(sharp)
        nudge = 2 * NUDGE / self.side
        moves = np.eye(9)[:6].reshape(6, 3, 3) * nudge
        moved = warp(soft, np.zeros(12, int), np.eye(3) + np.concatenate([moves, -moves]), self.shape)
        # Lenses blur light before the sensor compresses it, so bright parts spill over dark ones.
        light = self.model.channels**-0.5
        bloomed = soft + light * (self.soften(sharp * sharp[:, :1]) - soft * soft[:, :1])
        images = np.concatenate([soft, moved, self.soften(sharp, BLURRED), bloomed])
        fields = self.field(images, DRAWN_FAINT * faint_edge(soft).repeat(len(images))).reshape(
            len(images), -1, self.side**2
        )
        colour = fields[:1] * (np.arange(fields.shape[1]) % self.model.channels > 0)[:, None]
        return np.concatenate([fields[:1], (fields[1:7] - fields[7:13]) / (2 * nudge), fields[13:] - fields[0], colour])

    def _make_weighting(self, image: int, rivals: tuple[int, ...]) -> tuple[Floats, Floats]:
        """Pixel weights, raised where the image differs from `rivals`, and the inverse of the weighted Gram matrix."""
        columns, weights = self._columns(image), self._inside(np.array([image]))[0]
        if rivals:
            others = self.plain(np.array(rivals))[0]
            differences = np.square(others - columns[0]).sum(axis=1)
            distance = differences @ weights / (2 * np.square(columns[0]).sum(axis=0) @ weights + 1e-6)
            nearness = np.exp((distance.min() - distance) / LOOK_ALIKE)
            differs = blur((nearness @ differences).reshape(self.shape), self.side * MARK_REACH).ravel() * np.sqrt(
                weights
            )
            weights = weights * (SHARED_WEIGHT + (1 - SHARED_WEIGHT) * differs / (differs.max() + 1e-9))
        gram = (columns * weights).reshape(len(columns), -1) @ columns.reshape(len(columns), -1).T
        ridge = (gram[0, 0] + 1e-3) * np.array([1e-6] + [POSE_RIDGE] * 6 + [LOOK_RIDGE] * (len(columns) - 7))
        return weights, np.linalg.inv(gram + np.diag(ridge)).astype(np.float32)

    def align(
        self,
        patches: Patches,
        pairs: Pairs,
        steps: int,
        rivals: "LookAlikes | None" = None,
        *,
        maps: bool = True,
        fixed: Flags | None = None,
    ) -> tuple[Pairs, Floats]:
        """The pairs after `steps` steps, and how photo and fit agree at the last of them.

        The agreement is (pairs, 3, side, side): weighted products photo·photo, photo·fit and fit·fit. With `rivals`,
        the parts that tell a drawing from its look-alikes weigh most. Photos marked `fixed` keep their poses.
        """
        poses = pairs.pose.copy()
        products = np.zeros((len(poses), 3, self.side**2 if maps else 0), np.float32)
        order = np.argsort(pairs.image, kind="stable")
        for chunk in np.split(order, range(CHUNK, len(order), CHUNK)) if len(order) else []:
            images, starts, counts = np.unique(pairs.image[chunk], return_index=True, return_counts=True)
            runs = [
                (
                    slice(start, start + count),
                    self._columns(image),
                    *self._weighting(image, rivals(image) if rivals else ()),
                )
                for image, start, count in zip(images.tolist(), starts, counts, strict=True)
            ]
            for step in range(steps):
                fields = self.sample(patches, pairs.photo[chunk], poses[chunk])
                solved = np.empty((len(chunk), len(runs[0][1])), np.float32)
                for run, columns, weights, inverse in runs:
                    matrix, weighted = columns.reshape(len(columns), -1), fields[run] * weights
                    solved[run] = weighted.reshape(len(weighted), -1) @ matrix.T @ inverse
                    if maps and step == steps - 1:
                        # A negative of the drawing is not the drawing, and the maps must not depend on the gain.
                        terms = solved[run] / np.maximum(np.abs(solved[run, :1]), LEAST_GAIN)
                        terms[:, 0] = 1
                        fit = (terms @ matrix).reshape(weighted.shape)
                        for row, pair in enumerate(((weighted, fields[run]), (weighted, fit), (fit * weights, fit))):
                            products[chunk[run], row] = np.einsum("kcn,kcn->kn", *pair)
                change = np.zeros((len(chunk), 9))
                change[:, :6] = np.clip(solved[:, 1:7] / np.maximum(solved[:, :1], LEAST_GAIN), -MAX_STEP, MAX_STEP)
                if fixed is not None:
                    change[fixed[pairs.photo[chunk]]] = 0
                poses[chunk] = poses[chunk] @ np.linalg.inv(np.eye(3) + change.reshape(-1, 3, 3))
        side = self.side if maps else 0
        return Pairs(pairs.photo, pairs.image, poses), products.reshape(len(poses), 3, side, side)


class LookAlikes:
    """For each image, the most similar images of other labels."""

    def __init__(self, coarse: Aligner, count: int = LOOK_ALIKES) -> None:
        self.coarse, self.count = coarse, count
        self.known: dict[int, tuple[int, ...]] = {}

    def similarity(self, image: int) -> Floats:
        return np.asarray(self.coarse.correlate(self.coarse.plain(np.array([image]))[0])[0])

    def __call__(self, image: int) -> tuple[int, ...]:
        if image not in self.known:
            labels = self.coarse.model.label_of
            order = np.argsort(-self.similarity(image), kind="stable")
            self.known[image] = tuple(order[labels[order] != labels[image]][: self.count].tolist())
        return self.known[image]


def correlation(products: Floats, visible: Floats | float = 1.0) -> Floats:
    """The correlation (pairs,) of photo and fit over the `visible` (pairs, 1, side, side) pixels."""
    photo, both, fit = (products * visible).sum(axis=(2, 3)).T
    return np.asarray(both / np.sqrt(photo * fit + 1e-6))


def local_agreement(products: Floats) -> Floats:
    """The correlation of photo and fit around each pixel, from 0 to 1: (pairs, side, side)."""
    photo, both, fit = blur(products, LOCAL).transpose(1, 0, 2, 3)
    return np.asarray(np.maximum(both, 0) / np.sqrt(photo * fit + 1e-4))
