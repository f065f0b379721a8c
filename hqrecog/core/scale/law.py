"""The inliers' law: a density proportional to exp(−|x|^(1/α)/β), here with standard deviation 1."""

import math
from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.errors import InputError

ALPHA_RANGE = (0.01, 20.0)  # from all but uniform to all but a spike; beyond, the powers leave floating point
SERIES_TERMS = 250  # with SERIES_END, the gamma series is exact to rounding over ALPHA_RANGE
SERIES_END = 120.0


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

    def below(self, magnitudes: Floats) -> Floats:
        """P(|X| < x), by the series of the incomplete gamma function: importing scipy's would cost 0.2 s."""
        magnitudes = np.minimum(magnitudes, SERIES_END**self.alpha / self.spread)
        terms = np.cumprod(self.energy(magnitudes)[..., None] / (self.alpha + np.arange(1, SERIES_TERMS)), axis=-1)
        share: Floats = magnitudes * self.density(magnitudes) * (1 + terms.sum(axis=-1))
        return np.minimum(share, 1)
