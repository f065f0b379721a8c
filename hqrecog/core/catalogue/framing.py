"""Brings training images to the working size: finds each object, drops empty margins and keeps views in one frame."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hqrecog.core.arrays import Box, Floats, Pixels
from hqrecog.core.catalogue.fine_print import FinePrint, fine_print
from hqrecog.core.catalogue.gallery import Kind
from hqrecog.core.catalogue.outline import SAME_COLOUR, against, border_colour, bounds, shape_coverage, solidity
from hqrecog.core.imaging.resample import EVERYTHING, GROUND, blur, cut, opaque, part, resize, whole, with_channels

PREVIEW = 320  # the longest side at which outlines are found; larger is slower and no better at the working size
VIEW_DETAIL = 2  # pixels kept for each of the working size while all the views of a label are in memory
INNER_EDGES = 0.15  # a drawing with less of its edge energy inside its outline is a silhouette
SILHOUETTE_MARGIN = 0.06  # of background kept around a silhouette, whose outline is all there is to see
WELL_FRAMED = 0.4  # views that fill this share of their frame keep all of it, so that labels are framed alike


@dataclass(frozen=True)
class Framed:
    """A training image at the working size."""

    image: Floats  # (3, height, width)
    coverage: Floats  # (height, width)
    frame: Floats  # the part of the file shown, in shares
    aspect: float
    kind: Kind = Kind.DRAWING
    print: FinePrint | None = None


def preview(pixels: Pixels, shares: Floats = EVERYTHING, longest: int = PREVIEW) -> Floats:
    """A part of an image, shrunk if it is large."""
    box = part((0, 0, pixels.shape[1], pixels.shape[0]), shares)
    sides = np.array([box[3] - box[1], box[2] - box[0]])
    height, width = np.maximum(sides * min(1, longest / sides.max()), 1).round().astype(int).tolist()
    return cut(pixels, box, (height, width)).clip(0, 1)


def usual_background(previews: Iterable[Floats]) -> Floats | None:
    """The border colour that most of a folder's images share, if they do."""
    colours = [border_colour(with_channels(image, 3)) if len(image) % 2 else None for image in previews]
    found = np.array([colour for colour in colours if colour is not None]).reshape(-1, 3)
    alike = (np.abs(found[:, None] - found).max(axis=2) < SAME_COLOUR).sum(axis=1)
    return found[alike.argmax()] if 2 * alike.max(initial=0) > len(colours) else None


def _background(image: Floats, usual: Floats | None) -> Floats | None:
    """The flat colour around a drawing, unless it seems to be the ground of a rectangular one.

    A ground is coloured, is not the folder's usual background, and bears plain marks or shows between them.
    """
    if len(image) % 2 == 0 or (colour := border_colour(image := with_channels(image, 3))) is None:
        return None
    if np.ptp(colour) < SAME_COLOUR or (usual is not None and np.abs(colour - usual).max() < SAME_COLOUR):
        return colour
    found = against(image, colour)
    solid = found.any() and all(solidity(image, colour, found))
    return colour if solid and not _is_silhouette(image, found.astype(np.float32), max(image.shape) / 100) else None


def _coverage(image: Floats, background: Floats | None) -> Floats:
    if len(image) % 2 == 0:
        found = image[-1]
    else:
        found = np.ones(image.shape[1:]) if background is None else against(with_channels(image, 3), background)
    return np.asarray(found / found.max() if found.any() else np.ones(found.shape), np.float32)


def _is_silhouette(image: Floats, coverage: Floats, rim: float = 1.0) -> bool:
    edges = np.square(np.gradient(image, axis=(1, 2))).sum(axis=(0, 1))
    return bool((edges * (blur(coverage, max(rim, 1.0)) > 0.95)).sum() < INNER_EDGES * edges.sum())


