"""Cutting, warping and blurring. Images here are planar float32: (..., channels, height, width), from 0 to 1."""

from functools import lru_cache

import numpy as np

from hqrecog.core.arrays import Box, Flags, Floats, Ints, Pixels
from hqrecog.core.imaging.pose import Pose

GROUND = 0.4  # the grey put behind transparent pixels: a typical scene, darker than a white rim
SAMPLES = 8  # source pixels read for each one made, along an axis; more is slower and no less aliased to the eye
HORIZON = 1e-3  # the least depth of a point: what lies beyond the horizon is sampled at the image's edge
KEPT_MATRIX = 1 << 13  # floats in a resampling matrix that is worth keeping
BANDED, BLOCK = 33, 16  # the length from which a filter is cut into blocks, and their rows
EVERYTHING = np.array([0.0, 0, 1, 1])  # a whole frame, in shares of its width and height
CROP = np.array([-0.12, -0.12, 1.12, 1.12])  # of a box, what is saved with it
LUMA = np.array([[0.299, 0.587, 0.114]], np.float32)  # how cameras and editors make grey


def _cubic(length: int, start: float, stop: float, count: int) -> Floats:
    """The (count, length) matrix that resamples a stretch of an axis. Beyond the ends, the end pixels repeat."""
    step = (stop - start) / count
    centres = np.minimum(np.maximum(start - 0.5 + step * np.arange(0.5, count), 0), length - 1)
    width = min(max(step, 1), length)
    # Only the pixels within reach get a weight, which keeps large images cheap.
    taps = np.floor(centres - 2 * width).astype(int)[:, None] + np.arange(1, int(4 * width) + 2)
    x = np.minimum(np.abs(taps - centres[:, None]) / width, 2)
    kernel = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)
    kernel[(taps < 0) | (taps >= length)] = 0
    matrix = np.zeros((count, length + 2), np.float32)
    matrix[np.arange(count)[:, None], np.minimum(np.maximum(taps, -1), length)] = kernel / kernel.sum(axis=1)[:, None]
    return matrix[:, :length]


_kept_cubic = lru_cache(1024)(_cubic)


def _resampling(length: int, start: float, stop: float, count: int) -> Floats:
    """Small matrices take longer to make than to use, and boxes of whole pixels make them recur."""
    return (_kept_cubic if length * count <= KEPT_MATRIX else _cubic)(length, start, stop, count)


def resize(images: Floats, box: Box, shape: tuple[int, int]) -> Floats:
    """The part of `images` within `box`, at `shape` (height, width). Whole pixels at their own size are copied."""
    x1, y1, x2, y2 = map(float, box)
    down, across = _resampling(images.shape[-2], y1, y2, shape[0]), _resampling(images.shape[-1], x1, x2, shape[1])
    return down @ images @ across.T


def whole(images: Floats) -> Box:
    """The box of a planar image's whole frame."""
    return (0, 0, images.shape[-1], images.shape[-2])


def planar(pixels: Pixels) -> Floats:
    """Pixels as planar floats. Any alpha stays last, and the colours are multiplied by it."""
    image = np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32)
    image /= np.iinfo(pixels.dtype).max
    if len(image) % 2 == 0:
        image[:-1] *= image[-1]
    return image


def cut(pixels: Pixels, box: Box, shape: tuple[int, int]) -> Floats:
    """`resize(planar(pixels), box, shape)`, reading no more of a large image than that needs."""
    spans, inner = [], []
    for start, stop, count, length in zip(box[1::-1], box[:1:-1], shape, pixels.shape, strict=False):
        step = (stop - start) / count
        stride = max(1, int(step / SAMPLES))
        first = min(max(int(start - 2 * step - 2), 0), length - 1)
        spans.append(slice(first, max(int(stop + 2 * step + 3), first + 1), stride))
        inner.append([(edge - first - 0.5) / stride + 0.5 for edge in (start, stop)])
    (y1, y2), (x1, x2) = inner
    return resize(planar(pixels[spans[0], spans[1]]), (x1, y1, x2, y2), shape)


def cropped(pixels: Pixels, box: Box) -> Pixels:
    """The whole pixels nearest to a box, as a view."""
    x1, y1, x2, y2 = np.round(box).clip(0).astype(int)
    return pixels[y1:y2, x1:x2]


