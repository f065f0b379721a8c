"""Whether to trust an answer. Each test gives rough log odds, and the weakest decides.

The evidence is correlations, which mean the same for any catalogue, so the constants need no photos of the user's.
"""

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.locate import Locator, leaders
from hqrecog.core.match import Compared, distance, skew
from hqrecog.core.results import StageResult

# Is it there at all? Weights of the score, the whole correlation, the skew and the drawing's stripiness, and the bar.
# A higher bar rejects more background, and more hidden signs.
PRESENT, PRESENT_BAR = (14.3, 8.5, -10.2, -6.0), 14.0
# Is it this one and not a relative that was never drawn? Such a relative fits as a whole but not in the marks, while
# an occluder harms both. Weights of the logarithms of three misfits (1 - correlation: marks, whole, score) and of the
# lead over the runner-up. A higher bar rejects more strangers, and more blurred photos.
MARKS, MARKS_BAR = (-11.7, 12.2, -4.5, 0.6), 3.1
NEGLIGIBLE = 0.01  # a misfit or lead this small means nothing, and must not drive a logarithm
CONTRAST, CONTRAST_BAR = 40.0, 0.08  # the lead over the runner-up, as 1 - d1/d2
PHOTO_PRESENT, PHOTO_BAR = 20.0, 0.35  # for a model of photos, whose score already weighs edges and values
PHOTO_LEAD, PHOTO_LEAD_BAR = 20.0, 0.22  # and its lead, as a share of the score
SURE = 4.0  # log odds that strictness 1 asks for
HIDDEN = 0.25  # the share of outliers from which a weak fit is put down to occlusion
RECOGNISABLE = 0.45  # the correlation that the photo must still have for that


def decide(
    locator: Locator, compared: Compared, answers: list[StageResult], strictness: float
) -> list[tuple[float, str | None]]:
    """For each photo: the confidence in its answer, from 0 to 1, and the reason if it falls short of `strictness`."""
    model, pairs, scores = locator.model, compared.pairs, compared.scores
    chosen = model.label_of[pairs.image] == model.label_of[[answer.image for answer in answers]][pairs.photo]
    own = leaders(pairs.photo, np.where(chosen, scores, -np.inf))
    others = np.where(chosen, 0, scores)
    score, rival = scores[own], others[leaders(pairs.photo, others)]
    tests: dict[str, Floats] = {}
    if compared.whole is None or compared.marks is None:
        tests["a poor fit"] = PHOTO_PRESENT * (score - PHOTO_BAR)
        tests["a close runner-up"] = PHOTO_LEAD * (1 - rival / (score + 1e-9) - PHOTO_LEAD_BAR)
    else:
        whole, marks = compared.whole[own], compared.marks[own]
        stripiness = np.array([locator.coarse.stripiness(image) for image in pairs.image[own].tolist()])
        shortfalls = np.maximum([1 - marks, 1 - whole, 1 - score, score - rival], 0)
        tests["a poor fit"] = np.dot(PRESENT, [score, whole, skew(pairs.pose[own]), stripiness]) - PRESENT_BAR
        tests["its details differ"] = np.dot(MARKS, np.log(shortfalls + NEGLIGIBLE)) - MARKS_BAR
        tests["a close runner-up"] = CONTRAST * (1 - distance(score) / (distance(rival) + 1e-9) - CONTRAST_BAR)
    confidences = np.clip(0.5 + np.array(list(tests.values())).T / (2 * SURE), 0, 1)
    verdicts: list[tuple[float, str | None]] = []
    for answer, row, fit in zip(
        answers, confidences, score if compared.whole is None else compared.whole[own], strict=True
    ):
        failed = [reason for reason, confidence in zip(tests, row, strict=True) if confidence < strictness]
        if failed and fit >= RECOGNISABLE and answer.overlay.outlier_fraction >= HIDDEN:
            failed = ["too much hidden"]
        elif len(failed) > 1 and failed[0] != "a poor fit":
            failed = failed[-1:]
        verdicts.append((float(row.min()), failed[0] if failed else None))
    return verdicts
