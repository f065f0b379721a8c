"""A model: its file, its description, and what is worked out from it."""

import json
import os
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from hqrecog.core.catalogue.model import Model
from hqrecog.core.recognize.committee import Committee
from hqrecog.core.recognize.evidence import Calibration
from hqrecog.io.model_file import VERSION, flags, load_model, save_model

PathLike = str | os.PathLike[str]
CALIBRATION = Path(__file__).parents[1] / "calibration.json"  # the fitted numbers, which `make calibrate` writes
NETWORK = CALIBRATION.with_name("comparison.npz")  # and those of the comparison network


@cache
def calibration() -> Calibration:
    with np.load(NETWORK) as file:
        arrays = [each.astype(np.float32) for each in file.values()]
    return Calibration(json.loads(CALIBRATION.read_bytes()), list(zip(arrays[::2], arrays[1::2], strict=True)))


@lru_cache(2)
def committee_of(model: Model) -> Committee:
    """What is worked out from a model is kept between calls."""
    return Committee(model, calibration())


def save(model: Model, path: PathLike = "model.h5") -> None:
    """Write a model file, whole or not at all. It replaces an earlier model, and never any other file."""
    save_model(model, Path(path))


def load(path: PathLike = "model.h5") -> Model:
    """Read a model file."""
    return load_model(Path(path))


def info(model: Model) -> dict[str, Any]:
    """A model's labels, size and families."""
    first, labels = model.galleries[0], model.labels
    return {
        "format_version": model.version or VERSION,
        "images": len(labels),
        "labels": sorted(set(labels)),
        "width": first.shape[1],
        "height": first.shape[0],
        "channels": first.channels,
        **flags(first),
        "families": [
            {
                "labels": list(dict.fromkeys(gallery.names[index] for index in family.members)),
                "images": len(family.members),
                "pixels": family.mean.shape[1],
                "components": len(family.basis),
                "energy": family.energy,
            }
            for gallery in model.galleries
            for family in gallery.families
        ],
        "sources": model.census(),
    }
