import io
import itertools
import os
from pathlib import Path

import pytest

from hqrecog.io.paths import expand_inputs, find_images, is_mask, mirrored


@pytest.fixture
def touch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def touch(*names):
        for path in map(Path, names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()

    return touch


def found(folder):
    return [str(path.relative_to(folder)) for path in find_images(Path(folder))]


def test_a_messy_folder(touch):
    wanted = ["B.JPG", "a/z.Tiff", "a.heic", "c.svg", "d.CR2", "logo.GM.png", "é, x.webp"]
    litter = [".DS_Store", "._B.JPG", "Thumbs.db", "notes.txt", "png", ".git/x.png", "__MACOSX/x.png"]
    masks = ["masks/p.png.GM.png", "p.JPG.1_2_3_4.MATCH.png"]
    touch(*(f".photos/{name}" for name in masks + litter + wanted[::-1]))
    os.mkfifo(".photos/pipe.png")
    assert found(".photos") == wanted


def test_links_are_followed_without_looping_and_broken_ones_are_kept(touch):
    touch("in/a.png", "elsewhere/b.png")
    for link, target in {"in/more": "../elsewhere", "elsewhere/back": "../in", "in/x.png": "gone"}.items():
        Path(link).symlink_to(target)
    Path("in/y.png").symlink_to("y.png")
    assert found("in") == ["a.png", "more/b.png", "x.png", "y.png"]


def test_a_folder_that_cannot_be_listed_is_yielded(touch, monkeypatch):
    touch("in/locked/a.png", "in/z.png")
    scandir = os.scandir

    def refuse(path):  # permission bits would not stop root
        if path == "in/locked":
            raise PermissionError
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert found("in") == ["locked", "z.png"]


def test_inputs_keep_their_order_and_spelling(touch, monkeypatch):
    touch("in/a.png")
    lines = b"./b c.png\r\n\nmasks/b.png.HS.png\n\xff.png\nin"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines)))
    paths = expand_inputs(["./in/", "-", "a.png.GM.png", "notes.txt", "", "x" * 300])
    assert list(paths) == ["./in/a.png", "./b c.png", "\udcff.png", "in/a.png", "notes.txt", "", "x" * 300]


def test_inputs_are_found_as_they_are_needed(touch, monkeypatch):
    touch("in/a.png", "in/b/c.png")
    reading, writing = os.pipe()
    with open(reading) as stdin:  # noqa: PTH123 (a descriptor)
        monkeypatch.setattr("sys.stdin", stdin)
        os.write(writing, b"in\n")
        paths = expand_inputs(["-"])
        assert next(paths) == "in/a.png"
        touch("in/b/d.png")
        os.write(writing, b"later.png\n")
        os.close(writing)
        assert list(paths) == ["in/b/c.png", "in/b/d.png", "later.png"]


@pytest.mark.parametrize(
    ("path", "box", "expected"),
    [
        ("p2.png", None, "p2.png.GM.png"),
        ("./a//p2.png", (1, -2, 30.0, 4.5), "a/p2.png.1_-2_30_4.5.GM.png"),
        ("/a/p2.png", None, "@root/a/p2.png.GM.png"),
        ("../p2.png", None, "@up/p2.png.GM.png"),
    ],
)
def test_mask_names(path, box, expected):
    assert mirrored(Path("masks"), path, box, "GM.png") == Path("masks", expected)


def test_masks_stay_inside_never_collide_and_are_known_again(tmp_path):
    folders = ["", "/", "//", "../", "../../", "a/", "/a/", "a/../", "@up/", "@root/", "p.png.GM.png/"]
    names = ["p.png", "p.jpg", "p", "p.png.1_2_3_4", "@p.png", "\udcff\n.png", "p.1_2_3_4.png"]
    names += [first + "é" * 124 + ".png" for first in "ab"] + ["😀" * 62 + ".png"]
    names.append(mirrored(Path(), "@p.png", None, "x").name.removesuffix(".x"))
    boxes = [None, (1, 2, 3, 4), (1, 2, 3, 4.0000001), (-1e-9, 1 / 3, 1e20, 2 / 3)]
    for folder, name, box in itertools.product(folders, names, boxes):
        mask = mirrored(tmp_path, folder + name, box, "MATCH.png")
        assert mask.resolve().is_relative_to(tmp_path.resolve())
        assert is_mask(mask), mask
        mask.parent.mkdir(parents=True, exist_ok=True)
        mask.touch(exist_ok=False)
