"""A closer look at a drawing's fine print, for the likeliest candidates, where the photo has the pixels for it."""

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.catalogue.fine_print import SIDE, FinePrint
from hqrecog.core.catalogue.templates import FINE, Templates
from hqrecog.core.imaging.correlation import correlation, products
from hqrecog.core.imaging.edges import edge_field, faint_edge
from hqrecog.core.imaging.flow import REACH, flow
from hqrecog.core.imaging.patches import LENS_BLUR
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import displaced, gaussian, pooled, warp, whole, with_channels
from hqrecog.core.recognize.closeup import worst
from hqrecog.core.recognize.evidence import Evidence
from hqrecog.core.register.registration import Registered

DOUBT, MOST = 0.08, 6  # candidates this near to the best in correlation are looked at, and no more than so many
WORTH = 1.1  # the least resolution, in times the fine grid's, at which a look shows more
SHIFT = 10  # pixels by which the print may lie aside
TRANSFORM = (108, 108)  # holds the print with that room, and has small factors
SPREAD, PLACES, WORST = 3.0, 12, 5  # of the edge fields; a side of the grid of local misfits, and how many are worst
USUAL = 0.6  # the correlation that counts neither for nor against
NAMES = "print seen", "print edges", "print misfit", "worst print"


def fine_print(grid: Templates, registered: Registered) -> Evidence:
    """Every cue is 0 for a candidate that is not looked at."""
    pairs, scores, prints = registered.pairs, registered.scores, grid.gallery.prints
    rows = np.zeros((len(scores), len(NAMES)))
    for photo, at, start in zip(registered.photos, registered.placements, pairs.starts, strict=True):
        own = start + np.argsort(-scores[start : np.searchsorted(pairs.photo, pairs.photo[start], "right")])[:MOST]
        for row in own[scores[own] >= scores[own[0]] - DOUBT].tolist():
            if (known := prints[pairs.image[row]]) is not None:
                pose = Pose.of_box(at.window) @ pairs.pose[row] @ Pose.of_box(2 * known.window - 1)
                across = 2 * np.linalg.norm(pose.affine.matrix[:2, :2], axis=0)  # the print's sides, in the photo
                if (across / (FINE * (known.window[2:] - known.window[:2]))).max() >= WORTH:
                    rows[row] = _compare(with_channels(photo.image, 1), pose, across, known)
    return dict(zip(NAMES, rows.T, strict=True))


def _blurred(image: Floats, sigmas: Floats) -> Floats:
    across, down = (gaussian(len(image), sigma, np.arange(len(image), dtype=float)) for sigma in sigmas)
    return (down @ image @ across.T)[None, None]


def _field(image: Floats) -> Floats:
    return edge_field(image, 2 * faint_edge(image), SPREAD)


def _compare(image: Floats, pose: Pose, across: Floats, known: FinePrint) -> list[float]:
    side = SIDE + 2 * (SHIFT + REACH + 1)
    pose = Pose.of_box(whole(image)).inverse @ pose @ Pose.zoom(np.full(2, side / SIDE))
    seen = _blurred(warp(image[None], np.zeros(1, int), pose, (side, side))[0, 0], np.ones(2))
    drawn = _field(_blurred(known.pixels / np.float32(255), np.hypot(1, 0.7 * LENS_BLUR * SIDE / across.clip(8))))
    fields = _field(seen)
    spectrum = (np.fft.rfft2(fields[0], TRANSFORM) * np.fft.rfft2(drawn[0], TRANSFORM).conj()).sum(axis=0)
    shifts = np.fft.irfft2(spectrum, TRANSFORM)[REACH + 1 :, REACH + 1 :][: 2 * SHIFT + 1, : 2 * SHIFT + 1]
    y, x = np.unravel_index(shifts.argmax(), shifts.shape)
    near = np.ascontiguousarray(fields[..., y : y + side - 2 * SHIFT, x : x + side - 2 * SHIFT])
    sums = products(displaced(near, flow(near, drawn)).reshape(1, 2, -1), drawn.reshape(1, 2, -1), np.ones(1, "f"))
    photo, both, drawing = pooled(sums.reshape(3, SIDE, SIDE), PLACES)
    agreement = float(correlation(sums.sum(axis=2))[0])
    return [1, agreement - USUAL, 1 - agreement, float(worst((photo + drawing - 2 * both)[None], WORST)[0])]
