"""Names for the array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Pixels = NDArray[np.unsignedinteger[Any]]  # as read from a file: (height, width, 1 to 4), any alpha last
Box = tuple[float, float, float, float]  # x1, y1, x2, y2, in pixels from the top left corner
