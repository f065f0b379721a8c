"""Robust recognition of real photos from clean drawings. Names load when first used, so the command starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hqrecog.api import detect, load, recognize, recognize_many, save, train, twins
    from hqrecog.core.detection import Detection
    from hqrecog.core.errors import InputError
    from hqrecog.core.model import Model
    from hqrecog.core.regression import Fit, fit
    from hqrecog.core.results import Recognition, StageResult
    from hqrecog.core.scale import Scale, scale

__all__ = [
    "Detection", "Fit", "InputError", "Model", "Recognition", "Scale", "StageResult",
    "detect", "fit", "load", "recognize", "recognize_many", "save", "scale", "train", "twins",
]  # fmt: skip
_HOMES = {
    "InputError": "core.errors",
    "Fit": "core.regression",
    "fit": "core.regression",
    "Scale": "core.scale",
    "scale": "core.scale",
    "StageResult": "core.results",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"hqrecog.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
