"""A gallery's images as edge fields on one grid."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.gallery import Gallery
from hqrecog.core.catalogue.turns import Turns
from hqrecog.core.imaging.colour import tints
from hqrecog.core.imaging.correlation import Bank
from hqrecog.core.imaging.edges import NEIGHBOURHOOD, edge_field, faint_edge, gradients, opponent, unsigned
from hqrecog.core.imaging.resample import blur, resize, whole

COARSE, FINE = 24, 40  # sides of the two grids: the first has a wide basin, the second reads small details
SOFTNESS = {COARSE: 0.6, FINE: 1.0}  # pixels of blur on a drawing, to look like a typical photo
DRAWN_FAINT = 2  # a drawing has no noise to set its faint edges by, so their bar is raised
RIM = 0.88  # blurred coverage at which an edge counts half: the outline itself depends on the background
BLANK, BLANK_REACH, DEEPER = 0.1, 0.05, 3.0  # of the strongest edges; of the side; and times the usual rim
POOR_LENS = 1.4 / FINE  # of the side: further blur, of light, on the second look that the bank has of each drawing
CACHED = 192  # drawings for which what is worked out is kept; in all about 1 MB and 5 ms each
SLIDE = 7 / 24  # of the side: how far a drawing is slid along itself to find its autocorrelation


class Templates:
    def __init__(self, gallery: Gallery, side: int) -> None:
        self.gallery, self.side, self.shape = gallery, side, (side, side)
        self.turns = Turns(gallery)
        self.softness = SOFTNESS[side] * gallery.profile.edge_softness
        self.autocorrelation = lru_cache(None)(self._autocorrelation)
        self.own_field = lru_cache(4 * CACHED)(lambda image: self.fields(np.array([image]))[0])
        self.outline = lru_cache(4 * CACHED)(self._outline)

    def drawings(self, index: Ints) -> Floats:
        images = self.gallery.floats(index)
        return opponent(resize(images, whole(images), self.shape))

    def coverage(self, index: Ints) -> Floats:
        coverage = self.gallery.coverage[index] / np.float32(255)
        return resize(coverage, whole(coverage), self.shape)

    def soften(self, drawings: Floats, times: float = 1.0) -> Floats:
        return blur(drawings, times * self.softness)

    def field(self, images: Floats, faint: Floats) -> Floats:
        return edge_field(images, faint, NEIGHBOURHOOD * self.side)

    def clean_fields(self, images: Floats) -> Floats:
        """The fields (k, 2 × channels, pixels) of opponent images on this grid, treated as drawings are."""
        soft = self.soften(images)
        return self.field(soft, DRAWN_FAINT * faint_edge(soft)).reshape(len(images), -1, self.side**2)

    def fields(self, index: Ints) -> Floats:
        return self.clean_fields(self.drawings(index))

    def inside(self, index: Ints) -> Floats:
        """Weights (k, pixels) that keep to the object."""
        coverage = self.coverage(index)
        # Where a drawing is blank up to its outline, nothing is lost by keeping further from the photo's outline.
        edges = blur(np.sqrt(gradients(self.drawings(index))[1]) * self._within(coverage, 1), BLANK_REACH * self.side)
        drawn = (edges / (BLANK * edges.max(axis=(1, 2), keepdims=True) + 1e-6)).clip(0, 1)
        inside = self._within(coverage, 1) * (drawn + (1 - drawn) * self._within(coverage, DEEPER))
        inside[:, -1] = inside[..., -1] = 0
        return np.asarray(inside.reshape(len(index), -1))

    def _within(self, coverage: Floats, times: float) -> Floats:
        depth = blur(np.pad(coverage, ((0, 0), (6, 6), (6, 6))), times * self.side / FINE)[:, 6:-5, 6:-5]
        depth = (depth[:, :-1, :-1] + depth[:, 1:, 1:] + depth[:, 1:, :-1] + depth[:, :-1, 1:]) / 4
        rim = np.minimum(RIM, depth.max(axis=(1, 2), keepdims=True) - 0.1)
        return np.asarray(np.square(np.clip((depth - rim) * 4 + 0.5, 0, 1)))

    def tints(self, images: Floats) -> Floats:
        return tints(self.soften(images, 2)).reshape(len(images), self.gallery.channels - 1, self.side**2)

    @cached_property
    def bank(self) -> Bank:
        """Each image's edges, between those of a good photo and of a poor one, in which bright parts spill over."""

        def fields(index: Ints) -> Floats:
            if self.gallery.profile.recurring:
                return self.fields(index)
            poor = np.sqrt(blur(self.gallery.floats(index) ** 2, POOR_LENS * min(self.gallery.shape)))
            return (self.fields(index) + self.clean_fields(opponent(resize(poor, whole(poor), self.shape)))) / 2

        return self._bank(fields)

    @cached_property
    def colour_bank(self) -> Bank:
        return self._bank(lambda index: self.tints(self.drawings(index)))

    def _bank(self, features: Callable[[Ints], Floats]) -> Bank:
        count = len(self.gallery.images)
        blocks = np.array_split(np.arange(count), count // 64 + 1)
        return Bank.join((Bank.of(features(index), self.inside(index)) for index in blocks), count)

    def _outline(self, image: int, border: int) -> Floats:
        """The unsigned edges (2, height, width) of an image's outline, in a border. A perfect photo's product is 1."""
        coverage = blur(np.pad(self.coverage(np.array([image]))[0], border)[None, None], 1.0)
        (edges,) = unsigned(gradients(coverage)[0][:, :, 0])
        return np.asarray(edges / (np.hypot(*edges).sum() + 1e-9))

    def _autocorrelation(self, image: int) -> float:
        """An image's best correlation with itself slid aside: high for stripes, of which the world is full."""
        index = np.array([image])
        field = (self.fields(index) * np.sqrt(self.inside(index))).reshape(-1, *self.shape)
        shifts = SLIDE * self.side * np.exp(1j * np.linspace(0, np.pi, 12, endpoint=False))
        products = [np.vdot(field, np.roll(field, (round(z.imag), round(z.real)), axis=(1, 2))) for z in shifts]
        return float(np.max(products) / (np.vdot(field, field) + 1e-9))
