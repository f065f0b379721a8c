"""Labelled folders: an image's stem is its label or, in a subfolder, the folder is the label and the stem the view."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hqrecog.core.arrays import Box, Floats, Pixels
from hqrecog.core.catalogue.framing import preview
from hqrecog.core.errors import InputError, about
from hqrecog.core.learn.sorting import Source
from hqrecog.core.limits import MASK_NAMES
from hqrecog.io.boxes import read_boxes
from hqrecog.io.entries import Entry
from hqrecog.io.formats import EXTENSIONS, VIDEOS, extension
from hqrecog.io.images import LastImage, read_image
from hqrecog.io.paths import UNKNOWN, Passed, find_images, ignore, label_of_folder, only_videos
from hqrecog.io.tables import Note


def _label_and_view(relative: Path, flat: bool) -> tuple[str, str]:
    """The view is "" at the top level. Deeper folders become part of it."""
    label, *view = (relative.stem,) if flat else (*relative.parent.parts, relative.stem)
    return label_of_folder(label) if view else label, "/".join(view)


def labelled_images(folder: Path, flat: bool = False, passed: Passed = ignore) -> Iterator[tuple[Path, str, str]]:
    """Each image's path, label and view. `passed` is told of all else that the folder shows."""
    for path in find_images(folder, passed, UNKNOWN):
        yield path, *_label_and_view(path.relative_to(folder), flat)


def training_sources(given: Path, flat: bool, note: Note, passed: Passed) -> Iterator[Source]:
    """The images of a folder or of a table, or one image."""
    read = LastImage()

    def fail(cause: str) -> Pixels:
        raise InputError(cause)

    def row_pixels(row: Entry) -> Pixels:
        with about(row.origin):
            return fail(row.error) if row.error else read(row.path)

    if given.is_dir():
        for path, label, view in labelled_images(given, flat, passed):
            yield Source(str(path), label, view, partial(read_image, path))
    elif not given.exists() and str(given) != "-":
        raise InputError(f"{given}: there is no such file or folder")
    elif extension(given.name) in EXTENSIONS | VIDEOS:
        yield Source(str(given), given.stem, "", partial(read_image, given))
    else:
        for row in labelled_entries(given, note):
            yield Source(
                f"{row.origin} ({row.path})", row.label or "", Path(row.path).stem, partial(row_pixels, row), row.box
            )


def labelled_entries(source: Path, note: Note) -> Iterator[Entry]:
    """The images of a labelled folder or of a table."""
    if source.is_dir():
        return (
            Entry(str(path), label, None, "") for path, label, _ in labelled_images(source, passed=only_videos(note))
        )
    rows = read_boxes(source, note)
    return (row if row.label or row.error else replace(row, error="the row has no label") for row in rows)


def labelled_scenes(table: Path, note: Note) -> dict[Entry, list[tuple[str, Box]]]:
    """Each image of a table with its objects. A row with neither label nor box is an image that holds none."""
    if table.is_dir():
        raise InputError(f"{table}: is a folder; finds are scored against a table of path, label and x1,y1,x2,y2")
    scenes: dict[Entry, list[tuple[str, Box]]] = {}
    for row in read_boxes(table, note):
        if not row.error and (row.label is None) != (row.box is None):
            row = replace(row, error=f"the row has no {'box' if row.label else 'label'}")
        objects = scenes.setdefault(row if row.error else Entry(str(Path(row.path)), None, None, ""), [])
        objects += [(row.label, row.box)] if row.label and row.box else []
    return scenes


def read_mask(mask: str | Path) -> str | Floats:
    """One of MASK_NAMES, or the coverage in a mask file: its white or, if it has transparency, its opaque part."""
    if isinstance(mask, str) and mask.lower() in MASK_NAMES:
        return mask.lower()
    if not Path(mask).exists():
        raise InputError(f"{mask}: is neither a mask file nor one of {', '.join(MASK_NAMES)}")
    image = preview(read_image(mask))
    coverage = image.mean(axis=0) if len(image) % 2 else image[-1]
    if not coverage.any():
        raise InputError(f"{mask}: the mask is black, so it keeps no pixel")
    return np.asarray(coverage / coverage.max())
