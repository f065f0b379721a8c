"""The predictors of a fit as the columns of a linear model: numbers and their powers, dates, and categories."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hqrecog.core.arrays import Floats
from hqrecog.core.errors import InputError
from hqrecog.core.limits import MAX_DEGREE, MAX_TERMS
from hqrecog.core.scale.checks import finite_numbers
from hqrecog.core.scale.rounding import SAMPLE

SPARE_ROWS = 2  # rows beyond the number of coefficients, without which no row could be doubted
FARTHEST = 1e15  # in typical deviations: values beyond are searched as if they were here
NOISE = 1e-13  # of a typical value: smaller differences are floating point's own
COLLINEAR, INVOLVED = 1e-12, 1e-4  # the eigenvalue that counts as 0, and the loading that names a column
INTERCEPT = "intercept"

Predictors = ArrayLike | Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Terms:
    """The model's columns, the first being the intercept's. They are standardised, which keeps powers apart."""

    names: list[str]
    columns: Floats  # (rows, terms)
    to_units: Floats  # (terms, terms): from coefficients of `columns` to those of the predictors as given
    highest: dict[str, int]  # for each predictor that could take a further power, the column of its first
    degree: int
    noise: float  # what rounding leaves in a column

    @property
    def design(self) -> Floats:
        return self.columns.clip(-FARTHEST, FARTHEST)


def standardised(values: Floats) -> tuple[Floats, float, float]:
    """The values about their median, in typical deviations; then that median and deviation."""
    sample = values[:: len(values) // SAMPLE + 1]
    centre = float(np.median(sample))
    typical = float(np.median(np.abs(sample - centre)))
    unit = typical if typical > NOISE * abs(centre) else float(np.abs(values - centre).max()) or 1.0
    return (values - centre).clip(-1e300 * min(unit, 1), 1e300 * min(unit, 1)) / unit, centre, unit


def terms_of(x: Predictors, rows: int, degree: int) -> Terms:
    if not 1 <= degree <= MAX_DEGREE:
        raise InputError(f"the degree must be from 1 to {MAX_DEGREE}, not {degree}")
    numbers = [pair for name, column in _named(x, rows) for pair in _as_numbers(name, column)]
    levels = [_levels(column, degree) for _, column in numbers]
    powers = [min(degree, max(count - 1, 1)) for count in levels]  # k values fix only k − 1 powers
    if not 1 <= (count := sum(powers)) <= MAX_TERMS:
        raise InputError(f"a fit takes 1 to {MAX_TERMS} predictors, with powers and categories, not {count}")
    if rows < (least := count + 1 + SPARE_ROWS):
        raise InputError(f"a fit of {count + 1} coefficients needs at least {least} rows, not {rows}")

    titles, columns, to_units, highest, noise = [INTERCEPT], [np.ones(rows)], np.eye(count + 1), {}, NOISE
    for (name, column), most, distinct in zip(numbers, powers, levels, strict=True):
        values, centre, unit = standardised(column)
        places, noise = [0, *range(len(titles), len(titles) + most)], max(noise, NOISE * abs(centre) / unit)
        if distinct > degree + 1:
            highest[name] = places[1]
        with np.errstate(over="ignore"):
            for power in range(1, most + 1):
                titles.append(name if power == 1 else f"{name}^{power}")
                columns.append(np.nan_to_num(values**power))
                to_units[places[: power + 1], places[power]] = [  # ((x − centre) / unit)^power, multiplied out
                    math.comb(power, k) * (-centre / unit) ** (power - k) / np.float64(unit) ** k
                    for k in range(power + 1)
                ]
    if twice := [title for title in titles if titles.count(title) > 1]:
        raise InputError(f"two coefficients would be called {twice[0]}; rename that column, or leave it out")
    terms = Terms(titles, np.column_stack(columns), to_units, highest, degree, noise)
    culprits = [name for name, guilty in zip(titles[1:], dependent(terms.design)[1:], strict=True) if guilty]
    if len(culprits) == 1:
        raise InputError(f"the predictor {culprits[0]} is constant; leave it out")
    if culprits:
        raise InputError(f"the predictors {', '.join(culprits)} are collinear; leave one out")
    return terms


def dependent(design: Floats) -> NDArray[np.bool_]:
    """(terms,): the columns that the others already determine."""
    rows = design / np.sqrt(np.einsum("rp,rp->r", design, design))[:, None]  # so that one far row cannot hide the rest
    gram = rows.T @ rows
    lengths = np.sqrt(gram.diagonal()).clip(1e-100)
    eigenvalues, vectors = np.linalg.eigh(gram / np.outer(lengths, lengths))
    return np.asarray((np.abs(vectors[:, eigenvalues < COLLINEAR]) > INVOLVED).any(axis=1))


def _levels(column: Floats, degree: int) -> int:
    """How many values a column takes, as far as that `degree` needs to know."""
    count = len(np.unique(column[:SAMPLE]))
    return count if count > degree + 1 else len(np.unique(column))


def _named(x: Any, rows: int) -> list[tuple[str, NDArray[Any]]]:
    if hasattr(x, "columns") or isinstance(x, Mapping):
        given = [(str(name), np.asarray(column)) for name, column in x.items()]
    else:
        array = finite_numbers(x, "x")
        array = array[:, None] if array.ndim == 1 else array
        if array.ndim != 2:
            raise InputError(f"x must be (rows, predictors), not {array.shape}")
        given = [(f"column {number}", column) for number, column in enumerate(array.T, 1)]
    if wrong := [column.shape for _, column in given if column.shape != (rows,)]:
        raise InputError(f"x must be {rows} rows long, as y is, not {wrong[0]}")
    return given


def _as_numbers(name: str, column: NDArray[Any]) -> list[tuple[str, Floats]]:
    """Dates count days from the earliest. A category has a column for each level but the first in sorted order."""
    if column.dtype.kind == "M" and len(column):
        column = (column - column.min()) / np.timedelta64(1, "D")
    if not all(isinstance(cell, str) for cell in column) or not len(column):
        return [(name, finite_numbers(column, name))]
    levels, codes = np.unique(column, return_inverse=True)
    if len(levels) > MAX_TERMS:
        raise InputError(f"{name} has {len(levels):,} different texts, too many for a category")
    if len(levels) == 1:
        raise InputError(f"the predictor {name} is constant; leave it out")
    return [(f"{name}={levels[code]}", (codes == code).astype(float)) for code in range(1, len(levels))]
