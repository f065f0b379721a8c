"""The speed tables. Each of our figures stands beside its peer's, from the same run."""

import csv
import io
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
from hqrecog.core.hq.eigenspace import masked, normalise
from hqrecog.core.hq.reweighting import TOLERANCE
from hqrecog.core.imaging.resample import cut
from hqrecog.core.profile import PAPER_STAGES
from hqrecog.core.recognize.pipeline import BATCH
from tests import oracle

HQRECOG = (sys.executable, "-m", "hqrecog")
PEER = (sys.executable, "-m", "benchmarks.peers")
ROOT = Path(__file__).parents[1]
PHOTOS, MANY_PHOTOS, MANY_VIEWS = 2000, 50_000, 7200


def _best(*argv, repeats=2, **options):
    return min((run_process(argv, **options) for _ in range(repeats)), key=lambda usage: usage.seconds)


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
    space, cases = model.galleries[0].families[0], protocols.photos(data, "photos-triangular.csv", count=4 * BATCH)
    samples = np.stack([cut(case.pixels, case.box, space.mask.shape) for case in cases])
    ours, basis = committee_of(model).members[0].chain(0), space.basis.astype(float)
    values = (normalise(masked(samples[::12], space.mask))[0] - space.mean).astype(float)
    design = np.ascontiguousarray(basis.reshape(len(basis), -1).T) * len(basis[0].ravel()) ** 0.5
    targets = values.reshape(len(values), -1) * len(design) ** 0.5  # scikit-learn advises unit scale

    def run():
        return [ours.run(PAPER_STAGES, batch) for batch in np.split(samples, 4)]

    seconds = best_time(run) / len(samples)
    rows = [["hqrecog", 1e3 * seconds, None]]
    huber = partial(HuberRegressor, fit_intercept=False, alpha=0)
    for name, solve, inputs in (
        ("Plain float64 loop, same tolerance", lambda v: oracle.chain(basis, v, TOLERANCE), values),
        ("`HuberRegressor`, its own tolerance", lambda y: huber().fit(design, y), targets),
        ("`HuberRegressor`, at 0.001", lambda y: huber(tol=TOLERANCE).fit(design, y), targets),
        ("`RLM`, its own tolerance", lambda y: RLM(y, design).fit(), targets[::4]),
        ("`RLM`, at 0.001", lambda y: RLM(y, design).fit(tol=TOLERANCE, conv="coefs"), targets[::4]),
    ):
        with warnings.catch_warnings(action="ignore"):
            each = best_time(lambda solve=solve, inputs=inputs: list(map(solve, inputs)), 2) / len(inputs)
        rows.append([name, 1e3 * each, each / seconds])
    print_table(["The chain at the paper's size", "ms an image", "Times ours"], rows)
    iterations = np.mean([sum(outcome.fit.iterations for outcome in outcomes) for outcomes in run()])
    count, pixels = len(basis), space.mean.shape[1]
    flops = iterations * pixels * (4 * 3 * count + count * (count + 1))
    square = np.ones((1024, 1024), np.float32)
    peak = 2 * 1024**3 / best_time(lambda: square @ square, 5)
    rows = [[iterations, flops / seconds / 1e9, peak / 1e9]]
    print_table(["Iterations an image", "The chain's GFLOP/s", "A large float32 product's"], rows)


