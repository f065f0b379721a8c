"""The accuracy tables: default options, and only the half of the photos that was not tuned on."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import hqrecog
from benchmarks import protocols
from benchmarks.protocols import apply, drawings
from benchmarks.timing import print_table
from hqrecog.core.recognize.results import in_photo

CHAIN = "Q,HS,HL,GM"
DRAWS = 10  # of labels left out


def answers(model, cases, stages=None):
    return list(hqrecog.recognize_many(model, [(case.pixels, case.box) for case in cases], stages=stages))


def right(cases, results):
    return 100 * np.mean([result.best == case.label for case, result in zip(cases, results, strict=True)])


def score(model, cases, stages=None):
    return right(cases, answers(model, cases, stages))


def accepted(cases, results):
    """The percentage accepted, and the percentage right among those."""
    kept = [result.label == case.label for case, result in zip(cases, results, strict=True) if result.label]
    return 100 * len(kept) / len(cases), 100 * np.mean(kept) if kept else None


def mask_overlap(cases, results):
    """The mean intersection over union of the mask's dark region and the occluder, within the sign's outline."""
    overlaps = []
    for case, result in zip(cases, results, strict=True):
        x1, y1, x2, y2 = case.box
        overlay, dark = result.stages[-1].overlay, result.masks()[result.stages[-1].stage] < 128
        inside = in_photo([(overlay, np.ones_like(overlay.trust))], 0, case.box, dark.shape)[0, 0] > 0.5
        hidden = case.hidden[y1:y2, x1:x2] & inside
        overlaps.append((dark & hidden).sum() / max((dark | hidden).sum(), 1))
    return np.mean(overlaps)


def within_15_degrees(cases, results):
    turns = np.array([int(result.view) - int(case.view) for case, result in zip(cases, results, strict=True)])
    return 100 * np.mean(np.abs((turns + 180) % 360 - 180) <= 15)


def as_jpeg_on_white(path):
    with Image.open(path) as drawing:
        sheet = Image.new("RGB", (drawing.width + 40, drawing.height + 40), "white")
        sheet.paste(drawing, (20, 20), drawing)
    sheet.save(content := io.BytesIO(), "JPEG", quality=80)
    with Image.open(content) as jpeg:
        return np.asarray(jpeg)


def catalogue_names(data: Path):
    return {row["label"]: data / "signs" / row["path"] for row in protocols.rows(data / "signs" / "catalogue.csv")}


def strangers(data, cases, draws=DRAWS):
    """With 7 labels left out: the percentage of their photos called unknown, and of the others named rightly."""
    templates, unknown, named = drawings(data / "signs" / "templates"), [], []
    for draw in range(draws):
        out = protocols.left_out(list(templates), draw)
        model = hqrecog.train({label: path for label, path in templates.items() if label not in out})
        known = [case for case in cases if case.label not in out][draw::5]
        unknown += [result.label is None for result in answers(model, [case for case in cases if case.label in out])]
        named += [result.label == case.label for case, result in zip(known, answers(model, known), strict=True)]
    return 100 * np.mean(unknown), 100 * np.mean(named)


def signs(data: Path):
    templates, cases = drawings(data / "signs" / "templates"), protocols.photos(data)
    model, rows = hqrecog.train(templates), []

    def add(name, cases, model=model, stages=None):
        results = answers(model, cases, stages)
        overlap = None if cases[0].hidden is None else f"{mask_overlap(cases, results):.2f}"
        rows.append([name, right(cases, results), *accepted(cases, results), overlap])

    add("With boxes", cases)
    add("With no boxes", apply(protocols.unboxed, cases))
    add(f"With boxes, `--stages {CHAIN}`", cases, stages=CHAIN)
    add("Rotated by up to 20°, or squeezed to 70%", apply(protocols.tilted, cases))
    add("Rotated by up to 30° and squeezed to 50%, in a loose box", apply(protocols.askew, cases))
    for share in (0.1, 0.25):
        add(f"{share:.0%} hidden", apply(protocols.hidden, cases, share, data))
    for kind in ("stickers", "scribble", "shadow", "branches"):
        add(kind.capitalize(), apply(protocols.defaced, cases[::3], kind))
    add("Grey photos", apply(protocols.grey, cases))
    for kind in ("dark", "faded", "overexposed"):
        add(kind.capitalize(), apply(protocols.relit, cases[::3], kind))
    add("Trained on the catalogue's drawings of the 43", cases, hqrecog.train(catalogue_names(data)))
    add("Trained on its SVG files", cases, hqrecog.train(data / "signs" / "svg"))
    add("Trained on JPEGs on white", cases, hqrecog.train({k: as_jpeg_on_white(v) for k, v in templates.items()}))
    catalogue, names = drawings(data / "signs" / "catalogue"), catalogue_names(data)
    add(
        "Trained on all 483 of the catalogue",
        [c._replace(label=names[c.label].stem) for c in cases],
        hqrecog.train(catalogue),
    )
    others = dict(list(catalogue.items())[::8])
    add(
        f"Simulated photos of {len(others)} catalogue signs",
        protocols.simulated(others, data, 1000),
        hqrecog.train(others),
    )
    triangles = hqrecog.train(data / "signs" / "templates-triangular")
    cases15 = protocols.photos(data, "photos-triangular.csv", parity=None)
    add("The 15 triangles, all tracks", cases15, triangles)
    add("The same with no boxes", apply(protocols.unboxed, cases15), triangles)
    add(
        "The same with boxes and `--paper`", cases15, hqrecog.train(data / "signs" / "templates-triangular", paper=True)
    )
    print_table(
        [f"Signs ({len(cases):,} photos)", "Right %", "Accepted %", "Right among those %", "Mask overlap"], rows
    )
    refused = [result.label is None for result in answers(model, protocols.backgrounds(data, each=50))]
    print_table(["Unknown", "%"], [["Background boxes called unknown", 100 * np.mean(refused)]])


def parts(data: Path):
    """What alignment, lighting and each stage add."""
    model, clean = hqrecog.train(data / "signs" / "templates"), protocols.photos(data, count=1200)
    sets = [clean, *(apply(protocols.hidden, clean, share, data) for share in (0.1, 0.25))]

    def by_stage(stages, **settings):
        (gallery,) = model.galleries
        changed, columns = (
            replace(model, galleries=(replace(gallery, profile=replace(gallery.profile, **settings)),)),
            [],
        )
        for cases in sets:
            results = answers(changed, cases, stages)
            hits = [[stage.label == case.label for stage in r.stages] for case, r in zip(cases, results, strict=True)]
            columns.append(100 * np.mean(hits, axis=0))
        return np.transpose(columns).tolist()

    chain = CHAIN.split(",")
    rows = [
        ["The chain with neither alignment nor lighting", *by_stage(chain, align=False, lighting=False)[-1]],
        ["with lighting only", *by_stage(chain, align=False)[-1]],
        ["with alignment only", *by_stage(chain, lighting=False)[-1]],
    ]
    stages = [*chain, "MATCH"]
    rows += [[f"with both, after {stage}", *row] for stage, row in zip(stages, by_stage(stages), strict=True)]
    print_table(["Right %", "Clean", "10% hidden", "25% hidden"], rows)


def one_object_models(folder: Path, scratch: Path):
    for source in sorted(folder.iterdir()):
        (scratch / source.name).mkdir(parents=True)
        (scratch / source.name / source.name).symlink_to(source.resolve())
        yield source.name, hqrecog.train(scratch / source.name)


def views(data: Path, scratch: Path):
    objects, clean = hqrecog.train(data / "objects" / "train"), protocols.views(data / "objects" / "test")
    cluttered = apply(protocols.cluttered, clean, data)
    faces, lit = hqrecog.train(data / "faces" / "train"), protocols.views(data / "faces" / "test")
    rows = []
    for name, model, cases in (
        ("Objects", objects, clean),
        ("Objects, cluttered", objects, cluttered),
        ("Faces in side light", faces, lit),
        ("Faces, 60% hidden", faces, apply(protocols.blocked, lit, data)),
        ("Faces, 80% noise", faces, apply(protocols.noisy, lit)),
    ):
        results = answers(model, cases)
        rows.append([name, right(cases, results), *accepted(cases, results)])
    print_table(["Several photos a label", "Right %", "Accepted %", "Right among those %"], rows)
    shares = {stages: [] for stages in ("Q", CHAIN, "RS", None)}
    for label, model in one_object_models(data / "objects" / "train", scratch):
        cases = [case for case in cluttered if case.label == label]
        for stages, found in shares.items():
            found.append(within_15_degrees(cases, answers(model, cases, stages)))
    print_table(
        ["View of one cluttered object", "Within 15° %"], [[k or "default", np.mean(v)] for k, v in shares.items()]
    )
