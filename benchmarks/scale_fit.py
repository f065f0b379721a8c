"""Accuracy, speed and figures of `scale` and `fit`, beside their peers."""

import math
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import best_time, print_table, run_process
from hqrecog.core.scale.estimate import scale
from hqrecog.core.scale.law import Law
from hqrecog.core.scale.peak import first_peaks
from hqrecog.core.scale.regression import fit
from hqrecog.core.scale.sampling import INLIER_BAND, objective
from hqrecog.io.plots import new_figure, save

SEEDS = 60
SLOPE, INTERCEPT, NOISE = 0.5, 20.0, 0.7
LAWS = {"Gaussian": 0.5, "Laplacian": 1.0}
ESTIMATES = ("sigma", "sigma_y", "sigma_z", "MAD")
HQRECOG = (sys.executable, "-m", "hqrecog")
RANSAC_PROCESS = """
import sys, numpy
from sklearn.linear_model import RANSACRegressor
table = numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
RANSACRegressor(**{options}).fit(table[:, :1], table[:, 1])
"""


def residuals(rng, outliers, alpha=0.5, count=5000, cluster=None):
    """Inliers of σ = 1, and outliers that are uniform on ±50 or Gaussian around `cluster`."""
    wrong = round(count * outliers)
    inliers = rng.choice([-1, 1], count - wrong) * rng.gamma(alpha, size=count - wrong) ** alpha / Law(alpha).spread
    return np.concatenate([inliers, rng.uniform(-50, 50, wrong) if cluster is None else rng.normal(cluster, 1, wrong)])


def line(rng, outliers, count=1000):
    """Points in a square of side 100, of which those that are not outliers lie near the line."""
    x = rng.uniform(0, 100, count)
    wrong = rng.permutation(count) < count * outliers
    return x, np.where(wrong, rng.uniform(0, 100, count), INTERCEPT + SLOPE * x + rng.normal(0, NOISE, count))


def small_table(rng, count, predictors=1, offsets=None):
    """σ = 1. With `offsets` (least, most), the first 40% of the rows lie that far above or below the rest."""
    x, wrong = rng.uniform(0, 100, (count, predictors)), int(0.4 * count) if offsets else 0
    y = SLOPE * x.sum(axis=1) + rng.normal(size=count)
    if offsets:
        y[:wrong] += rng.choice([-1, 1], wrong) * rng.uniform(*offsets, wrong)
    return x, y, np.arange(count) >= wrong


def is_found(slope, intercept):
    return abs(slope - SLOPE) <= 0.02 and abs(intercept - INTERCEPT) <= 0.7


def accuracy(data: Path) -> None:
    _scale_accuracy()
    _line_accuracy()
    _small_table_accuracy()
    rows = []
    for name in ("hbk", "starsCYG", "phones", "stackloss", "wood"):
        table = np.loadtxt(data / "regression" / f"{name}.csv", delimiter=",", skiprows=1)
        found = fit(table[:, 1:-1], table[:, -1])
        outliers = ", ".join(map(str, np.flatnonzero(~found.inliers) + 1)) or "none"
        rows.append([name, ", ".join(f"{value:.3g}" for value in found.coefficients), found.sigma, outliers])
    print_table(["Table", "Coefficients", "sigma", "Outlying rows"], rows)


def speed(data: Path) -> None:
    from sklearn.linear_model import RANSACRegressor

    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        rows, path = [], Path(folder, "table.csv")
        for count in (100_000, 1_000_000, 10_000_000):
            np.savetxt(path, rng.permutation(residuals(rng, 0.5, count=count)), "%.6f", header="r", comments="")
            ours = _best_process(*HQRECOG, "scale", path)
            peer = _best_process(sys.executable, "-c", f"import numpy; numpy.loadtxt({str(path)!r}, skiprows=1)")
            growth = ours.seconds / rows[-1][1] if rows else None
            ratio = ours.seconds / peer.seconds
            rows.append([f"{count:,}", ours.seconds, peer.seconds, ratio, growth, ours.peak_mb, peer.peak_mb])
        header = ["`scale`, rows", "s", "loadtxt s", "Ours / loadtxt", "Growth"]
        print_table([*header, "MB", "loadtxt MB"], rows)

        draws = [line(rng, 0.8, 100_000) for _ in range(20)]
        # The peer has the true threshold, and stops by itself once its chance of success is 99%.
        options = {"residual_threshold": INLIER_BAND * NOISE, "max_trials": 10_000, "random_state": 0}
        calls = (_our_line, lambda x, y: _peer_line(RANSACRegressor(**options), x, y))
        found = [_percent(np.mean([is_found(*call(*draw)) for draw in draws])) for call in calls]
        times = [float(np.median([best_time(partial(call, *draw), 2) for draw in draws[:5]])) for call in calls]
        np.savetxt(path, np.column_stack(draws[0]), "%.6f", ",", header="x,y", comments="")
        ours = _best_process(*HQRECOG, "fit", path, "--y", "y")
        peer = _best_process(sys.executable, "-c", RANSAC_PROCESS.format(options=options), path)
    peaks = ours.peak_mb, peer.peak_mb
    print_table(
        ["`fit`, 100,000 rows, 80% outliers", "s", "RANSAC s", "Speed-up", "Found", "RANSAC", "MB", "RANSAC MB"],
        [
            ["the call", *times, times[1] / times[0], *found, None, None],
            ["the process", ours.seconds, peer.seconds, peer.seconds / ours.seconds, None, None, *peaks],
        ],
    )


