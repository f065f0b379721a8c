"""Finds known objects in a scene: cheap proposals, judged by the recogniser, with overlaps merged."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hqrecog.core.arrays import Floats, Ints, Pixels
from hqrecog.core.glance import glance
from hqrecog.core.limits import MIN_SIDE
from hqrecog.core.photo import Photo, is_grey, prepare
from hqrecog.core.pipeline import BATCH, Recognizer
from hqrecog.core.proposals import Proposer
from hqrecog.core.resample import cut, grid, opaque
from hqrecog.core.results import Recognition
from hqrecog.core.stages import STRICTNESS

GLANCES, GLANCES_A_MEGAPIXEL = 80, 30  # proposals that are aligned roughly; more finds dimmer objects, slowly
SIZE_BONUS = 0.06  # correlation for each e-fold of size: there are far fewer large places to match by chance
USUAL_SIZE, MOST_BONUS = 32, 0.02  # the pixels across that earn none; and the most that counts toward the stages
SAME_PLACE = 0.55  # intersection over union from which two proposals would align to the same thing
STRONG = 0.62  # proposals that correlate this well are all looked at, however many
MAX_PROPOSALS = 3000  # the best are kept; merging them takes quadratic time
PROMISING, PROMISE_RANGE = 0.575, 0.3  # what earns the full stages, and how far strictness moves that
LENIENCE = 2  # lowers the strictness of the stages, as a power: the glance has already ruled out background
PART_OF = 0.6  # the share of a box inside a better one from which it is the same object, or a part of it
SMALLEST = 16  # pixels across; alignment can shrink a proposal onto a speck


@dataclass(frozen=True)
class Detection:
    box: tuple[int, int, int, int]  # x1, y1, x2, y2, with x2 and y2 exclusive
    label: str
    recognition: Recognition


def _unrivalled(boxes: Floats, scores: Floats, limit: float, *, of_smaller: bool) -> Ints:
    """The boxes, best first, that overlap no better one by `limit` of their union or of the smaller."""
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    waiting, kept = np.argsort(-scores, kind="stable")[:MAX_PROPOSALS], []
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        sides = np.minimum(boxes[waiting, 2:], boxes[best, 2:]) - np.maximum(boxes[waiting, :2], boxes[best, :2])
        shared = sides.clip(0).prod(axis=1)
        total = np.minimum(areas[waiting], areas[best]) if of_smaller else areas[waiting] + areas[best] - shared
        waiting = waiting[shared < limit * total]
    return np.array(kept, int)


def _size_bonus(boxes: Floats) -> Floats:
    return np.asarray(SIZE_BONUS * np.log(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1)) / USUAL_SIZE + 1e-9))


@lru_cache(2)
def _proposer(recognizer: Recognizer) -> Proposer:
    return Proposer(recognizer.locator.coarse)


def _in_view(pixels: Pixels, boxes: Floats) -> Floats:
    """The sides (k, 2) of the boxes' parts that lie in the image."""
    clipped = boxes.clip(0, pixels.shape[1::-1] * 2)
    return np.asarray(clipped[:, 2:] - clipped[:, :2])


def detect(recognizer: Recognizer, pixels: Pixels, strictness: float, threads: int = 1) -> list[Detection]:
    """The objects found, from top to bottom."""
    if is_grey(opaque(cut(pixels, (0, 0, pixels.shape[1], pixels.shape[0]), (96, 96)))):
        recognizer = recognizer.for_channels(1)
    boxes, scores = _proposer(recognizer).propose(pixels, threads)
    distinct = _unrivalled(boxes, scores + _size_bonus(boxes), SAME_PLACE, of_smaller=False)
    most = round(GLANCES + GLANCES_A_MEGAPIXEL * pixels.shape[0] * pixels.shape[1] / 1e6)
    boxes = boxes[distinct[: max(most, np.count_nonzero(scores[distinct] >= STRONG))]]
    rows = np.concatenate(
        [np.empty((0, 5))] + [glance(recognizer.locator, p) for p in _photos(recognizer, pixels, boxes)]
    )
    rows = rows[
        rows[:, 4] + np.minimum(_size_bonus(rows[:, :4]), MOST_BONUS)
        >= PROMISING + PROMISE_RANGE * (strictness - STRICTNESS)
    ]
    boxes = rows[_unrivalled(rows[:, :4], rows[:, 4], SAME_PLACE, of_smaller=False), :4]
    found = [
        Detection(_tight_box(recognizer, result, pixels), result.label, result)
        for photos in _photos(recognizer, pixels, boxes)
        for result in recognizer.recognize(photos, None, strictness**LENIENCE)
        if result.label is not None
    ]
    boxes = np.array([each.box for each in found], float).reshape(-1, 4)
    sides = boxes[:, 2:] - boxes[:, :2]
    large = np.flatnonzero((sides.max(axis=1) >= SMALLEST) & (sides.min(axis=1) >= MIN_SIDE))
    nearness = -np.array([found[index].recognition.d1 for index in large])
    kept = large[_unrivalled(boxes[large], nearness, PART_OF, of_smaller=True)]
    return sorted((found[index] for index in kept), key=lambda each: each.box[1::-1])


def _photos(recognizer: Recognizer, pixels: Pixels, boxes: Floats) -> Iterator[list[Photo]]:
    usable = boxes[_in_view(pixels, boxes).min(axis=1) >= MIN_SIDE].tolist()
    for start in range(0, len(usable), BATCH):
        yield [prepare(pixels, tuple(box), max(recognizer.model.shape)) for box in usable[start : start + BATCH]]


def _tight_box(recognizer: Recognizer, result: Recognition, pixels: Pixels) -> tuple[int, int, int, int]:
    """The tight box of the recognised image where it lies in the scene."""
    stage, model = result.stages[-1], recognizer.model
    coverage = model.coverage[stage.image].ravel()
    points = stage.overlay.to_photo[:2] @ grid(model.shape)[:, coverage > coverage.max() // 2]
    half = np.abs(stage.overlay.to_photo[:2, :2]) @ (1 / np.array(model.shape[::-1]))
    corners = np.concatenate([points.min(axis=1) - half, points.max(axis=1) + half])
    x1, y1, x2, y2 = corners.round().clip(0, pixels.shape[1::-1] * 2).astype(int).tolist()
    return x1, y1, x2, y2
