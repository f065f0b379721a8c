"""Cuts a stream of frames into stretches, each of which is searched once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Floats, Pixels
from hqrecog.core.imaging.resample import blur, opaque, planar, resize, whole

FOLLOWED, SEARCHED = 0.099, 0.75  # seconds between frames that are followed, and between those that are searched
COARSE = 1.7  # the least size that a coarse search finds, in times the usual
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
    coarseness: float  # of the search of its last still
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


def _in_shots(frames: Iterable[Frame]) -> Iterator[tuple[int, Still]]:
    """The frames that are followed, each with the number of its shot."""
    known: Floats
    shot, last, known = 0, None, np.empty(0)
    for frame in frames:
        if last is None or not 0 < frame.time - last.time < FOLLOWED:
            details = _details(pixels := frame.read())
            shot += last is not None and not (last.pixels.shape == pixels.shape and _same_shot(known, details))
            last, known = Still(frame.number, frame.time, pixels), details
            yield shot, last


def stretches(frames: Iterable[Frame]) -> Iterator[Stretch]:
    """Searches are coarse and fine by turns: what is about to pass is large, and what is small will stay in view.

    The last still of a shot is searched finely, as things are then nearest; and so are all that are far apart.
    """
    for _, shot in groupby(_in_shots(frames), itemgetter(0)):
        stills, coarse = list[Still](), False
        for _, still in shot:
            if stills and not stills[-1].time < still.time < stills[0].time + SEARCHED:
                coarse = not coarse and len(stills) > 1
                yield Stretch(stills, COARSE if coarse else 1.0, False)
                stills = []
            stills.append(still)
        yield Stretch(stills, 1.0, True)
