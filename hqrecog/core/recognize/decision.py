"""Which candidate it is, and whether to trust that. Each test gives rough log odds, and the weakest decides."""

from collections.abc import Mapping

import numpy as np

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.recognize.matching import Evidence
from hqrecog.core.recognize.results import StageResult
from hqrecog.core.register.pairs import Pairs

Weights = Mapping[str, float]
Calibration = Mapping[str, Mapping[str, Weights]]  # for each part of the product, its named weighted sums

NEGLIGIBLE = 0.01  # a misfit or lead this small means nothing, and must not drive a logarithm
SURE = 4.0  # log odds that strictness 1 asks for
HIDDEN = 0.25  # the share of outliers from which a weak fit is put down to occlusion
RECOGNISABLE = 0.45  # the correlation that the photo must still have for that


def weighed(weights: Weights, evidence: Evidence) -> Floats:
    return np.asarray(sum(weight * (1 if name == "bias" else evidence[name]) for name, weight in weights.items()))


def score(weights: Mapping[str, Weights], evidence: Evidence) -> Floats:
    """Near 1 for a perfect match, near 0 for none."""
    total = weighed(weights["score"], evidence)
    return total if "edges" in evidence else 1 - np.exp(-np.maximum(total, 0))


def distance(scores: Floats) -> Floats:
    """The distance between unit vectors with these correlations."""
    return np.sqrt(np.maximum(2 - 2 * scores, 0))


def confidences(weights: Mapping[str, Weights], evidence: Evidence, pairs: Pairs, chosen: Flags) -> Evidence:
    """For each photo, each test's confidence in the best of its `chosen` candidates; and that one's "fit"."""
    scores = score(weights, evidence)
    own, others = pairs.leaders(np.where(chosen, scores, -np.inf)), np.where(chosen, 0, scores)
    best, rival = scores[own], others[pairs.leaders(others)]
    known = {name: values[own] for name, values in evidence.items()} | {"score": best}
    known |= {f"{name} misfit": np.log(np.maximum(1 - values, 0) + NEGLIGIBLE) for name, values in known.items()}
    known |= {"lead": np.log(np.maximum(best - rival, 0) + NEGLIGIBLE), "share": 1 - rival / (best + 1e-9)}
    known["contrast"] = 1 - distance(best) / (distance(rival) + 1e-9)
    odds = {test: weighed(each, known) for test, each in weights.items() if test != "score"}
    return {test: np.clip(0.5 + x / (2 * SURE), 0, 1) for test, x in odds.items()} | {"fit": known.get("edges", best)}


def verdict(tests: dict[str, float], answer: StageResult, strictness: float) -> tuple[float, str | None]:
    """The confidence in an answer, from 0 to 1, and the reason if it falls short of `strictness`."""
    fit, failed = tests.pop("fit"), [reason for reason, confidence in tests.items() if confidence < strictness]
    if failed and fit >= RECOGNISABLE and answer.overlay.outlier_fraction >= HIDDEN:
        failed = ["too much hidden"]
    return min(tests.values()), (failed[0 if failed[0] == "a poor fit" else -1] if failed else None)
