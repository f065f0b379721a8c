"""`hqrecog info`."""

from __future__ import annotations

from pathlib import Path

import click

import hqrecog
from hqrecog.cli import options
from hqrecog.cli.output import columns, emit, json_line

COUNTS = ("images", "pixels", "components")
LABELS_SHOWN = 4  # of a family, in the table


@click.command("info")
@options.model_option
@options.format_option("json")
@options.sheet_option
def command(model_file: Path, style: str, sheet: Path | None) -> None:
    """Describe a model.

    --sheet draws each family's mean and eigenimages, and a training image beside its reconstruction.

    \b
    Example:
      hqrecog info --sheet eigenspace.png
    """
    from hqrecog.io.pictures import model_sheet

    model = hqrecog.load(model_file)
    emit(json_line(hqrecog.info(model)) if style == "json" else summary(model_file, model))
    if sheet:
        model_sheet(sheet, model)


def summary(path: Path, model: hqrecog.Model) -> str:
    about = hqrecog.info(model)
    size = f"{about['width']}x{about['height']} {'grey' if about['channels'] == 1 else 'colour'}"
    rows: list[list[object]] = [["family", *COUNTS, "energy", "labels"]]
    for number, family in enumerate(about["families"], 1):
        more = len(family["labels"]) - LABELS_SHOWN
        labels = ", ".join(family["labels"][:LABELS_SHOWN]) + (f" and {more} more" if more > 0 else "")
        rows.append([number, *(family[name] for name in COUNTS), f"{family['energy']:.1%}", labels])
    totals = {role: sum(each[role] for each in about["sources"].values()) for role in ("drawings", "views", "photos")}
    kinds = ", ".join(f"{role} {count}" for role, count in totals.items() if count)
    images = (
        f"{about['images']} ({kinds})"
        + ", with the paper's settings" * about["paper"]
        + ", at any angle" * about["rotate"]
    )
    head = [("model", path), ("labels", len(about["labels"])), ("images", images), ("size", size)]
    return f"{columns(head)}\n\n{columns(rows)}"
