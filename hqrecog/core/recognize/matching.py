"""Stage MATCH: the best candidates, looked at one by one by the scorers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.neighbours import Neighbours
from hqrecog.core.hq.eigenspace import contrast
from hqrecog.core.hq.penalties import GM
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.recognize.closeup import CloseUp
from hqrecog.core.recognize.colour_fit import ColourFit, ColourFitter, trust_in
from hqrecog.core.recognize.decision import Shortcuts, in_doubt, sifted
from hqrecog.core.recognize.evidence import Evidence, Layer
from hqrecog.core.recognize.occlusion import uncovered
from hqrecog.core.recognize.scorers.colour import Colour
from hqrecog.core.recognize.scorers.comparison import comparison
from hqrecog.core.recognize.scorers.elastic import elastic
from hqrecog.core.recognize.scorers.fine_print import fine_print
from hqrecog.core.recognize.scorers.rigid import refined, rough
from hqrecog.core.recognize.scorers.rivals import Rivals
from hqrecog.core.recognize.scorers.settling import settling
from hqrecog.core.recognize.scorers.views import views
from hqrecog.core.register.alignment import Aligner
from hqrecog.core.register.pairs import Pairs
from hqrecog.core.register.recurrence import SAME
from hqrecog.core.register.registration import Registered, contenders

STEPS = 2  # of alignment by the discriminative weights; a third adds nothing
CHUNK = 48  # pairs scored at once, to stay in the cache
LABELS_FITTED = 64  # the most labels of a gallery of views that are fitted when the edges leave doubt

Scorer = Callable[[CloseUp], Evidence]
Votes = Callable[[Pairs], Evidence]  # what the stage before says of them


@dataclass(frozen=True)
class Compared:
    """Candidates after their closer look."""

    pairs: Pairs
    evidence: Evidence
    agreement: Floats  # (pairs,): near 1 for a perfect match, near 0 for none
    trust: Floats  # (batch, height, width): prior weights for fitting pixel values
    fits: list[tuple[Ints, ColourFit]]  # of pixel values, that were made on the way
    fitted: Ints | None  # the image that each photo was fitted by in those


class DrawingMatcher:
    """Aligns each drawing again, by the parts that tell it from its neighbours."""

    source = "drawings"

    def __init__(self, aligner: Aligner, neighbours: Neighbours, fitter: ColourFitter, layers: Sequence[Layer]) -> None:
        self.aligner, self.grid, self.rivals, self.fitter = aligner, aligner.grid, neighbours.rivals, fitter
        self.scorers: list[Scorer] = [elastic, Rivals(self.grid, self.rivals), Colour(self.grid)]
        self.scorers.append(partial(comparison, layers))

    def leading(self, registered: Registered) -> Ints:
        """One pair a photo: the registration that the stages start from."""
        return registered.pairs.leaders(registered.scores + registered.ranks)

    def _details(self, image: int) -> Floats:
        return self.aligner.weights(image, self.rivals(image))

    def compare(self, registered: Registered, votes: Votes, shortcuts: Shortcuts) -> Compared:
        """Candidates that the `shortcuts` rule out, or settle on, get no closer look. Their further cues are 0."""
        gallery, pairs, leaders = self.grid.gallery, registered.pairs, self.leading(registered)
        trust, samples = trust_in(registered.visible, gallery.shape), registered.sample(pairs[leaders])
        fits = self.fitter.fit_each(pairs.image[leaders], samples, trust)
        details = np.stack(list(map(self._details, pairs.image.tolist())))
        evidence = rough(self.grid, registered, details) | votes(pairs)
        evidence |= settling(gallery, registered, leaders, samples, fits)
        evidence |= sifted(shortcuts, evidence, pairs, leaders)
        doubtful = np.flatnonzero(in_doubt(evidence))
        agreement, poses = registered.scores.copy(), pairs.pose.matrix.copy()
        if len(doubtful):
            kept = np.flatnonzero(np.bincount(pairs.photo[doubtful]))  # `unique` would import numpy.ma
            closer = self.closer(registered, doubtful, free := uncovered(fits, self.grid.shape)[kept])
            for name, values in self._closely(closer, registered.visible[kept].reshape(len(kept), -1), free).items():
                evidence[name] = np.zeros(len(pairs.photo))
                evidence[name][doubtful] = values
            agreement[doubtful], poses[doubtful] = closer.scores, closer.pairs.pose.matrix
        return Compared(replace(pairs, pose=Pose(poses)), evidence, agreement, trust, fits, pairs.image[leaders])

    def closer(self, registered: Registered, rows: Ints, free: Floats | None) -> Registered:
        """Those pairs and their photos alone, aligned by the discriminative weights where they are `free` of cover."""
        part = registered.only(rows)
        return part.realigned(self.aligner, part.pairs, STEPS, self.rivals, free)

    def close_ups(self, closer: Registered, visible: Floats, free: Floats) -> Iterator[tuple[Ints, CloseUp]]:
        """A few rows of the pairs at a time."""
        order = np.argsort(closer.pairs.image, kind="stable")
        maps: Sequence[Callable[[int], Floats]] = self.grid.own_field, self.aligner.weights, self._details
        for chunk in np.array_split(order, len(order) // CHUNK + 1):
            pairs = closer.pairs[chunk]
            drawn, inside, details = (np.stack(list(map(each, pairs.image.tolist()))) for each in maps)
            shown = visible[pairs.photo], free[pairs.photo]
            yield chunk, CloseUp(self.grid, closer.patches, pairs, drawn, inside, details, *shown)

    def _closely(self, closer: Registered, visible: Floats, free: Floats) -> Evidence:
        evidence: Evidence = defaultdict(lambda: np.zeros(len(closer.pairs.photo)))
        for rows, view in self.close_ups(closer, visible, free):
            for name, values in (cue for scorer in self.scorers for cue in scorer(view).items()):
                evidence[name][rows] = values
        return evidence | refined(self.grid, closer) | fine_print(self.grid, closer)


class ViewMatcher:
    """Takes the best view of every doubtful label, all at the leader's pose."""

    source = "views"

    def __init__(self, fitter: ColourFitter) -> None:
        self.fitter, self.gallery = fitter, fitter.gallery

    def leading(self, registered: Registered) -> Ints:
        return registered.pairs.leaders(registered.ranks)

    def compare(self, registered: Registered, votes: Votes, _: Shortcuts) -> Compared:
        labels, listed, short = self.gallery.rival_of, [], registered.pairs
        leading = short[self.leading(registered)]
        for at, aligned in zip(registered.placements, np.split(short.image, short.starts[1:]), strict=True):
            index = contenders(at.scores, labels, LABELS_FITTED)
            listed.append(np.append(index, aligned[~np.isin(labels[aligned], labels[index])]))
        pairs = Pairs.of_lists(listed, [leading.pose[row].repeated(len(index)) for row, index in enumerate(listed)])
        samples = registered.sample(leading)
        trust = _coherence(samples) * trust_in(registered.visible, self.gallery.shape)
        evidence = views(self.fitter, pairs, samples, trust) | {"rough edges": replace(registered, pairs=pairs).ranks}
        return Compared(pairs, evidence | votes(pairs), np.cbrt(evidence["edges found"]), trust, [], None)


def _coherence(images: Floats) -> Floats:
    """Weights (k, height, width) that are low where a pixel is unlike its neighbours, as speckle is."""
    scaled = images / (SAME * contrast(images))[:, None, None, None]
    total = np.zeros_like(images[:, 0])
    for shift in [(down, across) for down in range(3) for across in range(-2, 3)][3:]:
        alike = GM.weight(np.square(scaled - np.roll(scaled, shift, axis=(2, 3))).sum(axis=1))
        total += alike + np.roll(alike, np.negative(shift), axis=(1, 2))
    return np.asarray((total / 24) ** 3)
