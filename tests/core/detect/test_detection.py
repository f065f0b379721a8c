"""Detection on drawn screens and scenes."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage

import hqrecog
from hqrecog.api.models import committee_of
from hqrecog.core.detect.boxes import merged, overlaps, unrivalled
from hqrecog.core.detect.detection import PART_OF, surroundings
from hqrecog.core.detect.proposals import Proposer
from hqrecog.core.detect.regions import _components, figures
from hqrecog.core.detect.scene import Scene
from tests.drawn import BLUE, GREEN, RED, disc, on, texture

WORDS = "Quarterly Report 2024: Open Questions, Hot Topics"


def icon(name):
    """Thin strokes in one ink."""
    draw = ImageDraw.Draw(image := Image.new("RGBA", (96, 96)))
    lines = {
        "mail": [(4, 20, 92, 20, 92, 76, 4, 76, 4, 20, 48, 54, 92, 20)],
        "home": [(4, 48, 48, 4, 92, 48), (18, 36, 18, 92, 78, 92, 78, 36)],
        "search": [(62, 62, 92, 92)],
        "upload": [(48, 66, 48, 4), (26, 26, 48, 4, 70, 26), (4, 60, 4, 92, 92, 92, 92, 60)],
    }
    for line in lines[name]:
        draw.line(line, "black", 6, "curve")
    if name == "search":
        draw.ellipse((2, 2, 72, 72), None, "black", 6)
    return image


def button(text, fill=BLUE, ink="white", width=120):
    draw = ImageDraw.Draw(image := Image.new("RGBA", (width, 38)))
    draw.rounded_rectangle((0, 0, width - 1, 37), 6, fill)
    draw.text((width / 2, 19), text, ink, ImageFont.load_default(16), anchor="mm")
    return image


def in_a_row(ground, images, pitch=150):
    screen = Image.new("RGB", (pitch * len(images) + 30, 110), ground)
    for place, image in enumerate(images):
        screen.paste(image, (30 + pitch * place, 30), image)
    return screen


def from_the_left(model, screen):
    return [each.label for each in sorted(hqrecog.detect(model, screen), key=lambda each: each.box)]


@pytest.mark.parametrize(("ground", "ink"), [("#f4f4f4", "#202428"), ("#202124", "#8ab4f8")])
def test_icons_are_found_in_any_ink_and_letters_are_not(ground, ink):
    icons = {name: icon(name) for name in ("mail", "home", "search", "upload")}
    draw = ImageDraw.Draw(screen := Image.new("RGB", (640, 200), ground))
    for place, (image, side) in enumerate(zip(icons.values(), (16, 20, 28, 44), strict=True)):
        screen.paste(ink, (20 + 150 * place, 20), image.resize((side, side), Image.Resampling.LANCZOS))
        draw.text((28 + 150 * place + side, 20), "Options", ink, ImageFont.load_default(14))
    for y, size in ((90, 20), (130, 36)):
        draw.text((10, y), WORDS, ink, ImageFont.load_default(size))
    assert from_the_left(hqrecog.train(icons), screen) == list(icons)


def test_a_button_is_told_by_its_caption_and_its_colour():
    others = button("Submit", (170, 170, 170)), button("Cancel"), button("Delete")
    model = hqrecog.train({"submit": button("Submit")})
    (found,) = hqrecog.detect(model, in_a_row("#f4f4f4", [button("Submit"), *others]))
    assert found.box == pytest.approx((30, 30, 150, 68), abs=4)


def test_fine_print_survives_the_model_file(tmp_path):
    keys = {digit: button(digit, (225, 225, 225), "black", 60) for digit in "0123456789"}
    hqrecog.save(hqrecog.train(keys), tmp_path / "keys.h5")
    model = hqrecog.load(tmp_path / "keys.h5")
    assert all(each is not None and each.pixels.std() > 20 for each in model.galleries[0].prints)
    assert from_the_left(model, in_a_row("#909090", list(keys.values()), 80)) == list(keys)


def test_a_shape_in_another_colour_or_in_grey_is_not_found():
    dots = [disc(ring=colour, face=colour).resize((48, 48)) for colour in (RED, GREEN, (150, 150, 150))]
    (found,) = hqrecog.detect(hqrecog.train({"green": dots[1]}), in_a_row("#f4f4f4", dots))
    assert found.box[0] == pytest.approx(180, abs=3)


def test_a_dense_grid_is_found_whole():
    signs = {text: disc(text) for text in ("30", "50", "70")}
    screen, names = Image.new("RGB", (440, 370), "#607080"), []
    for place in range(120):
        image = signs[name := list(signs)[place * place % 7 % 3]].resize((32, 32), Image.Resampling.LANCZOS)
        screen.paste(image, (4 + 36 * (place % 12), 4 + 36 * (place // 12)), image)
        names.append(name)
    found = hqrecog.detect(hqrecog.train(signs), screen)
    assert [each.label for each in sorted(found, key=lambda each: ((each.box[1] + 8) // 36, each.box[0]))] == names


@pytest.mark.parametrize("order", [1, -1])
def test_an_object_has_a_peak_wherever_it_lies_among_the_tiles(order, monkeypatch):
    monkeypatch.setattr("hqrecog.core.detect.proposals.PEAKS", 10_000)
    sign, scene = disc("4"), Image.new("RGB", (480, 480), "#607080")
    places = [(2 * step, 29 * step % 464) for step in range(230)]  # a cell apart across, and so on every seam
    places = [place[::order] for place in places]
    for place in places:
        scene.paste(small := sign.resize((19, 19), Image.Resampling.LANCZOS), place, small)
    proposer = Proposer(committee_of(hqrecog.train({"4": sign})).members[0].placer.grid)
    boxes = proposer.propose(Scene(np.asarray(scene)), 1)
    assert min(overlaps(boxes, np.array([x, y, x + 19, y + 19])).max() for x, y in places) > 0.75
    assert np.array_equal(boxes, proposer.propose(Scene(np.asarray(scene)), 2))


def test_a_part_of_an_object_is_not_another_find():
    ImageDraw.Draw(plate := Image.new("RGBA", (170, 230), "white")).rectangle((0, 0, 169, 229), None, "black", 6)
    plate.paste(disc("30"), (21, 18), disc("30"))
    ImageDraw.Draw(plate).text((85, 185), "ZONE", "black", ImageFont.load_default(48), anchor="mm", stroke_width=1)
    assert from_the_left(hqrecog.train({"30": disc("30"), "zone": plate}), on("#607080", plate, 60)) == ["zone"]


@pytest.mark.parametrize("angle", [0, 37, 100, -160])
def test_objects_at_any_angle(angle):
    signs = {"4": disc("4"), "7": disc("7"), "exit": button("Exit →", GREEN, width=70).resize((140, 76))}
    model, upright = hqrecog.train(signs, rotate=True), hqrecog.train(signs)
    scene, boxes = Image.fromarray(texture(np.random.default_rng(0), 400, 6)), {}
    for (name, sign), at in zip(signs.items(), ((10, 10), (220, 30), (90, 220)), strict=True):
        turned = sign.rotate(angle, Image.Resampling.BICUBIC, expand=True)
        scene.paste(turned, at, turned)
        boxes[name] = np.add(turned.getbbox(), at * 2)
    found = hqrecog.detect(model, scene)
    assert sorted(each.label for each in found) == sorted(signs)
    assert [each.recognition.angle for each in found] == pytest.approx([angle] * 3, abs=4)
    assert min(overlaps(boxes[each.label][None], np.array(each.box))[0] for each in found) > 0.8
    assert abs(angle) < 90 or hqrecog.recognize(upright, scene, tuple(boxes["4"])).label is None


def test_a_part_yields_to_its_object_but_a_speck_before_it_does_not():
    boxes = np.array([[0.0, 0, 400, 400], [50, 50, 150, 150], [200, 200, 230, 230]])
    assert unrivalled(boxes, np.array([3.0, 2, 1]), PART_OF, of_smaller=True).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("inner", "odds", "dropped"),
    [
        ((50, 50, 150, 150), (0.3, 4), True),
        ((50, 50, 150, 150), (2, 6), False),
        ((50, 50, 150, 150), (0.3, 1), False),
        ((50, 50, 350, 350), (0.3, 4), False),
        ((450, 50, 550, 150), (0.3, 4), False),
    ],
)
def test_a_barely_accepted_find_yields_only_to_a_small_clear_one_inside(inner, odds, dropped):
    assert surroundings(np.array([(0.0, 0, 400, 400), inner]), np.array(odds)).tolist() == [dropped, False]


def test_boxes_that_are_nearly_the_same_are_merged_with_their_votes():
    boxes, votes = merged(np.array([[100.0, 100, 140, 140], [101, 100, 141, 140], [100, 100, 180, 180]]))
    assert (boxes.tolist(), votes.tolist()) == ([[100.5, 100, 140.5, 140], [100, 100, 180, 180]], [2, 1])


def test_windows_are_cut_from_deep_and_transparent_scenes():
    pixels = np.random.default_rng(0).integers(0, 65536, (8, 8, 4), np.uint16).repeat(32, 0).repeat(32, 1)
    (window,) = Scene(pixels).windows(np.array([[0.0, 64, 256, 256]]), (6, 8), 3)
    colours, alpha = np.split(pixels[64::32, ::32].transpose(2, 0, 1) / 65535, [3])
    assert window == pytest.approx(colours * alpha + 0.4 * (1 - alpha), abs=0.01)


@pytest.mark.usefixtures("trained")
def test_labels_and_all(run, samples, tmp_path):
    def listed(*options):
        lines = run("detect", samples / "scene.jpg", "blank.png", "--format", "jsonl", *options).stdout.splitlines()
        return [(each["label"], each["box"] is None) for each in map(json.loads, lines)]

    Image.new("RGB", (60, 60)).save(tmp_path / "blank.png")
    (first, _), *others = listed()
    assert listed("--label", first.upper()) == [(first, False)] + [each for each in others if each[0] == first]
    assert listed("--all")[-1] == (None, True)
    assert (None, False) in listed("--all", "--strictness", 1)
    assert "no label nothing" in run("detect", "blank.png", "--label", "nothing", status=1).stderr


def test_evaluate_counts_misses_and_false_finds(run, samples, tmp_path, trained):
    header, first, second, *rows = (
        (samples / "scene.csv").read_text().replace("scene.jpg", str(samples / "scene.jpg")).split()
    )
    absent = f"{samples / 'scene.jpg'},{second.split(',')[1]},0,0,30,30"
    (tmp_path / "t.csv").write_text("\n".join([header, second, *rows, absent, "gone.png,,,,,"]))
    found = json.loads(run("evaluate", "t.csv", "--detect", "--format", "json", "--sheet", "s.png", status=1).stdout)
    assert [found[name] for name in ("count", "recall", "precision", "failed")] == [4, 0.75, 0.75, 1]
    assert 0.5 < found["average_precision"] <= 0.75
    assert {each["label"]: each["false"] for each in found["labels"]}[first.split(",")[1]] == 1
    assert found == hqrecog.evaluate(hqrecog.load(trained), tmp_path / "t.csv", detect=True)
    assert (tmp_path / "s.png").stat().st_size > 5000


def test_rotate_is_stored_and_can_be_added(run, tmp_path):
    for text in "47":
        disc(text).save(tmp_path / f"{text}.png")
    on("grey", disc("4").rotate(90)).save(tmp_path / "photo.jpg")
    run("train", "4.png")
    assert "at any angle" in run("train", "7.png", "--add", "--rotate").stdout
    found = json.loads(run("recognize", "photo.jpg", "--format", "jsonl").stdout)
    assert (found["label"], found["angle"]) == ("4", pytest.approx(90, abs=3))


@pytest.mark.parametrize("share", [0, 0.3, 0.42, 1])
def test_components_are_those_of_scipy(share):
    labels, _ = ndimage.label(mask := np.random.default_rng(0).random((70, 90)) < share, np.ones((3, 3)))
    places = zip(ndimage.find_objects(labels), np.bincount(labels.ravel())[1:], strict=True)
    expected = [[x.start, y.start, x.stop, y.stop] for (y, x), area in places if area >= 16]
    assert sorted(_components(mask).tolist()) == sorted(expected)


def test_a_scanned_page_has_figures_and_a_hazy_photo_has_none():
    ImageDraw.Draw(page := Image.new("L", (200, 120), 200)).rectangle((40, 40, 80, 80), 60)
    noise = np.random.default_rng(0).normal(0, 1, (120, 200))
    for blur, expected in ((0, True), (5, False)):
        pixels = (np.asarray(page.filter(ImageFilter.GaussianBlur(blur))) + noise).astype(np.uint8)
        assert bool(len(figures(Scene(pixels[..., None])))) == expected
