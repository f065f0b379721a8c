"""Whether to trust an answer: one test for each way of being wrong. Each gives log odds, and the weakest decides."""

from collections.abc import Mapping

import numpy as np

from hqrecog.core.arrays import Flags, Floats
from hqrecog.core.recognize.evidence import Evidence, Weights, weigh
from hqrecog.core.register.pairs import Pairs

POOR_FIT, COLOURS, DETAILS, RUNNER_UP = "a poor fit", "its colours differ", "its details differ", "a close runner-up"
COVERED, LOCAL = "a covered rival", "a local misfit"
# Each test with the reason that it gives. The first that fails is reported.
TESTS = {
    POOR_FIT: POOR_FIT,
    COLOURS: COLOURS,
    RUNNER_UP: RUNNER_UP,
    COVERED: RUNNER_UP,
    DETAILS: DETAILS,
    LOCAL: DETAILS,
}
DAMAGE = "damage"  # one more test, which refuses nothing
SURE = 4.0  # log odds beyond the usual bar that strictness 1 asks for
CLEAR_LEAD = 40.0  # log odds over the runner-up beyond which more says nothing
MANY = 40  # labels beyond which beating them all says no more
HIDDEN, RECOGNISABLE = 0.25, -2.0  # outliers from which doubt is put down to occlusion, given these odds of a fit


def about_answers(evidence: Evidence, scores: Floats, pairs: Pairs, chosen: Flags, labels: int) -> Evidence:
    """For each photo: the evidence on the best of its `chosen` candidates, and how that stands among the others."""
    own, rival = (pairs.leaders(np.where(among, scores, -np.inf)) for among in (chosen, ~chosen))
    lead = np.where(chosen[rival], CLEAR_LEAD, scores[own] - scores[rival]).clip(-CLEAR_LEAD, CLEAR_LEAD)
    standing = {"lead": np.sign(lead) * np.log1p(np.abs(lead)), "labels": np.full(len(own), np.log(min(labels, MANY)))}
    standing |= {f"rival's {name}": np.where(chosen[rival], 0, values[rival]) for name, values in evidence.items()}
    return {name: values[own] for name, values in evidence.items()} | standing


def decide(
    weights: Mapping[str, Weights], evidence: Evidence, hidden: Floats, strictness: float
) -> list[tuple[float, str | None]]:
    """For each answer: the confidence, from 0 to 1, and the reason if that falls short of `strictness`.

    `hidden` is each one's share of outliers, which only chooses the words.
    """
    tests = [test for test in TESTS if test in weights]
    odds = np.stack([weigh(weights[test], evidence) for test in tests], axis=1)
    verdicts: list[tuple[float, str | None]] = []
    for row, occluded in zip(
        np.clip(0.5 + odds / (2 * SURE), 0, 1), (hidden >= HIDDEN) & (odds[:, 0] > RECOGNISABLE), strict=True
    ):
        reason = next(
            (TESTS[test] for test, confidence in zip(tests, row, strict=True) if confidence < strictness), None
        )
        verdicts.append((float(row.min()), "too much hidden" if reason and reason != COLOURS and occluded else reason))
    return verdicts
