"""What recognition returns."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.resample import Box, pose_of, warp

UNUSED = 0.8  # a mask's grey outside the object's outline: neither trusted nor distrusted
MASK_SIDE = 1024  # the most; a mask holds no more detail than the model's working size


@dataclass(frozen=True)
class Overlay:
    """A stage's fit in the drawing's frame, with the way back to the photo."""

    inside: Flags  # (height, width): the pixels that were fitted
    squares: Floats  # (pixels,): squared residuals, scaled so that outliers are above 1
    fitted: Floats  # (channels, pixels): the reconstruction, in the photo's values
    to_photo: Floats  # (3, 3): from the frame to pixels of the user's image

    @property
    def outlier_fraction(self) -> float:
        return np.count_nonzero(self.squares > 1) / len(self.squares)

    def in_photo(self, values: Floats, outside: float, box: Box, shape: tuple[int, int]) -> Floats:
        """`values` (channels, pixels) as an image of the photo's `box`, at `shape`."""
        frame = np.full((1, len(values), self.inside.shape[0] + 2, self.inside.shape[1] + 2), outside, np.float32)
        frame[0, :, 1:-1, 1:-1][:, self.inside] = values
        pose = np.linalg.solve(self.to_photo, pose_of(box))[None]
        return np.asarray(warp(frame, np.zeros(1, int), pose, shape, self.inside.shape)[0])

    def mask(self, box: Box, shape: tuple[int, int]) -> Floats:
        return np.asarray(self.in_photo(1 / (1 + np.square(self.squares[None])), UNUSED, box, shape)[0])


@dataclass(frozen=True)
class StageResult:
    """One stage's answer. Figures that are not defined, such as d2 in a model of one image, are None."""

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
    overlay: Overlay = field(repr=False, compare=False)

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
    stages: tuple[StageResult, ...]
    box: Box  # the box given, or the whole image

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
    def d1(self) -> float:
        return self.stages[-1].d1

    @property
    def outlier_fraction(self) -> float:
        return self.stages[-1].overlay.outlier_fraction

    def mask(self, stage: int = -1) -> NDArray[np.uint8]:
        """The outlier mask of `stages[stage]`, to lay over the box: white inliers, dark outliers, light grey unused."""
        sides = np.array([self.box[3] - self.box[1], self.box[2] - self.box[0]])
        height, width = np.maximum(sides * min(1, MASK_SIDE / sides.max()), 1).round().astype(int).tolist()
        return (self.stages[stage].overlay.mask(self.box, (height, width)) * 255 + 0.5).astype(np.uint8)