def figures(folder: Path) -> None:
    """Draw the two robustness curves and J over a line's parameters into `folder`."""
    shares, means = np.array([0.05, *np.linspace(0.1, 1, 10)]), np.arange(0, 10.5, 1)
    figure = new_figure(11, 4)
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, across, make, label in (
        (left, shares, lambda rng, share: residuals(rng, 1 - share), "share of inliers (outliers uniform on ±50)"),
        (right, means, lambda rng, mean: residuals(rng, 0.6, cluster=mean), "mean of 60% pseudo-outliers, in σ"),
    ):
        found = np.array([_estimates(lambda rng, at=at, make=make: make(rng, at), seeds=20) for at in across])
        for name, (low, middle, high) in zip(
            ESTIMATES, np.percentile(found, [16, 50, 84], axis=1).transpose(2, 0, 1), strict=True
        ):
            axes.plot(across, middle, ".-", label=name)
            axes.fill_between(across, low, high, alpha=0.2)
        axes.axhline(1, color="black", lw=0.5)
        axes.set(xlabel=label, yscale="log", ylim=(0.4, 10))
        axes.set_yticks([0.5, 1, 1.5, 2, 3, 5, 10], ["0.5", "1", "1.5", "2", "3", "5", "10"])
        axes.minorticks_off()
    left.set_ylabel("estimate / true σ")
    left.legend()
    save(figure, folder / "scale-robustness.png")

    x, y = line(np.random.default_rng(0), 0.7)
    slopes, intercepts, surface = np.linspace(0, 1, 101), np.linspace(-10, 50, 121), []
    for slope in slopes:
        magnitudes = np.abs(y - slope * x - intercepts[:, None])
        surface.append(objective(magnitudes, first_peaks(magnitudes, Law(0.5), 1e-3, 2).sigma))
    figure = new_figure(11, 4)
    left, right = figure.subplots(1, 2)
    slope, intercept = _our_line(x, y)
    left.plot(x, y, ".", ms=3, color="grey")
    left.plot([0, 100], [intercept, intercept + 100 * slope], color="red", lw=1)
    left.set(xlabel="x", ylabel="y", title="70% outliers, and the fit")
    figure.colorbar(right.pcolormesh(intercepts, slopes, surface, norm="log"), label="J")
    right.set(xlabel="intercept", ylabel="slope", title="The objective J")
    save(figure, folder / "fit-objective.png")


def _estimates(make: Callable, alpha=0.5, seeds=SEEDS):
    """(seeds, ESTIMATES), the MAD being scaled to be right on clean data."""
    mad_factor = {0.5: 1.4826, 1.0: math.sqrt(2) / math.log(2)}[alpha]
    samples = (make(np.random.default_rng(seed)) for seed in range(seeds))
    results = ((scale(values, alpha=alpha), values) for values in samples)
    return np.array([[s.sigma, s.sigma_y, s.sigma_z, mad_factor * np.median(np.abs(v))] for s, v in results])


