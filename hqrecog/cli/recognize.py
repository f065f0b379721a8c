"""`hqrecog recognize`."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from hqrecog.cli import options
from hqrecog.cli.output import Report, columns, csv_line, emit, json_line, say
from hqrecog.core.errors import InputError
from hqrecog.io.text import printable

if TYPE_CHECKING:
    from hqrecog import Model, Recognition
    from hqrecog.io.entries import Entry
    from hqrecog.io.images import LastImage

FIELDS = ("label", "best", "view", "runner_up", "contrast", "d1", "outlier_fraction", "reason")
LATER = ("confidence", "damaged", "angle")  # CSV has these last, so that the columns of a release keep their places
STAGE_FIELDS = ("stage", "label", "d1", "d2", "contrast", "sigma", "iterations", "converged")
CSV_STAGE_FIELDS = ("label", "contrast", "d1")
SCENE_PIXELS = 300 * 300  # an unknown image larger than this may be a scene, not a crop


class Answer(NamedTuple):
    entry: Entry
    record: dict[str, Any]
    files: list[tuple[str, bytes]]  # masks and a crop, to be written
    result: Recognition | None = None  # kept only for a sheet
    scene: bool = False


@click.command("recognize")
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@options.model_option
@options.null_option
@click.option("--boxes", type=options.ANY_PATH, metavar="TABLE", help="A CSV of path and x1,y1,x2,y2.")
@options.stages_option
@options.format_option("csv", "jsonl")
@click.option("--masks", type=options.ANY_PATH, metavar="DIR", help="Where outlier masks go.  [default: masks]")
@click.option("--no-masks", is_flag=True, help="Write no masks.")
@options.crops_option
@options.sheet_option
@options.strictness_option
@options.jobs_option
def command(
    inputs: tuple[str, ...],
    model_file: Path,
    null: bool,
    boxes: Path | None,
    stages: tuple[str, ...] | None,
    style: str,
    masks: Path | None,
    no_masks: bool,
    crops: Path | None,
    sheet: Path | None,
    strictness: float,
    jobs: int | None,
) -> None:
    """Name the object in each photo.

    INPUT is an image, a folder, or - for paths on standard input. The object fills the image, up to a margin of a
    quarter a side, or the box that --boxes gives. With both INPUT and --boxes, only those images are read, each with
    its boxes from the table.

    \b
    Example:
      hqrecog recognize sample_data/p2.png
    """
    if not inputs and not boxes:
        raise click.UsageError("give an image, a folder, - or --boxes")
    if masks and no_masks:
        raise click.UsageError("--masks and --no-masks exclude each other")
    if "-" in inputs and str(boxes) == "-":
        raise click.UsageError("standard input can hold the paths or the table, not both")
    from hqrecog.cli.batch import entries_of, ready_model, run_batch
    from hqrecog.core.recognize.pipeline import BATCH
    from hqrecog.io.files import write_atomically
    from hqrecog.io.images import LastImage

    if sheet:
        from hqrecog.io import pictures

        pictures.check_sheet(sheet)
    model = ready_model(model_file)
    stages = stages or model.stages
    entries, others = entries_of(inputs, null), []
    if boxes:
        from hqrecog.io.boxes import read_boxes, with_boxes

        table = read_boxes(boxes, say)
        entries, others = with_boxes(entries, table, say) if inputs else iter(table), list(table.others)
    work = partial(
        _answers,
        model,
        stages,
        strictness,
        None if no_masks else masks or Path("masks"),
        crops,
        bool(sheet),
        LastImage(),
    )
    if style == "csv":
        staged = [f"{stage}_{field}" for stage in stages for field in CSV_STAGE_FIELDS]
        emit(csv_line(_header(["path", "x1", "y1", "x2", "y2", *FIELDS, "error", *staged, *LATER], others)))
    shown: list[tuple[str, Recognition]] = []
    hinted = False
    with Report() as report:
        for answer in run_batch(model, work, entries, jobs, BATCH, streaming="-" in inputs):
            for path, content in answer.files:
                write_atomically(path, content)
            if boxes:
                answer.record["extra"] = dict(zip_longest(others, answer.entry.extra))
            report.done(_lines(answer.record, style, len(stages)), answer.record["error"])
            if answer.scene and not hinted:
                report.note(f"{answer.entry.path}: if this is a whole scene, `hqrecog detect` finds the objects in it")
                hinted = True
            if answer.result and len(shown) < pictures.SHEET_PHOTOS:
                shown.append((answer.entry.path, answer.result))
                if len(shown) == pictures.SHEET_PHOTOS:
                    report.note(f"{sheet}: a sheet holds only the first {len(shown)} photos")
        if sheet and shown:
            pictures.recognition_sheet(sheet, shown)


def _header(names: list[str], others: list[str]) -> list[str]:
    """A table's other columns follow ours. One that has a name of ours must not be taken for it."""
    for name in others:
        while name.casefold() in map(str.casefold, names):
            name = f"table_{name}"
        names.append(name)
    return names


