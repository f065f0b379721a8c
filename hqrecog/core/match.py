"""Stage MATCH: the best candidates fitted one by one, and compared on the same visible pixels."""

from dataclasses import dataclass

import numpy as np

from hqrecog.core.alignment import Pairs, correlation
from hqrecog.core.arrays import Floats
from hqrecog.core.evidence import coherence
from hqrecog.core.locate import Located, Locator, shared_correlation, size_reward
from hqrecog.core.values import as_trust

STEPS = 2  # of alignment by the marks; a third adds nothing
WHOLE_SHARE = 0.35  # of a drawing's score that comes from all of it; higher helps hidden signs and hurts twins
SKEW_COST = 0.18  # per squared unit of rotation, shear and stretch: a wrong drawing fits best at an odd pose
RANKING_SHARE = 0.1  # of the unfitted views' score that is kept: fitting also helps the wrong label
EVIDENCE_SCALE = 6.0  # brings the evidence of photos to the range of a correlation
LABELS_FITTED = 64  # the most labels of a model of photos that are fitted when the edges leave doubt


@dataclass(frozen=True)
class Compared:
    """Candidates after their closer look."""

    pairs: Pairs
    scores: Floats  # (pairs,): near 1 for a perfect match, near 0 for none
    trust: Floats  # (batch, height, width): prior weights for fitting pixel values
    whole: Floats | None = None  # (pairs,): for drawings, the correlation over all pixels, hidden ones too
    marks: Floats | None = None  # the same, weighted toward the parts that tell look-alikes apart


def distance(scores: Floats) -> Floats:
    """The distance between unit vectors with these correlations."""
    return np.sqrt(np.maximum(2 - 2 * scores, 0))


def skew(poses: Floats) -> Floats:
    """How far poses are from a plain shift and zoom, squared."""
    return np.asarray(poses[:, 0, 1] ** 2 + poses[:, 1, 0] ** 2 + (poses[:, 0, 0] - poses[:, 1, 1]) ** 2)


def compare(locator: Locator, located: Located) -> Compared:
    return (_compare_photos if locator.model.photographic else _compare_drawings)(locator, located)


def _compare_drawings(locator: Locator, located: Located) -> Compared:
    """Align each drawing again by the parts that tell it from its look-alikes, and score mostly those."""
    pairs, products = locator.fine.align(
        located.patches, located.pairs, STEPS, locator.look_alikes, fixed=located.fixed
    )
    distinct, _ = shared_correlation(pairs, products)
    scores = WHOLE_SHARE * located.scores + (1 - WHOLE_SHARE) * distinct - SKEW_COST * skew(pairs.pose)
    scores += size_reward(pairs)
    trust = as_trust(located.visible, locator.model.shape)
    return Compared(pairs, scores, trust, correlation(located.products), correlation(products))


def _compare_photos(locator: Locator, located: Located) -> Compared:
    """Fit each label's best view, with the variation of its kin, to the pixel values."""
    listed = [locator.contenders(scores, LABELS_FITTED) for scores in located.ranking]
    listed = [
        np.append(index, extra[~np.isin(locator.model.rival_of[extra], locator.model.rival_of[index])])
        for index, extra in zip(
            listed, np.split(located.pairs.image, np.unique(located.pairs.photo, return_index=True)[1][1:]), strict=True
        )
    ]
    photo, image = np.arange(len(listed)).repeat([len(index) for index in listed]), np.concatenate(listed)
    samples = located.sample(located.leading, locator.model)
    trust = coherence(samples) * as_trust(located.visible, locator.model.shape)
    scores = locator.evidence.score(samples, trust, photo, image)
    scores = 1 - np.exp(-EVIDENCE_SCALE * np.maximum(scores + RANKING_SHARE * located.ranking[photo, image], 0))
    return Compared(Pairs(photo, image, located.leading.pose[photo]), scores, trust)
