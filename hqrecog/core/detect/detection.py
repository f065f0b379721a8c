"""Finds known objects in a scene: cheap proposals, judged by the recogniser, with overlaps merged."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints, Pixels
from hqrecog.core.detect.boxes import grown, log_size, sides, unrivalled
from hqrecog.core.detect.found import Detection
from hqrecog.core.detect.proposals import Proposer
from hqrecog.core.detect.ranking import Ranker
from hqrecog.core.detect.regions import figures, regions
from hqrecog.core.detect.scene import Scene
from hqrecog.core.detect.screening import CUES, screen
from hqrecog.core.limits import MIN_SIDE
from hqrecog.core.profile import STRICTNESS
from hqrecog.core.recognize.decision import POOR_FIT, SCENE_TESTS
from hqrecog.core.recognize.evidence import Evidence, weigh
from hqrecog.core.recognize.pipeline import BATCH, Recognizer
from hqrecog.core.recognize.results import Recognition
from hqrecog.core.register.photo import Photo, has_no_colour, prepare

PEAK_SIZES, REGION_SIZES = (0.87, 1.06), (1.05, 1.35)  # multiples of a box that are compared: a region may lie inside
USUAL = 0.9  # a prototype's correlations are measured from this quantile of them in the scene: stripes are everywhere
SCREENED, SCREENED_A_MEGAPIXEL = 32, 8  # proposals that are aligned roughly; more finds dimmer objects, slowly
FOR_VIEWS = 2.5  # times as many: a smooth object has few edges to stand out by, and its values are seen only then
SIZE_BONUS = 0.06  # correlation for each e-fold of size: there are far fewer large places to match by chance
SAME_PLACE = 0.55  # intersection over union from which two proposals would align to the same thing
STRONG = 0.7  # proposals that correlate this well are all looked at, however many
EXACTNESS = 0.15  # correlation by which a figure is preferred to its rivals: its box needs no aligning
MOST_PROPOSALS = 12_000  # the best are kept; merging them takes quadratic time
PROMISE_RANGE = 4.0  # log odds by which strictness moves the bar of screening
ANYWAY = 7  # the best proposals of a scene pass screening, however poor: a drawing may be a poor likeness
PART_OF = 0.6  # the share of a box inside another from which it is the same object, or a part of it
SMALLEST = 8  # pixels across, as the ink of a 16-pixel icon may be; alignment can shrink a proposal onto a speck


@lru_cache(4)
def _tools(recognizer: Recognizer) -> tuple[Proposer, Ranker]:
    return Proposer(recognizer.placer.grid), Ranker(recognizer.placer.search)


class _Ranked(NamedTuple):
    boxes: Floats
    images: Ints  # the likeliest of those that the ranker compares
    likeness: Floats  # the correlation with it
    standing: Floats  # the most by which any correlation is above its usual in the scene
    exact: Flags  # a figure's box, which needs no aligning


def _ranked(recognizer: Recognizer, scene: Scene, threads: int) -> _Ranked:
    """The proposals of every source, each at its best size."""
    (proposer, ranker), drawn = _tools(recognizer), figures(scene)
    kinds = (proposer.propose(scene, threads), PEAK_SIZES), (regions(scene), REGION_SIZES), (drawn, (1.0,))
    sizes, scores = map(np.concatenate, zip(*(ranker.rank(scene, *kind) for kind in kinds), strict=True))
    leads = scores - (np.quantile(scores[:: len(scores) // 500 + 1], USUAL, axis=0) if len(scores) else 0)
    rows, images = np.arange(len(scores)), (leads + scores).argmax(axis=1)
    boxes = grown(np.concatenate([each for each, _ in kinds]), sizes[rows, images])
    return _Ranked(boxes, images, scores[rows, images], leads.max(axis=1), rows >= len(rows) - len(drawn))


def _proposals(recognizer: Recognizer, scene: Scene, threads: int) -> tuple[Floats, Floats, Flags]:
    """The boxes that are worth aligning, by how much each stands out, and which are figures."""
    boxes, images, likeness, standing, exact = _ranked(recognizer, scene, threads)
    merit, more = standing + SIZE_BONUS * log_size(boxes), FOR_VIEWS if recognizer.gallery.profile.recurring else 1
    most = round(more * (SCREENED + SCREENED_A_MEGAPIXEL * scene.megapixels))

    def leading(index: Ints, count: int) -> Ints:
        index = index[np.argsort(-merit[index], kind="stable")]
        return np.asarray(index[(likeness[index] >= STRONG) | (np.arange(len(index)) < count)][:MOST_PROPOSALS])

    index = leading(np.arange(len(boxes)), 10 * most)
    index = leading(index[unrivalled(boxes[index], (merit + likeness + EXACTNESS * exact)[index], SAME_PLACE)], most)
    index = index[_within(boxes[index], scene.pixels)]
    return _tools(recognizer)[1].frames(boxes[index], images[index]), standing[index], exact[index]


def candidates(recognizer: Recognizer, pixels: Pixels, threads: int = 1) -> tuple[Floats, Evidence]:
    """The best proposals, roughly aligned: their boxes (k, 4), and the evidence from screening."""
    boxes, standing, exact = _proposals(recognizer, Scene(pixels), threads)
    screened = (screen(recognizer.placer, photos) for photos in _photos(recognizer, pixels, boxes))
    rows = np.concatenate([np.empty((0, 4 + len(CUES))), *screened])
    rows[exact, :4] = boxes[exact]
    evidence = dict(zip(CUES, rows[:, 4:].T, strict=True))
    evidence |= {"size": log_size(rows[:, :4]).clip(max=0.5), "standing": standing}
    usable = _within(rows[:, :4], pixels)
    return rows[usable, :4], {name: values[usable] for name, values in evidence.items()}


def _finds(recognizer: Recognizer, pixels: Pixels, strictness: float, threads: int) -> list[Detection]:
    boxes, evidence = candidates(recognizer, pixels, threads)
    promise = weigh(recognizer.calibration["proposals"][recognizer.matcher.source], evidence)
    apart = unrivalled(boxes, promise, SAME_PLACE)
    boxes = boxes[
        apart[(promise[apart] >= PROMISE_RANGE * (strictness - STRICTNESS)) | (np.arange(len(apart)) < ANYWAY)]
    ]
    return [
        Detection(tight_box(recognizer, result, pixels.shape), result.best, result)
        for photos in _photos(recognizer, pixels, boxes)
        for result in recognizer.recognize(photos, None, strictness, SCENE_TESTS)
        if result.reason != POOR_FIT
    ]


def detect(
    recognizers: Sequence[Recognizer], pixels: Pixels, strictness: float, threads: int, doubtful: bool
) -> list[Detection]:
    """The objects that any of them finds, from top to bottom. A part of an object is none."""
    ables = (recognizer.for_channels(1 if has_no_colour(pixels) else 3) for recognizer in recognizers)
    found = [each for able in ables for each in _finds(able, pixels, strictness, threads)]
    found = [each for each in found if doubtful or not each.recognition.reason]
    boxes = np.array([each.box for each in found], float).reshape(-1, 4)
    large = np.flatnonzero((sides(boxes).max(axis=1) >= SMALLEST) & (sides(boxes).min(axis=1) >= MIN_SIDE))
    # What is named goes before what is not, and so does what would be at the usual strictness.
    results = (found[index].recognition for index in large)
    nearness = -np.array([each.d1 + 9 * (bool(each.reason) + (each.odds < 0)) for each in results])
    apart = large[unrivalled(boxes[large], nearness + log_size(boxes[large]), PART_OF, of_smaller=True)]
    return sorted((found[index] for index in apart), key=lambda each: each.box[1::-1])


def _within(boxes: Floats, pixels: Pixels) -> Flags:
    """Whether enough of each lies in the scene."""
    return np.asarray(sides(boxes.clip(0, pixels.shape[1::-1] * 2)).min(axis=1) > MIN_SIDE + 0.01)


def _photos(recognizer: Recognizer, pixels: Pixels, boxes: Floats) -> Iterator[list[Photo]]:
    for start in range(0, len(boxes), BATCH):
        photos = (prepare(pixels, tuple(box), recognizer.gallery.side) for box in boxes[start : start + BATCH])
        yield [photo.with_channels(recognizer.gallery.channels) for photo in photos]


def tight_box(recognizer: Recognizer, result: Recognition, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """The tight box of the recognised image where it lies in the scene."""
    stage = result.stages[-1]
    corners = stage.overlay.to_photo.bounds(recognizer.gallery.object_points(stage.image))
    x1, y1, x2, y2 = corners.round().clip(0, shape[1::-1] * 2).astype(int).tolist()
    return x1, y1, x2, y2
