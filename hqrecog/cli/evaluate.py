"""`hqrecog evaluate`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hqrecog.cli import options
from hqrecog.cli.output import Report, columns, json_line, say
from hqrecog.core.errors import about

if TYPE_CHECKING:
    from hqrecog import Model

SHARES = "recall", "precision", "average_precision"


@click.command("evaluate")
@click.argument("photos", type=options.ANY_PATH, metavar="DIR|TABLE")
@options.model_option
@click.option("--detect", is_flag=True, help="Score `detect` on the images of the table.")
@options.stages_option
@options.format_option("json")
@options.sheet_option
@options.strictness_option
@options.jobs_option
def command(
    photos: Path,
    model_file: Path,
    detect: bool,
    stages: tuple[str, ...] | None,
    style: str,
    sheet: Path | None,
    strictness: float,
    jobs: int | None,
) -> None:
    """Measure a model on labelled photos.

    DIR is labelled as for `train`. TABLE is a CSV of path, label and, where known, x1,y1,x2,y2. Accuracy counts the
    nearest label, accepted or not. --sheet shows the surest mistakes or, with --detect, the misses and false finds.

    \b
    Example:
      hqrecog evaluate sample_data/scene.csv --sheet mistakes.png
    """
    if detect and stages:
        raise click.UsageError("--detect and --stages exclude each other")
    from hqrecog.api.recognition import answers
    from hqrecog.cli.batch import ready_model, run_batch
    from hqrecog.core.recognize.evaluation import Tally
    from hqrecog.core.recognize.pipeline import BATCH
    from hqrecog.io import pictures
    from hqrecog.io.folders import labelled_entries
    from hqrecog.io.images import LastImage

    if sheet:
        pictures.check_sheet(sheet)
    model = ready_model(model_file)
    if detect:
        return _scenes(photos, model, style, sheet, strictness, jobs)
    stages = stages or model.stages
    tally, work = Tally(model.labels, stages), partial(answers, model, stages, strictness, LastImage())
    mistakes: list[tuple[str, str, Any]] = []
    with Report() as report:
        for entry, result in run_batch(model, work, labelled_entries(photos, say), jobs, BATCH, streaming=False):
            report.done(error=result if isinstance(result, str) else None)
            tally.add(entry.label, result)
            if not isinstance(result, str) and (truth := tally.known(entry.label or "")) not in (None, result.best):
                mistakes.append((entry.path, str(truth), result))
                mistakes = sorted(mistakes, key=lambda each: -each[2].confidence)[: pictures.SHEET_MISTAKES]
        with about(str(photos)):
            figures = tally.report()
        report.done([json_line(figures) if style == "json" else _table(figures)])
        if sheet:
            pictures.mistakes_sheet(sheet, model, mistakes)


def _scenes(table: Path, model: Model, style: str, sheet: Path | None, strictness: float, jobs: int | None) -> None:
    from hqrecog.api.scenes import seen_in
    from hqrecog.cli.batch import run_batch
    from hqrecog.core.detect.scoring import Mistake, SceneTally
    from hqrecog.io import pictures
    from hqrecog.io.folders import labelled_scenes

    scenes, tally = labelled_scenes(table, say), SceneTally(model.labels)
    mistakes: list[tuple[str, Mistake]] = []
    with Report() as report:
        for entry, seen in run_batch(model, partial(seen_in, model, strictness), scenes, jobs, 1, streaming=False):
            report.done(error=seen if isinstance(seen, str) else None)
            mistakes += [(entry.path, each) for each in tally.add(scenes[entry], seen)]
            del mistakes[pictures.SHEET_MISTAKES :]
        with about(str(table)):
            figures = tally.report()
        groups: list[dict[str, Any]] = [figures | {"label": "all"}, *figures["labels"]]
        rows = [
            [each["label"], each["count"], each["found"], each["false"], *(_percent(each[name]) for name in SHARES)]
            for each in groups
        ]
        header = ["label", "objects", "found", "false", "recall", "precision", "average precision"]
        report.done([json_line(figures) if style == "json" else columns([header, *rows])])
        if sheet:
            pictures.finds_sheet(sheet, model, mistakes)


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
