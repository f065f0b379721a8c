"""Whether the photo has edges, of either sign, along the drawing's outline."""

from functools import cache

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.imaging.edges import unsigned
from hqrecog.core.imaging.resample import grid
from hqrecog.core.recognize.closeup import BORDER, CloseUp, worst
from hqrecog.core.recognize.evidence import Evidence

SECTORS, WORST = 12, 4  # into which the outline is cut about the middle, and how many of them make its gaps


@cache
def _sectors(side: int) -> Floats:
    x, y, _ = grid((side, side))
    return np.asarray(np.eye(SECTORS, dtype=np.float32)[np.rint(np.arctan2(y, x) * SECTORS / (2 * np.pi)).astype(int)])


def outline(view: CloseUp) -> Evidence:
    """A square has edges along a third of the disc within it, and a fork of branches along two sides of a triangle."""
    expected = np.stack([view.grid.outline(image, BORDER) for image in view.pairs.image.tolist()])
    agreement = np.einsum("kcyx,kcyx->kyx", unsigned(view.rigid_fields), expected).reshape(len(expected), -1)
    sectors, lengths = _sectors(expected.shape[-1]), np.hypot(expected[:, 0], expected[:, 1]).reshape(len(expected), -1)
    return {"outline": agreement.sum(axis=1), "gaps": worst(-(agreement @ sectors) / (lengths @ sectors + 1e-4), WORST)}
