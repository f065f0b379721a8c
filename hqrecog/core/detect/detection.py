"""Finds known objects in a scene: cheap proposals, judged by the recogniser, with overlaps merged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hqrecog.core.arrays import Floats, Ints, Pixels
from hqrecog.core.detect.proposals import Proposer
from hqrecog.core.detect.screening import CUES, screen
from hqrecog.core.imaging.resample import cut, grid, opaque
from hqrecog.core.limits import MIN_SIDE
from hqrecog.core.profile import STRICTNESS
from hqrecog.core.recognize.decision import POOR_FIT, SCENE_TESTS
from hqrecog.core.recognize.evidence import Evidence, weigh
from hqrecog.core.recognize.pipeline import BATCH, Recognizer
from hqrecog.core.recognize.results import Recognition
from hqrecog.core.register.photo import Photo, is_grey, prepare

SCREENED, SCREENED_A_MEGAPIXEL = 80, 30  # proposals that are aligned roughly; more finds dimmer objects, slowly
SIZE_BONUS = 0.06  # correlation for each e-fold of size: there are far fewer large places to match by chance
USUAL_SIZE = 32  # the pixels across that earn none
SAME_PLACE = 0.55  # intersection over union from which two proposals would align to the same thing
STRONG = 0.62  # proposals that correlate this well are all looked at, however many
MAX_PROPOSALS = 3000  # the best are kept; merging them takes quadratic time
PROMISE_RANGE = 4.0  # log odds by which strictness moves the bar of screening
PART_OF = 0.6  # the share of a box inside a better one from which it is the same object, or a part of it
SMALLEST = 16  # pixels across; alignment can shrink a proposal onto a speck


@dataclass(frozen=True)
class Detection:
    box: tuple[int, int, int, int]  # x1, y1, x2, y2, with x2 and y2 exclusive
    label: str  # the nearest, if the recognition is doubtful
    recognition: Recognition


def _sides(boxes: Floats) -> Floats:
    return boxes[:, 2:] - boxes[:, :2]


def _unrivalled(boxes: Floats, scores: Floats, limit: float, *, of_smaller: bool) -> Ints:
    """The boxes, best first, that overlap no better one by `limit` of their union or of the smaller."""
    areas = _sides(boxes).prod(axis=1)
    waiting, kept = np.argsort(-scores, kind="stable")[:MAX_PROPOSALS], []
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        sides = np.minimum(boxes[waiting, 2:], boxes[best, 2:]) - np.maximum(boxes[waiting, :2], boxes[best, :2])
        shared = sides.clip(0).prod(axis=1)
        total = np.minimum(areas[waiting], areas[best]) if of_smaller else areas[waiting] + areas[best] - shared
        waiting = waiting[shared < limit * total]
    return np.array(kept, int)


def _log_size(boxes: Floats) -> Floats:
    return np.asarray(np.log(np.sqrt(_sides(boxes).prod(axis=1)) / USUAL_SIZE + 1e-9))


@lru_cache(4)
def _proposer(recognizer: Recognizer) -> Proposer:
    return Proposer(recognizer.placer.grid)


def candidates(recognizer: Recognizer, pixels: Pixels, threads: int = 1) -> tuple[Floats, Evidence]:
    """The best proposals, roughly aligned: their boxes (k, 4), and the evidence from screening."""
    boxes, scores = _proposer(recognizer).propose(pixels, threads)
    distinct = _unrivalled(boxes, scores + SIZE_BONUS * _log_size(boxes), SAME_PLACE, of_smaller=False)
    most = round(SCREENED + SCREENED_A_MEGAPIXEL * pixels.shape[0] * pixels.shape[1] / 1e6)
    boxes = boxes[distinct[: max(most, np.count_nonzero(scores[distinct] >= STRONG))]]
    rows = np.concatenate(
        [np.empty((0, 4 + len(CUES)))] + [screen(recognizer.placer, x) for x in _photos(recognizer, pixels, boxes)]
    )
    return rows[:, :4], dict(zip(CUES, rows[:, 4:].T, strict=True)) | {"size": _log_size(rows[:, :4]).clip(max=0.5)}


def _finds(recognizer: Recognizer, pixels: Pixels, strictness: float, threads: int) -> list[Detection]:
    if is_grey(opaque(cut(pixels, (0, 0, pixels.shape[1], pixels.shape[0]), (96, 96)))):
        recognizer = recognizer.for_channels(1)
    boxes, evidence = candidates(recognizer, pixels, threads)
    promise = weigh(recognizer.calibration["proposals"]["score"], evidence)
    kept = promise >= PROMISE_RANGE * (strictness - STRICTNESS)
    boxes = boxes[kept][_unrivalled(boxes[kept], promise[kept], SAME_PLACE, of_smaller=False)]
    return [
        Detection(_tight_box(recognizer, result, pixels), result.best, result)
        for photos in _photos(recognizer, pixels, boxes)
        for result in recognizer.recognize(photos, None, strictness, SCENE_TESTS)
        if result.reason != POOR_FIT
    ]


def detect(
    recognizers: Sequence[Recognizer], pixels: Pixels, strictness: float, threads: int, doubtful: bool
) -> list[Detection]:
    """The objects that any of them finds, from top to bottom."""
    found = [each for recognizer in recognizers for each in _finds(recognizer, pixels, strictness, threads)]
    found = [each for each in found if doubtful or not each.recognition.reason]
    boxes = np.array([each.box for each in found], float).reshape(-1, 4)
    large = np.flatnonzero((_sides(boxes).max(axis=1) >= SMALLEST) & (_sides(boxes).min(axis=1) >= MIN_SIDE))
    nearness = -np.array([found[index].recognition.d1 + 2 * bool(found[index].recognition.reason) for index in large])
    apart = large[_unrivalled(boxes[large], nearness, PART_OF, of_smaller=True)]
    return sorted((found[index] for index in apart), key=lambda each: each.box[1::-1])


def _photos(recognizer: Recognizer, pixels: Pixels, boxes: Floats) -> Iterator[list[Photo]]:
    usable = boxes[_sides(boxes.clip(0, pixels.shape[1::-1] * 2)).min(axis=1) >= MIN_SIDE].tolist()
    for start in range(0, len(usable), BATCH):
        photos = (prepare(pixels, tuple(box), max(recognizer.gallery.shape)) for box in usable[start : start + BATCH])
        yield [photo.with_channels(recognizer.gallery.channels) for photo in photos]


def _tight_box(recognizer: Recognizer, result: Recognition, pixels: Pixels) -> tuple[int, int, int, int]:
    """The tight box of the recognised image where it lies in the scene."""
    stage, gallery = result.stages[-1], recognizer.gallery
    coverage = gallery.coverage[stage.image].ravel()
    points = stage.overlay.to_photo.matrix[:2] @ grid(gallery.shape)[:, coverage > coverage.max() // 2]
    half = np.abs(stage.overlay.to_photo.matrix[:2, :2]) @ (1 / np.array(gallery.shape[::-1]))
    corners = np.concatenate([points.min(axis=1) - half, points.max(axis=1) + half])
    x1, y1, x2, y2 = corners.round().clip(0, pixels.shape[1::-1] * 2).astype(int).tolist()
    return x1, y1, x2, y2
