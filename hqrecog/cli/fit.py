"""`hqrecog fit`."""

from itertools import groupby
from pathlib import Path

import click

from hqrecog.cli.options import alpha_option, file_argument, format_option, plot_option, seed_option
from hqrecog.cli.output import columns, csv_line, emit, json_line, say
from hqrecog.core.errors import about
from hqrecog.core.limits import MAX_DEGREE

MOST_RUNS = 40  # of outlying rows, in the table format


@click.command("fit")
@file_argument
@click.option("--y", required=True, metavar="NAME", help="The column to explain, by name or number.")
@click.option(
    "--x", multiple=True, metavar="NAME", help="A predictor; repeat it for more.  [default: the other columns]"
)
@click.option("--degree", type=click.IntRange(1, MAX_DEGREE), default=1, metavar="N", help="Add powers, such as x^2.")
@alpha_option
@seed_option
@format_option("json", "csv")
@plot_option
def command(
    file: Path, y: str, x: tuple[str, ...], degree: int, alpha: float, seed: int, style: str, plot: Path | None
) -> None:
    """Fit a linear model when most rows may be outliers, with no threshold.

    FILE is a table, or - for standard input. A text column named by --x is a category, and dates count days. The csv
    format gives each row's residual, whether it is an inlier, and its fitted value.

    \b
    Example:
      hqrecog fit sample_data/line.csv --y y
    """
    from hqrecog import fit
    from hqrecog.io.columns import read_regression
    from hqrecog.io.plots import check_plot, plot_fit

    if plot:
        check_plot(plot, file)
    table = read_regression(file, y, list(x), say)
    predictors, values = {name: table.column(name) for name in table.names[1:]}, table.values[:, 0]
    with about(table.source):
        found = fit(predictors, values, degree=degree, alpha=alpha, seed=seed)
    for name in table.levels:
        say(f"{name} is a category; its coefficients are differences from {min(predictors[name])}")
    if found.curved:
        say(f"Warning: the residuals curve along {found.curved}; try --degree {degree + 1}")
    coefficients = dict(zip(found.names, found.coefficients.tolist(), strict=True))
    outliers = table.rows[~found.inliers].tolist()
    figures = {"sigma": found.sigma, "inlier_fraction": found.inlier_fraction}
    if style == "json":
        model = {"intercept": found.intercept, "coefficients": coefficients}
        doubt = {"standard_errors": found.standard_errors, "intervals": found.intervals}
        emit(json_line({**model, **figures, "outliers": outliers, "trials": found.trials, **doubt}))
    elif style == "csv":
        rows = zip(*(each.tolist() for each in (table.rows, found.residuals, found.inliers, found.fitted)), strict=True)
        lines = (f"{row},{residual},{inlier:d},{fitted}" for row, residual, inlier, fitted in rows)
        emit("\n".join([csv_line(["row", "residual", "inlier", "fitted"]), *lines]))
    else:
        terms = [
            (name, f"{value:<15.8g} standard error {error:<9.3g} 95% from {low:.6g} to {high:.6g}")
            for value, (name, error), (low, high) in zip(
                [found.intercept, *coefficients.values()],
                found.standard_errors.items(),
                found.intervals.values(),
                strict=True,
            )
        ]
        emit(columns([*terms, *figures.items(), ("trials", found.trials), ("outliers", _runs(outliers))]))
    if plot:
        plot_fit(plot, None if table.levels or len(predictors) > 1 else table.values[:, 1], values, table.names, found)


def _runs(rows: list[int]) -> str:
    """For example "4 (rows 1-3, 7)"."""
    runs = [[row for _, row in run] for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0])]
    shown = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:MOST_RUNS])
    more = ", ...; --format csv or json has them all" if len(runs) > MOST_RUNS else ""
    return f"{len(rows)} ({'rows' if len(rows) > 1 else 'row'} {shown}{more})" if rows else "none"
