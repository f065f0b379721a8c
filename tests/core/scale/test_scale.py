import json
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from benchmarks.scale_fit import residuals
from hqrecog.core.errors import InputError
from hqrecog.core.scale.estimate import scale
from hqrecog.core.scale.law import Law
from hqrecog.core.scale.meanshift import first_mode, sheather_jones
from hqrecog.core.scale.peak import first_peaks
from hqrecog.io.plots import check_plot, plot_scale


def rng(seed=0):
    return np.random.default_rng(seed)


def sigmas(samples, alpha=0.5):
    return first_peaks(np.abs(samples), Law(alpha), 1e-6).sigma


@pytest.mark.parametrize("alpha", [0.02, 0.25, 0.5, 1, 3, 20])
def test_law_matches_scipy(alpha):
    law = stats.gennorm(1 / alpha, scale=1 / stats.gennorm(1 / alpha).std())
    points = np.array([1e-3, 0.1, 1, 1.7, 4, 100])
    assert Law(alpha).below(points) == pytest.approx(2 * law.cdf(points) - 1, abs=1e-9)
    assert Law(alpha).density(points) == pytest.approx(2 * law.pdf(points), rel=1e-9, abs=1e-12)


def test_bandwidth_is_near_the_optimum_for_one_gaussian_and_for_two():
    for shift, optimum in ((0, 1.06 * 5000**-0.2), (12, 1.06 * 2500**-0.2)):
        sample = rng().normal(size=5000) + shift * (np.arange(5000) % 2)
        counts, edges = np.histogram(sample, 4096)
        assert sheather_jones(counts.astype(float), 5000) * (edges[1] - edges[0]) == pytest.approx(optimum, rel=0.15)


def test_mean_shift_stops_at_the_first_mode_not_the_highest():
    sample = np.concatenate([rng().normal(5, 1, 2000), rng(1).normal(15, 1, 8000)])
    assert first_mode(sample.clip(0), len(sample)).position == pytest.approx(5, abs=0.3)


@pytest.mark.parametrize(
    ("alpha", "outliers", "target"),
    [(0.5, 0, 2), (0.5, 0.5, 3), (0.5, 0.8, 5), (0.5, 0.9, 7), (1, 0, 2), (1, 0.5, 3), (1, 0.8, 6), (1, 0.9, 9)],
)
def test_median_error(alpha, outliers, target):
    samples = [residuals(rng(seed), outliers, alpha) for seed in range(60)]
    assert np.median(np.abs(sigmas(samples, alpha) - 1)) <= target / 100
    found = scale(samples[0], alpha=alpha)
    assert found.sigma == pytest.approx(sigmas(samples[:1], alpha)[0], rel=0.05)
    assert found.inlier_fraction == pytest.approx(1 - outliers, abs=0.03)


@pytest.mark.parametrize("alpha", [0.5, 1])
def test_a_larger_cluster_at_six_sigma(alpha):
    samples = [residuals(rng(seed), 0.7, alpha, cluster=6) for seed in range(40)]
    assert np.quantile(np.abs(sigmas(samples, alpha) - 1), 0.8) <= 0.1


@pytest.mark.parametrize("count", [20, 50, 200])
def test_no_chance_bump_in_small_clean_samples(count):
    samples = rng().normal(size=(500, count))
    assert np.mean(sigmas(samples) / np.sqrt((samples**2).mean(axis=1)) < 0.7) < 0.005


def test_a_result_does_not_depend_on_its_batch():
    samples = [residuals(rng(), 0.5), 1e6 * residuals(rng(1), 0.8), np.zeros(5000)]
    assert sigmas(samples) == pytest.approx([sigmas([sample])[0] for sample in samples])


@pytest.mark.parametrize(("alpha", "size"), [(0.25, None), (0.5, None), (0.5, 6), (1, None), (2, 3)])
def test_the_slides_estimates(alpha, size):
    found = scale(3 * residuals(rng(), 0, alpha, 50_000), alpha=alpha, group_size=size)
    assert [found.sigma, found.sigma_y, found.sigma_z] == pytest.approx([3, 3, 3], rel=0.15)


def test_undefined_estimates_are_none():
    values = rng().normal(size=100)
    pairs, singles = scale(values, group_size=2), scale(values, group_size=1)
    assert pairs.sigma_y > 0
    assert (pairs.sigma_z, singles.sigma_y, singles.sigma_z) == (None, None, None)


def test_huge_outliers_do_not_hide_the_modes():
    found = scale(np.concatenate([rng().normal(size=2000), 1e30 * rng(1).normal(size=1000)]))
    assert [found.sigma, found.sigma_y, found.sigma_z] == pytest.approx([1, 1, 1], rel=0.25)


