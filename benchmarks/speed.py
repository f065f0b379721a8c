"""The speed tables. Each of our figures stands beside its peer's, from the same run."""

import compileall
import csv
import io
import random
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import hqrecog
from benchmarks import protocols
from benchmarks.accuracy import catalogue_names
from benchmarks.timing import best_time, print_table, run_process
from hqrecog.api.models import committee_of
from hqrecog.core.detect.boxes import overlaps
from hqrecog.core.detect.scoring import HIT
from hqrecog.core.hq.eigenspace import masked, normalise
from hqrecog.core.imaging.resample import cut
from hqrecog.core.profile import PAPER, PAPER_STAGES
from hqrecog.core.recognize.pipeline import BATCH
from tests import oracle

HQRECOG = (sys.executable, "-m", "hqrecog")
PEER = (sys.executable, "-m", "benchmarks.peers")
ROOT = Path(__file__).parents[1]
PHOTOS, RACED, MANY_PHOTOS, MANY_VIEWS, MANY_LABELS = 2000, 40_000, 100_000, 7200, 5000
RELEASE = "8806065"  # the commit of release 0.1.0


def _by_turns(calls, rounds):
    """The quickest run of each call. They take turns, so that a busy spell of a shared machine slows all alike."""
    runs = [{name: call() for name, call in calls.items()} for _ in range(rounds)]
    return {name: min(each[name] for each in runs) for name in calls}


def _csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def _table(path: Path, data: Path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"path": data / "signs" / row["path"]} for row in rows)
    return path


def _tracks(data: Path, parity):
    return [
        row for row in protocols.rows(data / "signs" / "photos.csv") if int(Path(row["path"]).stem[:5]) % 2 == parity
    ]


def chain(data: Path):
    """Q, HS, HL and GM at the paper's size, on one thread, on real photos of triangles."""
    from sklearn.linear_model import HuberRegressor
    from statsmodels.api import RLM

    model = hqrecog.train(ROOT / "sample_data" / "signs", paper=True, components=21)
    space, cases = model.galleries[0].families[0], protocols.photos(data, "photos-triangular.csv", count=2 * BATCH)
    samples = np.stack([cut(case.pixels, case.box, space.mask.shape) for case in cases])
    ours, basis = committee_of(model).members[0].chain(0), space.basis.astype(float)
    values = (normalise(masked(samples[::12], space.mask))[0] - space.mean).astype(float)
    design = np.ascontiguousarray(basis.reshape(len(basis), -1).T) * len(basis[0].ravel()) ** 0.5
    targets = values.reshape(len(values), -1) * len(design) ** 0.5  # scikit-learn advises unit scale

    def run():
        return [ours.run(PAPER_STAGES, batch) for batch in np.split(samples, 2)]

    def timed(solve, inputs):
        return lambda: best_time(lambda: list(map(solve, inputs)), 1) / len(inputs)

    huber = partial(HuberRegressor, fit_intercept=False, alpha=0)
    calls = {
        "hqrecog": lambda: best_time(run, 1) / len(samples),
        "Plain float64 loop, same tolerance": timed(lambda v: oracle.chain(basis, v, PAPER.tolerance), values),
        "`HuberRegressor`, its own tolerance": timed(lambda y: huber().fit(design, y), targets),
        "`HuberRegressor`, at 0.001": timed(lambda y: huber(tol=PAPER.tolerance).fit(design, y), targets),
        "`RLM`, its own tolerance": timed(lambda y: RLM(y, design).fit(), targets[::4]),
        "`RLM`, at 0.001": timed(lambda y: RLM(y, design).fit(tol=PAPER.tolerance, conv="coefs"), targets[::4]),
    }
    with warnings.catch_warnings(action="ignore"):
        seconds = _by_turns(calls, 9)
    rows = [[name, 1e3 * each, each / seconds["hqrecog"]] for name, each in seconds.items()]
    print_table(["The chain at the paper's size", "ms an image", "Times ours"], rows)


def _photos(data: Path):
    """The odd tracks, in random order: photos of one label that follow each other would share more of the work."""
    return random.Random(0).sample(_tracks(data, 1), PHOTOS)


