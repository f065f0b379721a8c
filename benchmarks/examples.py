"""What the comparison network learns from: made-up photos and clutter, registered to made-up drawings."""

import numpy as np

import hqrecog
from benchmarks import camera
from benchmarks.designs import invented, pick
from benchmarks.screens import symbol, vivid
from hqrecog.api.models import committee_of
from hqrecog.core.detect.detection import shortlisted, within
from hqrecog.core.detect.scene import Scene
from hqrecog.core.detect.shortlist import proposals
from hqrecog.core.recognize.scorers.comparison import planes
from hqrecog.core.register.photo import prepare
from hqrecog.core.register.registration import register

STYLES = "sign", "official", "icon", "sign", "tile", "emblem", "official", "sign", "icon", "placard", "pack", "tile"
OBJECTS, PHOTOS, SCENES = 32, 190, 3  # of one catalogue; a quarter of the objects are strangers
STEP = 1 / 32  # of the planes, which are kept in 8 bits
SAME, OTHER, CLUTTER = range(3)


def _pairs(recognizer, photos, truths):
    """The planes of each photo with its own drawing and the likeliest others; and for each, the photo and if right."""
    for able, index, batch in recognizer.sorted(photos):
        registered, index = register(batch, able.placer.searched(batch, doubt=-1), able.aligner), np.array(index)
        pairs, names = registered.pairs, np.array(able.gallery.names)
        right = names[pairs.image] == truths[index[pairs.photo]]
        order = np.lexsort((-registered.scores - registered.ranks, right, pairs.photo))
        place = np.arange(len(order)) - pairs.starts[pairs.photo]
        # A second wrong drawing for every other photo of a known object, and for every third of the rest.
        most = 1 + np.where(np.bincount(pairs.photo, right) > 0, index % 2, index % 3 == 0)[pairs.photo]
        rows = np.sort(order[right[order] | (place < most)])
        closer, free = able.matcher.closer(registered, rows, None), np.ones((len(batch), able.aligner.grid.side**2))
        for chunk, view in able.matcher.close_ups(closer, free, free):
            yield (
                (planes(view) / STEP).round().clip(-127, 127).astype(np.int8),
                index[view.pairs.photo],
                right[rows[chunk]],
            )


def _clutter(recognizer, pixels):
    scene = Scene(pixels)
    found = shortlisted(recognizer, scene, proposals(recognizer.placer, scene, 1))
    boxes = found.frames[within(found.frames, pixels)][:24]
    return [prepare(pixels, tuple(box), recognizer.gallery.side) for box in boxes]


def examples(data, draw):
    """From one catalogue: planes in STEPs, what each shows, and the share of its object that is covered."""
    rng, style = np.random.default_rng([draw, 7]), STYLES[draw % len(STYLES)]
    makers, bare = invented(style, rng, data, OBJECTS), style in ("icon", "emblem")
    rotate = rng.random() < (0.6 if style == "placard" else 0.04)
    drawings = {str(number): maker(rng) for number, maker in enumerate(makers[: len(makers) * 3 // 4 + 1])}
    if style == "icon" and rng.random() < 0.5:  # stencils in a coloured model
        drawings["coloured"] = symbol("●", vivid(rng))
    model = hqrecog.train(drawings, rotate=rotate)
    recognizer, photos, covered = committee_of(model).members[0], [], []
    truths = rng.integers(len(makers), size=PHOTOS)
    for number in truths:
        freedom = pick(rng, [0, 0, rng.random()] if bare else [0, rng.random() / 2, rng.random()])
        case, share = camera.photographed(makers[number](rng, freedom), rng, data, bare, style == "icon", rotate)
        pixels = case.pixels if rng.random() < 0.95 else case.pixels.mean(axis=2, keepdims=True).astype(np.uint8)
        photos.append(prepare(pixels, case.box, model.side))
        covered.append(share)
    for _ in range(SCENES):
        photos += _clutter(
            recognizer, camera.page(rng) if rng.random() < (0.7 if bare else 0.08) else camera.street(rng, data)
        )
    extra = 0, len(photos) - PHOTOS
    truths = np.pad(truths, extra, constant_values=-1).astype(str)
    stack, photo, right = map(np.concatenate, zip(*_pairs(recognizer, photos, truths), strict=True))
    return stack, np.where(right, SAME, np.where(photo < PHOTOS, OTHER, CLUTTER)), np.pad(covered, extra)[photo]
