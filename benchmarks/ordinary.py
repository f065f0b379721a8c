"""`fit` and `scale` on everyday tables, where most rows follow one law, beside their peers."""

import warnings
from functools import partial

import numpy as np

from benchmarks.timing import print_table
from hqrecog.core.scale.estimate import scale
from hqrecog.core.scale.majority import MAD
from hqrecog.core.scale.regression import fit
from hqrecog.core.scale.sampling import INLIER_BAND

SEEDS, SLOPE = 200, 2.0
NOISES = {
    "Laplace": lambda rng, count: rng.laplace(size=count),
    "Student, 3 degrees": lambda rng, count: rng.standard_t(3, count),
    "Student, 1 degree": lambda rng, count: rng.standard_t(1, count),
    "σ of 1 or 3": lambda rng, count: rng.normal(0, rng.choice([1, 3], count)),
    "σ of 1 or 10": lambda rng, count: rng.normal(0, rng.choice([1, 10], count)),
    "σ uniform from 0 to 1": lambda rng, count: rng.normal(0, rng.random(count)),
    "σ log-normal": lambda rng, count: rng.normal(0, rng.lognormal(size=count)),
}


def clean(rng, count, whole=False, sigma=1.0):
    x = np.arange(1.0, count + 1) if whole else rng.uniform(0, 10, count)
    y = 3 + SLOPE * x + rng.normal(0, sigma, count)
    return x[:, None], y.round() if whole else y


def one_wild_row(rng, count):
    """The first row is 50σ off."""
    x = rng.permutation(count) + 1.0
    return x[:, None], SLOPE * x + rng.normal(size=count) + rng.choice([-50, 50]) * (np.arange(count) == 0)


def stuck(rng, share, kind, count=300):
    """A share of the rows is clipped, has one value amid the others, or lies on a tight level."""
    x = rng.uniform(0, 100, count)
    y = SLOPE * x + rng.normal(0, 5, count)
    if kind == "clipped":
        return x[:, None], np.minimum(y, np.quantile(y, 1 - share))
    return x[:, None], np.where(np.arange(count) < share * count, rng.normal(100, 0.1 * (kind == "tight"), count), y)