def recognize(data: Path, scratch: Path):
    signs, rows = data / "signs", _photos(data)
    table, names = _table(scratch / "photos.csv", data, rows), {x.stem: k for k, x in catalogue_names(data).items()}
    even = _table(scratch / "even.csv", data, _tracks(data, 0))

    def trained(name, *sources):
        run_process([*HQRECOG, "train", *sources, "-o", scratch / name])
        return [*HQRECOG, "recognize", "--format", "csv", "--boxes", table, "-m", scratch / name]

    plain = trained("signs.h5", signs / "templates")
    calls = {
        "`recognize --no-masks`": [*plain, "--no-masks"],
        "`matchTemplate`, with its training": [*PEER, "template", signs / "templates", table],
    }
    others = {
        "HOG and LDA, with its training": [*PEER, "hog", signs / "templates", table],
        "`EigenFaceRecognizer`, with its training": [*PEER, "eigenfaces", signs / "templates", table],
        "`recognize` with masks": [*plain, "--masks", scratch / "masks"],
        "with the even tracks added": [*trained("taught.h5", signs / "templates", even), "--no-masks"],
        "with the 483-sign catalogue": [*trained("all.h5", signs / "catalogue"), "--no-masks"],
    }
    runs = _by_turns({name: partial(run_process, argv, ROOT, cores=1) for name, argv in calls.items()}, 2)
    runs |= {name: run_process(argv, ROOT, cores=1) for name, argv in others.items()}
    ours, lines = runs["`recognize --no-masks`"].seconds, []
    for name, usage in runs.items():
        found = [row.get("best") or row["label"] for row in _csv(usage.stdout)]
        share = 100 * np.mean([names.get(label, label) == row["label"] for label, row in zip(found, rows, strict=True)])
        lines.append([name, share, usage.seconds, usage.seconds / ours, usage.peak_mb])
    print_table([f"{PHOTOS:,} photos, one core", "Right %", "Seconds", "Times ours", "Peak MB"], lines)


