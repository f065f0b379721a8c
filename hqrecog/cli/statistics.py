"""What `scale` and `fit` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from hqrecog.core.errors import InputError

file_argument = click.argument("file", type=click.Path(path_type=Path, allow_dash=True, readable=False))
alpha_option = click.option(
    "--alpha",
    type=click.FloatRange(0.01, 20),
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


@contextmanager
def about(source: str) -> Iterator[None]:
    """Put the table's name before an error about its numbers."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
