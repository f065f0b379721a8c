"""Samples that are not 8 bits deep: recovers what Pillow drops or misreads, and scales other number types."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from hqrecog.core.errors import InputError

OVERSHOOT = 0.25  # floats may pass black or white by this share and be clipped; more would clip real highlights

_BITS, _PHOTOMETRIC, _SAMPLE_FORMAT = 258, 262, 339  # TIFF tags


def to_unsigned(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers as uint8 or uint16. Wider types take as white the first of 1, 255 and 65535 that holds their values."""
    kind = values.dtype.kind
    if kind not in "buif":
        raise InputError(f"pixels must be real numbers, not {values.dtype}")
    if kind == "u" and values.itemsize <= 2:
        return values.astype(f"u{values.itemsize}", copy=False)
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(high - low):
        raise InputError("some pixels are NaN or infinite")
    black = low if low < -OVERSHOOT * high else 0.0
    slack = 1 + OVERSHOOT * (kind == "f")
    white = next((white for white in (1, 255, 65535) if high - black <= white * slack), high - black)
    top = 255 if kind != "f" and white <= 255 else 65535
    scaled = np.subtract(values, black, dtype=np.float64)
    scaled *= top / white
    np.rint(scaled.clip(0, top, out=scaled), out=scaled)
    return np.asarray(scaled, np.min_scalar_type(top))


def raw_mode(image: Image.Image) -> str:
    """How a file that is not yet decoded stores its samples, in Pillow's notation; otherwise empty."""
    tiles = getattr(image, "tile", None)
    return _tile_mode(tiles[0]) if tiles else ""


def deep_grey(image: Image.Image, samples: NDArray[Any]) -> NDArray[Any]:
    """The samples of a grey image of more than 8 bits, with the TIFF tags that Pillow leaves unapplied."""
    tags = getattr(image, "tag_v2", {})
    if tags.get(_BITS) == (12,):
        return _stretch(samples, 4095)
    if tags.get(_BITS) == (32,) and tags.get(_SAMPLE_FORMAT, (1,)) == (1,):
        samples = samples.view(np.uint32)
    samples = to_unsigned(samples)
    return ~samples if tags.get(_PHOTOMETRIC) == 0 else samples


def deep_colour(image: Image.Image, copy_out: Callable[[Image.Image], NDArray[Any]]) -> NDArray[Any] | None:
    """All 16 bits (H, W, C) of a file that Pillow would cut to 8, or None for any other image."""
    stored = raw_mode(image)
    if not (stored and isinstance(image, ImageFile.ImageFile) and image.fp and image.tell() == 0):
        return None
    file = image.fp

    def decode(rename: Callable[[str], str]) -> NDArray[Any]:
        file.seek(0)
        twin = type(image)(file)
        twin.tile = [_with_mode(tile, rename(_tile_mode(tile))) for tile in twin.tile]
        return copy_out(twin)

    if image.tile[0][0] == "ppm":  # Pillow's decoder for these is also a Python loop over samples
        _, _, offset, arguments = image.tile[0]
        white, shape = arguments[-1], (image.height, image.width, len(image.getbands()))  # type: ignore[index]
        sample = np.dtype(">u2" if int(white) > 255 else "u1")
        file.seek(offset)
        content = file.read(int(np.prod(shape)) * sample.itemsize)
        return _stretch(np.frombuffer(content, sample).reshape(shape), int(white))
    if stored == "LA;16B":
        return decode(lambda _: "RGBA").view(">u2").astype(np.uint16)
    tags: Any = getattr(image, "tag_v2", {})
    if stored == "R" and tags.get(_BITS, (8,))[0] == 16:  # a TIFF with a plane a channel
        little = tags.prefix == b"II"
    elif stored[:-1] in ("RGB;16", "RGBA;16", "RGBX;16") and image.format in ("PNG", "TIFF"):
        little = stored[-1] == "L" or (stored[-1] == "N" and sys.byteorder == "little")
    else:
        return None
    # Pillow keeps the high byte. Told the opposite byte order, it keeps the low one.
    high, low = "LB" if little else "BL"
    samples = decode(lambda mode: f"{mode.partition(';')[0]};16{high}").astype(np.uint16)
    samples <<= 8
    samples |= decode(lambda mode: f"{mode.partition(';')[0]};16{low}")
    return samples


def _stretch(samples: NDArray[Any], white: int) -> NDArray[Any]:
    top = 255 if white <= 255 else 65535
    levels = np.rint(np.arange(top + 1).clip(max=white) * (top / white)).astype(np.min_scalar_type(top))
    return np.asarray(levels[samples])


def _tile_mode(tile: Any) -> str:
    return str(tile[3][0] if isinstance(tile[3], tuple) else tile[3])


def _with_mode(tile: Any, mode: str) -> Any:
    return tile._replace(args=(mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode)
