"""Robust recognition of real photos from clean drawings. Names load when first used, so the command starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hqrecog.api.drives import survey
    from hqrecog.api.evaluation import evaluate
    from hqrecog.api.models import info, load, save
    from hqrecog.api.recognition import recognize, recognize_many
    from hqrecog.api.scenes import detect, position
    from hqrecog.api.training import train, twins
    from hqrecog.core.catalogue.model import Model
    from hqrecog.core.detect.found import Detection
    from hqrecog.core.errors import InputError
    from hqrecog.core.recognize.results import Recognition, StageResult
    from hqrecog.core.scale.estimate import Scale, scale
    from hqrecog.core.scale.regression import Fit, fit
    from hqrecog.core.survey.sighting import Sighting

__all__ = [
    "Detection", "Fit", "InputError", "Model", "Recognition", "Scale", "Sighting", "StageResult",
    "detect", "evaluate", "fit", "info", "load", "position", "recognize", "recognize_many", "save", "scale",
    "survey", "train", "twins",
]  # fmt: skip
_HOMES = {
    "api.models": ("Model", "info", "load", "save"),
    "api.training": ("train", "twins"),
    "api.recognition": ("recognize", "recognize_many"),
    "api.scenes": ("Detection", "detect", "position"),
    "api.drives": ("Sighting", "survey"),
    "api.evaluation": ("evaluate",),
    "core.errors": ("InputError",),
    "core.recognize.results": ("Recognition", "StageResult"),
    "core.scale.estimate": ("Scale", "scale"),
    "core.scale.regression": ("Fit", "fit"),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"hqrecog.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
