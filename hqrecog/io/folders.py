"""Labelled folders: an image's stem is its label or, in a subfolder, the folder is the label and the stem the view."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.catalogue.framing import preview
from hqrecog.core.errors import InputError
from hqrecog.core.limits import MASK_NAMES
from hqrecog.io.boxes import Entry, read_boxes
from hqrecog.io.images import read_image
from hqrecog.io.paths import find_images
from hqrecog.io.tables import Note


def labelled_images(folder: Path) -> Iterator[tuple[Path, str, str]]:
    """Each image's path, label and view ("" at the top level). Deeper folders become part of the view."""
    if not folder.is_dir():
        raise InputError(f"{folder}: {'is not a folder' if folder.exists() else 'there is no such folder'}")
    for path in find_images(folder):
        relative = path.relative_to(folder)
        label, *view = (*relative.parent.parts, relative.stem)
        yield path, label, "/".join(view)


def labelled_entries(source: Path, note: Note) -> Iterator[Entry]:
    """The images of a labelled folder or of a table."""
    if source.is_dir():
        return (Entry(str(path), label, None, "") for path, label, _ in labelled_images(source))
    rows = read_boxes(source, note)
    return (row if row.label or row.error else replace(row, error="the row has no label") for row in rows)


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
