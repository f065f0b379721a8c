"""`hqrecog scale`."""

from pathlib import Path

import click

from hqrecog.cli.options import alpha_option, file_argument, format_option, plot_option, seed_option
from hqrecog.cli.output import columns, emit, json_line, say
from hqrecog.core.errors import about

FIELDS = ("sigma", "sigma_y", "sigma_z", "alpha", "inlier_fraction", "count", "centre")


@click.command("scale")
@file_argument
@click.option("--column", metavar="NAME|NUMBER", help="The residuals' column, if there are several numeric ones.")
@alpha_option
@click.option(
    "--group-size", type=click.IntRange(1), metavar="N", help="n for Y and Z.  [default: each one's smallest]"
)
@seed_option
@format_option("json")
@plot_option
def command(
    file: Path, column: str | None, alpha: float, group_size: int | None, seed: int, style: str, plot: Path | None
) -> None:
    """Estimate the inliers' scale among residuals that are mostly outliers.

    FILE is a table of residuals, or - for standard input. sigma is the best estimate of the inliers' standard
    deviation about the centre, which is 0 if they have a peak there; sigma_y and sigma_z are the
    plain mean-shift estimates.

    \b
    Example:
      hqrecog scale sample_data/residuals.csv
    """
    from hqrecog import scale
    from hqrecog.io.columns import read_residuals
    from hqrecog.io.plots import check_plot, plot_scale

    if plot:
        check_plot(plot, file)
    table = read_residuals(file, column, say)
    with about(table.source):
        found = scale(table.values, alpha=alpha, group_size=group_size, seed=seed)
    if found.peaked:
        say("Note: the values are more sharply peaked than Gaussian noise; --alpha 1 fits them better")
    record = {field: getattr(found, field) for field in FIELDS}
    emit(json_line(record) if style == "json" else columns(list(record.items())))
    if plot:
        plot_scale(plot, table.values[:, 0] - found.centre, found)
