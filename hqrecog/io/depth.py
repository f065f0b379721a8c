"""Scales samples of other number types and depths to 8 or 16 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hqrecog.core.errors import InputError

OVERSHOOT = 0.25  # floats may pass black or white by this share and be clipped; more would clip real highlights


def to_unsigned(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers as uint8 or uint16. Wider types take as white the first of 1, 255 and 65535 that holds their values."""
    kind = values.dtype.kind
    if kind not in "buif":
        raise InputError(f"pixels must be real numbers, not {values.dtype}")
    if kind == "u" and values.itemsize <= 2:
        return values.astype(f"u{values.itemsize}", copy=False)
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(high - low):
        raise InputError("some pixels are NaN or infinite")
    black = low if low < -OVERSHOOT * high else 0.0
    slack = 1 + OVERSHOOT * (kind == "f")
    white = next((white for white in (1, 255, 65535) if high - black <= white * slack), high - black)
    top = 255 if kind != "f" and white <= 255 else 65535
    scaled = np.subtract(values, black, dtype=np.float64)
    scaled *= top / white
    np.rint(scaled.clip(0, top, out=scaled), out=scaled)
    return np.asarray(scaled, np.min_scalar_type(top))


def stretch(samples: NDArray[Any], white: int) -> NDArray[Any]:
    """Whole numbers from 0 to `white`, as uint8 or uint16."""
    top = 255 if white <= 255 else 65535
    levels = np.rint(np.arange(top + 1).clip(max=white) * (top / white)).astype(np.min_scalar_type(top))
    return np.asarray(levels[samples])
