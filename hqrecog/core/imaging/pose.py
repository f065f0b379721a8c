"""Where a drawing lies in a photo. Every freedom that a pose has is in this module."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Box, Floats, Ints

AFFINE, PROJECTIVE = 6, 8  # the freedoms of a pose without and with perspective


@dataclass(frozen=True)
class Pose:
    """One projective map, or a batch of them, from a drawing's frame to a window of a photo. Both span -1 to 1."""

    matrix: Floats  # (..., 3, 3)

    @staticmethod
    def of_box(box: Box | Floats) -> "Pose":
        """What takes a frame to a box, or to each of several (k, 4)."""
        corners = np.asarray(box, float)
        matrix = np.zeros((*corners.shape[:-1], 3, 3))
        matrix[..., [0, 1], [0, 1]] = (corners[..., 2:] - corners[..., :2]) / 2
        matrix[..., :2, 2], matrix[..., 2, 2] = (corners[..., 2:] + corners[..., :2]) / 2, 1
        return Pose(matrix)

    @staticmethod
    def of_step(step: Floats) -> "Pose":
        """The identity, moved by `step` (..., AFFINE or PROJECTIVE)."""
        entries = np.zeros((*step.shape[:-1], 9))
        entries[..., : step.shape[-1]] = step
        return Pose(np.eye(3) + entries.reshape(*step.shape[:-1], 3, 3))

    @staticmethod
    def zoom(factors: Floats) -> "Pose":
        return Pose(np.diag([*factors, 1]))

    @staticmethod
    def turned(angles: Floats) -> "Pose":
        """Rotations, in radians."""
        cos, sin, zero = np.cos(angles), np.sin(angles), np.zeros_like(angles)
        return Pose.of_step(np.stack([cos - 1, -sin, zero, sin, cos - 1, zero], axis=-1))

    @staticmethod
    def join(poses: Sequence["Pose"]) -> "Pose":
        return Pose(np.concatenate([pose.matrix.reshape(-1, 3, 3) for pose in poses]))

    def __getitem__(self, index: int | slice | Ints) -> "Pose":
        return Pose(self.matrix[index])

    def __matmul__(self, inner: "Pose") -> "Pose":
        return Pose(self.matrix @ inner.matrix)

    def repeated(self, count: int) -> "Pose":
        return Pose(np.broadcast_to(self.matrix, (count, 3, 3)))

    @property
    def inverse(self) -> "Pose":
        return Pose(np.linalg.inv(self.matrix))

    @property
    def is_affine(self) -> bool:
        return not self.matrix[..., 2, :2].any()

    @property
    def affine(self) -> "Pose":
        """The map as it is at the frame's centre, without its perspective."""
        if self.is_affine:
            return self
        matrix = self.matrix / self.matrix[..., 2:, 2:]
        matrix[..., :2] -= matrix[..., 2:] * matrix[..., 2:, :2]
        return Pose(matrix)

    def bounds(self, points: Floats) -> Floats:
        """(..., 4): the box around the posed homogeneous `points` (3, n)."""
        posed = self.matrix @ points
        posed = posed[..., :2, :] / posed[..., 2:, :]
        return np.concatenate([posed.min(axis=-1), posed.max(axis=-1)], axis=-1)

    def angle(self, aspect: float) -> float:
        """Degrees anticlockwise, of a map to pixels from the frame of a drawing with that `aspect`."""
        (a, b), (c, d) = self.affine.matrix[:2, :2] / (aspect, 1)
        return float(np.degrees(np.arctan2(b - c, a + d)))

    @property
    def box(self) -> Floats:
        """(..., 4): the box with the centre and the size of the posed frame, but not its tilt."""
        matrix = self.affine.matrix
        centre, half = matrix[..., :2, 2], np.linalg.norm(matrix[..., :2, :2], axis=-1)
        return np.concatenate([centre - half, centre + half], axis=-1)

    @property
    def log_size(self) -> Floats:
        return np.asarray(np.log(np.abs(np.linalg.det(self.affine.matrix)) + 1e-9) / 2)

    @property
    def skew(self) -> Floats:
        """How far it is from a plain shift and zoom, squared."""
        m = self.affine.matrix
        return np.asarray(m[..., 0, 1] ** 2 + m[..., 1, 0] ** 2 + (m[..., 0, 0] - m[..., 1, 1]) ** 2)


IDENTITY = Pose(np.eye(3))
