import json

import numpy as np
import pytest
from PIL import Image

from benchmarks.scale_fit import is_found, line, small_table
from hqrecog.core.errors import InputError
from hqrecog.core.scale.regression import fit
from hqrecog.core.scale.sampling import sample_consensus


def rng(seed=0):
    return np.random.default_rng(seed)


DOUBT = ("standard_errors", "intervals")
X, NOISE = rng().uniform(0, 100, 400), rng(1).normal(size=400)


def outliers(found):
    return set(np.flatnonzero(~found.inliers) + 1)


def test_the_line_is_found_at_85_percent_outliers():
    fits = [fit(*line(rng(seed), 0.85), seed=seed) for seed in range(30)]
    assert sum(is_found(found.coefficients[0], found.intercept) for found in fits) >= 29
    assert np.median([found.sigma for found in fits]) == pytest.approx(0.7, rel=0.1)


@pytest.mark.parametrize(("x_unit", "y_unit", "x_origin"), [(1e-9, 1e9, 0), (1e9, 1e-9, 0), (1, 1, 1.7e9)])
def test_units_have_no_effect(x_unit, y_unit, x_origin):
    x, y = line(rng(), 0.85)
    plain, other = fit(x, y), fit(x * x_unit + x_origin, y * y_unit)
    assert other.coefficients * x_unit / y_unit == pytest.approx(plain.coefficients, rel=1e-3)
    assert other.sigma / y_unit == pytest.approx(plain.sigma, rel=0.02)


def test_many_rows():
    found = fit(*line(rng(), 0.8, 100_000))
    assert [found.coefficients[0], found.intercept, found.sigma] == pytest.approx([0.5, 20, 0.7], rel=0.02)


def test_several_predictors_take_more_trials():
    x = rng().normal(size=(600, 4))
    y = x @ [1, 2, 3, 4] + 0.1 * rng(1).normal(size=600)
    clean = fit(x, y)
    y[:400] = rng(2).uniform(-30, 30, 400)
    dirty = fit(x, y)
    assert dirty.coefficients == pytest.approx([1, 2, 3, 4], abs=0.03)
    assert dirty.trials > 2 * clean.trials


def test_one_of_two_structures_and_no_bridge():
    assert abs(fit(X, np.where(np.arange(400) % 2, X, 100 - X) + NOISE).coefficients[0]) == pytest.approx(1, abs=0.01)
    for noise in (NOISE, 0):
        assert fit(X, 10 * (X > 50) + noise).coefficients[0] == pytest.approx(0, abs=0.015)


