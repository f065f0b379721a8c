"""The first mode from 0 of a positive variable, by mean shift with variable bandwidths."""

import math
from dataclasses import dataclass, field

import numpy as np

from hqrecog.core.arrays import Floats, Ints

BINS = 4096  # the sample is binned, so the cost does not grow with it
LEAST_WIDTH, LEAST_DISTANCE = 4, 2.0  # a mode is resolved with this many bins a bandwidth, this many bandwidths from 0
ZOOM, LEAST_SAMPLE = 4, 20  # until then the range shrinks by this factor, while this many groups are left
MOST_STEPS, TOLERANCE = 2000, 1e-4  # the tolerance is in bandwidths
ROOT_TWO_PI = math.sqrt(2 * math.pi)
HERMITE = {4: (1, -6, 3), 6: (1, -15, 45, -15)}  # the kernel's derivatives, as polynomials in u²
KERNEL_REACH = 8  # in bandwidths; the kernel and its derivatives are nil beyond
WIDTH_STEPS, WIDTH_TOLERANCE = 100, 1e-3
CURVE_POINTS, CURVE_REACH = 200, 5  # the density is kept out to this many times the mode


@dataclass(frozen=True)
class Mode:
    """A mode, and the density around it."""

    position: float
    points: Floats = field(repr=False)
    density: Floats = field(repr=False)


def first_mode(sample: Floats, sample_size: float) -> Mode:
    """Climb from 0 on the density of `sample`, which is worth `sample_size` independent values and is not all 0."""
    inside = sample
    while True:
        top = float(inside.max())
        counts = np.bincount((inside / top * (BINS - 1) + 0.5).astype(np.intp), minlength=BINS).astype(float)
        width = sheather_jones(counts, max(sample_size * len(inside) / len(sample), 2))
        centres, widths = _variable_widths(counts, width)
        shares = counts[centres] / len(sample)
        position = _climb(centres, shares, widths)
        # Where far outliers set the bins or the bandwidth, the mode is blurred into 0: look closer.
        inside = inside[inside <= top / ZOOM]
        resolved = width >= LEAST_WIDTH and position >= LEAST_DISTANCE * width
        if resolved or np.count_nonzero(inside) * sample_size < LEAST_SAMPLE * len(sample):
            break

    cut = math.inf if top == sample.max() else max(BINS - 2 * widths[-1], 1.5 * position)  # the density sags at a cut
    points, unit = np.linspace(0, min(CURVE_REACH * max(position, width), cut), CURVE_POINTS), top / (BINS - 1)
    density = np.exp(-(((points[:, None] - centres) / widths) ** 2) / 2) @ (shares / widths) / ROOT_TWO_PI
    return Mode(position * unit, points * unit, density / unit)


def _variable_widths(counts: Floats, width: float) -> tuple[Ints, Floats]:
    """The occupied bins and their bandwidths, which go as the inverse square root of the pilot density (Abramson)."""
    (centres,) = np.nonzero(counts)
    reach = math.ceil(KERNEL_REACH * width)
    pilot = np.convolve(counts, np.exp(-((np.arange(-reach, reach + 1) / width) ** 2) / 2))[centres + reach]
    return centres, width * np.sqrt(math.exp(np.average(np.log(pilot), weights=counts[centres])) / pilot)


def _climb(centres: Ints, shares: Floats, widths: Floats) -> float:
    """Mean shift from 0."""
    log_pulls, position, tolerance = np.log(shares / widths**3), 0.0, TOLERANCE * widths.min()
    for _ in range(MOST_STEPS):
        exponents = log_pulls - ((position - centres) / widths) ** 2 / 2
        pulls = np.exp(np.maximum(exponents - exponents.max(), -(KERNEL_REACH**2)))
        before, position = position, float(pulls @ centres / pulls.sum())
        if abs(position - before) < tolerance:
            break
    return position


def sheather_jones(counts: Floats, sample_size: float) -> float:
    """The plug-in bandwidth ("solve the equation"), at least 1 bin, for a histogram worth `sample_size` values."""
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
    pilots = spread * np.array([1.24, 1.23]) * sample_size ** -np.array([1 / 7, 1 / 9])
    ratio = roughness(4, pilots[0]) / roughness(6, pilots[1])
    width = 1.06 * spread * math.pow(sample_size, -1 / 5)
    for _ in range(WIDTH_STEPS):
        pilot = 1.357 * ratio ** (1 / 7) * width ** (5 / 7)
        before, width = width, max(math.pow(2 * math.sqrt(math.pi) * sample_size * roughness(4, pilot), -1 / 5), 1)
        if abs(width - before) < WIDTH_TOLERANCE * width:
            break
    return width
