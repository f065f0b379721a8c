"""How a drawing lies in its box when it is turned."""

from functools import lru_cache

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.gallery import Gallery
from hqrecog.core.imaging.pose import Pose

ANGLES = np.linspace(0, 2 * np.pi, 72, endpoint=False)  # finely enough to say how far a pose is from a plain turn


class Turns:
    def __init__(self, gallery: Gallery) -> None:
        self.gallery, self.boxed = gallery, lru_cache(2048)(self._boxed)

    def _boxed(self, image: int) -> tuple[Pose, Floats]:
        """For each of ANGLES: the pose in which the turned object fills a window, and that window's aspect."""
        turned = Pose.turned(ANGLES) @ Pose.zoom(np.array([self.gallery.aspects[image], 1]))
        boxes = turned.bounds(self.gallery.object_points(image))
        return Pose.of_box(boxes).inverse @ turned, (boxes[:, 2] - boxes[:, 0]) / (boxes[:, 3] - boxes[:, 1])

    def unturned(self, images: Ints, poses: Pose) -> tuple[Pose, Floats]:
        """What is left of the poses once a turn that the model allows is taken out; and the aspects then expected."""
        if not self.gallery.profile.rotate:
            return poses, self.gallery.aspects[images]
        turns, aspects = zip(*map(self.boxed, images.tolist()), strict=True)
        left = poses.affine.matrix[:, None] @ np.linalg.inv([each.matrix for each in turns])
        rows, nearest = np.arange(len(left)), np.square(left[..., :2, :2] - np.eye(2)).sum(axis=(2, 3)).argmin(axis=1)
        return Pose(left[rows, nearest]), np.array(aspects)[rows, nearest]