def race(data: Path, scratch: Path):
    """From the drawings to the names of many photos, on one core."""
    drawings, table = data / "signs" / "templates", _table(scratch / "t.csv", data, _photos(data) * (RACED // PHOTOS))
    steps = ["train", drawings], ["recognize", "--boxes", table, "--format", "csv", "--no-masks"]
    ours = sum(run_process([*HQRECOG, *step], scratch, cores=1).seconds for step in steps)
    its = run_process([*PEER, "cnn", drawings, table], ROOT, cores=1).seconds
    print_table(
        [f"Training and {RACED:,} photos", "Seconds", "Times ours"], [["hqrecog", ours, 1], ["CNN", its, its / ours]]
    )


def large(data: Path, scratch: Path):
    """Ten times the usual sizes. The many labels are the large catalogue's, turned and recoloured."""
    sources = sorted((data / "signs" / "catalogue").glob("*.png"))
    (folder := scratch / "labels").mkdir()
    for number in range(MANY_LABELS):
        variant, source = divmod(number, len(sources))
        with Image.open(sources[source]) as image:
            pixels = np.rot90(np.asarray(image.convert("RGBA")), variant // 3)[..., [*np.roll([0, 1, 2], variant), 3]]
        Image.fromarray(pixels).save(folder / f"{number}.png", compress_level=1)
    run_process([*HQRECOG, "train", data / "signs" / "templates"], scratch)
    rows, call = _photos(data), ["recognize", "--format", "csv", "--no-masks", "--boxes"]
    runs = {
        f"`recognize`, {MANY_PHOTOS:,} photos": [
            *call,
            _table(scratch / "t.csv", data, rows * (MANY_PHOTOS // PHOTOS)),
        ],
        f"`train`, {MANY_LABELS:,} labels": ["train", folder, "-o", "many.h5"],
        "`recognize` with them, 500 photos": [*call, _table(scratch / "few.csv", data, rows[:500]), "-m", "many.h5"],
        "`detect` with them, one scene": ["detect", protocols.scenes(data, 1)[0][0], "-m", "many.h5"],
    }
    lines = ([name, *run_process([*HQRECOG, *argv], scratch)[:2]] for name, argv in runs.items())
    print_table(["On all cores", "Seconds", "Peak MB"], lines)


def single(data: Path, scratch: Path):
    """One call at a time, from the shell and from Python."""
    compileall.compile_dir(ROOT / "hqrecog", quiet=1)  # as pip does when it installs
    model = hqrecog.train(data / "signs" / "templates")
    hqrecog.save(model, scratch / "one.h5")
    photo = data / "signs" / protocols.rows(data / "signs" / "photos.csv")[2]["path"]
    with Image.open(photo) as small:
        small.resize((8000, 6000)).save(scratch / "large.jpg")
    call = [*HQRECOG, "recognize", "-m", scratch / "one.h5", "--masks", scratch / "masks"]
    calls = {
        "Importing numpy, h5py, PIL.Image and click": [sys.executable, "-c", "import numpy, h5py, PIL.Image, click"],
        "`recognize`, one photo": [*call, photo],
        "with `--sheet`": [*call, photo, "--sheet", scratch / "one.png"],
        "one 48-megapixel JPEG": [*call, scratch / "large.jpg"],
        "`--help`": [*HQRECOG, "--help"],
    }
    runs = _by_turns({name: partial(run_process, argv) for name, argv in calls.items()}, 9)
    least = next(iter(runs.values())).seconds
    print_table(
        ["One process", "Seconds", "Times the imports", "Peak MB"],
        [[k, v.seconds, v.seconds / least, v.peak_mb] for k, v in runs.items()],
    )
    from benchmarks.peers import PEERS, read_drawings

    clean = protocols.photos(data, count=500)
    hidden = protocols.apply(protocols.hidden, clean, 0.25, data)
    peers = {name: PEERS[name](read_drawings(data / "signs" / "templates")) for name in ("template", "hog")}
    calls = {
        "`recognize_many`": lambda: list(hqrecog.recognize_many(model, [case[:2] for case in clean])),
        "with 25% hidden": lambda: list(hqrecog.recognize_many(model, [case[:2] for case in hidden])),
        "with no boxes": lambda: list(hqrecog.recognize_many(model, [(case.pixels, None) for case in clean])),
        "`recognize`, one at a time": lambda: [hqrecog.recognize(model, *case[:2]) for case in clean],
        "`matchTemplate`": lambda: [peers["template"].predict(*case[:2]) for case in clean],
        "HOG and LDA": lambda: [peers["hog"].predict(*case[:2]) for case in clean],
    }
    seconds = _by_turns({name: partial(best_time, call, 1) for name, call in calls.items()}, 2)
    print_table(["From Python, one thread", "ms a photo"], [[k, 1e3 * v / len(clean)] for k, v in seconds.items()])


def train(data: Path, scratch: Path):
    """The many views are the objects' own, with their channels exchanged and mirrored to make more labels."""
    sources = sorted((data / "objects").glob("*/*/*.png"))
    for number in range(MANY_VIEWS):
        variant, source = number // len(sources), sources[number % len(sources)]
        target = scratch / "views" / f"{source.parent.name}-{variant}" / source.name
        target.parent.mkdir(parents=True, exist_ok=True)
        with Image.open(source) as image:
            pixels = np.roll(np.asarray(image.convert("RGB")), variant, axis=2)
        Image.fromarray(pixels[:, :: 1 if variant < 3 else -1]).save(target, compress_level=1)
    rows = []
    for name, folder in (
        ("43 signs", data / "signs" / "templates"),
        ("483 signs", data / "signs" / "catalogue"),
        (f"{MANY_VIEWS:,} views of 128×128", scratch / "views"),
    ):
        usage = run_process([*HQRECOG, "train", folder, "-o", scratch / "trained.h5"])
        rows.append([name, usage.seconds, usage.peak_mb, (scratch / "trained.h5").stat().st_size / 1e6])
    even, odd = _tracks(data, 0), _tracks(data, 1)
    for name, sources in (
        (
            f"43 signs and {len(even):,} photos",
            [data / "signs" / "templates", _table(scratch / "even.csv", data, even)],
        ),
        ("`--add` of one more", ["--add", _table(scratch / "one.csv", data, odd[:1])]),
    ):
        usage = run_process([*HQRECOG, "train", *sources, "-o", scratch / "taught.h5"])
        rows.append([name, usage.seconds, usage.peak_mb, (scratch / "taught.h5").stat().st_size / 1e6])
    print_table(["`train`", "Seconds", "Peak MB", "Model MB"], rows)


def _counts(usage, scenes):
    rows, hits = _csv(usage.stdout), 0
    for path, signs in scenes:
        for label, box in signs:
            own = [(label, protocols.box_of(x)) for x in rows if (x["path"], x["label"]) == (str(path), label)]
            hits += overlaps(protocols.boxes_of(own), np.array(box)).max(initial=0) >= HIT
    return f"{hits} of {sum(len(signs) for _, signs in scenes)}, {len(rows) - hits} false"


def detect(data: Path, scratch: Path):
    drawings, scenes = data / "signs" / "templates", protocols.scenes(data, 1)[::4]
    (old := scratch / "release").mkdir()
    subprocess.run(
        ["tar", "-x"], input=subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT), cwd=old, check=True
    )
    call, folders = [*HQRECOG, "detect", "--format", "csv"], {"`detect`": scratch, "Release 0.1.0": old}
    for folder in folders.values():  # `python -m` looks in the current folder first
        run_process([*HQRECOG, "train", drawings], folder)
    argv = [*call, *(path for path, _ in scenes)]
    runs = _by_turns({name: partial(run_process, argv, folder, cores=1) for name, folder in folders.items()}, 2)
    lines = [[name, _counts(x, scenes), x.seconds / len(scenes), x.peak_mb] for name, x in runs.items()]
    table = _table(scratch / "scenes.csv", data, [{"path": path} for path, _ in scenes[::3]])
    usage = run_process([*PEER, "detector", drawings, table], ROOT, cores=1)
    lines.append(
        ["Multi-scale `matchTemplate`", _counts(usage, scenes[::3]), usage.seconds / len(scenes[::3]), usage.peak_mb]
    )
    with Image.open(scenes[0][0]) as scene:
        scene.resize((4000, 3000)).save(scratch / "twelve.jpg")
    lines.append(["`detect`, one 12-megapixel photo", None, *run_process([*call, "twelve.jpg"], scratch, cores=1)[:2]])
    print_table(["Street scenes, one core", "Found", "Seconds a scene", "Peak MB"], lines)
