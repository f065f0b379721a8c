"""When most rows follow one law, that is the answer; a minority wins only when no majority does.

The first peak is the tightest that is more than chance. It may be only the tip of noise that is not Gaussian: the cusp
of a peaked law, the quiet rows of noise that varies, or whole numbers that happen to be exact. So where its tail
falls away as a bell does, the two are joined, unless the peak stands clear of that bell.
"""

import math

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.scale.law import Law
from hqrecog.core.scale.peak import Peaks, first_peaks
from hqrecog.core.scale.rounding import SAMPLE

REACH, CORE = 4.0, 0.67  # a peak's extent in σ, and its core in RMS values, which holds half of Gaussian noise
# A core short of its share by this much, and by this over √count (3 standard errors), is not noise. Lower disowns
# flat-topped noise; higher takes the outliers of an exact fit for noise.
LEAST_SHORTFALL, CHANCE_SHORTFALL = 0.04, 1.1
LEAST_KURTOSIS, CHANCE_KURTOSIS = 2.3, 2.5  # the same for the shoulders: a bell has 3 and a flat law 1.8
EDGE = 2.5  # in σ: where a peak's tail starts
LEAST_ROWS, LEAST_SHARE = 5, 0.03  # a bell has this many in the tail, and this share of the peak's beyond its own
# A bell this many times as wide as a peak is its outliers. Higher takes near outliers for noise; lower splits noise.
CLEAR_OF_FEW, CLEAR_OF_MOST = 5.0, 12.0
MINORITY = 0.55  # a peak narrower than this share of the MAD's estimate does not speak for most rows
SHAPE_ROWS = 15  # fewer cannot show that they are noise, against a peak that holds most rows
RISE, SIGNIFICANT = 1.5, 5.0  # a peak must have this many times the density under it, by this many standard errors
MAD = 1.4826  # σ over the median magnitude of Gaussian noise
MOST_BELLS, MOST_BACKGROUND = 6, 0.5  # the second is the share of a bell's rows and squares that may be outliers'


def is_bell(magnitudes: Floats, sigma: float, law: Law) -> bool:
    """Whether a peak gathers at 0 as noise does. Outliers alone are flatter, or lie away from 0."""
    near = magnitudes[magnitudes < REACH * sigma] / sigma
    if not near.any():
        return False
    expected = Law(min(law.alpha, 0.5)).below(np.array([CORE]))[0]  # a sharper law must not disown Gaussian noise
    variance, chance = np.mean(near**2), 1 / math.sqrt(len(near))
    shortfall = expected - np.mean(near < CORE * np.sqrt(variance))
    shoulders = law.alpha < 0.5 or np.mean(near**4) / variance**2 > LEAST_KURTOSIS - CHANCE_KURTOSIS * chance
    return bool(shoulders and shortfall < max(LEAST_SHORTFALL, CHANCE_SHORTFALL * chance))


def whole_peak(magnitudes: Floats, law: Law, floor: float, fitted: int = 0) -> Peaks:
    """`first_peaks` of one vector (1, count), joined to the wider bells whose tip it is."""
    return joined(first_peaks(magnitudes, law, floor, fitted), magnitudes, law, floor, fitted)


def joined(peak: Peaks, magnitudes: Floats, law: Law, floor: float, fitted: int = 0) -> Peaks:
    step = magnitudes.size // SAMPLE + 1
    ordered = np.sort(magnitudes[0, ::step])[fitted // step :]
    own = 1 - float(law.below(np.array([EDGE]))[0])
    for _ in range(MOST_BELLS):
        sigma, rows = float(peak.sigma[0]), float(peak.share[0]) * len(ordered)
        tail, least = ordered[ordered > EDGE * sigma] - EDGE * sigma, max(LEAST_ROWS, (own + LEAST_SHARE) * rows)
        if len(tail) < least:
            break
        bell = first_peaks(tail[None], law, sigma / 2)
        width, background = float(bell.sigma[0]), float(bell.background[0] / bell.sigma[0]) * len(tail)
        if bell.share[0] * len(tail) < least:
            break
        if not is_bell(tail, width, law):  # a chance bump may hide the bell
            width, background = MAD * float(np.median(tail)), 0.0
        both = ordered[ordered < (reach := EDGE * sigma + REACH * width)]
        if not is_bell(tail, width, law) or _stands_clear(ordered, sigma, width + sigma, sigma <= floor, fitted):
            break
        squares = float(both @ both)
        background = min(background, MOST_BACKGROUND * min(3 * squares / reach**3, len(both) / reach))
        pooled = math.sqrt((squares - background * reach**3 / 3) / (len(both) - background * reach))
        if pooled <= sigma:
            break
        share = (len(both) - background * reach) / len(ordered)
        peak = Peaks(*np.array([[pooled], [share], [background * pooled / len(ordered)]]))
    return peak


def _stands_clear(ordered: Floats, sigma: float, wider: float, exact: bool, fitted: int) -> bool:
    """Whether the sorted magnitudes reject one law for a peak and a `wider` bell."""
    top, foot, far = np.searchsorted(ordered, np.array([1, 4, 10]) * EDGE * sigma, "right")
    if sigma > MINORITY * MAD * np.median(ordered) or len(ordered) - top < min(SHAPE_ROWS, top + fitted):
        return wider > CLEAR_OF_FEW * sigma
    near, outer = (foot - top) / 3, (far - foot) / 6
    under = near * max(near / (outer + 1), 1)  # a floor that rises toward the peak goes on rising under it
    rises = top > RISE * under + SIGNIFICANT * math.sqrt(under + 1)
    return bool(wider > CLEAR_OF_MOST * sigma * (1 + SIGNIFICANT / math.sqrt(top + 1)) and rises and not exact)
