"""What `train` makes of the drawings people have."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import hqrecog
from hqrecog import InputError
from hqrecog.core.catalogue.model import Settings
from hqrecog.core.learn import training
from hqrecog.io.images import read_image
from tests import oracle

FEW = ("bend-left", "bend-right", "cattle", "children", "road-works")


@pytest.fixture
def few(samples):
    return {name: read_image(samples / "signs" / f"{name}.png") for name in FEW}


def on_canvas(rgba, colour, margins=(150, 30, 60, 200)):
    left, top, right, bottom = margins
    canvas = Image.new("RGBA", (left + rgba.shape[1] + right, top + rgba.shape[0] + bottom), colour)
    canvas.alpha_composite(Image.fromarray(rgba), (left, top))
    return np.asarray(canvas)


def plate(text, ground, disc=False):
    image = Image.new("RGBA", (90, 90) if disc else (120, 80))
    draw = ImageDraw.Draw(image)
    (draw.ellipse if disc else draw.rectangle)((0, 0, *image.size), ground)
    draw.text(
        (image.width / 2, image.height / 2), text, "white", ImageFont.load_default(56), anchor="mm", stroke_width=1
    )
    return np.asarray(image)


def labels(model, images, **options):
    return [result.label for result in hqrecog.recognize_many(model, [(image, None) for image in images], **options)]


@pytest.mark.parametrize("options", [{}, {"paper": True}, {"energy": 1.0}, {"size": (64, 48), "components": 20}])
def test_every_training_image_is_recognised_as_itself(samples, options):
    files = sorted((samples / "signs").iterdir())
    results = hqrecog.recognize_many(hqrecog.train(samples / "signs", **options), [(file, None) for file in files])
    for file, result in zip(files, results, strict=True):
        assert {result.label, *(stage.label for stage in result.stages)} == {file.stem}
        assert np.isfinite([[stage.d1, stage.d2, stage.sigma] for stage in result.stages]).all()


@pytest.mark.parametrize("colour", [(0, 0, 0, 0), "white", "black", (0, 200, 0)])
def test_margins_and_flat_backgrounds_do_not_matter(few, colour):
    padded = {name: on_canvas(image, colour) for name, image in few.items()}
    model, plain = hqrecog.train(padded), hqrecog.train(few)
    assert np.abs(model.galleries[0].coverage.astype(int) - plain.galleries[0].coverage).mean() < 12
    assert (model.galleries[0].families[0].mask <= oracle.triangle(40, 40)).mean() > 0.97
    assert labels(model, few.values()) == labels(model, padded.values()) == list(FEW)


def test_a_mixed_folder_falls_into_families(few):
    others = {
        f"{kind}-{text}": plate(text, ground, kind == "disc")
        for text in "AK"
        for kind, ground in (("disc", "blue"), ("box", "green"))
    }
    model = hqrecog.train(few | others)
    families = [{model.labels[index] for index in family.members} for family in model.galleries[0].families]
    assert {"disc-A", "disc-K"} in families
    assert all(len({label[:3] for label in family} & {"box", "dis", "cat"}) <= 1 for family in families)
    assert (
        model.galleries[0].coverage[model.labels.index("box-A")].min() == 255
    )  # its green is its ground, not a background
    assert labels(model, (few | others).values()) == list(few | others)


def test_silhouettes_keep_their_outline():
    def letter(text, ground, ink):
        image = Image.new("RGBA", (100, 100), ground)
        ImageDraw.Draw(image).text((50, 50), text, ink, ImageFont.load_default(100), anchor="mm", stroke_width=4)
        return np.asarray(image)

    model = hqrecog.train({text: letter(text, (0, 0, 0, 0), "black") for text in "AEKRSX"})
    assert labels(model, [letter(text, (150, 140, 130), (40, 40, 50)) for text in "AEKRSX"]) == list("AEKRSX")


def test_each_drawing_may_have_a_background_of_its_own(few):
    colours = ["blue", "green", "purple", "cyan", "teal"]
    model = hqrecog.train({name: on_canvas(few[name], colour) for name, colour in zip(FEW, colours, strict=True)})
    assert labels(model, few.values()) == list(FEW)


def test_a_drawing_is_not_taken_for_one_inside_it(few):
    board = on_canvas(few["cattle"], "white", (20, 8, 20, 40)).copy()
    board[:4] = board[-4:] = board[:, :4] = board[:, -4:] = board[-28:-16, 40:-40] = (0, 0, 0, 255)
    assert labels(hqrecog.train(few | {"board": board}), [board, few["cattle"]]) == ["board", "cattle"]


def test_views_of_different_sizes_are_cut_one_by_one(few, tmp_path):
    for name, image in few.items():
        (tmp_path / name).mkdir()
        for margin in (0, 40, 150):
            Image.fromarray(on_canvas(image, "white", (margin,) * 4)).save(tmp_path / name / f"{margin}.png")
    model = hqrecog.train(tmp_path)
    assert not hqrecog.info(model)["photographic"]
    assert labels(model, few.values()) == list(FEW)


def test_views_in_a_subfolder_lose_their_margins(few):
    model = hqrecog.train({name: [on_canvas(image, "white", (30,) * 4)] * 2 for name, image in few.items()})
    assert np.abs(model.galleries[0].coverage.astype(int) - hqrecog.train(few).galleries[0].coverage).mean() < 12


def test_masks_can_be_overridden(few, tmp_path):
    left = np.zeros((50, 50), np.uint8)
    left[:, :25] = 255
    Image.fromarray(left).save(tmp_path / "left.png")
    shares = {
        mask: hqrecog.train(few, mask=mask).galleries[0].coverage.mean() / 255 for mask in ("none", "disc", "Triangle")
    }
    assert shares == pytest.approx({"none": 1, "disc": np.pi / 4, "Triangle": 0.5}, abs=0.02)
    np.testing.assert_allclose(
        hqrecog.train(few, mask=tmp_path / "left.png").galleries[0].frames[0], [0, 0, 0.5, 1], atol=0.01
    )
    with pytest.raises(InputError, match="neither a mask file"):
        hqrecog.train(few, mask="square")


def test_one_image_has_no_runner_up(few):
    model = hqrecog.train({"only": few["cattle"]})
    result = hqrecog.recognize(model, few["cattle"], stages="Q,HS,RS,GM,MATCH")
    assert (result.label, result.runner_up, result.contrast, result.stages[0].d2) == ("only", None, None, None)


def test_twins_are_named_and_not_accepted(few):
    model = hqrecog.train(few | {"copy": few["cattle"]})
    assert hqrecog.twins(model) == [("cattle", "copy")]
    assert hqrecog.recognize(model, few["cattle"]).reason == "a close runner-up"
    assert hqrecog.twins(hqrecog.train(few)) == []


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.full((30, 30, 3), 90, np.uint8), "blank"),
        (np.zeros((30, 30, 4), np.uint8), "blank"),
        (np.eye(2), "too small"),
    ],
)
def test_an_image_with_nothing_to_learn_is_named(few, image, cause):
    with pytest.raises(InputError, match=f"^odd: is {cause}"):
        hqrecog.train(few | {"odd": image})


def test_subfolders_are_labels_with_views(samples, tmp_path):
    for name in FEW[:4]:
        (folder := tmp_path / name.split("-")[0]).mkdir(exist_ok=True)
        shutil.copy(samples / "signs" / f"{name}.png", folder)
    result = hqrecog.recognize(hqrecog.train(tmp_path), samples / "signs" / "bend-right.png")
    assert (result.label, result.view) == ("bend", "bend-right")
    assert result.runner_up != "bend"


@pytest.mark.parametrize(
    ("count", "labels", "shape", "cause"),
    [(50_001, 5, None, "50,000 images"), (5001, 5001, None, "5,000 labels"), (9000, 5, (256, 256), "2 GiB")],
)
def test_too_large_a_training_set_is_refused_before_it_is_read(few, count, labels, shape, cause):
    reads = []
    sources = [
        training.Source("", str(n % labels), str(n), lambda: reads.append(1) or few["cattle"]) for n in range(count)
    ]
    with pytest.raises(InputError, match=cause):
        training.train(sources, Settings(size=shape or (0, 0)), {}, None)
    assert not reads
