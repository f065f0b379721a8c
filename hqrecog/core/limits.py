"""The limits on training, models and fits. This module imports no numpy, so the command line can check them at once."""

from hqrecog.core.errors import InputError

MIN_SIDE = 4  # pixels of an image or a box
MIN_SIZE, MAX_SIZE = 8, 256  # a side of the working size
MAX_IMAGES = 50_000
MAX_LABELS = 5_000
MAX_COMPONENTS = 256  # of one family
MAX_MODEL_BYTES = 2**31
MAX_TERMS, MAX_DEGREE = 100, 10  # of a fit; a clean subset is already rare at 20 terms
ALPHA_RANGE = (0.01, 20.0)  # from all but uniform to all but a spike; beyond, the powers leave floating point
MASK_NAMES = ("auto", "triangle", "disc", "none")


def check_settings(shape: tuple[int, int] | None, energy: float | None, components: int | None) -> None:
    if shape and not MIN_SIZE <= min(shape) <= max(shape) <= MAX_SIZE:
        raise InputError(f"the size must be from {MIN_SIZE} to {MAX_SIZE} pixels a side")
    if energy is not None and components is not None:
        raise InputError("give the energy or the number of components, not both")
    if energy is not None and not 0 < energy <= 1:
        raise InputError("the energy is a share: above 0 and at most 1")
    if components is not None and not 1 <= components <= MAX_COMPONENTS:
        raise InputError(f"the number of components must be from 1 to {MAX_COMPONENTS}")


def check_counts(images: int, labels: int) -> None:
    if images > MAX_IMAGES or labels > MAX_LABELS:
        raise InputError(f"there are more than {MAX_IMAGES:,} images or {MAX_LABELS:,} labels, which is the limit")


def check_bytes(count: int) -> None:
    if count > MAX_MODEL_BYTES:
        size = f"{count / 2**30:.1f} GiB, past the limit of {MAX_MODEL_BYTES >> 30} GiB"
        raise InputError(f"the model would take {size}; use a smaller --size or fewer images")


def check_strictness(strictness: float) -> float:
    if not 0 <= strictness <= 1:
        raise InputError("the strictness must be from 0 to 1")
    return strictness
