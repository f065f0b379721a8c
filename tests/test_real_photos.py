"""Seeded subsets of the benchmarks. Each bar is the target, less the sampling error where the subset is small."""

import pytest

import hqrecog
from benchmarks import accuracy, adding, finding, protocols
from benchmarks.accuracy import accepted, answers, right, score
from benchmarks.protocols import apply


@pytest.fixture(scope="module")
def signs(data):
    return hqrecog.train(data / "signs" / "templates")


@pytest.fixture(scope="module")
def photos(data):
    return protocols.photos(data, count=900)


def test_triangles(data):
    model = hqrecog.train(data / "signs" / "templates-triangular")
    cases = protocols.photos(data, "photos-triangular.csv", parity=None, count=300)
    assert score(model, cases) >= 97
    assert score(model, apply(protocols.unboxed, cases)) >= 95


def test_clean_signs(signs, photos):
    results = answers(signs, photos)
    share, precision = accepted(photos, results)
    assert right(photos, results) >= 98.3
    assert share >= 90
    assert precision >= 99.2
    assert score(signs, photos, accuracy.CHAIN) >= 93


def test_loose_and_tilted_signs(signs, photos):
    assert score(signs, apply(protocols.unboxed, photos[::2])) >= 95
    assert score(signs, apply(protocols.tilted, photos[1::2])) >= 94


def test_hidden_signs(signs, photos, data):
    assert score(signs, apply(protocols.hidden, photos[::2], 0.1, data)) >= 93
    cases = apply(protocols.hidden, photos, 0.25, data)
    results = answers(signs, cases)
    share, precision = accepted(cases, results)
    assert right(cases, results) >= 72
    assert share >= 35
    assert precision >= 98
    assert accuracy.mask_overlap(cases, results) > 0.7


def test_unknown(signs, photos, data):
    assert accepted(cases := protocols.backgrounds(data, each=10), answers(signs, cases))[0] <= 1
    unknown, named = accuracy.strangers(data, photos[::2], draws=3)
    assert unknown >= 92
    assert named >= 89


def test_other_drawings_of_the_same_signs(signs, photos, data):
    jpegs = {k: accuracy.as_jpeg_on_white(v) for k, v in accuracy.drawings(data / "signs" / "templates").items()}
    least = score(signs, photos[::2]) - 1.5
    assert score(hqrecog.train(accuracy.catalogue_names(data)), photos[::2]) >= least
    assert score(hqrecog.train(jpegs), photos[::2]) >= least


@pytest.mark.parametrize(("name", "least"), [("mahjong", 96), ("products", 65), ("emoji", 98)])
def test_other_catalogues(data, name, least):
    cases = protocols.subset(protocols.boxed(data, name), 200)
    results = adding.answers(name, hqrecog.train(data / "catalogues" / name / "templates"), cases)
    assert right(cases, results) >= least
    assert accepted(cases, results)[1] >= 98


def test_a_wrong_answer_of_the_chain_is_not_accepted(data):
    cases = protocols.subset(protocols.boxed(data, "mahjong"), 100)
    results = answers(hqrecog.train(data / "catalogues" / "mahjong" / "templates"), cases, accuracy.CHAIN)
    assert right(cases, results) < accepted(cases, results)[1] == 100


def test_the_faults_in_naming(signs, data):
    folder = data.parent / "faults" / "names"
    few, dots = (hqrecog.train(folder / name / "templates") for name in ("few-labels", "dots"))
    for model, name in ((few, "few-labels"), (signs, "recoloured"), (signs, "relatives")):
        results = {path.stem: hqrecog.recognize(model, path) for path in (folder / name).glob("*.png")}
        named = {stem: result.damaged for stem, result in results.items() if result.label}
        assert named in ({}, {"end-of-priority-road": True})
    assert all(hqrecog.recognize(dots, x).label == x.stem.split("-")[0] for x in (folder / "dots").glob("*.png"))


def test_objects_and_their_views(data, tmp_path):
    clean = protocols.views(data / "objects" / "test", 40)
    cluttered = apply(protocols.cluttered, clean, data)
    model = hqrecog.train(data / "objects" / "train")
    assert score(model, clean) >= 99.5
    assert score(model, cluttered) >= 96
    for stages, least in ((None, 95), ("RS", 75)):
        cases, results = [], []
        for label, one in accuracy.one_object_models(data / "objects" / "train", tmp_path / str(stages)):
            cases += (own := [case for case in cluttered if case.label == label])
            results += answers(one, own, stages)
        assert accuracy.within_15_degrees(cases, results) >= least


def test_faces(data):
    model, cases = hqrecog.train(data / "faces" / "train"), protocols.views(data / "faces" / "test", 100)
    assert score(model, apply(protocols.blocked, cases, data)) >= 92
    assert score(model, apply(protocols.noisy, cases)) >= 92


def test_scenes(signs, data):
    found = finding.measure(signs, protocols.scenes(data, 1)[::4])
    assert min(found["recall"], found["precision"]) >= 0.8  # one sign is 6 points


def test_placards_at_any_angle(data):
    cases = protocols.subset(protocols.boxed(data, "placards"), 120)
    results = adding.answers("placards", hqrecog.train(data / "catalogues/placards/templates", rotate=True), cases)
    assert right(cases, results) >= 90
    assert accepted(cases, results)[0] >= 70


def test_the_faults_on_screens(data):
    expected = {"one-colour": ["green"], "buttons": ["submit"], "keypad": list("0123456789"), "text": []}
    for name, labels in expected.items():
        (screen,) = (folder := data.parent / "faults" / "screens" / name).glob("*.png")
        found = hqrecog.detect(hqrecog.train(folder / "templates"), screen)
        assert [each.label for each in sorted(found, key=lambda each: (each.box[1] // 60, each.box[0]))] == labels
