"""The model file: whole, reproducible, and never in the way of another file."""

import os
import resource

import h5py
import numpy as np
import pytest

import hqrecog
from hqrecog import InputError
from tests.drawn import lit


def arrays(model):
    found = [model.labels, model.settings.size, sorted(model.digests)]
    for g in model.galleries:
        found += [g.images, g.coverage, g.frames, g.aspects, g.kinds, g.support, g.profile]
        found += [getattr(f, name) for f in g.families for name in ("mask", "mean", "basis", "members", "energy")]
    return found + [x for e in model.examples for x in (e.pixels, e.size, e.pose.matrix, e.anchor, e.boxed, e.digest)]


@pytest.mark.parametrize("seed", range(10))
def test_a_model_survives_the_round_trip(tmp_path, seed):
    rng = np.random.default_rng(seed)
    names = rng.permutation(["a, b", "Straße", "止まれ", "=1+1", " x ", "007", "caf\udce9", "e\u0301\n"])[
        : rng.integers(1, 9)
    ]
    images = {
        str(name): rng.integers(256, size=(*rng.integers(8, 50, 2), rng.integers(1, 5)), dtype=np.uint8)
        for name in names
    }
    model = hqrecog.train(images, size=tuple(rng.integers(8, 30, 2).tolist()), paper=bool(seed % 2))
    hqrecog.save(model, tmp_path / "m.h5")
    loaded = hqrecog.load(tmp_path / "m.h5")
    assert (loaded.labels, loaded.views) == (tuple(sorted(images)), model.views)
    for before, after in zip(arrays(model), arrays(loaded), strict=True):
        np.testing.assert_array_equal(before, after)


def test_the_same_input_gives_the_same_bytes(run, samples, tmp_path):
    run("train", samples / "signs", "-o", "a.h5")
    run("train", samples / "signs", env=os.environ | {"HQRECOG_MODEL": "new/b.h5"})
    assert (tmp_path / "a.h5").read_bytes() == (tmp_path / "new" / "b.h5").read_bytes()


def test_a_stored_model_of_format_1_opens(samples):
    model = hqrecog.load(samples.parent / "tests" / "models" / "format-1.hdf5")
    assert (model.labels, hqrecog.info(model)["format_version"]) == (("cattle", "danger", "road-works"), 1)
    assert [stage.label for stage in hqrecog.recognize(model, samples / "p1.png").stages] == ["danger"] * 5


def test_stored_models_of_views_and_of_the_papers_settings_open(samples):
    views, paper = (
        hqrecog.load(samples.parent / "tests" / "models" / f"format-1-{x}.hdf5") for x in ("views", "paper")
    )
    result = hqrecog.recognize(views, lit(1, 2.2))
    assert (result.label, result.view) == ("surface-1", "1")
    assert [stage.label for stage in hqrecog.recognize(paper, samples / "p1.png").stages] == ["danger"] * 4


def test_a_stored_model_of_format_2_opens_whole(samples, tmp_path):
    model = hqrecog.load(samples.parent / "tests" / "models" / "format-2.hdf5")
    assert hqrecog.info(model)["sources"] == {
        "danger": {"drawings": 1, "views": 0, "photos": 1},
        "dot": {"drawings": 1, "views": 0, "photos": 0},
        "surface-1": {"drawings": 0, "views": 3, "photos": 0},
    }
    assert [hqrecog.recognize(model, x).label for x in (samples / "p1.png", lit(1, 2.2))] == ["danger", "surface-1"]
    hqrecog.save(model, tmp_path / "m.h5")
    assert all(map(np.array_equal, arrays(model), arrays(hqrecog.load(tmp_path / "m.h5"))))


def test_damage_anywhere_is_noticed_or_harmless(model, trained):
    whole = trained.read_bytes()
    for length in (4, 100, len(whole) // 2, len(whole) - 1):
        trained.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated or damaged"):
            hqrecog.load(trained)
    noticed = 0
    for place in [*range(0, 4000, 41), *range(4000, len(whole), 20011)]:
        trained.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert all(map(np.array_equal, arrays(model), arrays(hqrecog.load(trained))))
        except InputError:
            noticed += 1
    assert noticed > 40


def test_missing_foreign_and_newer_models_are_named(run, trained, samples, tmp_path):
    assert "hqrecog train" in run("info", "-m", "absent.h5", status=1).stderr
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["data"] = [1]
    for path in ("other.h5", samples / "p1.png", samples):
        assert run("info", "-m", path, status=1).stderr == f"Error: {path}: is not an hqrecog model\n"
    with h5py.File(trained, "r+") as file:
        file.attrs["version"] = 3
    assert "newer" in run("info", status=1).stderr


def test_oversized_arrays_are_refused_under_a_memory_cap(run, trained):
    with h5py.File(trained, "r+") as file:
        del file["images"]
        file.create_dataset("images", (50_000, 3, 256, 256), np.uint8, chunks=(1, 3, 256, 256))

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    assert "limit of 2 GiB" in run("info", status=1, preexec_fn=cap).stderr
    assert "8 to 256" in run("train", ".", "--size", "100000", status=2, preexec_fn=cap).stderr


def test_train_never_replaces_another_file(run, samples, tmp_path):
    (tmp_path / "thesis.h5").write_text("years of work")
    assert "not replaced" in run("train", samples / "signs", "-o", "thesis.h5", status=1).stderr
    assert (tmp_path / "thesis.h5").read_text() == "years of work"


def test_a_write_that_fails_leaves_the_old_model(run, trained, samples, tmp_path):
    before = trained.read_bytes()
    done = run(
        "train",
        samples / "signs",
        "--energy=0.5",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
    )
    assert done.stderr == "Error: model.h5: cannot be written (File too large)\n"
    assert trained.read_bytes() == before
    assert list(tmp_path.iterdir()) == [trained]


def test_a_damaged_drawing_is_named_and_costs_no_label(run, samples, tmp_path):
    (folder := tmp_path / "signs").mkdir()
    for name in ("cattle", "danger"):
        (folder / f"{name}.png").write_bytes((samples / "signs" / f"{name}.png").read_bytes())
    (folder / "logo.svg").write_text("<svg/>")
    (folder / ".DS_Store").write_text("junk")
    assert run("train", "signs", status=1).stderr.startswith("Error: signs/logo.svg")
    (folder / "cattle.png").write_bytes(b"\x89PNG")
    assert "would lack cattle" in run("train", "signs", status=1).stderr
    assert hqrecog.load(tmp_path / "model.h5").labels == ("cattle", "danger")
