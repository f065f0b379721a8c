"""`hqrecog train`."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from hqrecog.cli import options
from hqrecog.cli.info import summary
from hqrecog.cli.output import emit, say
from hqrecog.core.errors import InputError
from hqrecog.core.limits import check_settings

TWINS_SHOWN = 20


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9})(?:[xX×](\d{1,9}))?", text.strip())):
        raise InputError("give N or WxH, such as 48 or 64x48")
    return int(sides[1]), int(sides[2] or sides[1])


@click.command("train")
@click.argument("folder", type=options.ANY_PATH, metavar="DIR")
@click.option("-o", "--output", help="The model.  [default: $HQRECOG_MODEL, else model.h5]", **options.MODEL_DEFAULT)
@click.option("--mask", metavar="auto|triangle|disc|none|FILE", help="The object's outline.  [default: auto]")
@click.option("--size", callback=options.checked(_size), metavar="N|WxH", help="The working size, in pixels.")
@click.option("--energy", type=float, metavar="F", help="The share of each family's variance to keep.  [default: 0.99]")
@click.option("--components", type=int, metavar="N", help="Or the number of eigenvectors to keep.")
@click.option("--paper", is_flag=True, help="The paper's model: one triangular eigenspace, no alignment or lighting.")
def command(folder: Path, output: Path, **settings: Any) -> None:
    """Build a model from a folder of drawings.

    An image's name is its label. In a subfolder, the folder is the label and the name is the view.

    \b
    Example:
      hqrecog train sample_data/signs
    """
    try:
        check_settings(settings["size"], settings["energy"], settings["components"])
    except InputError as error:
        raise click.UsageError(str(error)) from None
    from hqrecog.api import save, train, twins
    from hqrecog.io.model_file import labels_at

    earlier, skipped = labels_at(output), set()

    def skip(label: str, error: InputError) -> None:
        say(f"Error: {error}")
        skipped.add(label)

    model = train(folder, skip=skip, **settings)
    if lost := sorted(skipped & earlier - set(model.labels)):
        raise InputError(f"{output}: was not replaced, since the new model would lack {', '.join(lost)}")
    save(model, output)
    emit(summary(output, model))
    if len(set(model.labels)) == 1 < len(model.labels):
        say(f"Note: the images share a subfolder, so all are views of one label, {model.labels[0]}")
    alike = twins(model)
    for first, second in alike[:TWINS_SHOWN]:
        say(f"Warning: {first} and {second} are too alike to tell apart; either may come out unknown, or as the other")
    if alike[TWINS_SHOWN:]:
        say(f"Warning: so are {len(alike[TWINS_SHOWN:])} more pairs")
    sys.exit(bool(skipped))
