"""The Sheather–Jones plug-in bandwidth ("solve the equation") for a Gaussian kernel, on binned data."""

import math

import numpy as np

from hqrecog.core.arrays import Floats

ROOT_TWO_PI = math.sqrt(2 * math.pi)
HERMITE = {4: (1, -6, 3), 6: (1, -15, 45, -15)}  # the kernel's derivatives, as polynomials in u²
KERNEL_REACH = 8  # in bandwidths; the kernel and its derivatives are nil beyond
MOST_STEPS, TOLERANCE = 100, 1e-3


def sheather_jones(counts: Floats, sample_size: float) -> float:
    """The bandwidth, in bins, for a histogram that is worth `sample_size` independent values. At least 1."""
    shares = counts / counts.sum()
    pairs = np.fft.irfft(np.abs(np.fft.rfft(shares, 2 * len(shares))) ** 2)[: len(shares)]  # share of pairs at each lag
    pairs[1:] *= 2

    def roughness(order: int, width: float) -> float:
        """∫ (the density's derivative of order/2)², with a kernel of that `width`."""
        squares = (np.arange(min(KERNEL_REACH * width, len(pairs))) / width) ** 2
        kernel = np.polyval(HERMITE[order], squares) * np.exp(-squares / 2) / ROOT_TWO_PI
        return abs(float(pairs[: len(kernel)] @ kernel)) / width ** (order + 1)

    bins = np.arange(len(shares))
    lower, upper = np.searchsorted(shares.cumsum(), [0.25, 0.75])
    spread = max(min(math.sqrt(shares @ (bins - shares @ bins) ** 2), float(upper - lower) / 1.349), 1)
    ratio = roughness(4, 1.24 * spread * sample_size ** (-1 / 7)) / roughness(
        6, 1.23 * spread * sample_size ** (-1 / 9)
    )
    width = 1.06 * spread * math.pow(sample_size, -1 / 5)
    for _ in range(MOST_STEPS):
        pilot = 1.357 * ratio ** (1 / 7) * width ** (5 / 7)
        before, width = width, max(math.pow(2 * math.sqrt(math.pi) * sample_size * roughness(4, pilot), -1 / 5), 1)
        if abs(width - before) < TOLERANCE * width:
            break
    return width
