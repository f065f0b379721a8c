"""Names for the array types, and the one setting of numpy's that we change."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Pixels = NDArray[np.unsignedinteger[Any]]  # as read from a file: (height, width, 1 to 4), any alpha last
Box = tuple[float, float, float, float]  # x1, y1, x2, y2, in pixels from the top left corner

BUFFER = 2048  # elements; numpy copies broadcast rows that are much shorter, which for an image doubles the time


@contextmanager
def short_buffers() -> Iterator[None]:
    """For work on batches of small images. The caller's setting is restored."""
    with np.errstate():
        np.setbufsize(BUFFER)
        yield
