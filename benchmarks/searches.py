"""The scenes that calibration searches. Streets come from the tuning half only."""

from functools import partial
from pathlib import Path

import numpy as np

import hqrecog
from benchmarks import protocols
from benchmarks.accuracy import catalogue_names
from benchmarks.adding import with_photos
from benchmarks.gathering import Gathered, gather_scenes
from benchmarks.screens import pages, screens
from benchmarks.trials import FIRST_DRAW, views
from hqrecog.core.recognize.decision import LETTERS
from hqrecog.io.images import read_image

SCREENS = 32  # catalogues that are drawn, each with a few screens
CONTRIVED = "foreign", "hung"  # scenes whose clutter teaches its test, but does not set the bar
OTHER_CLUTTER = "clutter that teaches only its own test"


def _named(catalogue, name, tables):
    return [Gathered(catalogue, f"{name}-{number}", *each) for number, each in enumerate(tables) if each]


def _signs(data):
    return hqrecog.train(data / "signs" / "templates")


def _streets(data, half):
    return _named("signs", f"scenes-{half}", gather_scenes(_signs(data), protocols.scenes(data, 0)[half::2]))


def _filmed(data, half, zoom):
    """As video shows them: compressed, and nearer, or further away between black bars."""
    scenes = [protocols.filmed(*scene, zoom) for scene in protocols.scenes(data, 0)[half::2]]
    return _named("signs", f"filmed-{half}-{zoom}", gather_scenes(_signs(data), scenes))


def _changed(data, half, upturned):
    """Upside down, or with red and blue exchanged, a street holds new clutter. Its signs are passed over."""
    scenes = []
    for path, signs in protocols.scenes(data, 0)[half::2]:
        pixels = read_image(path)
        turned = [(label, (x1, len(pixels) - y2, x2, len(pixels) - y1)) for label, (x1, y1, x2, y2) in signs]
        scenes.append((pixels[::-1], turned) if upturned else (pixels[..., ::-1], signs))
    *_, false = gather_scenes(_signs(data), [(np.ascontiguousarray(x), signs) for x, signs in scenes], OTHER_CLUTTER)
    return _named("signs", f"changed-{half}-{upturned}", [false])


def _foreign(data, name, part):
    """Another catalogue's photos, in which every German sign that is found is false."""
    scenes = [(path, []) for path, _ in protocols.scenes_of(data, name)[part::6]]
    return _named(name, f"foreign-{name}-{part}", gather_scenes(_signs(data), scenes, OTHER_CLUTTER, judged=8)[-1:])


def _taught(data, half):
    """Means of photos are softer than drawings, and so are like more of a scene."""
    photos = protocols.some_of_each(protocols.boxed(data, "signs", 0), (2, 10)[half], FIRST_DRAW)
    *_, false = gather_scenes(with_photos(_signs(data), photos)[0], protocols.scenes(data, 0)[half::2], OTHER_CLUTTER)
    return _named("signs", f"taught-scenes-{half}", [false])


def _whole_catalogue(data):
    """Signs of other classes are unlabelled, so what seems false cannot teach a test."""
    names = {label: path.stem for label, path in catalogue_names(data).items()}
    scenes = [(path, [(names[label], box) for label, box in own]) for path, own in protocols.scenes(data, 0) if own]
    return _named("signs", "whole", gather_scenes(hqrecog.train(data / "signs" / "catalogue"), scenes, judged=0))


def _placards(data, part):
    """Some placards are unlabelled too."""
    model = hqrecog.train(data / "catalogues" / "placards" / "templates", rotate=True)
    scenes = protocols.scenes_of(data, "placards")[part::4]
    return _named("placards", f"placards-{part}", gather_scenes(model, scenes, judged=0))


def _hung(data, name, rotate):
    """Another catalogue's photos, pasted into streets."""
    model = hqrecog.train(data / "catalogues" / name / "templates", rotate=rotate)
    scenes = protocols.hung(protocols.boxed(data, name), protocols.scenes(data, 0)[rotate::4], 180 if rotate else 8)
    return _named(name, f"hung-{name}-{rotate}", gather_scenes(model, scenes, OTHER_CLUTTER))


def _screens(data, draw):
    drawings, shots = screens(draw, 3, sorted((data / "signs" / "catalogue").glob("*.png")))
    return _named("screens", f"screens-{draw}", gather_scenes(hqrecog.train(drawings), shots, LETTERS))


def _pages(data, draw):
    drawings, shots = pages(draw, 5)
    return _named("screens", f"pages-{draw}", gather_scenes(hqrecog.train(drawings), shots, LETTERS)[-1:])


def _solids(data, scratch):
    """Alternate training views, and the views between pasted into streets."""
    between, model = (
        protocols.views(data / "objects" / "train")[1::2],
        views(data, scratch, "objects", FIRST_DRAW, 1)[0],
    )
    return _named("objects", "solids", gather_scenes(model, protocols.pasted(between, protocols.scenes(data, 0)[:30])))


def searches(data: Path, scratch: Path):
    """Calls that each give some `Gathered`."""
    found = [partial(_solids, data, scratch), partial(_whole_catalogue, data)]
    found += [partial(job, data, half) for job in (_streets, _taught, _placards) for half in (0, 1)]
    found += [partial(_filmed, data, half, zoom) for half in (0, 1) for zoom in (0.8, 1.25)]
    found += [partial(_changed, data, half, upturned) for half in (0, 1) for upturned in (False, True)]
    found += [partial(_foreign, data, name, part) for name in ("logos", "placards") for part in range(3)]
    found += [
        partial(_hung, data, name, rotate) for name in ("mahjong", "products", "logos") for rotate in (False, True)
    ]
    found += [partial(_pages, data, draw) for draw in range(SCREENS)]
    return found + [partial(_screens, data, draw) for draw in range(SCREENS)]
