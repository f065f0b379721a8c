"""The plots of `scale` and `fit`. matplotlib is optional, and is imported only to draw."""

import io
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.errors import InputError
from hqrecog.core.scale.estimate import Scale
from hqrecog.core.scale.law import Law
from hqrecog.core.scale.regression import Fit
from hqrecog.core.scale.rounding import grid_step
from hqrecog.core.scale.sampling import INLIER_BAND
from hqrecog.io.files import write_atomically
from hqrecog.io.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
MOST_POINTS = 20_000  # more only makes a blot, slowly
CURVE_POINTS = 500
REACH, BARS = 8, 64  # the histogram of residuals spans ±REACH σ
DATA, MODEL, OUTLIER = "#2b6cb0", "#c53030", "#a0a0a0"


def check_plot(path: Path, table: Path) -> None:
    """Refuse, before any work is done, a plot that cannot be drawn or would replace the table."""
    if path.exists() and table.exists() and path.samefile(table):
        raise InputError(f"{path}: is the input table; give the plot another name")
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(FORMATS)}")
    if find_spec("matplotlib") is None:
        raise InputError('--plot needs matplotlib: run pip install ".[plot]" in the hqrecog clone')


def plot_scale(path: Path, residuals: Floats, found: Scale) -> None:
    """The densities of Y and Z with their first modes, and the residuals under the fitted inlier law."""
    figure = new_figure(12, 3.6)
    *panels, last = figure.subplots(1, 3)
    estimates = (("Y", found.mode_y, found.sigma_y), ("Z", found.mode_z, found.sigma_z))
    for axes, (name, mode, sigma) in zip(panels, estimates, strict=True):
        axes.set(title=f"Density of {name}", xlabel=f"{name} of the residuals / sigma")
        if mode is None:
            axes.text(0.5, 0.5, "not defined" if found.sigma else "the inliers are exact zeros", ha="center")
            continue
        axes.plot(mode.points, mode.density, color=DATA)
        axes.axvline(mode.position, color=MODEL, label=f"first mode: $\\sigma_{name}$ = {sigma:.3g}")
        axes.set_ylim(bottom=0)
        axes.legend()

    reach, step = REACH * found.sigma or float(np.abs(residuals).max()) or 1.0, grid_step(np.sort(residuals))
    width = step * np.ceil(2 * reach / BARS / step) if step else 2 * reach / BARS  # whole levels in each bar
    edges = width * np.arange(-np.ceil(reach / width), np.ceil(reach / width) + 2) - step / 2
    last.stairs(np.histogram(residuals, edges)[0] / (found.count * width), edges, fill=True, color=DATA, alpha=0.5)
    if found.sigma:
        points = np.linspace(-reach, reach, 401)
        law = found.inlier_fraction * Law(found.alpha).density(np.abs(points) / found.sigma) / (2 * found.sigma)
        last.plot(points, law, color=MODEL)
    across = f"value − {found.centre:.6g}" if found.centre else "residual"
    last.set(title=f"Inliers ({found.inlier_fraction:.0%}): sigma = {found.sigma:.3g}", xlabel=across)
    save(figure, path)


def plot_fit(path: Path, x: Floats | None, y: Floats, names: list[str], found: Fit) -> None:
    """Data, line and inlier band; `names` has y's first. Without one `x`, y is drawn against its fit."""
    figure = new_figure(7, 5)
    axes, fitted, band = figure.subplots(), found.fitted, INLIER_BAND * found.sigma
    across, label = (fitted, f"fitted {names[0]}") if x is None else (x, names[1])
    shown = np.arange(len(y)) % (len(y) // MOST_POINTS + 1) == 0
    for rows, colour, name in ((~found.inliers, OUTLIER, "outliers"), (found.inliers, DATA, "inliers")):
        axes.plot(across[rows & shown], y[rows & shown], ".", ms=4, color=colour, label=f"{rows.sum():,} {name}")
    ends = across.argsort()[np.linspace(0, len(y) - 1, CURVE_POINTS).astype(int)]
    axes.plot(across[ends], fitted[ends], color=MODEL, lw=1, label=f"fit, sigma = {found.sigma:.3g}")
    axes.fill_between(
        across[ends], fitted[ends] - band, fitted[ends] + band, color=MODEL, alpha=0.15, label="±2.5 sigma"
    )
    axes.set_xlabel(printable(label), parse_math=False)
    axes.set_ylabel(printable(names[0]), parse_math=False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    save(figure, path)


def new_figure(width: float, height: float) -> "Figure":
    """A figure of that many inches, which needs no display."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def save(figure: "Figure", path: Path) -> None:
    """Write the figure in the format that the name gives."""
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=100)
    write_atomically(path, content.getvalue())
