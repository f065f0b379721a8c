"""The image commands, run for real, with their output read back."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

import hqrecog

pytestmark = pytest.mark.usefixtures("trained")


def records(done):
    return [json.loads(line, parse_constant=pytest.fail) for line in done.stdout.splitlines()]


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_json_lines_and_masks(run, samples, tmp_path):
    shutil.copy(samples / "p2.png", tmp_path)
    (record,) = records(run("recognize", "p2.png", "--stages", "q,hs,hl,gm", "--format", "jsonl"))
    assert set(record) == {
        "path",
        "box",
        "label",
        "reason",
        "best",
        "view",
        "runner_up",
        "contrast",
        "d1",
        "outlier_fraction",
        "confidence",
        "damaged",
        "angle",
        "error",
        "stages",
    }
    assert (record["path"], record["box"], record["label"], record["error"]) == ("p2.png", None, "danger", None)
    last = record["stages"][-1]
    assert set(last) == {"stage", "label", "d1", "d2", "contrast", "sigma", "iterations", "converged", "mask"}
    assert record["contrast"] == last["contrast"] == pytest.approx(100 * (1 - last["d1"] / last["d2"]))
    masks = [stage["mask"] for stage in record["stages"]]
    assert masks == [None, "masks/p2.png.HS.png", "masks/p2.png.HL.png", "masks/p2.png.GM.png"]
    with Image.open(tmp_path / masks[-1]) as mask:
        assert (mask.size, mask.mode) == ((120, 106), "L")
    assert [each["path"] for each in records(run("recognize", ".", "--format", "jsonl"))] == ["./p2.png"]


def test_a_bad_file_is_reported_and_the_batch_goes_on(run, samples, tmp_path):
    (tmp_path / "bad.png").write_text("no picture")
    (tmp_path / "empty").mkdir()
    paths = f"{samples / 'p1.png'}\nbad.png\nabsent.png\n{samples / 'p4.png'}\n"
    done = run("recognize", "-", "empty", "--format", "csv", "--no-masks", "--stages", "Q,GM", input=paths, status=1)
    assert done.stdout.splitlines()[0] == (
        "path,x1,y1,x2,y2,label,best,view,runner_up,contrast,d1,outlier_fraction,reason,error,"
        "Q_label,Q_contrast,Q_d1,GM_label,GM_contrast,GM_d1,confidence,damaged,angle"
    )
    assert [row["label"] for row in rows(done)] == ["danger", "", "", "danger", ""]
    assert [line.split(":")[1] for line in done.stderr.splitlines()] == [" bad.png", " absent.png", " empty"]
    assert not (tmp_path / "masks").exists()


def test_boxes_are_named_by_row(run, samples, tmp_path):
    shutil.copy(samples / "p1.png", tmp_path)
    (tmp_path / "t.csv").write_text("Path;X1;Y1;X2;Y2\np1.png;0;0;120;106\np1.png;9;9;1;1\np1.png;500;0;600;90\n")
    done = run("recognize", "--boxes", "t.csv", "--format", "jsonl", status=1)
    good, backward, off = records(done)
    assert (good["label"], good["box"]) == ("danger", [0, 0, 120, 106])
    assert backward["error"].startswith("t.csv row 2")
    assert off["error"].startswith("t.csv row 3: p1.png: the box 500,0,600,90 is off")
    chosen = run("recognize", samples / "scene.jpg", "--boxes", samples / "scene.csv", "--format", "jsonl")
    assert [bool(record["label"]) for record in records(chosen)] == [True] * 4


def test_users_text_stays_text(run, samples, tmp_path):
    label, name = "=SUM(1,2) é\x1b[2J", "@photo, 1.png"
    hqrecog.save(hqrecog.train({label: samples / "signs" / "danger.png"}), tmp_path / "model.h5")
    shutil.copy(samples / "p1.png", tmp_path / name)
    (row,) = rows(run("recognize", name, "--format", "csv"))
    assert (row["path"], row["label"]) == (f"'{name}", f"'{label}")
    (record,) = records(run("recognize", name, "--format", "jsonl"))
    assert (record["path"], record["label"]) == (name, label)
    assert "é\\x1b[2J" in run("recognize", name).stdout


@pytest.mark.parametrize(
    "arguments",
    [
        "recognize",
        "recognize a.png --stages Q,XY",
        "recognize a.png --stages Q,q",
        "recognize a.png --strictness nan",
        "recognize a.png --masks m --no-masks",
        "train . --energy 0.9 --components 3",
        "train . --energy 90",
        "train . --size big",
    ],
)
def test_wrong_usage(run, arguments):
    assert not run(*arguments.split(), status=2).stdout


def test_sheets_replace_sheets_and_nothing_else(run, samples, tmp_path):
    run("info", "--sheet", "sheet.png")
    first = (tmp_path / "sheet.png").read_bytes()
    run("recognize", samples / "p1.png", samples / "p2.png", "--sheet", "sheet.png")
    assert (tmp_path / "sheet.png").read_bytes() != first
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert min(sheet.size) > 600
    shutil.copy(samples / "p1.png", tmp_path)
    assert "not replaced" in run("recognize", "--sheet", "p1.png", samples / "p2.png", status=1).stderr
    assert (tmp_path / "p1.png").read_bytes() == (samples / "p1.png").read_bytes()


def test_info(run, model):
    (about,) = records(run("info", "--format", "json"))
    assert about == hqrecog.info(model)
    assert (about["images"], len(about["labels"]), about["width"], about["paper"]) == (43, 43, 40, False)
    assert sum(family["images"] for family in about["families"]) == 43


def test_evaluate(run, model, samples, tmp_path):
    for label, name in (("Danger", "p1"), ("Danger", "p2"), ("cattle", "p1"), ("dragon", "p4")):
        (tmp_path / "photos" / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(samples / f"{name}.png", tmp_path / "photos" / label)
    (figures,) = records(run("evaluate", "photos", "--format", "json", "--sheet", "worst.png"))
    assert (figures["count"], figures["accuracy"], figures["accepted"], figures["precision"]) == (3, 2 / 3, 1, 2 / 3)
    assert [each["accuracy"] for each in figures["stages"]] == [1 / 3] + [2 / 3] * 4
    assert (figures["strangers"], figures["strangers_unknown"]) == (1, 0)
    assert figures["weakest"] == [{"label": "cattle", "accuracy": 0, "count": 1}]
    assert figures["confusions"] == [{"label": "cattle", "best": "danger", "count": 1}]
    assert hqrecog.evaluate(model, tmp_path / "photos") == figures
    assert "66.7%" in run("evaluate", "photos").stdout
    assert (tmp_path / "worst.png").exists()


def test_detects_table_goes_straight_to_recognize(run, samples, tmp_path):
    shutil.copy(samples / "scene.jpg", tmp_path)
    done = run("detect", "scene.jpg", "absent.jpg", "--format", "csv", "--draw", "found", status=1)
    *found, failed = rows(done)
    assert all(Path(row["path"]).is_absolute() for row in found)
    assert "absent.jpg" in failed["error"]
    (tmp_path / "found" / "boxes.csv").write_text(done.stdout)
    again = rows(run("recognize", "--boxes", "found/boxes.csv", "--format", "csv", status=1))
    assert [row["label"] for row in again[:4]] == [row["label"] for row in found]
    with Image.open(tmp_path / "found" / "scene.jpg.found.png") as drawn:
        assert drawn.getpixel((int(found[0]["x1"]) - 1, int(found[0]["y1"]))) == (255, 0, 255)
    each = records(run("detect", ".", "--format", "jsonl"))
    fields = {"path", "label", "box", "contrast", "outlier_fraction", "error", "confidence", "damaged"}
    fields |= {"angle", "best", "latitude", "longitude"}
    assert [set(record) for record in each] == [fields] * 4
    assert "hqrecog detect" in run("recognize", "scene.jpg").stderr


def test_the_api_refuses_what_the_commands_refuse(model, samples):
    for call, cause in (
        (lambda: hqrecog.evaluate(model, "absent.csv"), "absent.csv"),
        (lambda: hqrecog.evaluate(model, samples / "scene.csv", detect=True, stages="Q"), "not both"),
        (lambda: hqrecog.train(samples / "signs", size=(8, 8, 8)), "size"),
        (lambda: next(hqrecog.survey(model, samples / "drive.mp4", start="2025-06-01T12:30Z")), "gpx"),
    ):
        with pytest.raises(hqrecog.InputError, match=cause):
            call()


@pytest.mark.usefixtures("trained")
def test_a_survey_that_reads_nothing_leaves_the_earlier_sheet(run, tmp_path):
    run("info", "--sheet", "sheet.png")
    before = (tmp_path / "sheet.png").read_bytes()
    run("survey", "typo.mp4", "--sheet", "sheet.png", status=1)
    assert (tmp_path / "sheet.png").read_bytes() == before