def opaque(image: Floats, ground: float = GROUND) -> Floats:
    """A planar image with any transparency filled in."""
    return image if len(image) % 2 else image[:-1] + ground * (1 - image[-1])


def with_channels(images: Floats, channels: int) -> Floats:
    """Opaque images as grey (1) or colour (3)."""
    if images.shape[-3] == channels:
        return images
    return mix(LUMA, images) if channels == 1 else images.repeat(3, axis=-3)


def mix(matrix: Floats, images: Floats) -> Floats:
    """New channels as linear combinations of the old."""
    *batch, channels, height, width = images.shape
    return (matrix @ images.reshape(*batch, channels, height * width)).reshape(*batch, len(matrix), height, width)


def gaussian(length: int, sigma: float, centres: Floats) -> Floats:
    """The (..., length) weights that sample an axis at `centres` through a Gaussian."""
    distance = (np.arange(length) - np.clip(centres, 0, length - 1)[..., None]) / sigma
    kernel = np.exp(-0.5 * distance**2) * (np.abs(distance) < 4)  # exact zeros, as denormal numbers are slow
    return np.asarray(kernel / kernel.sum(axis=-1, keepdims=True), np.float32)


class Filter:
    """A matrix (count, length) that filters an axis of many images. On small ones, that beats a convolution.

    A long one is cut into blocks, which leave out the zeros far from its diagonal.
    """

    def __init__(self, matrix: Floats) -> None:
        self.count, self.blocks = len(matrix), []
        step = BLOCK if matrix.shape[1] >= BANDED else len(matrix)
        for rows in (slice(start, start + step) for start in range(0, len(matrix), step)):
            (used,) = np.nonzero(matrix[rows].any(axis=0))
            self.blocks.append((rows, columns := slice(used[0], used[-1] + 1), matrix[rows, columns].copy()))

    def down(self, images: Floats) -> Floats:
        filtered = np.empty((*images.shape[:-2], self.count, images.shape[-1]), np.result_type(images, "f"))
        for rows, columns, block in self.blocks:
            np.matmul(block, images[..., columns, :], out=filtered[..., rows, :])
        return filtered

    def across(self, images: Floats) -> Floats:
        lines = images.reshape(-1, images.shape[-1])
        filtered = np.empty((len(lines), self.count), np.result_type(images, "f"))
        for rows, columns, block in self.blocks:
            np.matmul(lines[:, columns], block.T, out=filtered[:, rows])
        return filtered.reshape(*images.shape[:-1], self.count)


@lru_cache(64)
def _blurring(length: int, sigma: float) -> Filter:
    return Filter(gaussian(length, sigma, np.arange(length, dtype=float)))


def blur(images: Floats, sigma: float) -> Floats:
    """Gaussian blur of the last two axes, by `sigma` pixels."""
    if not sigma:
        return images
    height, width = images.shape[-2:]
    return _blurring(height, sigma).down(_blurring(width, sigma).across(images))


def depth_in(coverage: Floats | Flags, sigma: float, border: int) -> Floats:
    """From 0 to 1, how deep each pixel lies in an object: its coverage blurred with an empty `border` around it."""
    padded = np.pad(coverage.astype(np.float32), [(0, 0)] * (coverage.ndim - 2) + [(border, border)] * 2)
    return blur(padded, sigma)[..., border:-border, border:-border]


@lru_cache(16)
def _pooling(length: int, count: int) -> Filter:
    return Filter(gaussian(length, max(length / count, 1) / 2, (np.arange(count) + 0.5) * length / count - 0.5))


def pooled(maps: Floats, count: int) -> Floats:
    """Square maps averaged into `count` overlapping cells a side, or spread smoothly over that many."""
    pool = _pooling(maps.shape[-1], count)
    return pool.across(pool.down(maps))


def halved(images: Floats) -> Floats:
    """The means of blocks of four pixels."""
    rows = images[..., ::2, :] + images[..., 1::2, :]
    return np.asarray((rows[..., ::2] + rows[..., 1::2]) / 4)


@lru_cache(16)
def grid(shape: tuple[int, int]) -> Floats:
    """Homogeneous frame coordinates (3, pixels) of the pixel centres."""
    x, y = np.meshgrid(*((np.arange(count) + 0.5) * 2 / count - 1 for count in shape[::-1]))
    return np.stack([x.ravel(), y.ravel(), np.ones(x.size)]).astype(np.float32)


