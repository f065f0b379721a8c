"""How far the fit of a training photo, with the variation of its label, shares a photo's edges and values."""

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.hq.eigenspace import contrast, unmasked
from hqrecog.core.hq.penalties import GM
from hqrecog.core.imaging.edges import edge_field, faint_edge, opponent
from hqrecog.core.imaging.resample import blur
from hqrecog.core.recognize.colour_fit import ColourFitter
from hqrecog.core.recognize.evidence import Evidence
from hqrecog.core.register.pairs import Pairs
from hqrecog.core.register.recurrence import SAME, chance, log_odds

SPREAD = 1 / 24  # of the side: the reach of an occluder's evidence


def views(fitter: ColourFitter, pairs: Pairs, samples: Floats, trust: Floats) -> Evidence:
    """`samples` and their prior weights `trust` have one row a photo."""
    scale, spread, colours = SAME * contrast(samples), SPREAD * max(fitter.gallery.shape), opponent(samples)
    fields = edge_field(colours, faint_edge(colours), spread / 2)
    by_chance = np.stack([chance(x.reshape(len(x), -1), x, s) for x, s in zip(samples, scale, strict=True)])
    shared, possible, odds, typical = np.empty((4, len(pairs.photo)))
    for group, members in fitter.grouped(pairs.image):
        rows = pairs.photo[members]
        ((_, found),) = fitter.fit([(group, np.arange(len(rows)))], samples[rows], trust[rows])
        agreement = GM.weight(found.fit.squares / np.square(scale[rows, None]))
        odds[members] = log_odds(agreement, by_chance[rows][:, found.inside.ravel()]).sum(axis=1) / found.inside.size
        values = np.tensordot(found.fit.coefficients, found.design.columns, 1) * found.norms[:, None, None]
        fitted = opponent(unmasked(values, found.inside))
        expected, within = (
            edge_field(fitted, faint_edge(fitted), spread / 2),
            found.inside & np.roll(found.inside, (-1, -1), (0, 1)),
        )
        for total, other in ((shared, fields[rows]), (possible, expected)):
            local = np.maximum(blur((expected * other).sum(axis=1) * within, spread), 0)
            total[members] = (local * local * local).mean(axis=(1, 2))
        typical[members] = np.median(found.fit.squares, axis=1) / np.square(scale[rows])
    return {
        "fitted edges": np.log(shared + 0.02),
        "fitted values": odds,
        "edges found": shared / (possible + 0.02),
        "misfit": np.log(typical + 0.01),
    }
