"""`hqrecog train`."""

import re
import sys
from pathlib import Path
from textwrap import fill
from typing import Any

import click

from hqrecog.cli import options
from hqrecog.cli.info import summary
from hqrecog.cli.output import Report, emit, say
from hqrecog.core.errors import InputError
from hqrecog.core.limits import check_settings
from hqrecog.io.text import printable

TWINS_SHOWN = 20
MANY_DRAWINGS = 3  # under one label, from which its folder may be a kind


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9})(?:[xX×](\d{1,9}))?", text.strip())):
        raise InputError("give N or WxH, such as 48 or 64x48")
    return int(sides[1]), int(sides[2] or sides[1])


def _taken(labels: dict[str, dict[str, int]]) -> str:
    """The labels, grouped by what each has."""
    groups: dict[str, list[str]] = {}
    for label, counts in labels.items():
        groups.setdefault(" and ".join(role for role, count in counts.items() if count), []).append(printable(label))
    lines = (f"labels with {roles} ({len(names)}): {', '.join(names)}" for roles, names in groups.items())
    return "\n".join(fill(line, 110, subsequent_indent="  ", break_on_hyphens=False) for line in lines) or "nothing new"


@click.command("train")
@click.argument("sources", nargs=-1, required=True, type=options.ANY_PATH, metavar="SOURCE...")
@click.option("--add", is_flag=True, help="Extend the model that is there. Its files are not needed.")
@click.option("--flat", is_flag=True, help="Each file's name is its label, at any depth.")
@click.option("--rotate", is_flag=True, help="The objects may appear at any angle.")
@click.option("-o", "--output", help="The model.  [default: $HQRECOG_MODEL, else model.h5]", **options.MODEL_DEFAULT)
@click.option("--mask", metavar="auto|triangle|disc|none|FILE", help="The object's outline.  [default: auto]")
@click.option("--size", callback=options.checked(_size), metavar="N|WxH", help="The working size, in pixels.")
@click.option(
    "--energy",
    type=float,
    metavar="F",
    help="The share of each family's variance to keep.  [default: 0.99, in up to 40 eigenvectors]",
)
@click.option("--components", type=int, metavar="N", help="Or the number of eigenvectors to keep.")
@click.option("--paper", is_flag=True, help="The paper's model: one triangular eigenspace, no alignment or lighting.")
def command(sources: tuple[Path, ...], add: bool, output: Path, **settings: Any) -> None:
    """Build a model from drawings, views and photos.

    SOURCE is a folder, one image, or a table of path, label and x1,y1,x2,y2. An image's name is its label. In a
    subfolder, the folder is the label, and its photos teach what the label's drawing really looks like.

    \b
    Example:
      hqrecog train sample_data/signs
    """
    try:
        check_settings(settings["size"], settings["energy"], settings["components"])
    except InputError as error:
        raise click.UsageError(str(error)) from None
    from hqrecog.api.models import load, save
    from hqrecog.api.training import train, twins
    from hqrecog.io.model_file import keep_previous, model_at

    earlier, skipped = load(output) if add else model_at(output), set()
    with Report() as report:

        def skip(label: str, error: InputError) -> None:
            report.note(f"Error: {error}")
            skipped.add(label)

        base = earlier if add else None
        model = train(sources, add_to=base, skip=skip, note=report.note, progress=report.advance, **settings)
    if earlier and (lost := sorted(skipped & set(earlier.labels) - set(model.labels))):
        raise InputError(f"{output}: was not replaced, since the new model would lack {', '.join(lost)}")
    if earlier and not model.holds(earlier):
        hint = "" if add else "; --add extends a model"
        say(f"Note: the old model has images that the new one lacks, so it is kept as {keep_previous(output)}{hint}")
    before, census = base.census() if base else {}, model.census()
    changed = {label: counts for label, counts in census.items() if counts != before.get(label)}
    save(model, output)
    emit(f"{summary(output, model)}\n\n{_taken(changed)}")
    if kinds := [label for label, counts in changed.items() if counts["drawings"] >= MANY_DRAWINGS]:
        say(f"Note: each subfolder, such as {kinds[0]}, is one label; if each drawing is its own, use --flat")
    elif len(census) == 1 < len(model.labels) and not add:
        say(f"Note: the images share a subfolder, so all are views of one label, {model.labels[0]}")
    alike = twins(
        model,
        [
            label
            for label, counts in changed.items()
            if label not in before or counts["drawings"] > before[label]["drawings"]
        ],
    )
    for first, second in alike[:TWINS_SHOWN]:
        say(f"Warning: {first} and {second} are too alike to tell apart; either may come out unknown, or as the other")
    if alike[TWINS_SHOWN:]:
        say(f"Warning: so are {len(alike[TWINS_SHOWN:])} more pairs")
    sys.exit(bool(skipped))
