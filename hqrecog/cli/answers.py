"""Recognition of table rows and files, as `recognize` and `evaluate` both need it."""

import numpy as np

import hqrecog
from hqrecog.cli.report import failure
from hqrecog.core.arrays import Floats
from hqrecog.core.errors import InputError
from hqrecog.core.model import Model
from hqrecog.core.results import Recognition
from hqrecog.io.boxes import Entry


def answers(
    model: Model, stages: tuple[str, ...], strictness: float, entries: list[Entry]
) -> list[tuple[Entry, Recognition | str]]:
    """Each entry with its result or its error message."""
    usable = [(entry.path, entry.box) for entry in entries if not entry.error]
    results = hqrecog.recognize_many(model, usable, stages=stages, strictness=strictness)
    found = ((entry, entry.error or next(results)) for entry in entries)
    return [(entry, got if isinstance(got, Recognition) else failure(entry, got)) for entry, got in found]


def tile(entry: Entry, result: Recognition) -> Floats:
    """The photo for a sheet. It is read again, since few photos end up on one."""
    from hqrecog.io.images import read_image
    from hqrecog.io.pictures import thumbnail

    try:
        return thumbnail(read_image(entry.path), result.box)
    except InputError:  # it came through a pipe, or has gone since
        return np.ones((1, 1, 1), np.float32)