def warp(
    images: Floats, index: Ints, poses: Pose, shape: tuple[int, int], span: tuple[float, float] | None = None
) -> Floats:
    """Sample `images[index]` bilinearly through k `poses`, giving (k, channels, *shape).

    The window is the central `span` (height, width) pixels of each image, or all of it.
    """
    height, width = images.shape[2:]
    extent = np.array([[width], [height]], np.float32)
    matrices = poses.matrix.reshape(-1, 3, 3)
    rows = matrices[:, :2] * (extent if span is None else np.array(span)[::-1, None]) / 2
    rows += (extent - 1) / 2 * matrices[:, 2:]
    points = (rows.astype(np.float32).reshape(-1, 3) @ grid(shape)).reshape(len(rows), 2, -1)
    if not poses.is_affine:
        points /= np.maximum(matrices[:, 2].astype(np.float32) @ grid(shape), HORIZON)[:, None]
    np.minimum(np.maximum(points, 0, out=points), extent - 1.001, out=points)
    return _bilinear(images, index, points).reshape(len(rows), -1, *shape)


def upright(planes: Pixels, boxes: Floats, shape: tuple[int, int]) -> Floats:
    """`boxes` (k, 4) of one image, sampled bilinearly as (k, channels, *shape).

    One axis after the other takes half the time of a `warp`.
    """
    axes = []
    for low, high, count, length in zip(boxes.T[:2], boxes.T[2:], shape[::-1], planes.shape[:0:-1], strict=True):
        centres = low[:, None] - 0.5 + (high - low)[:, None] / count * np.arange(0.5, count)
        before = centres.clip(0, length - 1.001, out=centres).astype(int)
        spans, inner = map(slice, before[:, 0].tolist(), (before[:, -1] + 2).tolist()), before - before[:, :1]
        axes.append(zip(spans, inner, inner + 1, (centres - before).astype(np.float32), strict=True))
    cut = np.empty((len(boxes), len(planes), *shape), np.float32)
    for each, (columns, left, right, across), (rows, above, below, down) in zip(cut, *axes, strict=True):
        area = planes[:, rows, columns].astype(np.float32)
        lines = between(area.take(above, 1, mode="wrap"), area.take(below, 1, mode="wrap"), down[:, None])
        between(lines.take(left, 2, mode="wrap"), lines.take(right, 2, each, "wrap"), across)
    return cut


def between(start: Floats, stop: Floats, shares: Floats) -> Floats:
    """Linear interpolation. Overwrites `stop`."""
    stop -= start
    stop *= shares
    stop += start
    return stop


def displaced(images: Floats, flow: Floats) -> Floats:
    """The middle of each image, sampled where its `flow` (k, 2, side, side) leads, which must stay within it."""
    side = flow.shape[-1]
    points = flow + np.indices((side, side), np.float32) + (images.shape[-1] - side) // 2
    return _bilinear(images, np.arange(len(flow)), points[:, ::-1].reshape(len(flow), 2, -1)).reshape(
        len(flow), -1, side, side
    )


def _bilinear(images: Floats, index: Ints, points: Floats) -> Floats:
    """(k, channels, n) at `points` (k, 2, n), x first, which are overwritten."""
    _, channels, height, width = images.shape
    corner = np.floor(points)
    points -= corner
    exact = corner if height * width < 1 << 24 else corner.astype(np.intp)  # float32 counts no further
    first = (exact[:, 1] * width + exact[:, 0]).astype(np.intp, copy=False)
    first += (index * images[0].size)[:, None]
    warped = np.empty((len(points), channels, first.shape[1]), np.float32)
    flat, (across, down) = images.ravel(), points.swapaxes(0, 1)
    for channel in range(channels):
        plane = flat[channel * height * width :]
        corners = [plane[by:].take(first, mode="wrap") for by in (0, 1, width, width + 1)]
        upper, lower = between(corners[0], corners[1], across), between(corners[2], corners[3], across)
        warped[:, channel] = between(upper, lower, down)
    return warped


def part(box: Box, shares: Floats) -> Box:
    """The box whose edges lie at `shares` (x1, y1, x2, y2) of the width and height of `box`."""
    x1, y1, x2, y2 = box
    left, top, right, bottom = shares.tolist()
    return (x1 + left * (x2 - x1), y1 + top * (y2 - y1), x1 + right * (x2 - x1), y1 + bottom * (y2 - y1))
