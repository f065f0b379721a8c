"""The trials that calibration learns from: a model, photos for it, and what it would mean to accept each.

German photos come from the even tracks and scenes only, and objects and faces from their training folders.
"""

from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFilter, ImageOps

import hqrecog
from benchmarks import protocols
from benchmarks.adding import with_photos
from benchmarks.lettering import lettered
from benchmarks.marks import marked
from benchmarks.plates import plated
from benchmarks.protocols import apply, subset
from benchmarks.screens import captioned
from hqrecog.api.models import committee_of
from hqrecog.core.catalogue.model import Model
from hqrecog.core.recognize.decision import COLOURS, DETAILS, POOR_FIT, PRINT

SAMPLES = Path(__file__).parents[1] / "sample_data" / "signs"
FRAMES = 4  # photos of each physical German sign, one after another
FIRST_DRAW = 100  # of labels left out; the benchmarks' draws come before it
SAME = 60  # 8-bit levels: drawings that nowhere differ by more, at a quarter of the working size, are one thing
# Photos a label, the share of labels that get them, and the labels kept (or, below 0, left out).
ADDED = (1, 0.5), (3, 0.3), (5, 1, -5), (6, 0.25), (2, 1, -7), (7, 0.4), (9, 0.2)
ADDED_TO_SIGNS = *ADDED, (20, 0.3), (30, 1, -7), (8, 1, 4), (40, 1), (4, 1)
TURNS = (np.fliplr, np.flipud, np.rot90, lambda image: np.rot90(image, 2))


class Trial(NamedTuple):
    model: Model
    cases: list
    fault: str | None = None  # the test that should refuse every case
    strangers: str = DETAILS  # or else, the one that should refuse labels that the model lacks


@cache
def _templates(data, name):
    return protocols.drawings(protocols.catalogues(data)[name] / "templates")


@cache
def _model(data, name):
    return hqrecog.train(_templates(data, name), rotate=protocols.rotates(name))


def _photos(data, name, count, draw=0):
    cases = protocols.boxed(data, name, 0)
    return [cases[index] for index in np.random.default_rng(draw).permutation(len(cases))[:count]]


@cache
def _thumbnail(path):
    case = protocols.on_ground(path, None, margin=0)
    return np.asarray(Image.fromarray(case.pixels).resize((10, 10), Image.Resampling.BOX), int)


def _strange(thumbnail, drawings):
    return all(np.abs(thumbnail - _thumbnail(path)).max() > SAME for path in drawings.values())


def _spoilt(cases, data, seed):
    """Each case hidden, defaced, relit, tilted, grey or unboxed."""
    changes = [partial(protocols.hidden, share=share, data=data) for share in (0.05, 0.1, 0.15)]
    changes += [partial(protocols.defaced, kind=kind) for kind in ("stickers", "scribble", "shadow", "branches")]
    changes += [partial(protocols.relit, kind=kind) for kind in ("dark", "faded", "overexposed")]
    changes += [protocols.tilted, protocols.grey, protocols.grey]
    rng = np.random.default_rng(seed)
    return [changes[rng.integers(len(changes))](_cropped(case), rng) for case in cases]


def _cropped(case):
    """Without the parts of a large scene that are far from the box."""
    x1, y1, x2, y2 = case.box
    left, top = max(2 * x1 - x2, 0), max(2 * y1 - y2, 0)
    return case._replace(
        pixels=case.pixels[top : 2 * y2 - y1, left : 2 * x2 - x1], box=(x1 - left, y1 - top, x2 - left, y2 - top)
    )


def plain(data, name, count):
    return Trial(_model(data, name), _photos(data, name, count))


def spoilt(data, name, count):
    return Trial(_model(data, name), _spoilt(_photos(data, name, count, 1), data, 11))


def hidden(data, name, count):
    return Trial(
        _model(data, name),
        apply(protocols.hidden, list(map(_cropped, _photos(data, name, count, 2))), 0.25, data, seed=12),
    )


