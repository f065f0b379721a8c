"""`detect` on streets, screens and placards, each with numbers that were fitted without those scenes."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import hqrecog
from benchmarks import protocols
from benchmarks.adding import with_photos, without
from benchmarks.timing import print_table
from hqrecog.core.detect.detection import detect
from hqrecog.core.detect.scene import Scene
from hqrecog.core.detect.scoring import SceneTally
from hqrecog.core.profile import STRICTNESS
from hqrecog.core.recognize.committee import Committee
from hqrecog.io.images import read_image


def _streets(data, rotate=False):
    return hqrecog.train(data / "signs" / "templates", rotate=rotate), protocols.scenes(data, 1), None


def _hidden(data):
    (model, scenes, _), rng, covered = _streets(data), np.random.default_rng(3), []
    for path, signs in scenes:
        pixels = read_image(path)
        for label, box in signs:
            pixels = protocols.hidden(protocols.Case(pixels, box, label), rng, 0.1, data).pixels
        covered.append((pixels, signs))
    return model, covered, None


def _taught(data):
    model, scenes, _ = _streets(data)
    return with_photos(model, protocols.some_of_each(protocols.boxed(data, "signs", 0), 5))[0], scenes, None


def _whole_catalogue(data):
    names = {row["label"]: Path(row["path"]).stem for row in protocols.rows(data / "signs" / "catalogue.csv")}
    scenes = [(path, [(names[label], box) for label, box in signs]) for path, signs in protocols.scenes(data, 1)]
    return hqrecog.train(data / "signs" / "catalogue"), scenes, None


def _other(data, name):
    model = hqrecog.train(protocols.catalogues(data)[name] / "templates", rotate=protocols.rotates(name))
    return model, protocols.scenes_of(data, name), name


def _solids(data):
    views = protocols.views(data / "objects" / "test")
    return hqrecog.train(data / "objects" / "train"), protocols.pasted(views, protocols.scenes(data, 1)[:40]), None


SETS = {
    "Placards, `--rotate`": partial(_other, name="placards"),
    "Streets, 43 drawings": _streets,
    "Streets, 483 drawings": _whole_catalogue,
    "Streets, `--rotate`": partial(_streets, rotate=True),
    "Streets, 10% of each sign hidden": _hidden,
    "Streets, 5 photos a label added": _taught,
    "Solid objects pasted into streets": _solids,
    "Icons on screens": partial(_other, name="icons"),
    "Emoji on screens": partial(_other, name="emoji"),
}


def measure(model, scenes, left_out=None):
    """The figures of `evaluate --detect`, with the objects that got a wrong name and the median seconds a scene."""
    members, tally, seconds, misnamed = Committee(model, without(left_out)).members, SceneTally(model.labels), [], 0
    for image, objects in scenes:
        pixels, start = image if isinstance(image, np.ndarray) else read_image(image), time.process_time()
        seen = detect(members, Scene(pixels), STRICTNESS, 1, doubtful=True)
        seconds.append(time.process_time() - start)
        instead = [(each.truth, each.found) for each in tally.add(objects, seen) if each.truth and each.found]
        misnamed += sum(found.recognition.label not in (None, truth) for truth, found in instead)
    return tally.report() | {"misnamed": misnamed, "seconds": float(np.median(seconds))}


def _row(data, title):
    found = measure(*SETS[title](data))
    shares = (100 * (found[name] or 0) for name in ("recall", "precision", "average_precision"))
    return [title, found["count"], *shares, found["misnamed"], found["seconds"]]


def table(data: Path):
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(partial(_row, data), SETS))
    print_table(["Scenes", "Objects", "Recall %", "Precision %", "AP %", "Misnamed", "Core seconds a scene"], rows)