def _scale_accuracy():
    cases = []
    for law, alpha in LAWS.items():
        for outliers in (0, 0.5, 0.8, 0.9):
            cases.append(
                (f"{law}, {outliers:.0%} outliers", alpha, 1, partial(residuals, outliers=outliers, alpha=alpha))
            )
        cases.append(
            (f"{law}, 70% in a cluster at 6σ", alpha, 1, partial(residuals, outliers=0.7, alpha=alpha, cluster=6))
        )
        for outliers in (0, 0.5):
            whole = partial(
                lambda rng, share, alpha: np.round(2 * residuals(rng, share, alpha)), share=outliers, alpha=alpha
            )
            cases.append((f"{law}, whole numbers, σ = 2, {outliers:.0%} outliers", alpha, 2, whole))
    for name, true, digits in (("Gaussian", 1, 15), ("Gaussian, whole numbers, σ = 2", 2, 0)):
        padded = partial(
            lambda rng, true, digits: np.pad(rng.normal(0, true, 3500).round(digits), 750), true=true, digits=digits
        )
        cases.append((f"{name}, 30% padding zeros", 0.5, true, padded))
    cases += [(f"{n} clean Gaussian values", 0.5, 1, partial(residuals, outliers=0, count=n)) for n in (20, 200)]
    rows = [
        [
            name,
            *map(_percent, np.median(np.abs(_estimates(make, alpha) / true - 1), axis=0)),
        ]
        for name, alpha, true, make in cases
    ]
    print_table(["Median error", *ESTIMATES], rows)


def _line_accuracy():
    from sklearn.linear_model import HuberRegressor, RANSACRegressor

    informed = RANSACRegressor(residual_threshold=INLIER_BAND * NOISE, max_trials=10_000, random_state=0)
    peers = (RANSACRegressor(random_state=0), informed, HuberRegressor(max_iter=1000))
    rows = []
    for outliers, unit in ((0.5, 1), (0.85, 1), (0.85, 1e-6), (0.85, 1e6), (0.9, 1), (0.93, 1)):
        calls = (_our_line, *(partial(_peer_line, peer) for peer in (peers if unit == 1 else ())))
        draws = [np.multiply(line(np.random.default_rng(seed), outliers), unit) for seed in range(200)]
        shares = [np.mean([is_found(*np.divide(call(*draw), [1, unit])) for draw in draws]) for call in calls]
        cells = [*map(_percent, shares), None, None, None][:4]
        rows.append([f"{outliers:.0%} outliers" + (f", unit {unit:g}" if unit != 1 else ""), *cells])
    print_table(["Line found", "`fit`", "RANSAC", "RANSAC with the true threshold", "Huber"], rows)

    structures = {"two crossing lines": lambda x, side: np.where(side, x, 100 - x)}
    structures |= {f"a step of {h}σ": lambda x, side, h=h: h * NOISE * (x > 50) for h in (4, 5, 6, 8, 10, 30)}
    rows = []
    for name, structure in structures.items():
        right = 0
        for rng in map(np.random.default_rng, range(SEEDS)):
            x = rng.uniform(0, 100, 1000)
            slope, _ = _our_line(x, structure(x, rng.random(1000) < 0.5) + rng.normal(0, NOISE, 1000))
            right += abs(abs(slope) - ("lines" in name)) < 0.02
        rows.append([name, _percent(right / SEEDS)])
    print_table(["Two structures", "One of them found"], rows)


def _small_table_accuracy():
    def fits(seeds, *shape):
        tables = (small_table(np.random.default_rng(seed), *shape) for seed in range(seeds))
        return [(fit(x, y).inliers, true) for x, y, true in tables]

    rows = []
    for shape in ((10, 1), (12, 1), (15, 1), (20, 1), (15, 3), (20, 3), (20, 5)):
        shares = [
            np.mean([not kept[~true].any() and kept[true].mean() > 0.8 for kept, true in fits(SEEDS, *shape, offsets)])
            for offsets in ((20, 100), (10, 30))
        ]
        shares.append(np.mean([(~kept).sum() > 1 for kept, _ in fits(200, *shape)]))
        rows.append([*shape, *map(_percent, shares)])
    print_table(
        ["Rows", "Predictors", "Found, 20σ to 100σ", "Found, 10σ to 30σ", "Clean, 2 or more rows flagged"], rows
    )


def _our_line(x, y):
    found = fit(x, y)
    return found.coefficients[0], found.intercept


def _peer_line(peer, x, y):
    model = getattr(peer.fit(x[:, None], y), "estimator_", peer)
    return model.coef_[0], model.intercept_


def _best_process(*argv):
    return min(run_process(argv) for _ in range(3))


def _percent(share):
    return f"{share:.1%}" if share < 0.1 else f"{share:,.0%}"