def _answers(
    model: Model,
    stages: tuple[str, ...],
    strictness: float,
    folder: Path | None,
    crops: Path | None,
    keep: bool,
    read: LastImage,
    entries: list[Entry],
) -> list[Answer]:
    from hqrecog.api.recognition import answers
    from hqrecog.io.images import crop, encode_png
    from hqrecog.io.paths import crop_path, mirrored

    found = []
    for entry, result in answers(model, stages, strictness, read, entries):
        record: dict[str, Any] = {"path": entry.path, "box": entry.box}
        if isinstance(result, str):
            found.append(Answer(entry, record | dict.fromkeys(FIELDS + LATER) | {"error": result, "stages": []}, []))
            continue
        record |= {field: getattr(result, field) for field in FIELDS + LATER} | {"error": None, "stages": []}
        images = result.masks() if folder else {}
        paths = {name: str(mirrored(folder, entry.path, entry.box, f"{name}.png")) for name in images if folder}
        for stage in result.stages:
            figures = {field: getattr(stage, field) for field in STAGE_FIELDS}
            record["stages"].append(figures | {"mask": paths.get(stage.stage)})
        masks = [(paths[name], encode_png(image)) for name, image in images.items()]
        if crops:
            with suppress(InputError):  # it came through a pipe, or has gone since
                content = crop(read(entry.path), entry.box)
                masks.append((str(crop_path(crops, result.best, not result.reason, entry.path, content)), content))
        scene = result.label is None and not entry.box and result.box[2] * result.box[3] > SCENE_PIXELS
        found.append(Answer(entry, record, masks, result if keep else None, scene))
    return found


def _lines(record: dict[str, Any], style: str, stage_count: int) -> list[str]:
    if style == "jsonl":
        return [json_line(record)]
    stages = record["stages"]
    if style == "csv":
        staged = [stage.get(field) for stage in stages or [{}] * stage_count for field in CSV_STAGE_FIELDS]
        cells = [record[field] for field in (*FIELDS, "error")]
        later = chain(map(record.get, LATER), record.get("extra", {}).values())
        return [csv_line(chain([record["path"]], record["box"] or [None] * 4, cells, staged, later))]
    if record["error"]:
        return []
    rows: list[list[object]] = [["stage", "label", "C", "d1", "sigma", "iterations"]]
    for stage in stages:
        contrast = None if stage["contrast"] is None else f"{stage['contrast']:.1f}"
        count = f"{stage['iterations']}{'' if stage['converged'] else '+'}"
        rows.append([stage["stage"], stage["label"], contrast, f"{stage['d1']:.3f}", f"{stage['sigma']:.1f}", count])
    name = record["best"] + (f", view {record['view']}" if record["view"] else "")
    answer = f"unknown ({record['reason']}); the nearest is {name}" if record["label"] is None else name
    sure = f"  confidence: {record['confidence']:.2f}{', damaged' * record['damaged']}"
    title = record["path"] + (f" [{','.join(map(str, record['box']))}]" if record["box"] else "")
    return [f"{printable(title)}\n{columns(rows, '  ')}\n  answer: {printable(answer)}\n{sure}\n"]
