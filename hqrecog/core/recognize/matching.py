"""Stage MATCH: the best candidates, looked at one by one. A scorer gives named evidence on each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.catalogue.model import Model
from hqrecog.core.catalogue.neighbours import Neighbours
from hqrecog.core.hq.eigenspace import contrast
from hqrecog.core.hq.penalties import GM
from hqrecog.core.imaging.resample import resize, whole
from hqrecog.core.register.alignment import Aligner
from hqrecog.core.register.pairs import Pairs
from hqrecog.core.register.recurrence import SAME
from hqrecog.core.register.registration import Registered, contenders

STEPS = 2  # of alignment by the discriminative weights; a third adds nothing
LABELS_FITTED = 64  # the most labels of a model of photos that are fitted when the edges leave doubt
FULL_TRUST, LEAST_TRUST = 0.75, 0.02  # edge agreement, over the best in the photo, that earns all trust; and its floor


@dataclass(frozen=True)
class Candidates:
    """What a scorer is given."""

    registered: Registered  # the photos, with their shortlists and their visible pixels
    closer: Registered  # the candidates, after their closer look
    trust: Floats  # (batch, height, width): prior weights for fitting pixel values


Evidence = dict[str, Floats]  # one value for each candidate
Scorer = Callable[[Candidates], Evidence]


def trust_in(registered: Registered, shape: tuple[int, int]) -> Floats:
    """Prior weights at `shape`, from the visible pixels."""
    visible = resize(registered.visible, whole(registered.visible), shape).clip(0)
    full = FULL_TRUST * visible.max(axis=(1, 2), keepdims=True) + 1e-6
    return np.asarray(np.square(np.minimum(visible / full, 1) + LEAST_TRUST))


@dataclass(frozen=True)
class DrawingMatcher:
    """Aligns each drawing again, by the parts that tell it from its neighbours."""

    aligner: Aligner
    neighbours: Neighbours
    scorers: Sequence[Scorer]

    def leading(self, registered: Registered) -> Pairs:
        """One a photo: the registration that the stages start from."""
        return registered.pairs[registered.pairs.leaders(registered.scores)]

    def candidates(self, registered: Registered, _: Pairs) -> Candidates:
        closer = registered.realigned(self.aligner, registered.pairs, STEPS, self.neighbours.rivals)
        return Candidates(registered, closer, trust_in(registered, self.neighbours.model.shape))


@dataclass(frozen=True)
class PhotoMatcher:
    """Takes the best view of every doubtful label, all at the leader's pose."""

    model: Model
    scorers: Sequence[Scorer]

    def leading(self, registered: Registered) -> Pairs:
        return registered.pairs[registered.pairs.leaders(registered.ranks)]

    def candidates(self, registered: Registered, leading: Pairs) -> Candidates:
        labels, listed, short = self.model.rival_of, [], registered.pairs
        for at, aligned in zip(registered.placements, np.split(short.image, short.starts[1:]), strict=True):
            index = contenders(at.scores, labels, LABELS_FITTED)
            listed.append(np.append(index, aligned[~np.isin(labels[aligned], labels[index])]))
        pairs = Pairs.of_lists(listed, [leading.pose[row].repeated(len(index)) for row, index in enumerate(listed)])
        trust = _coherence(registered.sample(leading, self.model)) * trust_in(registered, self.model.shape)
        return Candidates(registered, replace(registered, pairs=pairs), trust)


def _coherence(images: Floats) -> Floats:
    """Weights (k, height, width) that are low where a pixel is unlike its neighbours, as speckle is."""
    scaled = images / (SAME * contrast(images))[:, None, None, None]
    total = np.zeros_like(images[:, 0])
    for shift in [(down, across) for down in range(3) for across in range(-2, 3)][3:]:
        alike = GM.weight(np.square(scaled - np.roll(scaled, shift, axis=(2, 3))).sum(axis=1))
        total += alike + np.roll(alike, np.negative(shift), axis=(1, 2))
    return np.asarray((total / 24) ** 3)
