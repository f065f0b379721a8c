"""What a label really looks like: robust means of its registered photos, one for each cluster in their eigenspace."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.families import inner_mask
from hqrecog.core.catalogue.framing import Framed
from hqrecog.core.catalogue.gallery import Kind
from hqrecog.core.catalogue.model import UNMATCHED, Example
from hqrecog.core.catalogue.rows import GREY, Row
from hqrecog.core.hq.eigenspace import FLAT, evenly, masked, principal_axes
from hqrecog.core.hq.penalties import GM
from hqrecog.core.imaging.edges import OPPONENT, edge_field, faint_edge, opponent
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import EVERYTHING, blur, mix, resize, warp
from hqrecog.core.learn.examples import box_of
from hqrecog.core.profile import DRAWINGS

MOST_LOOKS = 3  # means for one drawing; more follows rarer styles, and slows recognition
LEAST_CLUSTER = 2  # photos in each half of a cluster that is split
MOST_PHOTOS = 300  # for one drawing; more hardly move its means
MOST_EXEMPLARS = 6  # photos of a label that stand for themselves, since they are like none of its drawings
MOST_UNUSUAL = 3  # for one drawing: photos that stand for themselves within its outline
PRIOR = 1.5  # the drawing counts as this many photos in each mean
SCALES = (1.0, 0.6)  # σ of successive means, as shares of the drawing's contrast
INSISTED = 3, 0.25  # photos, and their share of a label's, that must look like one other label to be believed


def doubted(examples: Sequence[Example]) -> list[bool]:
    """Which of one label's photos seem to be filed wrongly."""
    counts, least = Counter(each.resembles for each in examples), max(INSISTED[0], INSISTED[1] * len(examples))
    return [bool(each.resembles) and counts[each.resembles] < least for each in examples]


def largest(examples: Sequence[Example], most: int) -> list[Example]:
    return sorted(examples, key=lambda each: (-each.size.prod(), each.digest))[:most]


def exemplars(examples: Sequence[Example], shape: tuple[int, int]) -> list[Row]:
    """Photos as they are, the largest first."""
    rows = []
    for each in largest(examples, MOST_EXEMPLARS):
        image = resize(each.pixels / np.float32(255), box_of(each), shape)
        framed = Framed(image, np.ones(shape), EVERYTHING, each.size[0] / each.size[1], Kind.EXEMPLAR)
        rows.append(Row.of(each.label, each.view, framed, 1))
    return [row for row in rows if not row.blank]


def appearances(drawings: Sequence[Row], examples: Sequence[Example]) -> list[Row]:
    """The images that one label's photos add to its `drawings`."""
    trusted = [each for each, doubt in zip(examples, doubted(examples), strict=True) if not doubt]
    rows = exemplars([each for each in trusted if each.anchor == UNMATCHED], drawings[0].coverage.shape)
    for anchor, drawing in enumerate(drawings):
        if own := sorted((each for each in trusted if each.anchor == anchor), key=lambda each: each.digest):
            usual = [each for each in own if not each.unusual]
            usual = [usual[index] for index in evenly(np.arange(len(usual)), MOST_PHOTOS)]
            rows += _means(drawing, usual, PRIOR) if usual else []
            rows += [_means(drawing, [each], 0)[0] for each in largest([x for x in own if x.unusual], MOST_UNUSUAL)]
    return rows


def _means(drawing: Row, examples: Sequence[Example], prior: float) -> list[Row]:
    drawn, coverage = opponent(drawing.image / np.float32(255)), drawing.coverage / np.float32(255)
    inside, poses = inner_mask(coverage), Pose.join([each.pose for each in examples])
    photos = opponent(np.stack([each.pixels for each in examples]) / np.float32(255))
    photos = warp(photos, np.arange(len(photos)), poses, coverage.shape)
    # Each photo gets the drawing's brightness, contrast and mean colour; a grey one, its colours too.
    known, values = masked(blur(drawn, 1.0), inside), masked(photos, inside)
    contrast = known[0].std() + FLAT
    photos = (photos - values.mean(axis=2)[..., None, None]) * (contrast / (values[:, 0].std(axis=1) + FLAT))[
        :, None, None, None
    ]
    photos[:, 1:] *= DRAWINGS.vividness
    photos += known.mean(axis=1)[:, None, None]
    photos[np.abs(values[:, 1:]).max(axis=(1, 2)) < GREY / 255, 1:] = drawn[1:]
    rows = []
    for members in _clusters(masked(edge_field(photos, faint_edge(photos), 2.0), inside).reshape(len(photos), -1)):
        sample, mean = np.concatenate([photos[members], blur(drawn, 1.0)[None]]), np.median(photos[members], axis=0)
        for scale in SCALES:
            squares = blur(np.square(sample - mean).sum(axis=1, keepdims=True), 1.0)
            weights = GM.weight(squares / (scale * contrast) ** 2) + 1e-3
            weights[-1] *= prior
            mean = (weights * sample).sum(axis=0) / weights.sum(axis=0)
        image = mix(OPPONENT.T, (drawn + coverage * (mean - drawn)).astype(np.float32))
        framed = Framed(image, coverage, drawing.frame, drawing.aspect, Kind.LEARNT)
        rows.append(Row.of(drawing.label, drawing.view, framed, len(members)))
    return rows


def _clusters(vectors: Floats) -> list[Ints]:
    """Again and again, the cluster that varies most is cut across its principal axis."""
    clusters: list[Ints] = [np.arange(len(vectors))]
    while len(clusters) < MOST_LOOKS:
        cuts = []
        for number, members in enumerate(clusters):
            centred = vectors[members] - vectors[members].mean(axis=0)
            for axis in principal_axes(centred, 1, 1)[0]:
                along = centred @ axis
                if min((along > 0).sum(), (along <= 0).sum()) >= LEAST_CLUSTER:
                    cuts.append((float(along @ along), number, along > 0))
        if not cuts:
            break
        _, number, side = max(cuts, key=lambda cut: cut[0])
        clusters[number : number + 1] = clusters[number][side], clusters[number][~side]
    return clusters
