"""Surveys of small drawn drives, through the Python API and the command."""

import json
import sys
from datetime import timedelta
from functools import partial

import geojson
import globox
import numpy as np
import pytest
from PIL import Image, ImageDraw
from PIL.ExifTags import GPS, IFD, Base

import hqrecog
from hqrecog.core.survey.stretches import Frame, stretches
from hqrecog.io.gpx import Route
from sample_data.make_drive import START, write_track, write_video
from tests.drawn import disc, texture

SIGNS = {text: disc(text) for text in ("30", "70")}


@pytest.fixture(scope="module")
def signs():
    return hqrecog.train(SIGNS)


@pytest.fixture
def saved(signs, tmp_path):
    hqrecog.save(signs, tmp_path / "model.h5")


def frame(*things, street=0, hidden=False):
    """Things are (label, x, side)."""
    picture = Image.fromarray(texture(np.random.default_rng(street), 256, 6)[:160])
    for label, x, side in things:
        sign = SIGNS[label].resize((round(side),) * 2, Image.Resampling.LANCZOS)
        picture.paste(sign, (round(x), 40), sign)
        if hidden:
            ImageDraw.Draw(picture).rectangle((x - 4, 36, x + side + 4, 44 + side), "#506070")
    return picture


def passing(label="30", count=30, **options):
    return [frame((label, 30 + 3 * step, 32 + 0.7 * step), **options) for step in range(count)]


def surveyed(model, path, frames, **options):
    write_video(path, frames, **options)
    return list(hqrecog.survey(model, path))


def test_a_sign_is_one_row_and_a_cut_ends_it(signs, tmp_path):
    first, second = surveyed(signs, tmp_path / "a.mp4", passing() + passing(street=1)[::-1])
    assert (first.label, second.label, first.damaged, first.latitude) == ("30", "30", False, None)
    assert [first.start, first.end, second.start, second.end] == pytest.approx([0, 1.45, 1.5, 2.95], abs=0.11)
    assert first.frames == pytest.approx(30, abs=2)
    assert first.box[0] == pytest.approx(30 + 3 * first.frame, abs=3)


@pytest.mark.parametrize(("rate", "fine", "coarse"), [(20, [30, 54], [14, 46]), (0.5, range(55), [])])
def test_searches_are_coarse_and_fine_by_turns_unless_frames_are_far_apart(rate, fine, coarse):
    frames = (Frame(number, number / rate, partial(np.asarray, frame())) for number in range(55))
    searched = {each.stills[-1].number: each.coarseness > 1 for each in stretches(frames)}
    assert searched == dict.fromkeys(fine, False) | dict.fromkeys(coarse, True)


def test_a_sign_that_leaves_between_two_fine_searches_is_listed(signs, tmp_path):
    frames = [frame(("70", 60 + 8 * step, 44 + step)) for step in range(30)]
    assert [each.label for each in surveyed(signs, tmp_path / "a.mp4", frames)] == ["70"]


def test_a_wait_with_a_lorry_going_by_repeats_nothing(signs, tmp_path):
    things = ("30", 30, 44), ("70", 150, 50)
    frames = [frame(*things, hidden=8 <= step < 20) for step in range(26)]
    found = surveyed(signs, tmp_path / "a.mkv", frames, times=np.arange(26) / 4)
    assert sorted((each.label, each.start, each.end, each.frames) for each in found) == [
        (x, 0, 6.25, 14) for x in SIGNS
    ]


def test_a_rotated_phone_video_with_a_varying_rate(signs, tmp_path):
    times = [0, 0.1, 0.2, 0.5, 0.55, 0.7, 0.9]
    frames = [frame(("70", 40 + 40 * time, 50)).rotate(90, expand=True) for time in times]
    (found,) = surveyed(signs, tmp_path / "a.mov", frames, times=times, rotation=-90)
    assert (found.label, found.end, found.box[1]) == ("70", pytest.approx(0.9), pytest.approx(40, abs=2))


@pytest.mark.usefixtures("saved")
@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.ts", {})])
def test_a_video_that_is_cut_off_gives_its_signs_so_far(run, signs, tmp_path, name, options):
    frames = passing() + [each for street in range(1, 7) for each in [frame(street=street)] * 5]
    path = tmp_path / name
    assert len(surveyed(signs, path, frames, **options)) == 1
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4 | 1])
    sign, failure = map(json.loads, run("survey", name, "--format", "jsonl", status=1).stdout.splitlines())
    assert (sign["label"], failure["label"], "cut off" in failure["error"]) == ("30", None, True)


def test_notes_that_are_not_utf_8_do_no_harm(signs, tmp_path):
    write_video(path := tmp_path / "a.mp4", passing(count=5))
    content = path.read_bytes()
    assert b"VideoHandler" in content
    path.write_bytes(content.replace(b"VideoHandler", b"Vid\xe9oHandler").replace(b"Lavf", b"L\xe4vf"))
    assert [each.label for each in hqrecog.survey(signs, path)] == ["30"]


