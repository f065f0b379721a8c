"""Recognition and detection through the Python API, on the samples."""

from itertools import permutations

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import hqrecog
from benchmarks import protocols
from hqrecog import InputError
from hqrecog.core.detect.boxes import overlaps
from hqrecog.io.images import read_image


@pytest.fixture
def p1(samples):
    return read_image(samples / "p1.png")


@pytest.mark.parametrize("paper", [False, True])
def test_least_squares_is_fooled_and_the_robust_stages_are_not(samples, paper):
    model = hqrecog.train(samples / "signs", paper=paper)
    for name in ("p1", "p2", "p3", "p4"):
        result = hqrecog.recognize(model, samples / f"{name}.png", stages="q,hs,hl,gm")
        assert (result.stages[0].label != "danger") == (name in ("p2", "p3")), name
        default = hqrecog.recognize(model, samples / f"{name}.png")
        assert result.best == default.best == "danger", name
        assert result.label == "danger" or name == "p3", name  # with its lettering, it might be another sign
        assert default.label or name == "p3"  # its lettering is in the sign's own red, where a twin differs


def test_the_masks_lie_over_the_occluder(model, samples, p1):
    p4 = read_image(samples / "p4.png")
    covered = np.abs(p4.astype(int) - p1).max(axis=2) > 60
    masks = hqrecog.recognize(model, p4).masks()
    assert list(masks) == ["HS", "HL", "GM", "MATCH"]
    for mask in masks.values():
        assert (mask[covered] < 128).mean() > 0.7
        assert (mask[~covered] < 128).mean() < 0.15


@pytest.mark.parametrize("stages", [*permutations(["GM", "RS", "MATCH"], 2), ["HL"], ["GM", "HS", "Q"]], ids=",".join)
def test_stages_run_in_any_order(model, p1, stages):
    result = hqrecog.recognize(model, p1, stages=stages)
    assert [(stage.stage, stage.label) for stage in result.stages] == [(stage, "danger") for stage in stages]


@pytest.mark.parametrize("seed", range(6))
def test_margins_light_and_size_do_not_matter(model, samples, seed):
    rng = np.random.default_rng(seed)
    name = model.labels[7 * seed]
    with Image.open(samples / "signs" / f"{name}.png") as sign, Image.open(samples / "scene.jpg") as scene:
        side = int(rng.integers(60, 400))
        photo = scene.crop((0, 250, 200, 450)).resize((side, side))
        left, top, right, bottom = (side * rng.uniform(0, 0.25, 4)).astype(int).tolist()
        small = sign.resize((side - left - right, side - top - bottom))
    photo.paste(small, (left, top), small)
    assert hqrecog.recognize(model, np.asarray(photo) / 255 * rng.uniform(0.1, 0.9) + 0.02).label == name


def test_grey_and_colour_work_against_each_other(model, samples):
    with Image.open(samples / "scene.jpg") as scene:
        assert hqrecog.recognize(model, scene.convert("L"), (762, 254, 857, 336)).label == "slippery-road"
    grey = {}
    for path in (samples / "signs").iterdir():
        with Image.open(path) as drawing:
            grey[path.stem] = drawing.convert("LA")
    grey_model = hqrecog.train(grey)
    assert hqrecog.info(grey_model)["channels"] == 1
    assert hqrecog.recognize(grey_model, samples / "p1.png").label == "danger"


@pytest.mark.parametrize("stages", [None, "Q,HS,HL,GM", "RS"])
def test_flat_and_random_images_are_unknown(model, stages):
    rng = np.random.default_rng(0)
    for image in (
        np.zeros((40, 40)),
        np.full((5, 300, 3), (0.9, 0.1, 0.1)),
        rng.random((60, 60, 3)),
        rng.random((4, 4)),
    ):
        result = hqrecog.recognize(model, image, stages=stages)
        assert result.label is None
        assert result.reason == "a poor fit" or image.size == 16  # four pixels a side can look like anything
        assert np.isfinite([[stage.d1, stage.contrast, stage.sigma] for stage in result.stages]).all()
        assert hqrecog.recognize(model, image, stages=stages, strictness=0).label == result.best


def test_strictness_trades_answers_for_certainty(model, samples):
    found = [hqrecog.recognize(model, samples / f"{name}.png", strictness=1).label for name in ("p1", "p3")]
    assert found == ["danger", None]


def test_a_result_does_not_depend_on_its_batch(model, samples):
    inputs = [(samples / f"p{number}.png", None) for number in range(1, 6)]
    inputs += [(samples / "scene.jpg", protocols.box_of(row)) for row in protocols.rows(samples / "scene.csv")]
    for pair, together in zip(inputs, hqrecog.recognize_many(model, inputs), strict=True):
        for one, other in zip(hqrecog.recognize(model, *pair).stages, together.stages, strict=True):
            assert one.label == other.label
            assert one.d1 == pytest.approx(other.d1, abs=0.01)
            assert one.contrast == pytest.approx(other.contrast, abs=1)


@pytest.mark.parametrize(
    ("box", "cause"),
    [((50, 50, 10, 90), "reversed"), ((200, 0, 300, 50), "off the 120×106 image"), ((0, 0, 2, 50), "too small")],
)
def test_a_useless_box_is_named(model, p1, box, cause):
    with pytest.raises(InputError, match=cause):
        hqrecog.recognize(model, p1, box)


def test_a_box_may_be_partly_outside(model, p1):
    assert hqrecog.recognize(model, p1[:, 15:], np.array([-15, 0, 105, 106])).label == "danger"


def test_every_sign_in_the_sample_scene_is_found(model, samples):
    truth = {row["label"]: protocols.box_of(row) for row in protocols.rows(samples / "scene.csv")}
    found = hqrecog.detect(model, samples / "scene.jpg", threads=2)
    assert sorted(each.label for each in found) == sorted(truth)
    assert min(overlaps(np.array([each.box]), np.array(truth[each.label]))[0] for each in found) > 0.85


def test_lettering_is_found_like_any_drawing(samples):
    def logo(word):
        image = Image.new("RGB", (300, 110), "white")
        ImageDraw.Draw(image).text((150, 55), word, "black", ImageFont.load_default(64), anchor="mm", stroke_width=1)
        return image

    logos = {word: logo(word) for word in ("Acorn", "Globe", "Hatch")}
    with Image.open(samples / "scene.jpg") as scene:
        scene.paste(logos["Globe"], (300, 40))
        scene.paste(logos["Acorn"].resize((150, 55)), (100, 480))
        assert [each.label for each in hqrecog.detect(hqrecog.train(logos), scene)] == ["Globe", "Acorn"]


def test_a_file_that_changes_is_read_again(model, samples, tmp_path):
    def frames():
        for name in ("cattle", "children"):
            (tmp_path / "frame.png").write_bytes((samples / "signs" / f"{name}.png").read_bytes())
            yield tmp_path / "frame.png", None

    assert [result.label for result in hqrecog.recognize_many(model, frames())] == ["cattle", "children"]


def test_an_empty_scene_gives_nothing_and_a_full_frame_one(model, samples, p1):
    assert hqrecog.detect(model, read_image(samples / "scene.jpg")[340:]) == []
    assert hqrecog.detect(model, np.zeros((3, 3))) == hqrecog.detect(model, np.ones((200, 200))) == []
    assert [each.label for each in hqrecog.detect(model, p1)] == ["danger"]
