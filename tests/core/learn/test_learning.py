"""Labels with any mix of drawings, views and photos."""

from dataclasses import replace

import numpy as np
import pytest

import hqrecog
from hqrecog.api.models import committee_of
from tests.drawn import disc, lit, photo, texture

NUMBERS = ("20", "30", "50", "60", "70", "80")


def real(text):
    """Signs in the street are by another hand than their drawings."""
    return disc(text, size=50, bold=0)


def photos(seeds, numbers=NUMBERS):
    return {text: [photo(real(text), 100 * int(text) + seed) for seed in seeds] for text in numbers}


@pytest.fixture(scope="module")
def drawn():
    return hqrecog.train({text: disc(text) for text in NUMBERS})


@pytest.fixture(scope="module")
def taught(drawn):
    return hqrecog.train(photos(range(5)), add_to=drawn)


def results(model, rounds=1):
    return [hqrecog.recognize(model, photo(real(text), 30 + seed)) for seed, text in enumerate(NUMBERS * rounds)]


def images(model):
    return np.concatenate([gallery.images.ravel() for gallery in model.galleries]).astype(int)


def test_photos_teach_what_a_label_looks_like(drawn, taught):
    before, after = results(drawn, 5), results(taught, 5)
    assert [result.label for result in after] == list(NUMBERS * 5)
    assert np.mean([result.odds for result in after]) > np.mean([result.odds for result in before]) + 1
    assert hqrecog.info(taught)["sources"]["20"] == {"drawings": 1, "views": 0, "photos": 5}


def test_labels_without_photos_keep_their_answers(drawn):
    model = hqrecog.train(photos(range(5), ["30", "80"]), add_to=drawn)
    for text, before, after in zip(NUMBERS * 5, results(drawn, 5), results(model, 5), strict=True):
        assert (after.best, model.galleries[0].names[after.stages[-1].image]) == (text, text)
        assert after.odds >= before.odds - 1e-3


def test_a_design_that_the_drawing_missed_is_named_once_it_is_added(drawn):
    other = disc("2O", "#202020", "#f0d020")
    assert hqrecog.recognize(drawn, photo(other, 9)).label is None
    model = hqrecog.train({"20": [photo(other, seed) for seed in range(3)]}, add_to=drawn)
    assert hqrecog.recognize(model, photo(other, 9)).label == "20"


def test_a_label_of_photos_alone_is_told_from_its_drawn_twin(drawn):
    other = disc("50", "#e8a020")
    model = hqrecog.train({"roadworks": [photo(other, seed) for seed in range(3)]}, add_to=drawn)
    assert [hqrecog.recognize(model, photo(x, 9)).label for x in (other, disc("50"))] == ["roadworks", "50"]


def test_a_drawing_is_not_sure_against_a_twin_that_it_could_not_know(drawn):
    model = hqrecog.train(photos(range(3), ["45"]), add_to=drawn)
    sure = hqrecog.recognize(drawn, photo(disc("50"), 1))
    for twin, label in (("45", None), ("30", "50")):
        stages = (replace(sure.stages[-1], runner_up=twin),)
        tied = replace(sure, label=None, reason="a close runner-up", odds=-1.0, stages=stages)
        assert committee_of(model).members[0]._better(sure, tied, 0.5).label == label


def test_adding_in_steps_is_training_at_once(drawn, taught, tmp_path):
    hqrecog.save(hqrecog.train(photos(range(2)), add_to=drawn), tmp_path / "m.h5")
    stepwise = hqrecog.train(photos(range(5)), add_to=hqrecog.load(tmp_path / "m.h5"))
    at_once = hqrecog.train([{text: disc(text) for text in NUMBERS}, photos(range(5))])
    for model in (stepwise, at_once):
        assert model.labels == taught.labels
        assert np.abs(images(model) - images(taught)).mean() < 0.2


def test_adding_an_image_twice_changes_nothing(taught, tmp_path):
    hqrecog.save(taught, tmp_path / "a.h5")
    hqrecog.save(
        hqrecog.train([photos(range(3)), {"20": disc("20")}], add_to=hqrecog.load(tmp_path / "a.h5")), tmp_path / "b.h5"
    )
    assert (tmp_path / "a.h5").read_bytes() == (tmp_path / "b.h5").read_bytes()


def test_a_wrongly_filed_photo_is_named_and_can_be_moved(drawn):
    notes, stray = [], photo(disc("70"), 1)
    model = hqrecog.train({"20": [stray]}, add_to=drawn, note=notes.append)
    assert notes == ["Warning: 20/1: is filed as 20 but looks like 70, so it was set aside"]
    assert np.array_equal(images(model), images(drawn))
    moved = hqrecog.info(hqrecog.train({"70": [stray]}, add_to=model))["sources"]
    assert (moved["20"]["photos"], moved["70"]["photos"]) == (0, 1)


def test_a_label_may_have_photos_only_and_get_its_drawing_later(drawn):
    model = hqrecog.train(photos(range(4), ["45"]), add_to=drawn)
    assert hqrecog.recognize(model, photo(real("45"), 33)).label == "45"
    model = hqrecog.train({"45": disc("45")}, add_to=model)
    assert hqrecog.info(model)["sources"]["45"] == {"drawings": 1, "views": 0, "photos": 4}
    assert hqrecog.recognize(model, photo(real("45"), 33)).label == "45"


@pytest.fixture(scope="module")
def surfaces():
    return {f"surface-{seed}": [lit(seed, light) for light in range(6)] for seed in range(5)}


def test_views_are_named_in_new_light_and_under_cover(surfaces):
    model = hqrecog.train(surfaces)
    assert (hqrecog.info(model)["photographic"], hqrecog.info(model)["width"]) == (True, 48)
    for seed, label in enumerate(surfaces):
        result = hqrecog.recognize(model, pixels := lit(seed, 2.2))
        assert (result.label, result.view) == (label, "3")
        pixels[:, :20] = texture(np.random.default_rng(99), 48, 1)[:, :20]
        result = hqrecog.recognize(model, pixels)
        assert result.best == label
        assert (
            (result.masks()["MATCH"][:, :18] < 128).mean() > 0.7 > 0.1 > (result.masks()["MATCH"][:, 24:] < 128).mean()
        )
    assert hqrecog.recognize(model, lit(77, 2.2)).label is None


def test_drawings_and_views_share_a_model(drawn, surfaces, tmp_path):
    hqrecog.save(hqrecog.train(surfaces, add_to=drawn), tmp_path / "m.h5")
    model = hqrecog.train({"surface-1": [lit(1, 0.5)]}, add_to=hqrecog.load(tmp_path / "m.h5"))
    assert hqrecog.info(model)["sources"]["surface-1"] == {"drawings": 0, "views": 7, "photos": 0}
    assert [hqrecog.recognize(model, x).label for x in (lit(3, 2.2), photo(disc("60"), 0))] == ["surface-3", "60"]
