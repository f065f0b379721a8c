"""The penalties of the paper's Table 1, and the quadratic one. All take squared scaled residuals, x²."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hqrecog.core.arrays import Floats


@dataclass(frozen=True)
class Penalty:
    """A penalty ρ with its weight b = ρ′/2x."""

    name: str
    rho: Callable[[Floats], Floats]
    weight: Callable[[Floats], Floats]
    widening: float  # its scale over σ_HS, which puts the inflexions of the b functions at the same residual


Q = Penalty("Q", lambda x2: x2, np.ones_like, 1.0)
HS = Penalty("HS", lambda x2: 2 * np.sqrt(1 + x2) - 2, lambda x2: 1 / np.sqrt(1 + x2), 1.0)
HL = Penalty("HL", np.log1p, lambda x2: 1 / (1 + x2), (3 / 2) ** 0.5)
GM = Penalty("GM", lambda x2: x2 / (1 + x2), lambda x2: 1 / np.square(1 + x2), (5 / 2) ** 0.5)
PENALTIES = {penalty.name: penalty for penalty in (Q, HS, HL, GM)}
