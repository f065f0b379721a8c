"""A model measured on labelled photos or scenes."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from hqrecog.api.models import PathLike
from hqrecog.api.recognition import answers
from hqrecog.api.scenes import seen_in
from hqrecog.core.catalogue.model import Model
from hqrecog.core.detect.scoring import SceneTally
from hqrecog.core.errors import InputError, about
from hqrecog.core.limits import check_strictness
from hqrecog.core.profile import STRICTNESS, parse_stages
from hqrecog.core.recognize.evaluation import Tally
from hqrecog.core.recognize.pipeline import BATCH
from hqrecog.io.folders import labelled_entries, labelled_scenes
from hqrecog.io.images import LastImage
from hqrecog.io.paths import ignore


def evaluate(
    model: Model,
    photos: PathLike,
    *,
    stages: str | Sequence[str] | None = None,
    strictness: float = STRICTNESS,
    detect: bool = False,
) -> dict[str, Any]:
    """Measure a model on a labelled folder or a table. Photos that cannot be used are counted as `failed`.

    With `detect`, the table's images are scenes, in which its boxes are to be found.
    """
    if detect and stages:
        raise InputError("scenes are searched with the model's own stages; give `detect` or `stages`, not both")
    if detect:
        scenes = SceneTally(model.labels)
        for entry, objects in labelled_scenes(Path(photos), ignore).items():
            scenes.add(objects, seen_in(model, check_strictness(strictness), [entry])[0][1])
        with about(os.fspath(photos)):
            return scenes.report()
    tally = Tally(model.labels, model.stages if stages is None else parse_stages(stages))
    entries, read = labelled_entries(Path(photos), ignore), LastImage()
    while batch := list(islice(entries, BATCH)):
        for entry, result in answers(model, tally.stages, strictness, read, batch):
            tally.add(entry.label, result)
    with about(os.fspath(photos)):
        return tally.report()
