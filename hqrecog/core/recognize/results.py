"""What recognition returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from hqrecog.core.arrays import Box, Flags, Floats
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import warp

UNUSED = 0.8  # a mask's grey outside the object's outline: neither trusted nor distrusted
MASK_SIDE = 512  # the most; a mask holds no more detail than the gallery's working size


@dataclass(frozen=True)
class Overlay:
    """A stage's fit in the drawing's frame, with the way back to the photo."""

    inside: Flags  # (height, width): the pixels that were fitted
    squares: Floats  # (pixels,): squared residuals, scaled so that outliers are above 1
    coefficients: Floats  # (p,)
    columns: Floats  # (p, channels, pixels)
    offset: Floats | float  # what was taken from the normalised photo before the fit
    to_photo: Pose  # from the frame to pixels of the user's image

    @property
    def outlier_fraction(self) -> float:
        return np.count_nonzero(self.squares > 1) / len(self.squares)

    @property
    def fitted(self) -> Floats:
        """The reconstruction (channels, pixels) of the normalised photo."""
        return np.tensordot(self.coefficients, self.columns, 1) + self.offset

    @property
    def trust(self) -> Floats:
        """(1, pixels): 1 for inliers, falling through a half to 0 for outliers."""
        return np.asarray(1 / (1 + np.square(self.squares[None])))


def in_photo(layers: Sequence[tuple[Overlay, Floats]], outside: float, box: Box, shape: tuple[int, int]) -> Floats:
    """Values (channels, pixels) of overlays as images (layers, channels, *shape) of the photo's `box`."""
    height, width = layers[0][0].inside.shape
    frames = np.full((len(layers), len(layers[0][1]), height + 2, width + 2), outside, np.float32)
    for frame, (overlay, values) in zip(frames, layers, strict=True):
        for plane, row in zip(frame, values, strict=True):
            plane[1:-1, 1:-1][overlay.inside] = row
    poses = Pose.join([overlay.to_photo for overlay, _ in layers]).inverse @ Pose.of_box(box)
    return warp(frames, np.arange(len(layers)), poses, shape, (height, width))


@dataclass(frozen=True)
class StageResult:
    """One stage's answer. Figures that are not defined, such as d2 in a gallery of one image, are None."""

    stage: str
    label: str
    view: str | None
    runner_up: str | None
    d1: float
    d2: float | None
    sigma: float  # in 8-bit levels of the photo
    iterations: int
    converged: bool
    image: int = field(repr=False)  # the nearest training image
    aspect: float = field(repr=False)  # its width over its height
    picture: NDArray[np.uint8] = field(repr=False, compare=False)  # that image, with its coverage as a last plane
    overlay: Overlay = field(repr=False, compare=False)

    @property
    def angle(self) -> float:
        """Degrees anticlockwise from the training image."""
        return self.overlay.to_photo.angle(self.aspect)

    @property
    def contrast(self) -> float | None:
        """The paper's C, from 0 (a tie) to 100."""
        return 100 * (1 - self.d1 / self.d2) if self.d2 else self.d2


@dataclass(frozen=True)
class Recognition:
    """The answer for one photo. `label` is None for "unknown", and `reason` then says why."""

    label: str | None
    reason: str | None
    confidence: float  # from 0 to 1; the answer is accepted when this reaches the strictness
    damaged: bool  # whether part of a named object is covered or defaced
    odds: float = field(repr=False)  # the confidence before it is clipped, as log odds
    overruling: float = field(repr=False)  # log odds that it is right even if the drawings alone say otherwise
    stages: tuple[StageResult, ...]
    box: Box  # the box given, or the whole image

    def judged(self, confidence: float, strictness: float, reason: str) -> "Recognition":
        """With another confidence, and refused for that reason if it no longer suffices."""
        if self.label is not None and confidence < strictness:
            return replace(self, confidence=confidence, label=None, reason=reason, damaged=False)
        return replace(self, confidence=confidence)

    @property
    def best(self) -> str:
        """The nearest label, whether or not it was accepted."""
        return self.stages[-1].label

    @property
    def view(self) -> str | None:
        return self.stages[-1].view

    @property
    def runner_up(self) -> str | None:
        return self.stages[-1].runner_up

    @property
    def contrast(self) -> float | None:
        return self.stages[-1].contrast

    @property
    def angle(self) -> float:
        return round(self.stages[-1].angle, 1) + 0.0

    @property
    def d1(self) -> float:
        return self.stages[-1].d1

    @property
    def outlier_fraction(self) -> float:
        return self.stages[-1].overlay.outlier_fraction

    def masks(self) -> dict[str, NDArray[np.uint8]]:
        """Each robust stage's mask, to lay over the box: white inliers, dark outliers, light grey where unused."""
        robust = [stage for stage in self.stages if stage.stage != "Q"]
        if not robust:
            return {}
        sides = self.box[3] - self.box[1], self.box[2] - self.box[0]
        height, width = (max(1, round(side * min(1, MASK_SIDE / max(sides)))) for side in sides)
        images = in_photo([(stage.overlay, stage.overlay.trust) for stage in robust], UNUSED, self.box, (height, width))
        return dict(zip((stage.stage for stage in robust), (images[:, 0] * 255 + 0.5).astype(np.uint8), strict=True))