def vandalised(data, name, scribbled):
    cases = protocols.large(protocols.boxed(data, name, 0))[scribbled::2]
    change = partial(protocols.defaced, kind="scribble") if scribbled else protocols.stickered
    return Trial(_model(data, name), apply(change, cases, seed=14))


def unboxed(data, name, count):
    return Trial(_model(data, name), apply(protocols.unboxed, _photos(data, name, count, 3)))


def part(data, name, count, draw, labels=None):
    """A model with a sixth of the labels left out, or with only that many; up to `count` strangers, and others."""
    templates, draw = _templates(data, name), FIRST_DRAW + draw
    kept = (
        protocols.few(list(templates), labels, draw)
        if labels
        else set(templates) - protocols.left_out(list(templates), draw)
    )
    cases = _photos(data, name, None, draw)
    cases = [
        c
        for own in (False, True)
        for c in [case for case in cases if (case.label in kept) == own][: count // (1 + own)]
    ]
    cases[::6] = _spoilt(cases[::6], data, draw)
    return Trial(hqrecog.train({label: templates[label] for label in kept}, rotate=protocols.rotates(name)), cases)


def relatives(data, name, count, number):
    """One label with two unrelated ones, and as strangers only photos of the labels that are most like it."""
    templates, model = _templates(data, name), _model(data, name)
    near = [model.labels[image] for image in committee_of(model).members[0].neighbours.rivals(number)[:3]]
    kept = {model.labels[number]} | protocols.few(
        [label for label in templates if label not in near], number % 3, number
    )
    cases = _photos(data, name, None, number)
    cases = [c for labels in (near, kept) for c in [case for case in cases if case.label in labels][:count]]
    return Trial(hqrecog.train({label: templates[label] for label in kept}), cases)


def added(data, name, count, share, labels=None):
    """Photos are added to a share of the labels, a few wrongly filed. With `labels`, the others are strangers."""
    templates, cases, draw = _templates(data, name), protocols.boxed(data, name, 0), FIRST_DRAW + count
    side = [index // FRAMES % 2 if name == "signs" else index % 2 for index in range(len(cases))]
    taught, tested = ([case for case, at in zip(cases, side, strict=True) if at == half] for half in (0, 1))
    kept = (
        protocols.few(list(templates), labels if labels > 0 else len(templates) + labels, draw)
        if labels
        else set(templates)
    )
    taught = protocols.some_of_each(
        [case for case in taught if case.label in kept], count, draw, share, 0.04 * (len(kept) > 5)
    )
    tested = [
        tested[at] for at in np.random.default_rng(draw).permutation(len(tested))[: 600 if name == "signs" else 200]
    ]
    tested[::5] = _spoilt(tested[::5], data, draw)
    tested[1::10] = apply(protocols.hidden, list(map(_cropped, tested[1::10])), 0.25, data, seed=draw)
    return Trial(with_photos(hqrecog.train({label: templates[label] for label in kept}), taught)[0], tested)


def recoloured(data, name, count):
    templates = _templates(data, name)
    cases = [protocols.on_ground(path, label) for label, path in templates.items()] + _photos(data, name, count, 4)
    cases = apply(protocols.recoloured, [case for case in cases if protocols.colourful(templates[case.label])], seed=13)
    twins = {
        label
        for label, path in templates.items()
        for turn in (1, 2)
        if not _strange(np.roll(_thumbnail(path), turn, 2), templates)
    }
    return Trial(_model(data, name), [case for case in cases if case.label not in twins], COLOURS)


def turned(data, name, count):
    """Objects mirrored or turned, where that makes none of the drawings."""
    templates, cases = _templates(data, name), []
    clean = [protocols.on_ground(path, label) for label, path in templates.items()]
    for number, case in enumerate(map(_cropped, 2 * clean + _photos(data, name, count, 5))):
        turn, inside = TURNS[(number + number // len(clean)) % len(TURNS)], np.zeros(case.pixels.shape[:2], np.uint8)
        inside[case.box[1] : case.box[3], case.box[0] : case.box[2]] = 1
        if _strange(turn(_thumbnail(templates[case.label])), templates):
            cases.append(case._replace(pixels=turn(case.pixels), box=Image.fromarray(turn(inside)).getbbox()))
    return Trial(_model(data, name), cases, DETAILS)


def blanks(data, name):
    """Each drawing in one of its own colours, within its outline or as a rectangle."""
    templates, rng, cases = _templates(data, name), np.random.default_rng(15), []
    for number, (label, path) in enumerate(list(templates.items())[:40]):
        case = protocols.on_ground(path, label, ground := tuple(rng.integers(40, 220, 3).tolist()))
        pixels, inside = case.pixels.copy(), np.abs(case.pixels - np.array(ground)).max(axis=2) > 0
        x1, y1, x2, y2 = case.box
        inside[y1:y2, x1:x2] |= bool(number % 2)
        pixels[inside] = rng.choice(case.pixels[(y1 + y2) // 2, x1 + 12 : x2 - 12]) if x2 - x1 > 24 else ground
        cases.append(case._replace(pixels=pixels, box=case.box if number % 3 else None))
    return Trial(_model(data, name), cases, POOR_FIT)


def background(data, name, count):
    cases = subset(protocols.backgrounds(data, 0, 12), count) + subset(
        protocols.backgrounds(data, 0, 5, 320), count // 2
    )
    return Trial(_model(data, name), cases, POOR_FIT)


def _neighbours(data, rng, labels):
    """Some of the large German catalogue, whose neighbouring numbers are near twins, and others from among them."""
    paths = list(protocols.drawings(data / "signs" / "catalogue").items())
    paths = [paths[at] for at in (rng.integers(len(paths)) + rng.permutation(2 * labels + 20)) % len(paths)]
    kept = dict(paths[:labels])
    return kept, {label: path for label, path in paths[labels:] if _strange(_thumbnail(path), kept)}


def simulated(data, draw, labels):
    """Signs of the large catalogue: clean, and as poor photos."""
    kept, others = _neighbours(data, rng := np.random.default_rng(draw), labels)
    cases = protocols.simulated(kept, data, 70, draw) + protocols.simulated(others, data, 60, draw)
    cases[::3] = _spoilt(cases[::3], data, draw)
    for number, (label, path) in enumerate([*kept.items(), *others.items()]):
        case = protocols.on_ground(path, label, tuple(rng.integers(256, size=3).tolist()), int(rng.integers(32, 120)))
        cases += [case._replace(box=case.box if number % 2 else None)]
        cases += [protocols.hidden(case, rng, rng.uniform(0.02, 0.2), data)] * (label in kept)
    return Trial(hqrecog.train(kept), cases)


def _good_photo(path, label, rng, data):
    """A drawing as a good camera shows it. Half of them have something small on them."""
    case = protocols.on_ground(path, label, tuple(rng.integers(256, size=3).tolist()), int(rng.integers(40, 130)))
    if label and rng.random() < 0.5:
        kind = rng.choice(["stickers", "scribble", "patch"])
        case = (
            protocols.hidden(case, rng, rng.uniform(0.01, 0.12), data)
            if kind == "patch"
            else protocols.defaced(case, rng, kind)
        )
    care = rng.random() ** 2
    image = Image.fromarray(case.pixels).rotate(rng.normal(0, 4 * care), Image.Resampling.BICUBIC)
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(1.5 * care))) * (1 - 0.6 * care)
    pixels = (pixels + rng.normal(0, 5 * care, pixels.shape)).clip(0, 255).astype(np.uint8)
    return case._replace(pixels=pixels, box=case.box if rng.random() < 0.7 else None)


def _altered(path, folder, rng):
    """A relative of a drawing: a part of its middle is mirrored or upside down."""
    with Image.open(path) as file:
        drawing = file.convert("RGBA")
    centre, half = rng.uniform(0.36, 0.64, 2) * drawing.size, rng.uniform(0.1, 0.2, 2) * drawing.size
    box = np.concatenate([centre - half, centre + half]).astype(int).tolist()
    drawing.paste((ImageOps.mirror, ImageOps.flip)[rng.integers(2)](drawing.crop(box)), box)
    drawing.save(target := folder / f"{rng.integers(1 << 60)}.png")
    return target


def twins(data, scratch, draw, labels):
    """Good photos of drawings and of their near relatives."""
    rng = np.random.default_rng(draw)
    pool = (protocols.drawings(SAMPLES), _templates(data, "signs"), _neighbours(data, rng, labels)[0])[draw % 3]
    kept = {label: pool[label] for label in sorted(protocols.few(list(pool), min(labels, len(pool)), draw))}
    chosen = rng.choice(list(kept), 40 + 5 * labels).tolist()
    relatives = [
        path for label in chosen[::2] if _strange(_thumbnail(path := _altered(kept[label], scratch, rng)), kept)
    ]
    cases = [_good_photo(kept[label], label, rng, data) for label in chosen]
    return Trial(hqrecog.train(kept), cases + [_good_photo(path, None, rng, data) for path in relatives])


def faint_twins(data, scratch, draw):
    """Good photos of a few drawings, each of which has a twin that differs only by a pale patch."""
    rng, pool = np.random.default_rng(draw), _templates(data, "signs") if draw % 2 else protocols.drawings(SAMPLES)
    kept = {label: pool[label] for label in sorted(protocols.few(list(pool), 8, draw))}
    for label, path in list(kept.items()):
        with Image.open(path) as file:
            pixels = np.array(file.convert("RGBA"))
        (top, left), (bottom, right) = (
            np.array([rng.uniform(0.3, 0.5, 2), rng.uniform(0.7, 0.85, 2)]) * pixels.shape[:2]
        ).astype(int)
        pixels[top:bottom, left:right, :3] = pixels[top:bottom, left:right, :3] * rng.uniform(0.72, 0.88)
        Image.fromarray(pixels).save(kept.setdefault(f"{label} shaded", scratch / f"{draw}-{label}.png"))
    return Trial(hqrecog.train(kept), [_good_photo(path, label, rng, data) for label, path in 12 * list(kept.items())])


def plain_shapes(data, scratch, draw):
    """Shapes of one colour on light and dark screens; strangers have other colours or, in odd draws, outlines."""
    rng, outlines = np.random.default_rng(draw), [(3, 0), (3, 60), (4, 0), (4, 45), (5, 0), (6, 0), (40, 0)]

    def shape(outline, colour):
        image, path = Image.new("RGBA", (128, 128)), scratch / f"shape-{rng.integers(1 << 60)}.png"
        fill = ImageColor.getrgb(f"hsv({int(colour[0]) % 360},{int(colour[1])}%,{int(colour[2])}%)")
        ImageDraw.Draw(image).regular_polygon((64, 64, 62), *outline, fill=fill)
        image.save(path)
        return path

    def shot(outline, colour, label):
        ground = (int(rng.choice([25, 40, 240, 255])),) * 3
        case = protocols.on_ground(shape(outline, colour), label, ground, int(rng.integers(16, 64)))
        pixels = case.pixels.copy()
        pixels[0, 0] = 255, 0, 0  # the screen has colour, even where the shape has none
        return case._replace(pixels=pixels)

    outlines = [outlines[at] for at in rng.permutation(len(outlines))]
    colours = rng.uniform((0, 45, 60), (360, 95, 98), (3, 3))
    drawn, cases = dict(enumerate(zip(outlines, colours[: 1 + draw % 3], strict=False))), []
    for label, (outline, colour) in (12 // len(drawn)) * list(drawn.items()):
        cases.append(shot(outline, (colour + rng.normal(0, (4, 3, 3))).clip((-360, 0, 0), (720, 100, 100)), str(label)))
        other = rng.uniform((colour[0] + 35, 45, 60), (colour[0] + 325, 95, 98))
        other[1] *= rng.random() < 0.7  # or greyed
        cases.append(
            shot(outlines[rng.integers(3, len(outlines))], colour, None) if draw % 2 else shot(outline, other, None)
        )
    model = hqrecog.train({str(label): shape(*each) for label, each in drawn.items()})
    return Trial(model, cases, strangers=DETAILS if draw % 2 else COLOURS)


def lettering(data, scratch, draw, labels):
    (folder := scratch / f"lettering-{draw}").mkdir()
    first, *hands = lettered(folder, draw)
    kept = {label: first[label] for label in sorted(protocols.few(list(first), min(labels, len(first) - 4), draw))}
    rng = np.random.default_rng(draw)
    cases = [
        protocols.on_ground(path, label, side=int(rng.integers(50, 160)), margin=0)
        for hand in hands
        for label, path in hand.items()
    ]
    return Trial(hqrecog.train(kept), cases + protocols.simulated(hands[0], data, 40, draw))


def taught_lettering(data, scratch, draw):
    """A few labels get photos by the same hands in which all are then photographed."""
    (folder := scratch / f"taught-{draw}").mkdir()
    (first, *hands), rng = lettered(folder, FIRST_DRAW + draw), np.random.default_rng(draw)

    def photos():
        shots = ((label, _good_photo(path, None, rng, data)) for hand in hands for label, path in hand.items())
        return [case._replace(label=label) for label, case in shots]

    taught = protocols.some_of_each([case for case in photos() if case.box], 1 + draw % 3, draw, (0.25, 0.5)[draw % 2])
    return Trial(with_photos(hqrecog.train(first), taught)[0], photos())


def spun(data, draw):
    """Signs of the large catalogue, as poor photos at any angle, for a model that allows that."""
    kept, others = _neighbours(data, rng := np.random.default_rng(FIRST_DRAW + draw), (20, 6)[draw % 2])

    def at_any_angle(paths):
        return protocols.simulated(paths, data, 50, draw, roll=180)

    cases = at_any_angle(kept) + at_any_angle({x: others[x] for x in rng.permutation(list(others))[:10].tolist()})
    return Trial(hqrecog.train(kept, rotate=True), cases)


def marks(data, draw, clutter=False):
    drawings, cases = marked(data, draw)
    if clutter:
        return Trial(hqrecog.train(drawings), protocols.backgrounds(data, 0, 12, 200)[draw::12], POOR_FIT)
    return Trial(hqrecog.train(drawings), cases)


def plates(data, scratch, draw):
    (folder := scratch / f"plates-{draw}").mkdir()
    (first, *makers), rotate = plated(folder, draw), bool(draw % 2)
    cases = [x for n, own in enumerate(makers) for x in protocols.simulated(own, data, 24, n, 180 if rotate else 7)]
    return Trial(hqrecog.train(dict(list(first.items())[1:]), rotate=rotate), cases)


def captions(data, draw, greyed=False):
    drawings, own, others, grey = captioned(draw)
    model = hqrecog.train(drawings)
    return Trial(model, grey, COLOURS) if greyed else Trial(model, own + others, strangers=PRINT)


def paper(data, draw):
    """The paper's settings, on real boxes and on registered drawings, with some labels left out."""
    real = draw % 3 == 0
    templates = protocols.drawings(data / "signs" / "templates-triangular" if real else SAMPLES)
    kept = {label: templates[label] for label in protocols.few(list(templates), len(templates) - draw // 3, draw)}
    rng, cases = np.random.default_rng(draw), protocols.photos(data, "photos-triangular.csv", 0)[draw // 3 :: 3] * real
    for label, path in templates.items():
        clean = protocols.on_ground(path, label, margin=0)
        noisy = clean.pixels * rng.uniform(0.3, 1) + rng.normal(0, rng.uniform(0, 8), clean.pixels.shape)
        clean = clean._replace(pixels=noisy.clip(0, 255).astype(np.uint8))
        cases += [clean, *(protocols.hidden(clean, rng, share, data) for share in (0.02, 0.05, 0.1))]
    return Trial(hqrecog.train(kept, paper=True), cases)


def paper_background(data):
    return Trial(
        hqrecog.train(data / "signs" / "templates-triangular", paper=True), protocols.backgrounds(data, 0, 6), POOR_FIT
    )


def views(data, scratch, name, draw, share, fault=None):
    """Alternate training views of a share of the labels, and the views between of all of them, some spoilt."""
    folder, source = scratch / f"{name}-{draw}", data / name / "train"
    labels = sorted(path.name for path in source.iterdir())
    for label in protocols.few(labels, max(round(share * len(labels)), 1), draw):
        (folder / label).mkdir(parents=True)
        for path in sorted((source / label).iterdir())[::2]:
            (folder / label / path.name).symlink_to(path)
    trained = {(path.parent.name, path.stem) for path in folder.glob("*/*")}
    cases = subset([case for case in protocols.views(source) if (case.label, case.view) not in trained], 180)
    if name == "objects":
        cases[::2] = apply(protocols.cluttered, cases[::2], data, seed=draw)
    else:
        cases[::3], cases[1::3] = (
            apply(protocols.blocked, cases[::3], data, seed=draw),
            apply(protocols.noisy, cases[1::3], seed=draw),
        )
    return Trial(hqrecog.train(folder), protocols.backgrounds(data, 0, 2) if fault else cases, fault)


def trials(data: Path, scratch: Path):
    """For each trial: the catalogue whose photos it uses, its name and what makes it."""
    found = []

    def add(catalogue, make, *args):
        found.append(
            (
                catalogue,
                "-".join(map(str, (make.__name__, *(x for x in args if x != scratch)))),
                partial(make, data, *args),
            )
        )

    for name in protocols.catalogues(data):
        times = 6 if name == "signs" else 1
        for make, count in ((plain, 1000 if times == 1 else 2000), (spoilt, 200 * times), (hidden, 60 * times**2)):
            add(name, make, name, count)
        for make in (recoloured, background) if protocols.rotates(name) else (recoloured, turned, background):
            add(name, make, name, 70 * times)
        for draw in range(2 * times):
            add(name, part, name, 90 + 10 * times, draw)
        for draw in range(3 * times):
            add(name, part, name, 50 + 10 * times, draw, (1, 3, 5)[draw % 3])
    for number in range(len(_templates(data, "signs"))):
        add("signs", relatives, "signs", 60, number)
    for name in ("signs", "china", "mahjong", "logos", "products"):
        add(name, blanks, name)
        for settings in ADDED_TO_SIGNS if name == "signs" else ADDED:
            add(name, added, name, *settings)
    add("signs", unboxed, "signs", 400)
    for scribbled in (0, 1):
        add("signs", vandalised, "signs", scribbled)
    for draw in range(9):
        add("simulated", simulated, draw, (40, 12, 3)[draw % 3])
        add("simulated", faint_twins, scratch, draw)
        add("signs", paper, draw)
    for draw in range(16):
        add("simulated", twins, scratch, draw, (43, 43, 43, 4)[draw % 4])
        add("lettering", lettering, scratch, draw, (30, 30, 30, 3)[draw % 4])
    for draw in range(12):
        add("lettering", taught_lettering, scratch, draw)
        add("plates", plates, scratch, draw)
        add("marks", marks, draw)
        add("marks", marks, draw, True)
    for draw in range(4):
        add("simulated", spun, draw)
    add("signs", paper_background)
    for name in ("objects", "faces"):
        for draw, (share, fault) in enumerate(((1, None), (0.7, None), (0.15, None), (0.05, None), (0.5, POOR_FIT))):
            add(name, views, scratch, name, draw, share, fault)
    for draw in range(48):
        add("shapes", plain_shapes, scratch, draw)
        add("captions", captions, draw)
        add("captions", captions, draw, True)
    return found
