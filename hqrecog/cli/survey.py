"""`hqrecog survey`."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hqrecog.cli import options
from hqrecog.cli.output import Report, csv_line, describe, emit, feature_collection, json_line
from hqrecog.core.errors import InputError
from hqrecog.io.text import printable

if TYPE_CHECKING:
    from hqrecog import Model, Sighting
    from hqrecog.core.survey.tracks import Find, Searched

MOST_WORKERS = 4  # by default: one process follows the finds, and each worker has two stretches of frames waiting
FIELDS = ("label", "confidence", "time", "start", "end", "frames", "box", "damaged", "latitude", "longitude")
COLUMNS = ("path", *FIELDS[:6], "x1", "y1", "x2", "y2", *FIELDS[7:], "error")


def _start(text: str) -> datetime:
    from hqrecog.io.drives import start_time

    return start_time(text)


@click.command("survey")
@click.argument("inputs", nargs=-1, required=True, type=options.ANY_PATH, metavar="INPUT...")
@options.model_option
@click.option("--gpx", type=options.ANY_PATH, metavar="FILE", help="A track that gives the positions.")
@click.option(
    "--start", callback=options.checked(_start), metavar="TIME", help="Of the recording: 2025-06-01T14:30+02:00."
)
@options.format_option("csv", "jsonl", "geojson")
@options.crops_option
@options.sheet_option
@options.strictness_option
@click.option("--jobs", help=f"Processes.  [default: one a core, up to {MOST_WORKERS}]", **options.JOBS)
def command(
    inputs: tuple[Path, ...],
    model_file: Path,
    gpx: Path | None,
    start: datetime | None,
    style: str,
    crops: Path | None,
    sheet: Path | None,
    strictness: float,
    jobs: int | None,
) -> None:
    """List each physical object that a drive passes, once.

    INPUT is a video, or a folder of frames. Positions come from --gpx, matched by the recording time, or from EXIF.

    \b
    Example:
      hqrecog survey sample_data/drive.mp4 --gpx sample_data/drive.gpx --sheet signs.png
    """
    if start and (not gpx or len(inputs) > 1):
        raise click.UsageError("--start goes with --gpx and one INPUT")
    from hqrecog.api.drives import sightings
    from hqrecog.cli.batch import cores, in_parallel, ready_model, rehearse
    from hqrecog.io import pictures
    from hqrecog.io.drives import Drive
    from hqrecog.io.files import write_atomically
    from hqrecog.io.gpx import Route
    from hqrecog.io.images import encode_png
    from hqrecog.io.paths import crop_path

    if sheet:
        pictures.check_sheet(sheet)
    model, route, workers = ready_model(model_file), Route(gpx) if gpx else None, jobs or min(cores(), MOST_WORKERS)

    def search(frames: Iterator[Searched]) -> Iterator[list[Find]]:
        rehearse(model)
        return in_parallel(partial(_searched, model, strictness), ([each] for each in frames), workers)

    if style == "csv":
        emit(csv_line(COLUMNS))
    shown: list[Sighting] = []
    opened = False
    with Report("frames") as report, feature_collection(style == "geojson") as as_feature:

        def write(path: Path, found: Sighting | None, error: str | None = None) -> None:
            record = {"path": str(path), **{name: getattr(found, name, None) for name in FIELDS}, "error": error}
            report.done(as_feature(record) if style == "geojson" else _lines(record, style), error, steps=0)

        for path in inputs:
            count = 0
            try:
                drive = Drive(path, route, start, report.note)
            except (InputError, OSError) as error:
                write(path, None, describe(error))
                continue
            opened = True
            report.expect(drive.source.length)
            report.done([f"{printable(str(path))}\n{_TITLES}"] * (style == "table"), steps=0)
            for found in sightings(model, drive, strictness, search if workers > 1 else None, report.advance):
                if crops:
                    content = encode_png(found.picture)
                    write_atomically(crop_path(crops, found.label, True, str(path), content), content)
                write(path, found)
                count += 1
                if sheet and len(shown) < pictures.SHEET_SIGHTINGS:
                    shown.append(pictures.shrunk(found))
                    if len(shown) == pictures.SHEET_SIGHTINGS:
                        report.note(f"{sheet}: a sheet holds only the first {len(shown)} objects")
            report.done(["  nothing found"] * (style == "table" and not count), steps=0)
            for fault in drive.source.faults:
                write(path, None, fault)
        if sheet and opened:
            pictures.survey_sheet(sheet, model, shown)


def _searched(model: Model, strictness: float, frames: list[Searched]) -> list[list[Find]]:
    from hqrecog.api.models import committee_of
    from hqrecog.core.survey.tracks import finds

    return [finds(committee_of(model).members, strictness, each) for each in frames]


_ROW = "  {:>7}  {:>6}  {:>10}  {:7}  {:>10}  {:>11}  {}"  # rows stream out, so the widths are fixed
_TITLES = _ROW.format("time", "frames", "confidence", "damaged", "latitude", "longitude", "label")


def _lines(record: dict[str, Any], style: str) -> list[str]:
    if style == "jsonl":
        return [json_line(record)]
    if style == "csv":
        return [csv_line(map((record | dict(zip(COLUMNS[7:11], record["box"] or (), strict=False))).get, COLUMNS))]
    if record["error"]:
        return []
    place = ("-" if record[name] is None else f"{record[name]:.6f}" for name in ("latitude", "longitude"))
    figures = (
        f"{record['time']:.2f}",
        record["frames"],
        f"{record['confidence']:.2f}",
        "yes" if record["damaged"] else "no",
    )
    return [_ROW.format(*figures, *place, printable(record["label"]))]
