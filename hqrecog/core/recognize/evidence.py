"""Named evidence, and the weighing of it. Every number here comes from the calibration."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from hqrecog.core.arrays import Floats

Evidence = dict[str, Floats]  # one value for each candidate
NEGLIGIBLE = 0.02  # a shortfall this small means nothing, and must not drive a logarithm


class Weights(TypedDict):
    """A sum of a few bent linear terms. `scales` are never negative, so a cue whose slopes share a sign is monotone."""

    slopes: Mapping[str, Sequence[float]]  # for each cue, one for each term
    offsets: Sequence[float]
    scales: Sequence[float]
    bias: float


Layer = tuple[Floats, Floats]  # of the comparison network: its weights, with the outputs last, and its biases


class Calibration(NamedTuple):
    rules: Mapping[str, Mapping[str, Weights]]  # for each source of evidence: its "score", and its tests by reason
    layers: Sequence[Layer]


def bend(terms: Floats) -> Floats:
    """Smooth rising hinges on the last axis. Most are concave, so that strong cues cannot make up for a weak one."""
    sides = np.where(np.arange(terms.shape[-1]) % 3 == 1, 1, -1).astype(terms.dtype)
    return np.asarray((terms + sides * np.sqrt(terms**2 + 1)) / 2)


def weigh(weights: Weights, evidence: Evidence) -> Floats:
    """Log odds. A cue that was not looked for is 0."""
    absent = np.zeros(len(next(iter(evidence.values()))))
    cues = np.stack([evidence.get(name, absent) for name in weights["slopes"]], axis=1)
    terms = cues @ np.array(list(weights["slopes"].values())) + weights["offsets"]
    return np.asarray(bend(terms) @ np.array(weights["scales"]) + weights["bias"])


def closeness(correlations: Floats) -> Floats:
    """Correlations on a scale on which halving the shortfall from 1 always counts the same."""
    return np.asarray(-np.log(np.maximum(1 - correlations, 0) + NEGLIGIBLE))
