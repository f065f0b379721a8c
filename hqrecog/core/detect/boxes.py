"""Arithmetic on boxes (k, 4)."""

import numpy as np

from hqrecog.core.arrays import Floats, Ints

USUAL_SIZE = 32  # pixels across
SAME_SIZE, SAME_CENTRE = 0.22, 0.2  # in e-folds and in sides: the steps to which boxes are rounded to be merged
LEAST_PART = 1 / 64  # of a box's area: anything smaller is too small to be a part of its object


def sides(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def log_size(boxes: Floats) -> Floats:
    return np.asarray(np.log(np.sqrt(sides(boxes).prod(axis=1)) / USUAL_SIZE + 1e-9))


def grown(boxes: Floats, factors: Floats | float) -> Floats:
    centres, halves = (boxes[:, 2:] + boxes[:, :2]) / 2, sides(boxes) / 2 * np.reshape(factors, (-1, 1))
    return np.hstack([centres - halves, centres + halves])


def merged(boxes: Floats) -> tuple[Floats, Floats]:
    """The means of boxes that are nearly the same, and how many make each."""
    steps = (np.log(sides(boxes)) / SAME_SIZE).round()
    places = ((boxes[:, 2:] + boxes[:, :2]) / 2 / (SAME_CENTRE * np.exp(SAME_SIZE * steps))).round()
    _, group, counts = np.unique(np.hstack([steps, places]), axis=0, return_inverse=True, return_counts=True)
    np.add.at(totals := np.zeros((len(counts), 4)), group.ravel(), boxes)
    return totals / counts[:, None], counts.astype(float)


def overlaps(boxes: Floats, box: Floats, *, of_smaller: bool = False) -> Floats:
    """What each shares with `box`, as a share of their union, or of the smaller if that may be a part of the other."""
    shared = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(axis=1)
    areas, area = sides(boxes).prod(axis=1), sides(box).prod()
    smaller = np.maximum(np.minimum(areas, area), LEAST_PART * np.maximum(areas, area))
    return np.asarray(shared / ((smaller if of_smaller else areas + area - shared) + 1e-9))


def unrivalled(
    boxes: Floats, scores: Floats, limit: float, *, of_smaller: bool = False, enough: float = np.inf
) -> Ints:
    """The boxes, best first, that overlap no better one by `limit`. Once there are `enough`, scores must be above 0."""
    waiting, kept = np.argsort(-scores, kind="stable"), list[int]()
    while len(waiting) and (len(kept) < enough or scores[waiting[0]] > 0):
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        waiting = waiting[overlaps(boxes[waiting], boxes[best], of_smaller=of_smaller) < limit]
    return np.array(kept, int)
