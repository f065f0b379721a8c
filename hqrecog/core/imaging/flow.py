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
    count, features, side, wide = *expected.shape[:3], seen.shape[-1]
    # With rows as long as those of `seen`, each shifted window is one contiguous run.
    padded, length = np.zeros((count, features, side, wide), np.float32), (side - 1) * wide + side
    padded[..., :side] = expected
    flat, runs = padded.reshape(count, features, -1)[..., :length], seen.reshape(count, features, -1)
    agreement, products = np.empty((count, _SHIFTS.shape[1], BLOCKS, BLOCKS), np.float32), np.zeros_like(padded[:, 0])
    for number, start in enumerate((_SHIFTS.T + (wide - side) // 2) @ (wide, 1)):
        np.einsum("kcn,kcn->kn", runs[..., start : start + length], flat, out=products.reshape(count, -1)[:, :length])
        agreement[:, number] = pooled(products[..., :side], BLOCKS)
    agreement -= STIFFNESS * np.square(_SHIFTS).sum(axis=0)[:, None, None]
    votes = np.exp(np.maximum(agreement - agreement.max(axis=1, keepdims=True), -1) / TEMPERATURE)
    return pooled(np.einsum("ksyx,ds->kdyx", votes / votes.sum(axis=1, keepdims=True), _SHIFTS.astype("f")), side)
