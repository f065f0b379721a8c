"""Registers a label's photos to its drawings, and notices those that show something else."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hqrecog.core.arrays import Box, Pixels
from hqrecog.core.catalogue.framing import Framed
from hqrecog.core.catalogue.gallery import Gallery, Kind
from hqrecog.core.catalogue.model import EXAMPLE_SIDE, UNMATCHED, Example, Settings
from hqrecog.core.catalogue.rows import Row, assemble, rows_of
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import GROUND, cut, opaque, part, warp, with_channels
from hqrecog.core.learn.sorting import Seen
from hqrecog.core.recognize.decision import POOR_FIT
from hqrecog.core.recognize.evidence import Calibration
from hqrecog.core.recognize.pipeline import BATCH, Recognizer
from hqrecog.core.recognize.results import Recognition
from hqrecog.core.register.photo import Photo, check_box, is_grey

AROUND = np.array([-0.2, -0.2, 1.2, 1.2])  # of a box, what is kept with it
CLEAR = 25  # the contrast from which a photo that is nearer to another label shows that label
LENIENT = 0.25  # the strictness at which a photo must pass for its drawing to be averaged with others


def example_of(seen: Seen, pixels: Pixels) -> Example:
    source, box = seen.source, check_box(pixels, seen.source.box)
    kept = with_channels(opaque(cut(pixels, part(box, AROUND) if source.box else box, (EXAMPLE_SIDE,) * 2)), 3)
    levels = (kept / max(float(kept.max()), 1e-3)).clip(0, 1) * 255  # a dark photo would lose what little it has
    size = np.subtract(box[2:], box[:2])
    return Example(source.label, source.view, seen.digest, levels.round().astype(np.uint8), size, bool(source.box))


def box_of(example: Example) -> Box:
    """Its box, or all of it, in its kept pixels."""
    margin = -AROUND[0] / np.ptp(AROUND) * EXAMPLE_SIDE * example.boxed
    return margin, margin, EXAMPLE_SIDE - margin, EXAMPLE_SIDE - margin


def _as_photo(example: Example) -> Photo:
    image = example.pixels / np.float32(255)
    return Photo(
        with_channels(image, 1) if is_grey(image) else image,
        box_of(example),
        (0, 0, example.size[0], example.size[1]),
        example.boxed,
    )


def _recognized(
    recognizer: Recognizer, examples: Sequence[Example], done: Callable[[int], None], strictness: float = LENIENT
) -> list[Recognition]:
    results = []
    for start in range(0, len(examples), BATCH):
        results += recognizer.recognize(list(map(_as_photo, examples[start : start + BATCH])), None, strictness)
        done(len(results) - start)
    return results


def _pose(example: Example, result: Recognition) -> Pose:
    whole, to_photo = Pose.of_box((0, 0, EXAMPLE_SIDE, EXAMPLE_SIDE)), result.stages[-1].overlay.to_photo
    return whole.inverse @ Pose.of_box(box_of(example)) @ Pose.of_box(result.box).inverse @ to_photo


def _at(example: Example, result: Recognition, gallery: Gallery) -> Example:
    stage, pose = result.stages[-1], _pose(example, result)
    anchor = UNMATCHED if result.reason == POOR_FIT else stage.image - gallery.names.index(example.label)
    unusual = anchor != UNMATCHED and result.reason is not None  # then the details may have twisted the pose
    return replace(
        example,
        anchor=anchor,
        pose=Pose.of_box(pose.box) if unusual and not gallery.profile.rotate else pose,
        unusual=unusual,
    )


def placed(
    examples: Sequence[Example], drawings: Gallery, calibration: Calibration, done: Callable[[int], None]
) -> list[Example]:
    """The examples, each with its pose. `drawings` has every label of theirs; `done` is told of progress."""
    found = list(examples)
    astray: dict[str, list[int]] = {}
    own: dict[str, list[Row]] = {}
    for row in rows_of(drawings):
        own.setdefault(row.label, []).append(row)
    for index, result in enumerate(_recognized(Recognizer(drawings, calibration), examples, done)):
        if result.best == examples[index].label:
            found[index] = replace(_at(examples[index], result, drawings), resembles="")
        else:
            clear = result.reason != POOR_FIT and (result.contrast or 0) >= CLEAR
            found[index] = replace(examples[index], resembles=result.best if clear else "")
            astray.setdefault(examples[index].label, []).append(index)
    for label, indices in astray.items():
        alone = assemble(own[label], drawings.profile, Settings())
        results = _recognized(Recognizer(alone, calibration), [found[index] for index in indices], lambda _: None)
        for index, result in zip(indices, results, strict=True):
            found[index] = _at(found[index], result, alone)
    return found


def outlined(firsts: Sequence[Example], drawings: Gallery, calibration: Calibration) -> dict[str, list[Row]]:
    """For labels that have no drawing: their first photo within the outline of another's, where one clearly fits."""
    recognizer, rows = Recognizer(drawings, calibration), {}
    for example, result in zip(firsts, _recognized(recognizer, firsts, lambda _: None, 1), strict=True):
        if result.reason != POOR_FIT:
            image, pose = result.stages[-1].image, _pose(example, result)
            pose = pose if drawings.profile.rotate else Pose.of_box(pose.box)  # its details may have twisted it
            (cut_out,) = warp(example.pixels[None] / np.float32(255), np.zeros(1, int), pose, drawings.shape)
            coverage, frame = drawings.coverage[image] / np.float32(255), drawings.frames[image]
            cut_out = GROUND + coverage * (cut_out - GROUND)
            framed = Framed(cut_out, coverage, frame, drawings.aspects[image], Kind.LEARNT)
            rows[example.label] = [Row.of(example.label, example.view, framed, 1)]
    return rows
