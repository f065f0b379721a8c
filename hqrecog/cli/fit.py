"""`hqrecog fit`."""

from itertools import groupby
from pathlib import Path

import click

from hqrecog.cli.options import alpha_option, file_argument, format_option, plot_option, seed_option
from hqrecog.cli.output import columns, csv_line, emit, json_line, say
from hqrecog.core.errors import about

MOST_RUNS = 40  # of outlying rows, in the table format


@click.command("fit")
@file_argument
@click.option("--y", required=True, metavar="NAME", help="The column to explain, by name or number.")
@click.option(
    "--x", multiple=True, metavar="NAME", help="A predictor; repeat it for more.  [default: the other columns]"
)
@alpha_option
@seed_option
@format_option("json", "csv")
@plot_option
def command(file: Path, y: str, x: tuple[str, ...], alpha: float, seed: int, style: str, plot: Path | None) -> None:
    """Fit a linear model when most rows may be outliers, with no threshold.

    FILE is a table, or - for standard input. The csv format gives each row's residual and whether it is an inlier.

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
    predictors, values, names = table.values[:, 1:], table.values[:, 0], table.names[1:]
    with about(table.source):
        found = fit(predictors, values, alpha=alpha, seed=seed, names=names)
    coefficients = dict(zip(names, found.coefficients.tolist(), strict=True))
    outliers = table.rows[~found.inliers].tolist()
    figures = {"sigma": found.sigma, "inlier_fraction": found.inlier_fraction}
    if style == "json":
        model = {"intercept": found.intercept, "coefficients": coefficients}
        emit(json_line({**model, **figures, "outliers": outliers, "trials": found.trials}))
    elif style == "csv":
        rows = zip(table.rows.tolist(), found.residuals.tolist(), found.inliers.tolist(), strict=True)
        lines = (f"{row},{residual},{inlier:d}" for row, residual, inlier in rows)
        emit("\n".join([csv_line(["row", "residual", "inlier"]), *lines]))
    else:
        terms = [(name, f"{value:.8g}") for name, value in [("intercept", found.intercept), *coefficients.items()]]
        emit(columns([*terms, *figures.items(), ("trials", found.trials), ("outliers", _runs(outliers))]))
    if plot:
        plot_fit(plot, predictors, values, table.names, found)


def _runs(rows: list[int]) -> str:
    """For example "4 (rows 1-3, 7)"."""
    runs = [[row for _, row in run] for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0])]
    shown = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:MOST_RUNS])
    more = ", ...; --format csv or json has them all" if len(runs) > MOST_RUNS else ""
    return f"{len(rows)} ({'rows' if len(rows) > 1 else 'row'} {shown}{more})" if rows else "none"
