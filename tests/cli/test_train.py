"""`train` on what users have, and the loop of running, moving crops and adding them."""

import json
import resource
import shutil
from pathlib import Path

import pytest
from PIL import Image

import hqrecog

MODELS = Path(__file__).parents[1] / "models"


def sources(tmp_path):
    return {
        label: tuple(x.values()) for label, x in hqrecog.info(hqrecog.load(tmp_path / "model.h5"))["sources"].items()
    }


@pytest.fixture
def kinds(samples, tmp_path):
    for kind, names in (("animals", ["cattle"]), ("other/bends", ["bend-left", "bend-right", "danger"])):
        (tmp_path / "kinds" / kind).mkdir(parents=True)
        for name in names:
            shutil.copy(samples / "signs" / f"{name}.png", tmp_path / "kinds" / kind)
    (tmp_path / "kinds" / "notes.txt").write_text("from the council")


@pytest.mark.usefixtures("kinds")
def test_it_says_what_it_took_and_keeps_what_it_replaces(run, tmp_path):
    done = run("train", "kinds")
    assert "labels with drawings (2): animals, other" in done.stdout
    assert "Passed over kinds/notes.txt" in done.stderr
    assert "--flat" in done.stderr
    assert "previous" not in run("train", "kinds").stderr + run("train", "kinds", "--size", "48").stderr
    before = (tmp_path / "model.h5").read_bytes()
    assert "model.previous.h5" in run("train", "kinds", "--flat").stderr
    assert (tmp_path / "model.previous.h5").read_bytes() == before
    assert list(sources(tmp_path)) == ["bend-left", "bend-right", "cattle", "danger"]


def test_a_blank_drawing_or_photo_is_refused_each_time(run, samples, tmp_path):
    Image.new("RGB", (60, 60), "grey").save(tmp_path / "wall.png")
    (tmp_path / "t.csv").write_text("path,label,x1,y1,x2,y2\nwall.png,new,5,5,50,50\n")
    run("train", samples / "signs" / "cattle.png")
    for source in ("wall.png", "wall.png", "t.csv"):
        assert "is blank" in run("train", source, "--add", status=1).stderr
    assert list(sources(tmp_path)) == ["cattle"]


def test_sources_mix_and_bad_rows_are_named(run, samples, tmp_path):
    (tmp_path / "t.csv").write_text(f"path;label\n{samples / 'p1.png'};danger\nabsent.png;danger\n")
    done = run("train", samples / "signs", samples / "scene.csv", "t.csv", status=1)
    assert done.stderr.startswith("Error: t.csv row 2: absent.png")
    assert [sources(tmp_path)[label] for label in ("danger", "road-works", "cattle")] == [
        (1, 0, 1),
        (1, 0, 1),
        (1, 0, 0),
    ]
    assert run("train", "absent", status=1).stderr == "Error: absent: there is no such file or folder\n"


@pytest.mark.usefixtures("trained")
def test_crops_go_back_into_training(run, samples, tmp_path):
    run("detect", samples / "scene.jpg", "--crops", "crops")
    run("recognize", samples / "p1.png", "--crops", "crops", "--no-masks")
    run("recognize", samples / "p5.png", "--crops", "crops", "--no-masks", "--strictness", 1)
    assert len(list((tmp_path / "crops").glob("*/*.png"))) == 5
    (doubtful,) = (tmp_path / "crops" / "_unknown").glob("*/p5-*.png")
    assert "Passed over crops/_unknown" in run("train", "crops", "--add").stderr
    assert (sources(tmp_path)["danger"], sources(tmp_path)["road-works"]) == ((1, 0, 1), (1, 0, 1))
    shutil.move(doubtful, tmp_path / "crops" / "danger")
    assert "labels with drawings and photos (1): danger" in run("train", "crops", "--add").stdout
    assert "nothing new" in run("train", "crops", "--add").stdout
    assert len(hqrecog.detect(hqrecog.load(tmp_path / "model.h5"), samples / "scene.jpg")) == 4


@pytest.mark.parametrize("label", ["../up", "_unknown", ".", "a%2Fb", "50%", "C:\\x"])
def test_a_crops_folder_stays_inside_and_keeps_its_label(run, samples, tmp_path, label):
    hqrecog.save(model := hqrecog.train({label: samples / "signs" / "danger.png"}), tmp_path / "model.h5")
    run("recognize", samples / "p1.png", "--crops", "crops", "--no-masks")
    assert [path.parents[1] for path in tmp_path.rglob("*.png")] == [tmp_path / "crops"]
    assert hqrecog.train(tmp_path / "crops", add_to=model).labels == (label, label)


def test_a_model_of_format_1_can_be_added_to_and_a_failure_loses_nothing(run, samples, tmp_path):
    shutil.copy(MODELS / "format-1.hdf5", tmp_path / "model.h5")
    add = "train", "--add", samples / "signs" / "children.png", samples / "signs" / "cattle.png", samples / "scene.csv"
    run(*add, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)))
    assert "keeps its size" in run(*add, "--size", 64, status=1).stderr
    assert (tmp_path / "model.h5").read_bytes() == (MODELS / "format-1.hdf5").read_bytes()
    run(*add)
    assert [sources(tmp_path)[x] for x in ("cattle", "children", "road-works")] == [(1, 0, 0), (1, 0, 0), (1, 0, 1)]
    assert json.loads(run("recognize", samples / "p1.png", "--format", "jsonl").stdout)["label"] == "danger"
    assert "no such model" in run(*add, "-o", "other.h5", status=1).stderr