class Framer:
    """Frames the images of one label at a time. `mask` is "auto", the name of a shape, or a coverage image."""

    def __init__(self, shape: tuple[int, int], mask: str | Floats, usual: Floats | None) -> None:
        self.shape, self.mask, self.usual = shape, mask, usual

    def drawing(self, pixels: Pixels) -> list[Framed]:
        """An image cut to its object. A silhouette on transparency comes twice: on a light and on a dark ground."""
        return [replace(x, print=fine_print(pixels, x.frame, x.image, x.coverage)) for x in self._forms(pixels)]

    def _forms(self, pixels: Pixels) -> list[Framed]:
        image = preview(pixels)
        if not isinstance(self.mask, str):
            return self._common_frame([(image, pixels.shape[1] / pixels.shape[0])])
        background = _background(image, self.usual)
        # Look again, closer: the object may be a small part of a large canvas.
        slack = 2 / np.array(image.shape[:0:-1])
        near = (bounds(_coverage(image, background)) + np.concatenate([-slack, slack])).clip(0, 1)
        image = preview(pixels, near)
        coverage = _coverage(image, background)
        tight = part(whole(image), bounds(coverage))
        framed = self._framed(opaque(image), coverage, tight, near, pixels.shape[1] / pixels.shape[0])
        strokes = background is not None and not any(solidity(with_channels(image, 3), background, coverage > 0.5))
        if self.mask != "auto" or not (strokes or _is_silhouette(framed.image, framed.coverage)):
            return [framed]
        if len(image) % 2:
            return [framed] if background is None else [self._on_ground(framed, image, tight, background)]
        light = float(image[:-1].mean() > (1 + GROUND) / 2 * image[-1].mean())
        first, second = (self._on_ground(framed, opaque(image, x), tight, np.full(3, x)) for x in (1 - light, light))
        inks = image[:-1, coverage > 0.5] / image[-1, coverage > 0.5]
        if np.ptp(np.percentile(inks, [2, 98])) > SAME_COLOUR:
            return [first, replace(second, kind=Kind.REGROUNDED)]
        return [replace(first, kind=Kind.STENCIL), replace(first, image=1 - first.image, kind=Kind.INVERTED)]

    def _on_ground(self, framed: Framed, image: Floats, tight: Box, ground: Floats) -> Framed:
        """A silhouette with some of its ground, since its outline is all there is to see."""
        by = round(max(image.shape) * SILHOUETTE_MARGIN) + 2
        colour = ground[:, None, None].astype(np.float32)
        padded = np.pad(with_channels(image, 3) - colour, ((0, 0), (by, by), (by, by))) + colour
        wider = EVERYTHING + SILHOUETTE_MARGIN * np.array([-1, -1, 1, 1])
        shown = resize(padded, tuple(part(tight, wider) + np.array(by)), self.shape).clip(0, 1)
        return Framed(shown, np.ones(self.shape, np.float32), np.array(part(tuple(framed.frame), wider)), framed.aspect)

    def views(self, images: Iterable[Pixels], earlier: tuple[Floats, float] | None) -> list[Framed]:
        """Photos of one size, cut to the box that holds the object in all, or to an `earlier` frame and aspect."""
        longest = min(VIEW_DETAIL * max(self.shape), PREVIEW)
        previews = [(preview(pixels, longest=longest), pixels.shape[1] / pixels.shape[0]) for pixels in images]
        fits = (
            earlier and abs(np.log(previews[0][1] * np.divide(*(earlier[0][2:] - earlier[0][:2])) / earlier[1])) < 0.01
        )
        return self._common_frame(previews, earlier[0] if earlier and fits else None)

    def _common_frame(self, previews: Sequence[tuple[Floats, float]], frame: Floats | None = None) -> list[Framed]:
        images = [image for image, _ in previews]
        if isinstance(self.mask, str):
            # Views share a ground, even where one fills the border; one photo's dark side is no ground.
            ground = None if self.usual is None else usual_background(images)
            coverages = [_coverage(image, ground) for image in images]
        else:
            coverages = [resize(self.mask, whole(self.mask), image.shape[1:]) for image in images]
        boxes = np.array([bounds(coverage) for coverage in coverages])
        shares = np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])
        if len(images) > 1 and np.prod(shares[2:] - shares[:2]) >= WELL_FRAMED:
            shares = EVERYTHING
        shares = shares if frame is None else frame
        return [
            self._framed(opaque(image), coverage, part(whole(image), shares), EVERYTHING, aspect)
            for (image, aspect), coverage in zip(previews, coverages, strict=True)
        ]

    def _framed(self, image: Floats, coverage: Floats, box: Box, shown: Floats, aspect: float) -> Framed:
        """`image` is the part `shown` of a file with that `aspect`."""
        named = isinstance(self.mask, str) and self.mask != "auto"
        coverage = shape_coverage(str(self.mask), self.shape) if named else resize(coverage, box, self.shape)
        frame = np.array(part(tuple(shown), np.array(box) / np.tile(whole(image)[2:], 2)))
        image = with_channels(resize(image, box, self.shape), 3)
        return Framed(image.clip(0, 1), coverage.clip(0, 1), frame, aspect * np.divide(*(frame[2:] - frame[:2])))
