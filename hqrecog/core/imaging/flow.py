"""Small smooth deformations, by block matching: a real object's strokes are never quite where its drawing has them."""

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.imaging.resample import pooled

REACH = 2  # pixels; further lets one digit become another
BLOCKS = 7  # a side; more bends more freely
STIFFNESS = 0.012  # agreement that a squared pixel of movement must gain
TEMPERATURE = 0.02  # agreement by which a shift must lead another to count e times as much
_SHIFTS = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1)


def flow(seen: Floats, expected: Floats) -> Floats:
    """(k, 2, side, side): where, down and across, each part of the fields `expected` lies in the wider `seen`."""
    side, border = expected.shape[-1], (seen.shape[-1] - expected.shape[-1]) // 2
    windows = (seen[..., y : y + side, x : x + side] for y, x in _SHIFTS.T + border)
    agreement = np.stack([pooled(np.einsum("kcyx,kcyx->kyx", window, expected), BLOCKS) for window in windows], axis=1)
    agreement -= STIFFNESS * np.square(_SHIFTS).sum(axis=0)[:, None, None]
    votes = np.exp(np.maximum(agreement - agreement.max(axis=1, keepdims=True), -1) / TEMPERATURE)
    return pooled(np.einsum("ksyx,ds->kdyx", votes / votes.sum(axis=1, keepdims=True), _SHIFTS.astype("f")), side)
