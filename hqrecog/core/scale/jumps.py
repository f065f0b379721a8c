"""A fit that bridges a step leaves a saw-tooth in its residuals. J cannot see that, so the jump is looked for here."""

import numpy as np

from hqrecog.core.arrays import Flags, Floats

MOST_ROWS = 2000  # inliers looked at: more places a jump more finely, and is slower
WINDOWS = (1, 2, 4)  # the rows are searched whole, in halves and in quarters: more resolves longer staircases
LEAST_WINDOW, LEAST_SIDE = 20, 5  # rows in a window, and on each side of a jump: fewer lets a few outliers pass for one
LEAST_JUMP = 3.5  # in σ of the noise around it: lower splits levels whose inlier bands overlap
NEAR_SHARE, SUDDEN = 0.02, 0.6  # this share of rows each side must show this share of a jump: less splits waves
JUMP_EVIDENCE = 6.0  # log-likelihood by which a jump must beat a cubic: lower splits curves, higher misses small tables


def larger_side(axes: Floats, residuals: Floats, inliers: Flags, least: float) -> Flags | None:
    """The rows on the fuller side of the clearest jump in the inliers' `residuals` along one of `axes` (k, rows).

    None when there is no jump higher than `least`.
    """
    rows = np.flatnonzero(inliers)
    best, side = JUMP_EVIDENCE, None
    for axis in axes:
        order = rows[np.argsort(axis[rows] + 1j * residuals[rows])][:: len(rows) // MOST_ROWS + 1]  # ties by residual
        for parts in WINDOWS:
            if len(order) < parts * LEAST_WINDOW:
                break
            edges = np.linspace(0, len(order), 2 * parts + 1).astype(int)
            for start, stop in zip(edges, edges[2:], strict=False):  # each overlaps half of the next
                evidence, cut = _jump(axis[order[start:stop]], residuals[order[start:stop]], least)
                if evidence > best:
                    best, side = evidence, axis > cut
    return side if side is None or side[rows].mean() > 0.5 else ~side


def _jump(places: Floats, residuals: Floats, least: float) -> tuple[float, float]:
    """The lead of a line with one jump over a cubic, as a log-likelihood, and where it jumps. `places` ascend."""
    count = len(places)
    before = np.flatnonzero(np.diff(places) > 0) + 1  # the rows before each possible cut
    before = before[(before >= LEAST_SIDE) & (before <= count - LEAST_SIDE)]
    if not len(before):
        return 0.0, 0.0
    basis = np.linalg.qr(np.vander((places - places.mean()) / np.ptp(places), 4, increasing=True)).Q
    line, bend = basis[:, :2], basis[:, 2:]
    left = residuals - line @ (residuals @ line)
    # Running sums give the least-squares jump at every cut at once.
    sums = left.cumsum()[before - 1]
    heights = sums / np.maximum(before - (line.cumsum(axis=0)[before - 1] ** 2).sum(axis=1), 1e-9)
    best = int((heights * sums).argmax())
    squares = left @ left - np.array([heights[best] * sums[best], ((left @ bend) ** 2).sum()])
    jumped, bent = np.maximum(squares, 1e-12 * (left @ left) + 1e-300)
    cut, height, near = before[best], heights[best], max(LEAST_SIDE, int(NEAR_SHARE * count))
    sudden = np.median(left[:cut][-near:]) - np.median(left[cut:][:near])
    if abs(height) <= max(LEAST_JUMP * np.sqrt(jumped / (count - 4)), least) or sudden / height < SUDDEN:
        return 0.0, 0.0
    return float(count / 2 * np.log(bent / jumped)), float(places[cut - 1 : cut + 1].mean())
