"""From the thousands of proposals in a scene to the few dozen that are worth aligning."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.detect.boxes import grown, log_size, merged, sides, unrivalled
from hqrecog.core.detect.proposals import Proposer
from hqrecog.core.detect.ranking import Ranker
from hqrecog.core.detect.regions import figures, regions
from hqrecog.core.detect.scene import Scene
from hqrecog.core.recognize.evidence import Evidence, Weights, weigh
from hqrecog.core.register.placement import Placer

PEAK_SIZES, REGION_SIZES = (0.87, 1.06), (1.05, 1.35)  # multiples of a box that are compared: a region may lie inside
LONE_REGION = 24  # pixels across, times the level sets that show it, below which a region is a speck
LARGE = 2.0  # e-folds over the usual size beyond which size says no more
CHOICE = 40, 500  # images between which more make a chance likeness likelier; the trials go no further
USUAL = 0.9  # an image's correlations are measured from this quantile of them in the scene: stripes are everywhere
LEAST, LEAST_A_MEGAPIXEL = 22, 4  # proposals that are kept however poor; more finds dimmer objects, slowly
SAME_PLACE = 0.55  # intersection over union from which two proposals would align to the same thing
MOST = 12_000  # the best are kept; merging them takes quadratic time


class Proposals(NamedTuple):
    boxes: Floats
    frames: Floats  # of the likeliest images, if their objects fill the boxes
    evidence: Evidence

    def only(self, index: Ints) -> "Proposals":
        return Proposals(self.boxes[index], self.frames[index], {name: x[index] for name, x in self.evidence.items()})


@lru_cache(4)
def _tools(placer: Placer) -> tuple[Proposer, Ranker]:
    return Proposer(placer.grid), Ranker(placer.search)


def proposals(placer: Placer, scene: Scene, threads: int) -> Proposals:
    """Those of every source, each at its best size. A box's votes are the prototypes or level sets that gave it."""
    proposer, ranker = _tools(placer)
    peaks, (blobs, stability) = merged(proposer.propose(scene, threads)), merged(ranker.shaped(regions(scene)))
    worthy, drawn = stability * sides(blobs).max(axis=1) >= LONE_REGION, ranker.shaped(figures(scene))
    boxes, votes = zip(peaks, (blobs[worthy], stability[worthy]), (drawn, np.ones(len(drawn))), strict=True)
    ranked = (ranker.rank(scene, *each) for each in zip(boxes, (PEAK_SIZES, REGION_SIZES, (1.0,)), strict=True))
    sizes, scores = map(np.concatenate, zip(*ranked, strict=True))
    leads = scores - (np.quantile(scores[:: len(scores) // 500 + 1], USUAL, axis=0) if len(scores) else 0)
    best = np.arange(len(scores)), (leads + scores).argmax(axis=1)
    sized, source = grown(np.concatenate(boxes), sizes[best]), np.arange(3).repeat(list(map(len, boxes)))
    evidence = {
        "likeness": scores[best],
        "standing": leads[best],
        "votes": np.log(np.concatenate(votes)),
        "breadth": log_size(sized).clip(max=LARGE),
        "choice": np.full(len(sized), np.log(np.clip(len(ranker.posed.index), *CHOICE))),
        "region": 1.0 * (source == 1),
        "figure": 1.0 * (source == 2),
    }
    return Proposals(sized, ranker.frames(sized, best[1]), evidence)


def shortlist(found: Proposals, weights: Weights, scene: Scene) -> Proposals:
    """The best at each place: a few in any case, and all whose odds are above 0."""
    odds = weigh(weights, found.evidence)
    least = round(LEAST / scene.coarseness + LEAST_A_MEGAPIXEL * scene.megapixels)
    index = np.argsort(-odds, kind="stable")[: min(max(10 * least, int((odds > 0).sum())), MOST)]
    return found.only(index[unrivalled(found.boxes[index], odds[index], SAME_PLACE, enough=least)])
