"""The scorers."""

import numpy as np

from hqrecog.core.catalogue.templates import Templates
from hqrecog.core.hq.eigenspace import contrast, unmasked
from hqrecog.core.hq.penalties import GM
from hqrecog.core.imaging.correlation import correlation
from hqrecog.core.imaging.edges import edge_field, faint_edge, opponent
from hqrecog.core.imaging.resample import blur
from hqrecog.core.recognize.colour_fit import ColourFitter
from hqrecog.core.recognize.matching import Candidates, Evidence
from hqrecog.core.register.recurrence import SAME, chance, log_odds

SPREAD = 1 / 24  # of the side: the reach of an occluder's evidence


def edges(grid: Templates, candidates: Candidates) -> Evidence:
    """How edges agree, with plain and with discriminative weights, on the visible pixels and on all."""
    plain, closer = candidates.registered, candidates.closer
    return {
        "visible edges": plain.scores,
        "visible details": closer.scores,
        "edges": correlation(plain.products.sum(axis=(2, 3))),
        "details": correlation(closer.products.sum(axis=(2, 3))),
        "skew": closer.pairs.pose.skew,
        "smallness": closer.pairs.smallness,
        "autocorrelation": np.array([grid.autocorrelation(image) for image in closer.pairs.image.tolist()]),
    }


def views(fitter: ColourFitter, candidates: Candidates) -> Evidence:
    """How far the fit of a view, with the variation of its label, shares a photo's edges and values."""
    pairs, model = candidates.closer.pairs, fitter.model
    samples = candidates.closer.sample(pairs[pairs.starts], model)
    scale, spread, colours = SAME * contrast(samples), SPREAD * max(model.shape), opponent(samples)
    fields = edge_field(colours, faint_edge(colours), spread / 2)
    by_chance = np.stack([chance(x.reshape(len(x), -1), x, s) for x, s in zip(samples, scale, strict=True)])
    shared, odds = np.empty((2, len(pairs.photo)))
    for group, members in fitter.grouped(pairs.image):
        rows = pairs.photo[members]
        found = fitter.fit(group, samples[rows], candidates.trust[rows])
        agreement = GM.weight(found.fit.squares / np.square(scale[rows, None]))
        odds[members] = log_odds(agreement, by_chance[rows][:, found.inside.ravel()]).sum(axis=1) / found.inside.size
        fitted = np.tensordot(found.fit.coefficients, found.design.columns, 1) * found.norms[:, None, None]
        fitted = opponent(unmasked(fitted, found.inside))
        products = (edge_field(fitted, faint_edge(fitted), spread / 2) * fields[rows]).sum(axis=1)
        local = np.maximum(blur(products * (found.inside & np.roll(found.inside, (-1, -1), (0, 1))), spread), 0)
        shared[members] = (local * local * local).mean(axis=(1, 2))
    return {"fitted edges": shared, "fitted values": odds, "rank": candidates.closer.ranks}
