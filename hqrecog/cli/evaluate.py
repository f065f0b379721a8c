"""`hqrecog evaluate`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hqrecog.cli import options
from hqrecog.cli.output import columns, json_line, say
from hqrecog.core.errors import InputError

if TYPE_CHECKING:
    from hqrecog import Recognition


@click.command("evaluate")
@click.argument("photos", type=options.ANY_PATH, metavar="DIR|TABLE")
@options.model_option
@options.stages_option
@options.format_option("json")
@options.sheet_option
@options.strictness_option
@options.jobs_option
def command(
    photos: Path,
    model_file: Path,
    stages: tuple[str, ...] | None,
    style: str,
    sheet: Path | None,
    strictness: float,
    jobs: int | None,
) -> None:
    """Measure a model on labelled photos.

    DIR is labelled as for `train`. TABLE is a CSV of path, label and, where known, x1,y1,x2,y2. Accuracy counts the
    nearest label, accepted or not. --sheet shows the surest mistakes.

    \b
    Example:
      hqrecog evaluate sample_data/scene.csv --sheet mistakes.png
    """
    from hqrecog.api import load, recognizer_of
    from hqrecog.cli.answers import answers, tile
    from hqrecog.cli.batch import run_batch
    from hqrecog.cli.report import reporting
    from hqrecog.core.evaluation import Tally
    from hqrecog.core.pipeline import BATCH
    from hqrecog.io import pictures
    from hqrecog.io.boxes import Entry, read_boxes
    from hqrecog.io.folders import labelled_images

    if sheet:
        pictures.check_sheet(sheet)
    model = load(model_file)
    recognizer_of(model).warm_up()
    stages = stages or recognizer_of(model).stages
    if photos.is_dir():
        entries = (Entry(str(path), label, None, "") for path, label, _ in labelled_images(photos))
    else:
        entries = (
            row if row.label or row.error else replace(row, error="the row has no label")
            for row in read_boxes(photos, say)
        )
    tally, work = Tally(model.labels, stages), partial(answers, model, stages, strictness)
    mistakes: list[tuple[Entry, str, Recognition]] = []
    with reporting() as report:
        for entry, result in run_batch(work, entries, jobs, BATCH):
            report.done(error=result if isinstance(result, str) else None)
            if not isinstance(result, str) and entry.label:
                tally.add(entry.label, [stage.label for stage in result.stages], result.label is not None)
                if sheet and (truth := tally.known(entry.label)) and truth != result.best:
                    mistakes.append((entry, truth, result))
                    mistakes = sorted(mistakes, key=lambda each: -each[2].confidence)[: pictures.SHEET_MISTAKES]
        figures = tally.report() | {"failed": report.failures}
        if not figures["count"] and not figures["strangers"]:
            raise InputError(f"{photos}: holds no labelled photo that can be read")
        report.done([json_line(figures) if style == "json" else _table(figures)])
        if sheet:
            pictures.mistakes_sheet(sheet, model, [(at.path, tile(at, got), truth, got) for at, truth, got in mistakes])


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def _table(figures: dict[str, Any]) -> str:
    summary = [["photos", figures["count"]], ["right", _percent(figures["accuracy"])]]
    summary += [[f"  after {each['stage']}", _percent(each["accuracy"])] for each in figures["stages"]]
    summary += [["accepted", _percent(figures["accepted"])], ["right among those", _percent(figures["precision"])]]
    if figures["strangers"]:
        summary.append(["photos of labels not in the model", figures["strangers"]])
        summary.append(["  called unknown", _percent(figures["strangers_unknown"])])
    if figures["failed"]:
        summary.append(["failed", figures["failed"]])
    tables = [summary]
    if figures["weakest"]:
        weakest = [[each["label"], _percent(each["accuracy"]), each["count"]] for each in figures["weakest"]]
        tables.append([["weakest label", "right", "photos"], *weakest])
        tables.append([["label", "taken for", "photos"], *(list(each.values()) for each in figures["confusions"])])
    return "\n\n".join(map(columns, tables))