@pytest.mark.parametrize(("height", "width"), [(5, 50), (6, 50), (6, 25)])
@pytest.mark.parametrize("wrong", [0, 120])
def test_low_steps_are_not_bridged(height, width, wrong):
    y = height * (X // width) + NOISE
    y[:wrong] = rng(2).uniform(-70, 70, wrong)
    for order in (np.arange(400), np.argsort(y)):
        found = fit(X[order], y[order])
        assert (found.coefficients[0], found.sigma) == (pytest.approx(0, abs=0.04), pytest.approx(1, rel=0.2))


def test_a_step_along_one_of_several_predictors():
    x = np.c_[rng(2).uniform(0, 100, (400, 2)), X]
    assert fit(x, x @ [1, 2, 3] + 5 * (X > 50) + NOISE).coefficients == pytest.approx([1, 2, 3], abs=0.02)


@pytest.mark.parametrize("bend", [4 * (X / 50 - 1) ** 2, 5 * (X / 50 - 1) ** 3, 3 * np.sin(X / 8)])
def test_a_curve_is_not_a_step(bend):
    assert fit(X, X + bend + NOISE).inlier_fraction > 0.95


@pytest.mark.parametrize(("count", "predictors"), [(10, 1), (15, 3)])
def test_six_rows_in_ten_are_enough(count, predictors):
    for seed in range(5):
        x, y, true = small_table(rng(seed), count, predictors, (50, 100))
        assert fit(x, y).inliers.tolist() == true.tolist()


@pytest.mark.parametrize(("count", "predictors"), [(10, 1), (20, 8)])
def test_small_clean_tables_stay_whole(count, predictors):
    assert sum(len(outliers(fit(*small_table(rng(seed), count, predictors)[:2]))) > 1 for seed in range(40)) <= 2


@pytest.mark.parametrize("count", [20, 200])
def test_clean_data_is_as_precise_as_least_squares(count):
    draws = [line(rng(seed), 0, count) for seed in range(25)]
    errors = np.array([[fit(x, y).coefficients[0], np.polyfit(x, y, 1)[0]] for x, y in draws]) - 0.5
    ours, least_squares = np.linalg.norm(errors, axis=0)
    assert ours < 1.1 * least_squares


@pytest.mark.parametrize(("count", "predictors"), [(10, 1), (20, 5)])
def test_gross_outliers_in_a_small_table(count, predictors):
    for random in map(rng, range(5)):
        x = random.normal(size=(count, predictors))
        y = x.sum(axis=1) + random.normal(size=count) + 40 * (np.arange(count) < count // 5)
        assert outliers(fit(x, y)) >= set(range(1, count // 5 + 1))


def test_laplacian_inliers():
    found = fit(X, np.where(np.arange(400) % 2, X + rng(2).laplace(size=400) / 2**0.5, 30 * NOISE), alpha=1)
    assert (found.coefficients[0], found.sigma) == (pytest.approx(1, abs=0.01), pytest.approx(1, rel=0.2))


@pytest.mark.parametrize(
    ("x", "slope", "wrong"),
    [
        (X, 2, []),
        (X, 0, []),
        (X, 0.3, range(300)),
        (np.arange(4), 2, []),
        (np.arange(6), 2, [3]),
        (np.arange(60) % 6, 2, [7]),
    ],
)
def test_exact_lines(x, slope, wrong):
    y, wrong = 1.0 + slope * x, list(wrong)
    y[wrong] += rng(3).uniform(15, 60, len(wrong))
    found = fit(x, y)
    assert [found.intercept, found.coefficients[0]] == pytest.approx([1, slope], abs=1e-9)
    assert (found.sigma, outliers(found)) == (0, {row + 1 for row in wrong})


def test_rounding_is_not_a_structure():
    assert fit(np.arange(100), np.round(np.arange(100) / 3, 3)).inliers.all()
    steps = np.arange(0, 90, 3)
    assert fit(steps, np.round(steps + 0.7 * NOISE[:30])).sigma == pytest.approx(0.7, rel=0.3)
    whole = fit(X, np.round(0.05 * X + 2 * NOISE))
    assert (whole.coefficients[0], whole.sigma) == (pytest.approx(0.05, abs=0.01), pytest.approx(2, rel=0.15))


@pytest.mark.parametrize("placeholder", [-999, 0, 1e30])
def test_placeholders_are_outliers(placeholder):
    filled = np.where(np.arange(400) < 100, placeholder, X + NOISE)
    for found in (fit(X, filled), fit(filled, X)):
        assert found.coefficients[0] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_classic_tables(data, seed):
    def fitted(name):
        table = np.loadtxt(data / "regression" / f"{name}.csv", delimiter=",", skiprows=1)
        return fit(table[:, 1:-1], table[:, -1], seed=seed)

    assert outliers(fitted("hbk")) == set(range(1, 11))
    stars = fitted("starsCYG")
    assert stars.coefficients[0] > 1
    assert outliers(stars) >= {11, 20, 30, 34}
    assert outliers(fitted("wood")) == {4, 6, 8, 19}
    assert outliers(fitted("phones")) >= set(range(15, 21))


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X, X[1:], "x must be"),
        (X[:3], X[:3], "at least 4 rows"),
        (X, X * np.nan, "y: 400 of 400"),
        (np.c_[X, 0 * X + 7], X, "predictor column 2 is constant"),
        (np.c_[X, NOISE, 3 - 2 * X], X, "predictors column 1, column 3 are collinear"),
    ],
)
def test_bad_arguments(x, y, message):
    with pytest.raises(InputError, match=message):
        fit(x, y)


def pixels():
    """A rank-deficient float32 model of three channels with 70% outliers, and its true coefficients."""
    random = rng()
    design = random.normal(size=(1300, 3, 20)).astype(np.float32)
    design[..., 0], design[..., 1] = 0, design[..., 2]
    truth = random.normal(size=20)
    values = design @ truth + 0.1 * random.normal(size=(1300, 1))
    values[:900] = 4 * random.normal(size=(900, 3))
    return design, values.astype(np.float32), truth


def test_sampling_on_channels():
    design, values, truth = pixels()
    found = sample_consensus(design, values, rng(), floor=0.01, trial_limit=200)
    assert design @ found.coefficients == pytest.approx(design @ truth, abs=0.1)
    assert (found.sigma, found.trials) == (pytest.approx(0.1, rel=0.15), 200)
    assert found.inliers[900:].mean() > 0.95 > 0.01 > found.inliers[:900].mean()
    assert sample_consensus(design, values, rng(), floor=0.5, trial_limit=200).sigma == 0.5


def test_starts_are_judged_like_samples():
    x, y = line(rng(), 0.9)
    design = np.stack([np.ones(1000), x], axis=1)[:, None]
    for starts, expected in (([[0, 0], [20, 0.5]], True), ([[0, 0]], False)):
        found = sample_consensus(design, y[:, None], rng(), floor=1e-3, trial_limit=0, starts=np.array(starts))
        assert is_found(*found.coefficients[::-1]) == expected


def test_command(run, tmp_path):
    rows = [f"{n},{n % 7},{n * n % 11},{5 + 2 * (n % 7) + 100 * (n == 9) if n != 3 else ''},a" for n in range(1, 31)]
    (tmp_path / "t.csv").write_text("\n".join(["rownames,A,b,Y,remark", *rows]))
    done = run("fit", "t.csv", "--y", "y", "--format", "json", "--plot", "a.png")
    found = json.loads(done.stdout)
    assert list(found) == ["intercept", "coefficients", "sigma", "inlier_fraction", "outliers", "trials", *DOUBT]
    assert (found["coefficients"], found["outliers"]) == (pytest.approx({"A": 2, "b": 0}, abs=1e-9), [9])
    assert "Predictors: A, b (not rownames, remark)" in done.stderr
    assert "skipped 1 row with no number in Y (row 3: empty)" in done.stderr
    with Image.open(tmp_path / "a.png") as image:
        assert len(image.getcolors(10**6)) > 10
    assert "1 (row 9)" in run("fit", "t.csv", "--y", "4", "--x", "a").stdout


def test_residuals_feed_scale(run, samples):
    table = run("fit", samples / "line.csv", "--y", "y", "--format", "csv").stdout
    assert table.startswith("row,residual,inlier,fitted\n1,")
    found = json.loads(run("scale", "-", "--column", "residual", "--format", "json", input=table).stdout)
    assert found["sigma"] == pytest.approx(0.7, rel=0.1)
