"""The paper's own evidence: where a stage of its chain leaves a photo in the eigenspace."""

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.hq.eigenspace import contrast
from hqrecog.core.recognize.evidence import NEGLIGIBLE, Evidence
from hqrecog.core.recognize.results import StageResult
from hqrecog.core.register.pairs import Pairs

CLEAR = 1.5  # the d2/d1 beyond which more says nothing
ALONE = 1.0  # d2 in a gallery of one image: that of an unrelated unit vector, roughly


def _distances(answers: list[StageResult]) -> Floats:
    return np.asarray(np.array([(x.d1, ALONE if x.d2 is None else x.d2) for x in answers]).T + NEGLIGIBLE)


def chain(results: list[list[StageResult]], samples: Floats) -> Evidence:
    """On each photo's last answer, from the stage that gave it most clearly."""
    answers = [max((x for x in each if x.label == each[-1].label), key=lambda x: x.contrast or 0) for each in results]
    (d1, d2), noise = _distances(answers), np.array([each.sigma for each in answers]) / (255 * contrast(samples))
    return {"distance": np.log(d1), "noise": np.log(noise + NEGLIGIBLE), "lead": np.log(d2 / d1)}


def vote(answers: list[StageResult], pairs: Pairs, labels: Ints) -> Evidence:
    """The lead of each photo's answer, for the candidate with its label and against the others; 0 if no stage ran."""
    if not answers:
        return dict.fromkeys(("chain", "chain's distance"), np.zeros(len(pairs.photo)))
    d1, d2 = _distances(answers)
    agrees = labels[pairs.image] == labels[[each.image for each in answers]][pairs.photo]
    return {
        "chain": np.log((d2 / d1).clip(1, CLEAR))[pairs.photo] * np.where(agrees, 1, -1),
        "chain's distance": np.log(d1)[pairs.photo],
    }
