"""Cuts a stream of frames into stretches, each of which is searched once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Floats, Pixels
from hqrecog.core.imaging.resample import blur, opaque, planar, resize, whole

FOLLOWED, SEARCHED = 0.099, 1.0  # seconds between frames that are followed, and between those that are searched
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
    """The last still of each second is searched, as things are then nearest; and one at least of every shot."""
    stills: list[Still] = []
    last, seen = None, False
    for frame in frames:
        if stills and 0 < frame.time - stills[-1].time < FOLLOWED:
            continue
        details = _details(pixels := frame.read())
        if last is not None:
            cut = not (last[0] == pixels.shape and _same_shot(last[1], details))
            due = frame.time <= stills[-1].time or frame.time // SEARCHED > stills[-1].time // SEARCHED
            if cut or due:
                yield Stretch(stills, due or not seen, cut)
                stills, seen = [], not cut
        stills.append(Still(frame.number, frame.time, pixels))
        last = pixels.shape, details
    yield Stretch(stills, bool(stills), True)
