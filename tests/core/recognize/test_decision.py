"""The evidence, and what is made of it: no confident wrong name."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import hqrecog
from benchmarks import cues, fitting
from benchmarks.adding import LEFT_OUT
from hqrecog.api.models import calibration, committee_of
from hqrecog.core.recognize.decision import FIRST, IN_DOUBT, SCENE_TESTS, TRAILING, decide
from hqrecog.core.recognize.evidence import weigh
from hqrecog.core.recognize.matching import DrawingMatcher
from hqrecog.core.register.photo import prepare
from hqrecog.io.images import read_image
from tests.drawn import BLUE, GREEN, RED, YELLOW, disc, on, photo, texture

NUMBERS = ("20", "30", "50", "60", "70", "80", "")


@pytest.fixture(scope="module")
def limits():
    return hqrecog.train({text or "blank": disc(text) for text in NUMBERS} | {"go": disc("F", "white", BLUE, "white")})


def evidence_on(model, pixels):
    (recognizer,) = committee_of(model).members
    registered = recognizer.register([prepare(np.asarray(pixels), None, model.side)])
    return recognizer.weighed(registered, recognizer.staged(registered, model.stages, {}))[1]


@pytest.mark.parametrize("name", ["p1", "p2", "p4"])
def test_worse_evidence_never_raises_the_confidence(model, samples, name):
    evidence = evidence_on(model, read_image(samples / f"{name}.png"))
    for cue, sign in (cues.ALL | cues.STANDING).items():
        steps = {name: values.repeat(30) for name, values in evidence.items()}
        steps[cue] = steps[cue] - sign * np.linspace(0, 3, 30)
        odds = [
            verdict.odds for verdict in decide(calibration().rules["drawings"], steps, np.zeros(30), 0.5, SCENE_TESTS)
        ]
        assert np.diff(odds).max() < 1e-9, cue
    ruined = {cue: values - 2 * cues.ALL.get(cue, 0) for cue, values in evidence.items()}
    assert decide(calibration().rules["drawings"], ruined, np.zeros(1), 0.5)[0].confidence == 0


def test_only_doubt_gets_a_closer_look_and_the_answer_is_the_same(limits):
    (recognizer,) = committee_of(limits).members
    shots = [on("grey", disc("F", "white", BLUE, "white")), on("grey", disc("60")).resize((18, 18))]
    registered = recognizer.register([prepare(np.asarray(each), None, limits.side) for each in shots])
    quick, full = (
        recognizer.compare(registered, [], shortcuts) for shortcuts in ({FIRST: recognizer.rules[FIRST]}, {})
    )
    looked = quick.evidence[TRAILING] < IN_DOUBT
    assert np.bincount(quick.pairs.photo, looked)[0] == 1 < np.bincount(quick.pairs.photo, looked)[1]
    for cue in cues.ALL:
        assert quick.evidence[cue][looked] == pytest.approx(full.evidence[cue][looked], abs=2e-3), cue


def test_cheap_cues_settle_plain_photos_and_no_others(limits, monkeypatch):
    def closer_looks(drawing):
        looks = []
        monkeypatch.setattr(DrawingMatcher, "_closely", lambda *args: looks.append(1) or closely(*args))
        return hqrecog.recognize(limits, on("grey", drawing)), len(looks)

    closely, go = DrawingMatcher._closely, disc("F", "white", BLUE, "white")
    result, looks = closer_looks(go)
    assert (result.label, result.confidence, result.damaged, looks) == ("go", 1, False, 0)
    assert result.masks()["MATCH"].min() > 127
    ImageDraw.Draw(stuck := go.copy()).rectangle((70, 70, 104, 104), YELLOW)
    for other in (stuck, disc("E", "white", BLUE, "white"), disc("F", "white", GREEN, "white"), ImageOps.mirror(go)):
        assert closer_looks(other)[1]


def test_clutter_in_a_scene_is_dismissed_without_a_closer_look(limits, monkeypatch):
    (recognizer,), looked, closely = committee_of(limits).members, [], DrawingMatcher._closely
    monkeypatch.setattr(DrawingMatcher, "_closely", lambda *args: looked.extend(args[1].photos) or closely(*args))
    shots = [
        prepare(np.asarray(x), None, limits.side)
        for x in (texture(np.random.default_rng(1), 80, 2), on("grey", disc("60")))
    ]
    clutter, sign = recognizer.recognize(shots, in_scene=True)
    assert (clutter.reason, clutter.confidence, sign.label) == ("a poor fit", 0, "60")
    assert [each.image is shots[1].image for each in looked] == [True]


def test_every_cue_that_is_weighed_is_given(model, samples):
    given = set(evidence_on(model, read_image(samples / "p2.png")))
    rules = {name: rule for name, rule in calibration().rules["drawings"].items() if name not in cues.SEARCH_CUES}
    assert {cue for rule in rules.values() for cue in rule["slopes"]} <= given


def test_the_calibration_is_that_of_the_listed_cues():
    for source, tests in cues.TESTS.items():
        for fitted in (
            calibration().rules[source],
            *(json.loads(LEFT_OUT.read_text()).values() if source == "drawings" else ()),
        ):
            for test, signs in tests.items():
                assert set(fitted[test]["slopes"]) == set(signs)
                assert min(np.min(np.multiply(fitted[test]["slopes"][cue], sign)) for cue, sign in signs.items()) >= 0


def test_fitting_finds_a_planted_rule_and_keeps_to_the_signs():
    rng = np.random.default_rng(0)
    evidence = {name: rng.normal(size=2000) for name in ("good", "bad", "misleading")} | {"constant": np.ones(2000)}
    right = evidence["good"] - evidence["bad"] - 0.3 * evidence["misleading"] > 0
    weights = fitting.fit(
        evidence, {"good": 1, "bad": -1, "misleading": 1, "constant": 0}, fitting.test_loss(right, np.ones(2000)), 1e-4
    )
    assert np.mean((weigh(weights, evidence) > 0) == right) > 0.88
    assert not np.any([weights["slopes"]["misleading"], weights["slopes"]["constant"]])


def test_each_cue_notices_its_own_kind_of_difference(limits):
    own = evidence_on(limits, on("grey", disc("60")))
    recoloured, relative = (evidence_on(limits, on("grey", each)) for each in (disc("60", GREEN), disc("69")))
    assert recoloured["hue"] < 0.3 < 0.9 < own["hue"]
    assert relative["worst in own inks"] > own["worst in own inks"] + 2
    assert relative["hue"] > 0.9


def test_photos_of_the_labels_are_accepted(limits):
    for seed, text in enumerate(NUMBERS):
        result = hqrecog.recognize(limits, photo(disc(text), seed))
        assert (result.label, result.damaged) == (text or "blank", False)
        assert hqrecog.recognize(limits, photo(disc(text), seed), strictness=result.confidence).label


@pytest.mark.parametrize(
    "stranger",
    [
        disc("40"),
        disc("90"),
        ImageOps.mirror(disc("20")),
        disc("70").rotate(180),
        disc("F", "white", BLUE, "white").rotate(90),
        disc("30", BLUE),
        disc("30", GREEN),
        disc("F", "white", RED, "white"),
        Image.new("RGBA", (128, 128), BLUE),
    ],
    ids=["40", "90", "mirrored", "upside down", "turned", "blue ring", "green ring", "red face", "square"],
)
def test_relatives_and_other_colours_are_unknown(limits, stranger):
    assert [hqrecog.recognize(limits, each).label for each in (on("grey", stranger), photo(stranger, 1))] == [None] * 2


def test_a_small_model_refuses_strangers():
    model = hqrecog.train({"50": disc("50")})
    assert [hqrecog.recognize(model, photo(disc(text), 2)).label for text in ("50", "70", "12", "")] == [
        "50",
        *[None] * 3,
    ]


@pytest.mark.parametrize("cover", [(90, 90, 90), (40, 170, 220), (150, 110, 60)])
def test_covered_digits_are_not_the_blank_sign(limits, cover):
    ImageDraw.Draw(covered := disc("50")).rectangle((27, 36, 101, 92), cover)
    assert hqrecog.recognize(limits, photo(covered, 3)).label is None


def test_a_sticker_is_damage(limits):
    ImageDraw.Draw(stuck := disc("50")).rectangle((40, 92, 90, 122), GREEN)
    result = hqrecog.recognize(limits, photo(stuck, 30))
    assert (result.label, result.damaged) == ("50", True)


@pytest.mark.parametrize("ground", ["white", (32, 33, 36)])
def test_dots_differ_by_colour_on_any_ground(ground):
    dots = {str(colour): disc("", colour, colour) for colour in (RED, BLUE, GREEN, YELLOW)}
    model = hqrecog.train(dots)
    assert model.labels == tuple(sorted(dots))
    assert [hqrecog.recognize(model, on(ground, dot)).label for dot in dots.values()] == list(dots)
    yellow = hqrecog.train({"yellow": dots[str(YELLOW)]})
    assert [hqrecog.recognize(yellow, on(ground, dot)).label for dot in dots.values()] == [None, None, None, "yellow"]


def test_a_stencil_matches_light_on_dark():
    def letter(text, ink):
        return disc(text, (0, 0, 0, 0), (0, 0, 0, 0), ink, 120, 4)

    model = hqrecog.train({text: letter(text, "black") for text in "AKRS"})
    assert [hqrecog.recognize(model, on("black", letter(text, "white"), 0)).label for text in "AKRS"] == list("AKRS")


def test_a_stencil_matches_in_several_inks():
    marks = {text: disc(text, (0, 0, 0, 0), (0, 0, 0, 0), "black", 120, 4) for text in "AGRS"}
    model = hqrecog.train({text: marks[text] for text in "AGR"} | {"30": disc("30")})
    stripes = np.array([(230, 60, 40), (40, 180, 50), (250, 190, 0), (60, 90, 240)], np.uint8)
    inks = Image.fromarray(np.tile(stripes.repeat(12, axis=0), (3, 1))[:128, None].repeat(128, axis=1))
    printed = [(Image.composite(inks, Image.new("RGB", x.size, "#e0e0e0"), x), x.getbbox()) for x in marks.values()]
    assert [each.label for each in hqrecog.recognize_many(model, printed)] == [*"AGR", None]


def test_the_papers_verdict_needs_no_matcher(samples, monkeypatch):
    model = hqrecog.train(samples / "signs", paper=True)
    monkeypatch.delattr("hqrecog.core.recognize.matching.DrawingMatcher.compare")
    assert hqrecog.recognize(model, samples / "signs" / "cattle.png").label == "cattle"
    assert hqrecog.recognize(model, samples / "scene.jpg").label is None
