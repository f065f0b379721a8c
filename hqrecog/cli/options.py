"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hqrecog.core.errors import InputError
from hqrecog.core.limits import ALPHA_RANGE, check_strictness
from hqrecog.core.profile import STAGES, STRICTNESS, parse_stages

ANY_PATH = click.Path(path_type=Path, readable=False)  # the io package says what is wrong with a file
MODEL_DEFAULT: dict[str, Any] = {"type": ANY_PATH, "default": "model.h5", "envvar": "HQRECOG_MODEL", "metavar": "FILE"}


def checked(check: Callable[[Any], object]) -> Callable[[click.Context, click.Parameter, Any], object]:
    """A click callback for which an InputError is wrong usage."""

    def callback(_: click.Context, __: click.Parameter, value: Any) -> object:
        try:
            return None if value is None else check(value)
        except InputError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _png_name(path: Path) -> Path:
    if path.suffix.lower() != ".png":
        raise InputError("the name must end in .png")
    return path


def format_option(*styles: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    choice = click.Choice(["table", *styles], case_sensitive=False)
    return click.option("--format", "style", type=choice, default="table", show_default=True)


model_option = click.option(
    "-m", "--model", "model_file", help="The model.  [default: $HQRECOG_MODEL, else model.h5]", **MODEL_DEFAULT
)
stages_option = click.option(
    "--stages",
    callback=checked(parse_stages),
    metavar="Q,HS,HL,GM",
    help=f"Any of {', '.join(STAGES)}, in order.  [default: Q,HS,HL,GM,MATCH]",
)
strictness_option = click.option(
    "--strictness",
    type=float,
    default=STRICTNESS,
    show_default=True,
    callback=checked(check_strictness),
    help="From 0 (always answer) to 1 (only when sure).",
)
null_option = click.option(
    "-0", "--null", is_flag=True, help="Paths on standard input end in NUL, as from find -print0."
)
JOBS: dict[str, Any] = {"type": click.IntRange(1, 256), "metavar": "N"}
jobs_option = click.option("--jobs", help="Processes.  [default: one a core]", **JOBS)
sheet_option = click.option(
    "--sheet", type=ANY_PATH, callback=checked(_png_name), metavar="FILE.png", help="Draw a sheet of pictures."
)
file_argument = click.argument("file", type=click.Path(path_type=Path, allow_dash=True, readable=False))
alpha_option = click.option(
    "--alpha",
    type=click.FloatRange(*ALPHA_RANGE),
    default=0.5,
    show_default=True,
    help="The inliers' law: 0.5 is Gaussian, 1 Laplacian.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Fixes the random choices."
)
plot_option = click.option(
    "--plot", type=click.Path(path_type=Path), metavar="FILE", help="Draw the result (PNG, JPEG, SVG or PDF)."
)
crops_option = click.option(
    "--crops", type=ANY_PATH, metavar="DIR", help="Save each object there, filed by label, for `train --add`."
)
