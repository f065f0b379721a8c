"""How the edges agree once small deformations are undone: overall, as texture, and where they agree least."""

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.imaging.correlation import correlation, products
from hqrecog.core.imaging.edges import unsigned
from hqrecog.core.imaging.resample import pooled
from hqrecog.core.recognize.closeup import CloseUp, local_misfits, mean
from hqrecog.core.recognize.evidence import Evidence, closeness

TEXTURE = 10  # a side of the grid on which strokes are only counted, not matched


def _texture(view: CloseUp, fields: Floats) -> tuple[Floats, Floats]:
    """Each cell's edge directions, and its amount of edge beyond the mean."""
    inside, strength = view.square(view.inside)[:, None], np.sqrt(np.einsum("kcn,kcn->kn", fields, fields))
    amount = view.square(strength - mean(strength, view.inside)[:, None])[:, None]
    cells = pooled(np.concatenate([unsigned(view.square(fields)), amount], axis=1) * inside, TEXTURE)
    return cells[:, :2].reshape(len(cells), 2, -1), cells[:, 2:].reshape(len(cells), 1, -1)


def elastic(view: CloseUp) -> Evidence:
    weights = {"edges": view.inside, "details": view.details}
    weights |= {f"visible {name}": each * view.visible for name, each in weights.items()}
    evidence = {
        f"bent {name}": closeness(correlation(np.einsum("kpn,kn->kp", view.products, each)))
        for name, each in weights.items()
    }
    for name, *pair in zip(
        ("directions", "density"), *(_texture(view, x) for x in (view.fields, view.drawn)), strict=True
    ):
        evidence[name] = correlation(products(pair[0], pair[1], np.ones(1)).sum(axis=2))
    evidence |= local_misfits(view.square(view.products * view.inside[:, None]))
    return evidence | {
        "bending": mean(np.square(view.flow).sum(axis=1), view.inside),
        "edges shown": mean(view.visible, view.products[:, 2] * view.inside),
        "details shown": mean(view.visible, view.products[:, 2] * view.details),
    }
