"""A stencil may be printed in any ink, or in several, on any ground. Brightness alone may hardly show it."""

from dataclasses import replace

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import warp, whole
from hqrecog.core.linear import solve
from hqrecog.core.recognize.results import StageResult
from hqrecog.core.register.photo import Photo

DAMPING = 0.01  # of each term's energy: less lets noise in the colours imitate the stencil
AS_BRIGHTNESS = 0.98  # the correlation with the photo's brightness from which its colours add nothing


def in_one_ink(photo: Photo, found: StageResult) -> Photo | None:
    """A grey photo, by the function of colour that best predicts the stencil `found`; None if that is no new view."""
    drawn, channels = found.picture[0].ravel() / np.float32(255), len(photo.image)
    pose = Pose.of_box(whole(photo.image)).inverse @ Pose.of_box(photo.box) @ Pose.of_box(photo.source_box).inverse
    seen = warp(photo.image[None], np.zeros(1, int), pose @ found.overlay.to_photo, found.picture.shape[1:])
    seen, light = seen.reshape(channels, -1), drawn > drawn.mean()
    colours = [np.median(seen[:, part], axis=1, keepdims=True) for part in (light, ~light)]

    def terms(values: Floats) -> Floats:
        return np.vstack([values, *(np.linalg.norm(values - each, axis=0) for each in colours)])

    known = terms(seen)
    known -= known.mean(axis=1, keepdims=True)
    slopes = solve((known @ known.T)[None], (known @ drawn)[None, :, None], DAMPING)[0, :, 0]
    fitted, brightness = slopes @ known, known[:channels].mean(axis=0)
    if abs(fitted @ brightness) >= AS_BRIGHTNESS * np.linalg.norm(fitted) * np.linalg.norm(brightness):
        return None
    values = slopes @ terms(photo.image.reshape(channels, -1))
    return replace(photo, image=((values - values.min()) / np.ptp(values)).reshape(1, *photo.image.shape[1:]))
