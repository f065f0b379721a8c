"""`hqrecog info`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hqrecog.cli import options
from hqrecog.cli.output import columns, emit, json_line

if TYPE_CHECKING:
    from hqrecog import Model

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
    from hqrecog.api import load
    from hqrecog.io.pictures import model_sheet

    model = load(model_file)
    emit(json_line(facts(model)) if style == "json" else summary(model_file, model))
    if sheet:
        model_sheet(sheet, model)


def facts(model: Model) -> dict[str, Any]:
    from hqrecog.io.model_file import VERSION

    return {
        "format_version": VERSION,
        "images": len(model.labels),
        "labels": list(dict.fromkeys(model.labels)),
        "width": model.shape[1],
        "height": model.shape[0],
        "channels": model.channels,
        "paper": model.paper,
        "photographic": model.photographic,
        "families": [
            {
                "labels": list(dict.fromkeys(model.labels[index] for index in family.members)),
                "images": len(family.members),
                "pixels": family.mean.shape[1],
                "components": len(family.basis),
                "energy": family.energy,
            }
            for family in model.families
        ],
    }


def summary(path: Path, model: Model) -> str:
    about = facts(model)
    kind = "the paper's settings" if model.paper else "photos" if model.photographic else "drawings"
    size = f"{about['width']}x{about['height']} {'grey' if model.channels == 1 else 'colour'}"
    rows: list[list[object]] = [["family", "images", "pixels", "components", "energy", "labels"]]
    for number, family in enumerate(about["families"], 1):
        more = len(family["labels"]) - LABELS_SHOWN
        labels = ", ".join(family["labels"][:LABELS_SHOWN]) + (f" and {more} more" if more > 0 else "")
        rows.append(
            [number, family["images"], family["pixels"], family["components"], f"{family['energy']:.1%}", labels]
        )
    head: list[list[object]] = [
        ["model", path],
        ["labels", len(about["labels"])],
        ["images", f"{about['images']} ({kind})"],
        ["size", size],
    ]
    return f"{columns(head)}\n\n{columns(rows)}"
