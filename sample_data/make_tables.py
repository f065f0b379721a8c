"""Generates the sample tables."""

from pathlib import Path

import numpy as np


def write(folder: Path) -> None:
    """residuals.csv: σ = 1 among 60% outliers. line.csv: y = 20 + 0.5 x with σ = 0.7 among 70% outliers."""
    rng = np.random.default_rng(0)
    residuals = rng.permutation(np.concatenate([rng.normal(size=800), rng.uniform(-50, 50, 1200)]))
    np.savetxt(folder / "residuals.csv", residuals, fmt="%.4f", header="residual", comments="")
    x = rng.uniform(0, 100, 400)
    y = np.concatenate([20 + 0.5 * x[:120] + rng.normal(0, 0.7, 120), rng.uniform(0, 100, 280)])
    points = rng.permutation(np.column_stack([x, y]))
    np.savetxt(folder / "line.csv", points, fmt="%.3f", delimiter=",", header="x,y", comments="")
