"""Robust recognition of real photos from clean drawings. Names load when first used, so the command starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hqrecog.api import (
        detect,
        evaluate,
        info,
        load,
        position,
        recognize,
        recognize_many,
        save,
        survey,
        train,
        twins,
    )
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
_HOMES = {"InputError": "core.errors", "StageResult": "core.recognize.results"}
_HOMES |= dict.fromkeys(("Fit", "fit"), "core.scale.regression")
_HOMES |= dict.fromkeys(("Scale", "scale"), "core.scale.estimate")


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"hqrecog.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
