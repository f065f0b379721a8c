"""`hqrecog detect`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hqrecog.cli import options
from hqrecog.cli.output import Report, columns, csv_line, emit, json_line
from hqrecog.io.text import printable

if TYPE_CHECKING:
    from hqrecog import Model
    from hqrecog.io.boxes import Entry

FIGURES = ("contrast", "outlier_fraction", "confidence", "damaged")
COLUMNS = (
    *FIGURES[:2],
    "error",
    *FIGURES[2:],
)  # later fields come last, so that the columns of a release keep their places


@click.command("detect")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@options.model_option
@options.null_option
@options.format_option("csv", "jsonl")
@click.option("--draw", type=options.ANY_PATH, metavar="DIR", help="Write each scene there, with labelled boxes.")
@options.crops_option
@options.strictness_option
@options.jobs_option
def command(
    inputs: tuple[str, ...],
    model_file: Path,
    null: bool,
    style: str,
    draw: Path | None,
    crops: Path | None,
    strictness: float,
    jobs: int | None,
) -> None:
    """Find and name every known object in whole photographs.

    INPUT is an image, a folder, or - for paths on standard input. Objects may be from 20 pixels to the whole frame.
    The CSV output is a table for `recognize --boxes`.

    \b
    Example:
      hqrecog detect sample_data/scene.jpg --draw found
    """
    from hqrecog.cli.batch import cores, entries_of, ready_model, run_batch
    from hqrecog.io.files import write_atomically

    model = ready_model(model_file)
    work = partial(_scenes, model, strictness, draw, crops)
    entries = entries_of(inputs, null)
    if style == "csv":
        emit(csv_line(["path", "label", "x1", "y1", "x2", "y2", *COLUMNS]))
    scenes = run_batch(partial(work, 1), entries, jobs, 1, "-" in inputs, partial(work, jobs or cores()))
    with Report() as report:
        for entry, records, files in scenes:
            for path, content in files:
                write_atomically(path, content)
            report.done(_lines(entry.path, records, style), records[0]["error"] if records else None)


def _scenes(
    model: Model, strictness: float, draw: Path | None, crops: Path | None, threads: int, entries: list[Entry]
) -> list[tuple[Entry, list[dict[str, Any]], list[tuple[Path, bytes]]]]:
    from hqrecog import InputError, detect
    from hqrecog.io.images import crop, read_image
    from hqrecog.io.paths import DRAWN, crop_path, mirrored
    from hqrecog.io.pictures import scene_with_boxes

    (entry,) = entries
    blank = dict.fromkeys(("path", "label", "box", *FIGURES, "error")) | {"path": str(Path(entry.path).absolute())}
    try:
        if entry.error:
            raise InputError(entry.error)
        pixels = read_image(entry.path)
    except InputError as error:
        return [(entry, [blank | {"error": entry.failure(error)}], [])]
    seen = detect(model, pixels, strictness=strictness, threads=threads, doubtful=bool(crops))
    found = [each for each in seen if not each.recognition.reason]
    records = [
        blank | {"label": each.label, "box": each.box} | {name: getattr(each.recognition, name) for name in FIGURES}
        for each in found
    ]
    files = [(mirrored(draw, entry.path, None, DRAWN), scene_with_boxes(pixels, found))] if draw else []
    for each in seen if crops else ():
        content = crop(pixels, each.box)
        files.append(
            (crop_path(Path(crops or ""), each.label, not each.recognition.reason, entry.path, content), content)
        )
    return [(entry, records, files)]


def _lines(path: str, records: list[dict[str, Any]], style: str) -> list[str]:
    if style == "jsonl":
        return list(map(json_line, records))
    fields = COLUMNS if style == "csv" else FIGURES
    rows = [[each["label"], *(each["box"] or [None] * 4), *(each[name] for name in fields)] for each in records]
    if style == "csv":
        return [csv_line([each["path"], *row]) for each, row in zip(records, rows, strict=True)]
    if records and records[0]["error"]:
        return []
    header = ["label", "x1", "y1", "x2", "y2", "C", "outliers", *FIGURES[2:]]
    table = columns([header, *rows], "  ") if rows else "  nothing found"
    return [f"{printable(path)}\n{table}\n"]
