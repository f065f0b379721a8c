"""Whether to trust an answer: one test for each way of being wrong. Each gives log odds, and the weakest decides."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.profile import STRICTNESS
from hqrecog.core.recognize.evidence import Evidence, Weights, weigh
from hqrecog.core.register.pairs import Pairs

POOR_FIT, COLOURS, DETAILS, RUNNER_UP = "a poor fit", "its colours differ", "its details differ", "a close runner-up"
COVERED, LOCAL, CLUTTER = "a covered rival", "a local misfit", "clutter"
PRINT, LETTERS = "other fine print", "letters"
# Each test with the reason that it gives. The first that fails is reported.
TESTS = {POOR_FIT: POOR_FIT, COLOURS: COLOURS, RUNNER_UP: RUNNER_UP, COVERED: RUNNER_UP}
TESTS |= {DETAILS: DETAILS, LOCAL: DETAILS, PRINT: DETAILS}
# Nobody chose the places in a scene. Nearly all of them are nothing or, on a screen, text.
SCENE_TESTS = {CLUTTER: POOR_FIT, LETTERS: POOR_FIT} | TESTS
OVERRULING = "overruling"  # one more for an answer from added photos, if the drawings alone give another
FIRST, TRAILING = "first score", "trailing"  # on the cues that cost little; and how far behind that leaves a candidate
IN_DOUBT = 6.0  # log odds behind the leader within which candidates get a closer look; at 4, some right ones are lost
SETTLED = "settled"  # a test on those cues, whose bar only answers that would pass all the others can reach
PROMISING = "promising"  # and one for scenes, which only answers that would fail the others can miss
DAMAGE = "damage"  # one more test, which refuses nothing
SURE = 4.0  # log odds beyond the usual bar that strictness 1 asks for
CLEAR_LEAD = 40.0  # log odds over the runner-up beyond which more says nothing
LEAST_LEAD = 1.0  # and below which no answer is accepted, however well it fits
POOLING = 10.0  # log odds: a label's candidates count as their mean when closer, as their best when further
MANY = 40  # labels beyond which beating them all says no more
HIDDEN = 0.25  # the share of outliers from which doubt about a fitting object is put down to occlusion


Shortcuts = Mapping[str, Weights]  # those of FIRST, SETTLED and PROMISING that are in use


def by_label(scores: Floats, photo: Ints, labels: Ints) -> tuple[Floats, Floats]:
    """The scores pooled by label, the best of each bearing the result; and each candidate's share in it."""
    group = np.unique(photo * (labels.max() + 1) + labels, return_inverse=True)[1]
    np.maximum.at(best := np.full(group.max() + 1, -np.inf), group, scores)
    strengths = np.exp((scores - best[group]) / POOLING)
    totals = np.bincount(group, strengths)
    return scores + POOLING * np.log(totals / np.bincount(group))[group], strengths / totals[group]


def alone(behind: Floats, photo: Ints) -> Flags:
    """The candidates that leave no other of their photo in doubt."""
    return np.asarray((behind == 0) & (np.bincount(photo, behind < IN_DOUBT) == 1)[photo])


def sifted(shortcuts: Shortcuts, evidence: Evidence, pairs: Pairs, leaders: Ints) -> Evidence:
    """From the cheap cues: how far each candidate trails, and the odds by which a leader is beyond doubt.

    Those are above 0 for a lone leader that is surely right, and below 0 where no candidate is promising.
    What the stage before chose never trails.
    """
    behind, settled = np.zeros((2, len(pairs.photo)))
    if FIRST in shortcuts:
        odds = weigh(shortcuts[FIRST], evidence)
        behind = np.where(evidence["chain"] > 0, 0.0, odds[pairs.leaders(odds)][pairs.photo] - odds)
    if SETTLED in shortcuts:
        lone = leaders[alone(behind, pairs.photo)[leaders]]
        settled[lone] = weigh(shortcuts[SETTLED], evidence)[lone].clip(0)
    if PROMISING in shortcuts:
        settled[leaders] = np.maximum.reduceat(weigh(shortcuts[PROMISING], evidence), pairs.starts).clip(max=0)
        behind = np.where(settled[leaders][pairs.photo] < 0, IN_DOUBT * (settled == 0), behind)
    return {TRAILING: behind, SETTLED: settled}


