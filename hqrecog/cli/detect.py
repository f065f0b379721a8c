"""`hqrecog detect`."""

from __future__ import annotations

from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hqrecog.cli import options
from hqrecog.cli.output import Report, columns, csv_line, emit, feature_collection, json_line
from hqrecog.io.text import printable

if TYPE_CHECKING:
    from hqrecog import Model
    from hqrecog.io.entries import Entry

FIGURES = ("contrast", "outlier_fraction", "confidence", "damaged", "angle", "best")
PLACE = ("latitude", "longitude")
COLUMNS = (*FIGURES[:2], "error", *FIGURES[2:], *PLACE)  # a release's columns keep their places


@click.command("detect")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@options.model_option
@options.null_option
@options.format_option("csv", "jsonl", "geojson", "coco")
@click.option("--yolo", type=options.ANY_PATH, metavar="DIR", help="Write a YOLO text file for each image there.")
@click.option("--draw", type=options.ANY_PATH, metavar="DIR", help="Write each scene there, with labelled boxes.")
@click.option("--label", "labels", multiple=True, metavar="NAME", help="List only this label; repeat it for more.")
@click.option("--all", "everything", is_flag=True, help="Also list unknown objects, and images with no find.")
@options.crops_option
@options.strictness_option
@options.jobs_option
def command(
    inputs: tuple[str, ...],
    model_file: Path,
    null: bool,
    style: str,
    yolo: Path | None,
    draw: Path | None,
    labels: tuple[str, ...],
    everything: bool,
    crops: Path | None,
    strictness: float,
    jobs: int | None,
) -> None:
    """Find and name every known object in whole photographs.

    INPUT is an image, a folder, or - for paths on standard input. Objects may be from 16 pixels to the whole frame.
    The CSV output is a table for `recognize --boxes`.

    \b
    Example:
      hqrecog detect sample_data/scene.jpg --draw found
    """
    from hqrecog.api.scenes import known_labels
    from hqrecog.cli.batch import cores, entries_of, ready_model, run_batch
    from hqrecog.io.exports import Coco, Yolo
    from hqrecog.io.files import write_atomically

    model = ready_model(model_file)
    work = partial(_scenes, model, strictness, known_labels(model, labels) or None, everything, draw, crops)
    coco = Coco(names := sorted(set(model.labels)))
    exports: list[Coco | Yolo] = [coco] if style == "coco" else []
    exports += [Yolo(yolo, names, inputs)] if yolo else []
    if style == "csv":
        emit(csv_line(["path", "label", "x1", "y1", "x2", "y2", *COLUMNS]))
    scenes = run_batch(
        model, partial(work, 1), entries_of(inputs, null), jobs, 1, "-" in inputs, partial(work, jobs or cores())
    )
    with Report() as report, feature_collection(style == "geojson") as as_feature:
        for entry, size, records, files in scenes:
            for path, content in files:
                write_atomically(path, content)
            for export in exports if all(size) else ():
                export.add(entry.path, size, records)
            lines = chain(*map(as_feature, records)) if style == "geojson" else _lines(entry.path, records, style)
            report.done(lines, records[0]["error"] if records else None)
        if style == "coco":
            emit(json_line(coco.content))


def _scenes(
    model: Model,
    strictness: float,
    labels: set[str] | None,
    everything: bool,
    draw: Path | None,
    crops: Path | None,
    threads: int,
    entries: list[Entry],
) -> list[tuple[Entry, tuple[int, int], list[dict[str, Any]], list[tuple[Path, bytes]]]]:
    """The scene's width and height, its records, and the files to be written."""
    from hqrecog import InputError, detect, position
    from hqrecog.io.images import crop, read_image
    from hqrecog.io.paths import DRAWN, crop_path, mirrored
    from hqrecog.io.pictures import scene_with_boxes

    (entry,) = entries
    blank = dict.fromkeys(("path", "label", "box", *FIGURES, *PLACE, "error"))
    blank["path"] = str(Path(entry.path).absolute())
    try:
        if entry.error:
            raise InputError(entry.error)
        pixels = read_image(entry.path)
    except InputError as error:
        return [(entry, (0, 0), [blank | {"error": entry.failure(error)}], [])]
    blank |= zip(PLACE, position(entry.path) or (), strict=False)
    seen = detect(
        model, pixels, strictness=strictness, threads=threads, doubtful=everything or bool(crops), labels=labels
    )
    found = [each for each in seen if not each.recognition.reason]
    records = [
        blank | {"box": each.box} | {name: getattr(each.recognition, name) for name in ("label", *FIGURES)}
        for each in (seen if everything else found)
    ] or [blank] * everything
    files = [(mirrored(draw, entry.path, None, DRAWN), scene_with_boxes(pixels, found))] if draw else []
    for each in seen if crops else ():
        content = crop(pixels, each.box)
        files.append(
            (crop_path(Path(crops or ""), each.label, not each.recognition.reason, entry.path, content), content)
        )
    return [(entry, (pixels.shape[1], pixels.shape[0]), records, files)]


def _lines(path: str, records: list[dict[str, Any]], style: str) -> list[str]:
    if style == "jsonl":
        return list(map(json_line, records))
    fields = COLUMNS if style == "csv" else FIGURES[:-1]
    rows = [[each["label"], *(each["box"] or [None] * 4), *(each[name] for name in fields)] for each in records]
    if style == "csv":
        return [csv_line([each["path"], *row]) for each, row in zip(records, rows, strict=True)]
    if style == "coco" or (records and records[0]["error"]):
        return []
    for each, row in zip(records, rows, strict=True):
        row[0] = row[0] or f"unknown ({each['best']})"
    header = ["label", "x1", "y1", "x2", "y2", "C", "outliers", *fields[2:]]
    table = columns([header, *rows], "  ") if any(each["box"] for each in records) else "  nothing found"
    return [f"{printable(path)}\n{table}\n"]
