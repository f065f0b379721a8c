"""Cuts a stream of frames into stretches, each of which is searched once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Floats, Pixels
from hqrecog.core.imaging.resample import blur, opaque, planar, resize, whole

FOLLOWED, SEARCHED = 0.099, 0.999  # the least seconds between frames that are followed, and that are searched
THUMBNAIL, DETAIL = (36, 64), 2.0  # on which cuts are found, and the blur that is taken from it
SAME_SHOT = 0.3  # the least correlation of its details from one frame to the next; sky and road alone give less
FLAT = 0.004  # details fainter than this are noise


@dataclass(frozen=True)
class Frame:
    number: int  # from 0
    time: float  # seconds from the start
    read: Callable[[], Pixels]


class Still(NamedTuple):
    number: int
    time: float
    pixels: Pixels


class Stretch(NamedTuple):
    stills: list[Still]
    searched: bool  # whether its last still is
    cut: bool  # whether its shot ends with it


def _details(pixels: Pixels) -> Floats:
    step = max(pixels.shape[0] // (4 * THUMBNAIL[0]), 1)
    grey = opaque(planar(pixels[::step, ::step])).mean(axis=0)
    small = resize(grey, whole(grey), THUMBNAIL)
    details = small - blur(small, DETAIL)
    return np.asarray(details / np.sqrt(blur(details**2, 2 * DETAIL) + FLAT**2))


def _same_shot(before: Floats, after: Floats) -> bool:
    """At any shift, as the camera may turn."""
    shared = np.fft.irfft2(np.fft.rfft2(before) * np.fft.rfft2(after).conj(), before.shape).max() / before.size
    energies = np.mean(before**2), np.mean(after**2)
    return bool(max(energies) < SAME_SHOT or shared >= SAME_SHOT * np.sqrt(np.prod(energies)) > 0)


def stretches(frames: Iterable[Frame]) -> Iterator[Stretch]:
    """Every shot is searched at least once."""
    stills: list[Still] = []
    last, followed, searched, seen = None, -np.inf, -np.inf, False
    for frame in frames:
        if 0 < frame.time - followed < FOLLOWED:
            continue
        details, followed = _details(pixels := frame.read()), frame.time
        if last is not None and not (last[0] == pixels.shape and _same_shot(last[1], details)):
            yield Stretch(stills, not seen, True)
            stills, seen = [], False
        stills.append(Still(frame.number, frame.time, pixels))
        last = pixels.shape, details
        if not 0 < frame.time - searched < SEARCHED:
            yield Stretch(stills, True, False)
            stills, searched, seen = [], frame.time, True
    yield Stretch(stills, bool(stills), True)