def eased(weights: Weights, strictness: float) -> Weights:
    """The test with its bar lowered to that strictness."""
    return weights | {"bias": weights["bias"] + 2 * SURE * max(STRICTNESS - strictness, 0)}


def in_doubt(evidence: Evidence) -> Flags:
    """Which candidates get a closer look."""
    return np.asarray((evidence[TRAILING] < IN_DOUBT) & (evidence[SETTLED] == 0))


def scored(weights: Weights, evidence: Evidence, pairs: Pairs, labels: Ints) -> Floats:
    """Pooled by label. A candidate that got no closer look stays as far behind as the first score left it."""
    behind = evidence.get(TRAILING, np.zeros(len(labels)))
    looked, scores = behind < IN_DOUBT, np.full(len(labels), -np.inf)
    scores[looked] = by_label(weigh(weights, evidence)[looked], pairs.photo[looked], labels[looked])[0]
    return np.where(looked, scores, scores[pairs.leaders(scores)][pairs.photo] - behind)


def about_answers(evidence: Evidence, scores: Floats, pairs: Pairs, chosen: Flags, labels: int) -> Evidence:
    """For each photo: the evidence on the best of its `chosen` candidates, and how that stands among the others."""
    own, rival = (pairs.leaders(np.where(among, scores, -np.inf)) for among in (chosen, ~chosen))
    lead = np.where(chosen[rival], CLEAR_LEAD, scores[own] - scores[rival]).clip(-CLEAR_LEAD, CLEAR_LEAD)
    standing = {"lead": np.sign(lead) * np.log1p(np.abs(lead)), "labels": np.full(len(own), np.log(min(labels, MANY)))}
    standing["tied"] = np.minimum(lead - LEAST_LEAD, 0)
    standing |= {f"rival's {name}": np.where(chosen[rival], 0, each[rival]) for name, each in evidence.items()}
    return {name: values[own] for name, values in evidence.items()} | standing


def tested(weights: Mapping[str, Weights], evidence: Evidence, tests: Iterable[str] = TESTS) -> Floats:
    """(answers, tests): the log odds of each test that has weights. A tie fails, however well it fits."""
    by_test = {test: weigh(weights[test], evidence) for test in tests if test in weights}
    tied = evidence.get("tied", np.zeros(1))
    by_test[RUNNER_UP] = np.minimum(by_test[RUNNER_UP], np.where(tied < 0, tied, np.inf))
    return np.stack(list(by_test.values()), axis=1)


def confidence_of(odds: Floats) -> Floats:
    return np.clip(STRICTNESS + odds / (2 * SURE), 0, 1)


class Verdict(NamedTuple):
    reason: str | None  # why the answer is refused
    confidence: float  # from 0 to 1: the highest strictness at which it is not
    damaged: bool
    odds: float  # of the weakest test; 0 is the usual bar
    overruling: float  # the odds of that test, where there is one


def decide(
    weights: Mapping[str, Weights],
    evidence: Evidence,
    hidden: Floats,
    strictness: float,
    tests: Mapping[str, str] = TESTS,
) -> list[Verdict]:
    """For each answer. `hidden` is each one's share of outliers, which only chooses the words of a reason."""
    reasons = [reason for test, reason in tests.items() if test in weights]
    odds = tested(weights, evidence, tests)
    settled = np.broadcast_to(evidence.get(SETTLED, 0), len(odds))
    odds = np.where(settled[:, None], (SURE * np.sign(settled) + settled)[:, None], odds)
    damages = (weigh(weights[DAMAGE], evidence) > 0) & (settled == 0)
    occluded, verdicts = damages & (hidden >= HIDDEN) & (odds[:, 0] > 0), []
    overruling = weigh(weights[OVERRULING], evidence) if OVERRULING in weights else odds.min(axis=1)
    for row, covered, damage, over in zip(odds, occluded, damages, overruling, strict=True):
        confidences = confidence_of(row)
        reason = next((reason for reason, each in zip(reasons, confidences, strict=True) if each < strictness), None)
        reason = "too much hidden" if covered and reason in (RUNNER_UP, DETAILS) else reason
        damaged = bool(damage and not reason)
        verdicts.append(Verdict(reason, float(confidences.min()), damaged, float(row.min()), float(over)))
    return verdicts