def recognize(data: Path, scratch: Path):
    signs, model = data / "signs", scratch / "signs.h5"
    rows = protocols.subset(protocols.rows(signs / "photos.csv"), PHOTOS)
    table, truth = _table(scratch / "photos.csv", data, rows), [row["label"] for row in rows]
    run_process([*HQRECOG, "train", signs / "templates", "-o", model])
    run_process([*HQRECOG, "train", signs / "catalogue", "-o", scratch / "catalogue.h5"])
    run_process(
        [
            *HQRECOG,
            "train",
            signs / "templates",
            _table(scratch / "even.csv", data, _tracks(data, 0)),
            "-o",
            scratch / "taught.h5",
        ]
    )
    base = [*HQRECOG, "recognize", "--format", "csv", "--boxes", table, "-m"]
    names = {path.stem: label for label, path in catalogue_names(data).items()}
    runs = {
        "`recognize --no-masks`": _best(*base, model, "--no-masks"),
        "with masks": _best(*base, model, "--masks", scratch / "masks"),
        "on one core": _best(*base, model, "--no-masks", cores=1),
        "with the even tracks added, half of these photos among them": _best(
            *base, scratch / "taught.h5", "--no-masks"
        ),
        "with the 483-sign catalogue": _best(*base, scratch / "catalogue.h5", "--no-masks", repeats=1),
    }
    for peer, name in (
        ("template", "`matchTemplate`"),
        ("hog", "HOG and LDA"),
        ("eigenfaces", "`EigenFaceRecognizer`"),
    ):
        runs[f"{name}, with its training"] = _best(*PEER, peer, signs / "templates", table, repeats=1, cwd=ROOT)
    ours, lines = runs["`recognize --no-masks`"].seconds, []
    for name, usage in runs.items():
        found = [row.get("best") or row["label"] for row in _csv(usage.stdout)]
        share = 100 * np.mean([names.get(label, label) == true for label, true in zip(found, truth, strict=True)])
        lines.append([name, share, usage.seconds, PHOTOS / usage.seconds, usage.seconds / ours, usage.peak_mb])
    many = _table(scratch / "many.csv", data, rows * (MANY_PHOTOS // PHOTOS))
    for name, count, argv in (
        ("`evaluate`", PHOTOS, [*HQRECOG, "evaluate", table, "-m", model]),
        ("`evaluate --sheet`", PHOTOS, [*HQRECOG, "evaluate", table, "-m", model, "--sheet", scratch / "sheet.png"]),
        (f"{MANY_PHOTOS:,} photos", MANY_PHOTOS, [*base[:-2], many, "-m", model, "--no-masks"]),
    ):
        usage = run_process(argv)
        lines.append(
            [name, None, usage.seconds, count / usage.seconds, usage.seconds / count / ours * PHOTOS, usage.peak_mb]
        )
    print_table(
        [f"{PHOTOS:,} photos, whole process", "Right %", "Seconds", "Photos a second", "Times ours", "Peak MB"], lines
    )


def single(data: Path, scratch: Path):
    """One call at a time, from the shell and from Python."""
    model = hqrecog.train(data / "signs" / "templates")
    hqrecog.save(model, scratch / "one.h5")
    photo = data / "signs" / protocols.rows(data / "signs" / "photos.csv")[2]["path"]
    with Image.open(photo) as small:
        small.resize((8000, 6000)).save(scratch / "large.jpg")
    call = [*HQRECOG, "recognize", "-m", scratch / "one.h5", "--masks", scratch / "masks"]
    runs = {
        "Importing numpy, h5py, PIL.Image and click": _best(
            sys.executable, "-c", "import numpy, h5py, PIL.Image, click", repeats=9
        ),
        "`recognize`, one photo": _best(*call, photo, repeats=9),
        "with `--sheet`": _best(*call, photo, "--sheet", scratch / "one.png"),
        "one 48-megapixel JPEG": _best(*call, scratch / "large.jpg"),
        "`--help`": _best(*HQRECOG, "--help", repeats=9),
    }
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
    print_table(
        ["From Python, one thread", "ms a photo"], [[k, 1e3 * best_time(v, 2) / len(clean)] for k, v in calls.items()]
    )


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


def detect(data: Path, scratch: Path):
    signs, scenes = data / "signs", protocols.scenes(data, 1)[::4]
    run_process([*HQRECOG, "train", signs / "templates", "-o", scratch / "detect.h5"])
    call = [*HQRECOG, "detect", "-m", scratch / "detect.h5", "--format", "csv"]
    table = _table(scratch / "scenes.csv", data, [{"path": path} for path, _ in scenes])
    with Image.open(scenes[0][0]) as scene:
        scene.resize((4000, 3000)).save(scratch / "twelve.jpg")
    lines = []
    for name, shown, usage in (
        (f"`detect`, {len(scenes)} scenes", scenes, run_process([*call, *(path for path, _ in scenes)])),
        ("on one core", scenes, run_process([*call, *(path for path, _ in scenes)], cores=1)),
        ("Multi-scale `matchTemplate`", scenes, run_process([*PEER, "detector", signs / "templates", table], cwd=ROOT)),
        ("`detect`, one scene", None, _best(*call, scenes[0][0], repeats=3)),
        ("one 12-megapixel photo", None, run_process([*call, scratch / "twelve.jpg"])),
    ):
        found = iter(
            [
                [(r["label"], protocols.box_of(r)) for r in _csv(usage.stdout) if r["path"] == str(path)]
                for path, _ in shown or ()
            ]
        )
        counts = (
            "{0} of {2}, {1} false".format(*protocols.detection_counts(lambda _, found=found: next(found), shown))
            if shown
            else None
        )
        lines.append([name, counts, usage.seconds / len(shown or [1]), usage.peak_mb])
    print_table(["Whole process", "Found", "Seconds a scene", "Peak MB"], lines)