def rare_groups(rng, count=300):
    """Three groups of 5 rows, whose coefficients are 10, -10 and 20. Each has one outlier."""
    x = np.column_stack([rng.uniform(0, 10, count), np.arange(count)[:, None] // 5 == np.arange(3)])
    y = x @ [SLOPE, 10, -10, 20] + rng.normal(size=count)
    y[:15:5] += rng.choice([-1, 1], 3) * rng.uniform(10, 80, 3)
    return x, y


def growing_noise(rng, count):
    x = rng.uniform(0, 10, count)
    return x[:, None], SLOPE * x + rng.normal(0, 0.3 * x)


def contaminated(rng, count, share, kind):
    x, y = clean(rng, count)
    wrong = round(share * count)
    y[:wrong] += rng.uniform(-50, 50, wrong) if kind == "scattered" else rng.normal(15, 3, wrong)
    return x, y


def ours(x, y):
    """Like each peer: the slopes, σ, which rows are flagged, and the first slope's 95% interval."""
    found = fit(x, y)
    return found.coefficients, found.sigma, ~found.inliers, found.intervals["column 1"]


def _statsmodels(mm, x, y):
    from statsmodels.api import RLM
    from statsmodels.robust.resistant_linear_model import RLMDetSMM

    found = (RLMDetSMM if mm else RLM)(y, np.column_stack([np.ones(len(y)), x])).fit()
    return found.params[1:], found.scale, np.abs(found.resid) > INLIER_BAND * found.scale, found.conf_int()[1]


def _sklearn(ransac, x, y):
    from sklearn.linear_model import RANSACRegressor, TheilSenRegressor

    peer = RANSACRegressor(random_state=0) if ransac else TheilSenRegressor(max_subpopulation=500, random_state=0)
    magnitudes = np.abs(y - peer.fit(x, y).predict(x))
    sigma = MAD * np.median(magnitudes)
    flagged = ~peer.inlier_mask_ if ransac else magnitudes > INLIER_BAND * sigma
    return getattr(peer, "estimator_", peer).coef_, sigma, flagged, None


TOOLS = {
    "`fit`": ours,
    "RLM": partial(_statsmodels, False),
    "MM": partial(_statsmodels, True),
    "RANSAC": partial(_sklearn, True),
    "Theil–Sen": partial(_sklearn, False),
}


def results(tool, make, seeds=SEEDS):
    """(table, result) for each seed. A peer that raises has no result for that table."""
    found = []
    for table in (make(np.random.default_rng(seed)) for seed in range(seeds)):
        try:
            with warnings.catch_warnings(action="error" if tool is ours else "ignore"):
                found.append((table, tool(*table)))
        except (ValueError, ArithmeticError, IndexError, UnboundLocalError):
            if tool is ours:
                raise
    return found


def error_ratio(found):
    errors = np.array([[result[0][0], np.polyfit(x[:, 0], y, 1)[0]] for (x, y), result in found]) - SLOPE
    return float(np.divide(*np.linalg.norm(errors, axis=0)))


def false_zeros(found):
    inexact = [result for (x, y), result in found if np.polyfit(x[:, 0], y, 1, full=True)[1].sum() > 1e-12]
    return 100 * float(np.mean([result[1] < 1e-6 for result in inexact]))


def share_of(holds):
    return lambda found: 100 * float(np.mean([holds(*result) for _, result in found]))


def coverage(found):
    return None if found[0][1][3] is None else share_of(lambda *result: result[3][0] <= SLOPE <= result[3][1])(found)


def cases():
    """Title, table maker and measure."""
    for whole, kind in ((False, "rows"), (True, "whole numbers")):
        for count in (20, 100, 1000):
            yield (
                f"Slope error over least squares', {count:,} clean {kind}",
                partial(clean, count=count, whole=whole),
                error_ratio,
            )
    for count in (5, 7, 10, 30):
        yield f"σ wrongly 0, {count} whole numbers, %", partial(clean, count=count, whole=True), false_zeros
    for count in (5, 6, 7):
        yield (
            f"One row of {count} 50σ off is flagged, %",
            partial(one_wild_row, count=count),
            share_of(lambda *r: r[2][0]),
        )
    near = share_of(lambda slopes, *_: abs(slopes[0] - SLOPE) < 0.2)
    for kind in ("clipped", "constant", "tight"):
        for share in (0.1, 0.4):
            yield f"Slope within 10% with {share:.0%} {kind}, %", partial(stuck, share=share, kind=kind), near
    right = share_of(lambda slopes, *_: np.mean(np.abs(slopes[1:] - [10, -10, 20]) < 2))
    yield "Groups of 5 with one outlier, within 2σ, %", rare_groups, right
    for count in (100, 1000):
        flagged = share_of(lambda *result: result[2].mean())
        yield f"Rows flagged of {count:,} whose noise grows with x, %", partial(growing_noise, count=count), flagged
    yield "Interval covers, 200 rows whose noise grows, %", partial(growing_noise, count=200), coverage
    for count in (30, 200):
        for share, kind in ((0, "scattered"), (0.2, "scattered"), (0.4, "scattered"), (0.4, "one-sided")):
            title = f"Interval covers, {count} rows, {f'{share:.0%} {kind}' if share else 'no'} outliers, %"
            yield title, partial(contaminated, count=count, share=share, kind=kind), coverage


def least_over_mad(noise, count, seeds=SEEDS):
    """The least σ over the MAD's estimate, from `scale` and from `fit`."""
    ratios = []
    for rng in map(np.random.default_rng, range(seeds)):
        values, x = noise(rng, count), rng.uniform(0, 10, count)
        sigmas = scale(values).sigma, fit(x, SLOPE * x + values).sigma
        ratios.append(np.divide(sigmas, MAD * np.median(np.abs(values))))
    return np.min(ratios, axis=0).tolist()


def table(tools=TOOLS):
    rows = [
        [title, *(measure(found) if (found := results(tool, make)) else None for tool in tools.values())]
        for title, make, measure in cases()
    ]
    print_table([f"{SEEDS} tables each", *tools], rows)
    rows = [[name, *least_over_mad(noise, 100), *least_over_mad(noise, 1000)] for name, noise in NOISES.items()]
    print_table(["Least σ over the MAD's", "`scale`, 100 rows", "`fit`", "`scale`, 1,000 rows", "`fit`"], rows)
