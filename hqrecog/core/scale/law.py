"""The inliers' law: a density proportional to exp(−|x|^(1/α)/β), here with standard deviation 1."""

import math
from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.errors import InputError
from hqrecog.core.limits import ALPHA_RANGE

SERIES_TERMS = 250  # with SERIES_END, the gamma series is exact to rounding over ALPHA_RANGE
SERIES_END = 120.0
LEAST_MAGNITUDE = 0.05  # in σ: bounds the weight of a near-zero residual when α > 0.5


@dataclass(frozen=True)
class Law:
    """The generalised Gaussian law of |X|, in units of σ. α = 0.5 is Gaussian and α = 1 Laplacian."""

    alpha: float

    def __post_init__(self) -> None:
        if not ALPHA_RANGE[0] <= self.alpha <= ALPHA_RANGE[1]:
            raise InputError(f"alpha must be between {ALPHA_RANGE[0]:g} and {ALPHA_RANGE[1]:g}, not {self.alpha:g}")

    @property
    def spread(self) -> float:
        """σ / β^α = √(Γ(3α)/Γ(α))."""
        return math.exp((math.lgamma(3 * self.alpha) - math.lgamma(self.alpha)) / 2)

    def energy(self, magnitudes: Floats) -> Floats:
        """|x|^(1/α)/β, which is Gamma(α, 1). It stops at SERIES_END, where the density is nil."""
        energy: Floats = np.minimum(magnitudes * self.spread, SERIES_END**self.alpha) ** (1 / self.alpha)
        return energy

    def density(self, magnitudes: Floats) -> Floats:
        """The density of |X|."""
        return np.exp(-self.energy(magnitudes)) * (self.spread / math.gamma(self.alpha + 1))

    def weight(self, magnitudes: Floats) -> Floats | float:
        """What makes least squares this law's fit. Reweighting diverges for lighter tails than Gauss's; they get 1."""
        return np.maximum(magnitudes, LEAST_MAGNITUDE) ** (1 / self.alpha - 2) if self.alpha > 0.5 else 1.0

    def variance_within(self, reach: float) -> float:
        """Of the values that are nearer to 0 than `reach`."""
        edges = np.linspace(0, reach, 201)
        return float(np.average(((edges[1:] + edges[:-1]) / 2) ** 2, weights=np.diff(self.below(edges))))

    def below(self, magnitudes: Floats) -> Floats:
        """P(|X| < x), by the series of the incomplete gamma function: importing scipy's would cost 0.2 s."""
        magnitudes = np.minimum(magnitudes, SERIES_END**self.alpha / self.spread)
        terms = np.cumprod(self.energy(magnitudes)[..., None] / (self.alpha + np.arange(1, SERIES_TERMS)), axis=-1)
        share: Floats = magnitudes * self.density(magnitudes) * (1 + terms.sum(axis=-1))
        return np.minimum(share, 1)