def test_a_playlist_is_not_followed(signs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("other.ts", passing(count=5))
    for content in (
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n",
    ):
        (tmp_path / "a.mp4").write_text(content)
        with pytest.raises(hqrecog.InputError, match=r"a\.mp4: is not a video"):
            list(hqrecog.survey(signs, "a.mp4"))


@pytest.mark.usefixtures("saved")
def test_one_line_says_what_to_do_with_a_video(run, signs, tmp_path, monkeypatch):
    (tmp_path / "day").mkdir()
    write_video(video := tmp_path / "day" / "a.mp4", passing(count=2))
    frame(("30", 40, 50)).save(tmp_path / "day" / "b.png")
    for command, status in ((["detect", "day"], 0), (["recognize", video], 1), (["train", video], 1)):
        said = run(*command, status=status).stderr
        assert "a.mp4" in said and "hqrecog survey" in said
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(hqrecog.InputError, match=r'pip install "\.\[video\]"'):
        list(hqrecog.survey(signs, video))


def test_a_track_is_interpolated_and_never_stretched(tmp_path):
    points = [(0, -33.0, 179.9), (10, -34.0, -179.7), (500, -35.0, -179.0), (900, -35.0, -179.0)]
    write_track(tmp_path / "a.gpx", [(START + timedelta(seconds=time), *place) for time, *place in points])
    places = [Route(tmp_path / "a.gpx").place(START.timestamp() + time) for time in (-1, 0, 5, 200, 700, 901)]
    assert places == [None, (-33, 179.9), (-33.5, -179.9), None, (-35, -179), None]


@pytest.mark.usefixtures("saved")
def test_positions_on_a_map(run, tmp_path):
    def features(*options, status=0):
        done = run("survey", "a.mp4", "--gpx", "a.gpx", "--format", "geojson", *options, status=status)
        collection = geojson.loads(done.stdout)
        assert collection.is_valid
        return collection.features

    write_video(tmp_path / "a.mp4", passing(count=12), start=None)
    write_track(tmp_path / "a.gpx", [(START, -33, -70), (START + timedelta(seconds=10), -33.001, -70)])
    assert "give --start" in features(status=1)[0].properties["error"]
    (found,) = features("--start", "2025-06-01T09:30:04-03:00", "--crops", "crops", "--sheet", "s.png")
    assert found.geometry.coordinates == pytest.approx([-70, -33.0004 - found.properties["time"] / 1e4], abs=2e-6)
    assert (len(list(tmp_path.glob("crops/30/*.png"))), (tmp_path / "s.png").exists()) == (1, True)
    assert features("--start", "2025-06-01T09:30:04Z")[0].geometry is None
    assert "with its zone" in run("survey", "a.mp4", "--gpx", "a.gpx", "--start", "2025-06-01 09:30", status=2).stderr


def geotagged(picture, path, second):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"2025:06:01 12:00:{second:02}"
    place = {GPS.GPSLatitudeRef: "S", GPS.GPSLatitude: (33.0, 30.0, 0.0), GPS.GPSLongitudeRef: "W"}
    exif.get_ifd(IFD.GPSInfo).update(place | {GPS.GPSLongitude: (70.0, 15.0, 0.0)})
    picture.save(path, exif=exif, quality=90)


def test_a_folder_of_frames(signs, tmp_path):
    for number, picture in enumerate(passing()[::10], 9):
        geotagged(picture, tmp_path / f"frame{number}.jpg", 2 * number)
    (found,) = hqrecog.survey(signs, tmp_path)
    assert (found.start, found.end, found.frames, found.latitude, found.longitude) == (0, 4, 3, -33.5, -70.25)
    passing()[25].save(tmp_path / "frame12.png")
    assert [(each.end, each.frames) for each in hqrecog.survey(signs, tmp_path)] == [(3, 4)]


@pytest.mark.usefixtures("saved")
def test_other_libraries_read_detects_exports(run, tmp_path):
    (tmp_path / "in").mkdir()
    geotagged(frame(("70", 100, 50)), tmp_path / "in" / "a.jpg", 0)
    frame().save(tmp_path / "in" / "b.jpg")
    (tmp_path / "coco.json").write_text(run("detect", "in", "--format", "coco", "--yolo", "yolo").stdout)
    names = (tmp_path / "yolo" / "classes.txt").read_text().split()
    (tmp_path / "yolo" / "classes.txt").unlink()
    yolo = globox.AnnotationSet.from_yolo_v5(tmp_path / "yolo", image_folder=tmp_path / "in")
    for read, label in ((globox.AnnotationSet.from_coco(tmp_path / "coco.json"), "70"), (yolo, str(names.index("70")))):
        (box,) = read.all_boxes
        assert (len(read), box.label, box.ltrb) == (2, label, pytest.approx((100, 40, 150, 90), abs=2))
    (found,) = geojson.loads(run("detect", "in", "--format", "geojson").stdout).features
    assert (found.is_valid, found.geometry.coordinates, found.properties["label"]) == (True, [-70.25, -33.5], "70")
