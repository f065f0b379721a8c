"""Finds known objects in a scene: cheap proposals, judged by the recogniser, with overlaps merged."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Pixels, short_buffers
from hqrecog.core.detect.boxes import log_size, overlaps, sides, unrivalled
from hqrecog.core.detect.found import Detection
from hqrecog.core.detect.scene import Scene
from hqrecog.core.detect.screening import CUES, screen
from hqrecog.core.detect.shortlist import SAME_PLACE, Proposals, proposals, shortlist
from hqrecog.core.limits import MIN_SIDE
from hqrecog.core.profile import STRICTNESS
from hqrecog.core.recognize.decision import POOR_FIT
from hqrecog.core.recognize.evidence import Evidence, weigh
from hqrecog.core.recognize.pipeline import BATCH, Recognizer
from hqrecog.core.recognize.results import Recognition
from hqrecog.core.register.photo import DETAIL, Photo, has_no_colour, prepare

RANKING, SCREENING = "ranking", "screening"  # the names of their fitted weights
PROMISE_RANGE = 4.0  # log odds by which strictness moves the bar of screening
ANYWAY = 6  # the best proposals of a scene pass screening, however poor: a drawing may be a poor likeness
ROUGH = 1.5  # pixels that screening needs for each of the gallery's
PART_OF = 0.6  # the share of a box inside another from which it is the same object, or a part of it
BARELY, CLEARLY = 1.0, 2.0  # log odds below which a find may be mere surroundings, and from which it is an object
SURROUNDED = 1 / 8  # the most of their area that such an object takes; a larger one is likely a real part
SMALLEST = 8  # pixels across, as the ink of a 16-pixel icon may be; alignment can shrink a proposal onto a speck


def shortlisted(recognizer: Recognizer, scene: Scene, found: Proposals) -> Proposals:
    """The best of those that lie in the scene."""
    return shortlist(found.only(np.flatnonzero(within(found.boxes, scene.pixels))), recognizer.rules[RANKING], scene)


def candidates(recognizer: Recognizer, scene: Scene, found: Proposals) -> tuple[Floats, Evidence]:
    """The best proposals, roughly aligned: their boxes (k, 4), and the evidence with that from screening."""
    found, pixels = shortlisted(recognizer, scene, found), scene.pixels
    screened = (screen(recognizer.placer, photos) for photos in _photos(recognizer, scene, found.frames, ROUGH))
    rows = np.concatenate([np.empty((0, 4 + len(CUES))), *screened])
    boxes = np.where(found.evidence["figure"][:, None], found.frames, rows[:, :4])  # a figure needs no aligning
    evidence, usable = found.evidence | dict(zip(CUES, rows[:, 4:].T, strict=True)), within(boxes, pixels)
    return boxes[usable], {name: values[usable] for name, values in evidence.items()}


def _finds(recognizer: Recognizer, scene: Scene, strictness: float, threads: int) -> list[Detection]:
    boxes, evidence = candidates(recognizer, scene, proposals(recognizer.placer, scene, threads))
    promise = weigh(recognizer.rules[SCREENING], evidence)
    apart = unrivalled(boxes, promise, SAME_PLACE)
    first = np.arange(len(apart)) < ANYWAY / scene.coarseness**2
    boxes = boxes[apart[first | (promise[apart] >= PROMISE_RANGE * (strictness - STRICTNESS))]]
    return [
        Detection(tight_box(recognizer, result, scene.pixels.shape), result.best, result)
        for photos in _photos(recognizer, scene, boxes, DETAIL)
        for result in recognizer.recognize(photos, None, strictness, in_scene=True)
        if result.reason != POOR_FIT
    ]


@short_buffers()
def detect(
    recognizers: Sequence[Recognizer], scene: Scene, strictness: float, threads: int, doubtful: bool
) -> list[Detection]:
    """The objects that any of them finds, from top to bottom. A part of an object is none."""
    ables = (recognizer.for_channels(1 if has_no_colour(scene.pixels) else 3) for recognizer in recognizers)
    found = [each for able in ables for each in _finds(able, scene, strictness, threads)]
    found = [each for each in found if doubtful or not each.recognition.reason]
    boxes = np.array([each.box for each in found], float).reshape(-1, 4)
    odds = np.array([each.recognition.odds for each in found])
    large = (sides(boxes).max(axis=1) >= SMALLEST) & (sides(boxes).min(axis=1) >= MIN_SIDE)
    kept = np.flatnonzero(large & ~surroundings(boxes, np.where(large, odds, 0)))
    # What is named goes before what is not, and so does what would be at the usual strictness.
    results = (found[index].recognition for index in kept)
    nearness = -np.array([each.d1 + 9 * (bool(each.reason) + (each.odds < 0)) for each in results])
    apart = kept[unrivalled(boxes[kept], nearness + log_size(boxes[kept]), PART_OF, of_smaller=True)]
    return sorted((found[index] for index in apart), key=lambda each: each.box[1::-1])


def surroundings(boxes: Floats, odds: Floats) -> Flags:
    """Which are barely accepted and hold a small, clear object. They owe their likeness to it, and must not hide it."""
    areas, around = sides(boxes).prod(axis=1), np.zeros(len(boxes), bool)
    for at in np.flatnonzero((odds >= 0) & (odds < BARELY)):
        small = boxes[(odds >= CLEARLY) & (areas <= SURROUNDED * areas[at])]
        around[at] = (overlaps(small, boxes[at], of_smaller=True) >= PART_OF).any()
    return around


def within(boxes: Floats, pixels: Pixels) -> Flags:
    """Whether enough of each lies in the scene."""
    return np.asarray(_least_side(boxes, pixels) > MIN_SIDE + 0.01)


def _least_side(boxes: Floats, pixels: Pixels) -> Floats:
    return np.asarray(sides(boxes.clip(0, pixels.shape[1::-1] * 2)).min(axis=-1))


def _photos(recognizer: Recognizer, scene: Scene, boxes: Floats, detail: float) -> Iterator[list[Photo]]:
    """Each from the smallest octave that has `detail` pixels for each of the gallery's."""
    gallery = recognizer.gallery

    def photo(box: Floats) -> Photo:
        spare = _least_side(box, scene.pixels) / (detail * gallery.side)
        octave = min(int(np.log2(max(float(spare), 1))), len(scene.octaves) - 1)
        found = prepare(scene.octaves[octave], tuple(box / 2**octave), gallery.side)
        return replace(found.with_channels(gallery.channels), source_box=tuple(box.tolist()))

    for start in range(0, len(boxes), BATCH):
        yield list(map(photo, boxes[start : start + BATCH]))


def tight_box(recognizer: Recognizer, result: Recognition, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """The tight box of the recognised image where it lies in the scene."""
    stage = result.stages[-1]
    corners = stage.overlay.to_photo.bounds(recognizer.gallery.object_points(stage.image))
    x1, y1, x2, y2 = corners.round().clip(0, shape[1::-1] * 2).astype(int).tolist()
    return x1, y1, x2, y2
