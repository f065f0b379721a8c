"""Checks on the arguments of `scale` and `fit`."""

import numpy as np
from numpy.typing import ArrayLike

from hqrecog.core.arrays import Floats
from hqrecog.core.errors import InputError

LARGEST = 1e150  # squares must stay finite


def finite_numbers(values: ArrayLike, name: str) -> Floats:
    """`values` as float64, or an error that calls them `name`."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers ({error})") from None
    if bad := array.size - np.count_nonzero(np.abs(array) <= LARGEST):
        raise InputError(f"{name}: {bad} of {array.size} values are NaN, infinite or over {LARGEST:g}; leave them out")
    return array


def generator(seed: int) -> np.random.Generator:
    """The seeded source of random numbers."""
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    return np.random.default_rng(seed)
