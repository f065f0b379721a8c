"""A scene at every power of two, from which many small windows are cut at once."""

import numpy as np

from hqrecog.core.arrays import Floats, Pixels
from hqrecog.core.detect.boxes import sides
from hqrecog.core.imaging.resample import opaque, upright, with_channels

LEAST_SIDE = 32  # of an octave that is halved again


def _halved(planes: Pixels) -> Pixels:
    even = planes[:, : planes.shape[1] // 2 * 2, : planes.shape[2] // 2 * 2]
    rows = np.add(even[:, ::2], even[:, 1::2], dtype=np.uint16 if planes.itemsize == 1 else np.uint32)
    return np.asarray((rows[..., ::2] + rows[..., 1::2] + 2) >> 2, planes.dtype)


class Scene:
    """`coarseness` is the least size that is searched for, in times the usual. The search is quicker by its square."""

    def __init__(self, pixels: Pixels, coarseness: float = 1.0) -> None:
        self.pixels, self.size = pixels, np.array(pixels.shape[1::-1])
        self._planes = [np.ascontiguousarray(pixels.transpose(2, 0, 1))]
        while min(self._planes[-1].shape[1:]) >= LEAST_SIDE:
            self._planes.append(_halved(self._planes[-1]))
        self.octaves = [planes.transpose(1, 2, 0) for planes in self._planes]
        self.coarseness, self.megapixels = coarseness, self.size.prod() / coarseness**2 / 1e6

    def windows(self, boxes: Floats, shape: tuple[int, int], channels: int) -> Floats:
        """(k, channels, *shape), opaque. Each comes from the octave whose pixels are nearest to its own."""
        steps = np.sqrt(sides(boxes).prod(axis=1) / (shape[0] * shape[1]))
        octaves = np.log2(1.5 * steps).astype(int).clip(0, len(self.octaves) - 1)
        cut = np.empty((len(boxes), self.pixels.shape[2], *shape), np.float32)
        for octave in set(octaves.tolist()):
            (rows,) = np.nonzero(octaves == octave)
            cut[rows] = upright(self._planes[octave], boxes[rows] / 2**octave, shape)
        planes_first = cut.swapaxes(0, 1)
        planes_first *= np.float32(1 / np.iinfo(self.pixels.dtype).max)
        if len(planes_first) % 2 == 0:
            planes_first[:-1] *= planes_first[-1]
        return with_channels(np.ascontiguousarray(opaque(planes_first).swapaxes(0, 1)), channels)
