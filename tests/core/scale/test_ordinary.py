"""Everyday tables, where most rows follow one law."""

import json
from functools import partial

import numpy as np
import pytest
from scipy import stats

from benchmarks import ordinary
from hqrecog import fit, scale


def rng(seed=0):
    return np.random.default_rng(seed)


def fits(make, seeds=8):
    return [fit(*make(rng(seed))) for seed in range(seeds)]


def test_a_clean_table_gets_least_squares_and_its_intervals():
    x, y = ordinary.clean(rng(), 25)
    found, plain = fit({"x": x[:, 0]}, y), stats.linregress(x[:, 0], y)
    assert found.standard_errors == pytest.approx({"intercept": plain.intercept_stderr, "x": plain.stderr}, rel=0.01)
    assert found.intervals["x"] == pytest.approx(stats.t(23, plain.slope, plain.stderr).interval(0.95), rel=1e-3)
    assert (found.fitted, found.curved) == (pytest.approx(plain.intercept + plain.slope * x[:, 0]), None)


@pytest.mark.parametrize("count", [5, 8, 30])
def test_whole_numbers_in_line_by_chance_are_not_an_exact_fit(count):
    found = fits(partial(ordinary.clean, count=count, whole=True))
    assert min(each.sigma for each in found) > 0.25
    assert np.mean([each.inlier_fraction for each in found]) > 0.95


@pytest.mark.parametrize("count", [5, 6, 7])
def test_one_wild_row(count):
    assert not any(found.inliers[0] for found in fits(partial(ordinary.one_wild_row, count=count)))


@pytest.mark.parametrize("kind", ["clipped", "constant", "tight"])
@pytest.mark.parametrize("share", [0.1, 0.4])
def test_a_tight_minority_never_wins(kind, share):
    for found in fits(partial(ordinary.stuck, share=share, kind=kind), 3):
        assert (found.coefficients[0], found.sigma) == (pytest.approx(2, abs=0.1), pytest.approx(5, rel=0.2))


def test_a_line_wins_among_a_cloud_that_follows_no_law():
    x = rng().uniform(0, 100, 600)
    y = np.where(np.arange(600) < 150, 0.5 * x + rng(1).normal(size=600), rng(2).normal(30, 30, 600))
    assert fit(x, y).coefficients[0] == pytest.approx(0.5, abs=0.02)


def test_rare_groups():
    assert all(found.coefficients == pytest.approx([2, 10, -10, 20], abs=2) for found in fits(ordinary.rare_groups))


def test_many_small_groups():
    x, group = rng().uniform(0, 10, 60), np.arange(60) // 5
    y = 2 * x + 15 * group + rng(1).normal(size=60) + rng(2).uniform(20, 60, 60) * (np.arange(60) % 5 == 0)
    found = fit({"x": x, "site": [chr(97 + each) for each in group]}, y)
    assert found.names[:2] == ["x", "site=b"]
    assert found.coefficients == pytest.approx([2, *range(15, 180, 15)], abs=2.5)


def test_growing_noise_is_not_outliers():
    assert min(found.inlier_fraction for found in fits(partial(ordinary.growing_noise, count=500))) > 0.9


@pytest.mark.parametrize("name", ordinary.NOISES)
def test_heavy_tails_do_not_shrink_sigma(name):
    assert min(ordinary.least_over_mad(ordinary.NOISES[name], 500, seeds=4)) > 0.5


def test_a_curve_is_reported_and_fitted_with_a_degree():
    x = rng().uniform(2000, 2010, 200)
    y = 1 + 2 * x + 0.5 * x**2 + rng(1).normal(0, 0.3, 200)
    straight, curve = fit({"x": x}, y), fit({"x": x}, y, degree=2)
    assert (straight.curved, straight.inlier_fraction > 0.9, curve.curved, curve.names) == (
        "x",
        True,
        None,
        ["x", "x^2"],
    )
    assert curve.coefficients[1] == pytest.approx(0.5, abs=3 * curve.standard_errors["x^2"])
    assert curve.fitted == pytest.approx(np.polyval([*curve.coefficients[::-1], curve.intercept], x), abs=1e-3)


def test_dates_count_days():
    days = np.datetime64("2024-01-01") + 7 * np.arange(9)
    assert fit({"when": days}, 3.0 + 14 * np.arange(9)).coefficients == pytest.approx([2])


@pytest.mark.parametrize(("count", "outliers"), [(8, 0), (200, 0), (500, 1500)])
def test_values_whose_peak_is_not_at_zero(count, outliers):
    found = scale(np.append(rng().normal(300, 15, count), rng(1).uniform(-1000, 1000, outliers)))
    assert (found.centre, found.sigma) == pytest.approx((300, 15), abs=25 / count**0.5 + 1)


def test_residuals_and_their_magnitudes_have_their_centre_at_zero():
    samples = [rng(seed).normal(size=count) for seed in range(10) for count in (10, 200)]
    assert [scale(each).centre for each in [*samples, np.abs(samples[1]), rng().uniform(-1, 1, 500)]] == [0] * 22


def test_a_sharp_peak_names_the_other_law(run, tmp_path):
    for law, named in ((rng().laplace, True), (rng().normal, False)):
        np.savetxt(tmp_path / "r.csv", law(size=1000))
        assert ("--alpha 1" in run("scale", "r.csv").stderr) == named


def test_command_with_a_category_dates_and_a_degree(run, tmp_path):
    rows = [f"2024-03-{n + 1:02},{'north' if n % 3 else 'east'},{n * n + 5 * bool(n % 3)}" for n in range(20)]
    (tmp_path / "t.csv").write_text("\n".join(["when,site,y", *rows]))
    options = "--x", "when", "--x", "site", "--degree", 2, "--format", "json", "--plot", "a.png"
    found = json.loads(run("fit", "t.csv", "--y", "y", *options).stdout)
    assert found["coefficients"] == pytest.approx({"when": 0, "when^2": 1, "site=north": 5}, abs=1e-8)
    assert list(found["intervals"]) == list(found["standard_errors"]) == ["intercept", *found["coefficients"]]