@pytest.mark.parametrize(("sigma", "outliers", "alpha"), [(2, 0, 0.5), (2, 0.5, 0.5), (2, 0.5, 1), (0.5, 0, 0.5)])
def test_whole_numbers(sigma, outliers, alpha):
    values = np.round(sigma * residuals(rng(), outliers, alpha))
    expected = pytest.approx(values[: round(5000 * (1 - outliers))].std(), rel=0.06)
    assert scale(values, alpha=alpha).sigma == expected
    pixels = ((values + 100) / 255).astype(np.float32) - np.float32(100 / 255)
    assert 255 * scale(pixels, alpha=alpha).sigma == expected


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_order_and_unit_have_no_effect(unit):
    values = residuals(rng(), 0.5, count=1000)
    plain, other = scale(values), scale(unit * rng().permutation(values))
    for field in ("sigma", "sigma_y", "sigma_z"):
        assert getattr(other, field) / unit == pytest.approx(getattr(plain, field), rel=1e-6)


def test_zeros():
    assert (scale(np.zeros(9)).sigma, scale(np.zeros(9)).inlier_fraction) == (0, 1)
    mostly = scale(np.concatenate([np.zeros(60), rng().normal(size=40)]))
    assert (mostly.sigma, mostly.inlier_fraction) == (0, 0.6)
    assert scale(np.concatenate([np.zeros(50), rng().normal(size=950)])).sigma == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("zeros", [200, 500, 1500])
@pytest.mark.parametrize(("outliers", "digits"), [(0, 15), (0.5, 15), (0, 2), (0, 0)])
def test_padding_zeros_are_set_aside(zeros, outliers, digits):
    found = scale(np.pad((2 * residuals(rng(), outliers, count=2000)).round(digits), (0, zeros)))
    assert found.sigma == pytest.approx(2, rel=0.08)
    assert found.inlier_fraction == pytest.approx(1 - 2000 * outliers / found.count, abs=0.03)


@pytest.mark.parametrize(
    "others", [rng().uniform(-50, 50, 300), rng().normal(20, 5, 300), rng().integers(-50, 50, 300)]
)
def test_zeros_among_outliers_alone_are_the_inliers(others):
    found = scale(np.pad(others, (0, 100)))
    assert (found.sigma, found.inlier_fraction) == (0, pytest.approx(0.25, abs=0.02))


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 2], {}, "at least 5"),
        ([1, 2, 3, 4, np.nan], {}, "1 of 5 values are NaN"),
        ([1, 2, 3, 4, np.inf], {}, "infinite"),
        (list("abcde"), {}, "real numbers"),
        (range(9), {"alpha": np.nan}, "alpha"),
        (range(9), {"group_size": 5}, "group size"),
        (range(9), {"seed": -1}, "seed"),
    ],
)
def test_bad_arguments(values, options, message):
    with pytest.raises(InputError, match=message):
        scale(values, **options)


def test_command(run, samples, tmp_path):
    found = json.loads(run("scale", samples / "residuals.csv", "--format", "json", "--plot", "out/a.png").stdout)
    assert list(found) == ["sigma", "sigma_y", "sigma_z", "alpha", "inlier_fraction", "count", "centre"]
    assert (found["sigma"], found["count"]) == (pytest.approx(1, rel=0.05), 2000)
    with Image.open(tmp_path / "out/a.png") as image:
        assert len(image.getcolors(10**6)) > 10


def test_command_names_the_file_and_the_cause(run, samples):
    assert "(x, y); choose one with --column" in run("scale", samples / "line.csv", status=1).stderr
    assert run("scale", "-", input="1\n2\n", status=1).stderr.startswith("Error: standard input: a scale needs")
    assert "absent.csv: No such file" in run("scale", "absent.csv", status=1).stderr


@pytest.mark.parametrize("values", [np.zeros(9), np.round(2 * rng().normal(size=99))])
def test_plot_of_tied_values(values, tmp_path):
    plot_scale(tmp_path / "a.svg", values, scale(values, group_size=2))
    assert "<svg" in (tmp_path / "a.svg").read_text()


def test_plots_that_are_refused(tmp_path, monkeypatch):
    table = tmp_path / "table.csv"
    table.write_text("1\n")
    (tmp_path / "link.png").symlink_to(table)
    for name, message in (("table.csv", "input table"), ("link.png", "input table"), ("a.txt", "must end in")):
        with pytest.raises(InputError, match=message):
            check_plot(tmp_path / name, table)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(InputError, match=r'pip install "\.\[plot\]"'):
        check_plot(tmp_path / "a.png", table)
