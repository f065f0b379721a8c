"""Reads images as they look, and encodes PNGs.

Pixels are upright (H, W, C) arrays of uint8, or uint16 from deeper sources. C is 1 for grey, 2 for grey and alpha, 3
for RGB and 4 for RGBA. Alpha is there only if some pixel is not opaque, and fully transparent pixels are all zero.
"""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hqrecog.core.arrays import Box, Pixels
from hqrecog.core.errors import InputError
from hqrecog.core.imaging.resample import CROP, cropped, part
from hqrecog.io.decoders import decode, format_of, orientation
from hqrecog.io.depth import to_unsigned
from hqrecog.io.formats import check_size

STRIP_PIXELS = 1 << 18  # copied out of Pillow at a time: more takes memory, fewer takes more calls
PNG_EFFORT = 1  # zlib level: higher ones take several times as long for files about a tenth smaller


def read_image(path: str | Path) -> Pixels:
    """The pixels of an image file (of its first frame). Any failure is an InputError that names the file."""
    try:
        with Path(path).open("rb") as file:
            kind = format_of(head := file.peek(1024)[:1024], os.fspath(path))
            with _decoding(kind):
                stored, turn = decode(file if file.seekable() else io.BytesIO(file.read()), kind, head)
                stored = _samples(stored) if isinstance(stored, Image.Image) else stored
        return _upright(_tidy_alpha(stored), turn)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except MemoryError as error:
        raise InputError(f"{path}: not enough memory to read this image") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def as_pixels(image: Image.Image | NDArray[Any]) -> Pixels:
    """The pixels of a Pillow image, or of an (H, W) or (H, W, 1 to 4) array, which is never changed."""
    if isinstance(image, Image.Image):
        with _decoding(image.format or "Pillow"):
            return _upright(_tidy_alpha(_samples(image)), orientation(image))
    if not isinstance(image, np.ndarray):
        raise InputError(f"an image must be a numpy array or a Pillow image, not {type(image).__name__}")
    values = np.asarray(image[..., None] if image.ndim == 2 else image)
    if values.ndim != 3 or not 1 <= values.shape[2] <= 4:
        raise InputError(f"an image must have the shape (height, width) or (height, width, 1 to 4), not {image.shape}")
    check_size(values.shape[1], values.shape[0])
    return np.ascontiguousarray(_tidy_alpha(to_unsigned(values)))


def encode_png(pixels: NDArray[Any]) -> bytes:
    """An 8-bit PNG of any array that `as_pixels` takes."""
    pixels = as_pixels(pixels)
    if pixels.dtype != np.uint8:
        pixels = (pixels >> 8).astype(np.uint8)
    content = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(content, "PNG", compress_level=PNG_EFFORT)
    return content.getvalue()


def crop(pixels: Pixels, box: Box | None) -> bytes:
    """A PNG of an object with a margin, such as `recognize` and `train` take without a box."""
    return encode_png(pixels if box is None else cropped(pixels, part(box, CROP)))


@contextmanager
def _decoding(kind: str) -> Iterator[None]:
    """Turns the many exceptions of the decoders into one."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"damaged or unsupported {kind} image ({cause})") from error


def _samples(image: Image.Image) -> Pixels:
    """The image as stored, (H, W, C), with its transparent value, if it has one, turned into alpha."""
    check_size(*image.size)
    samples, key = to_unsigned(_copy_out(image)), image.info.get("transparency")
    if key is None or image.mode == "P" or samples.shape[2] % 2 == 0:
        return samples
    return np.dstack([samples, (samples != key).any(axis=2) * samples.dtype.type(np.iinfo(samples.dtype).max)])


def _copy_out(image: Image.Image) -> NDArray[Any]:
    """Pillow's pixels, (H, W, C). Large images go strip by strip, since a whole one would be copied twice over."""
    image.load()
    width, height = image.size
    rows = max(1, STRIP_PIXELS // width)
    convert = _converter(image)
    first = np.atleast_3d(convert(image if height <= rows else image.crop((0, 0, width, rows))))
    samples = np.empty((height, *first.shape[1:]), first.dtype)
    samples[:rows] = first
    for top in range(rows, height, rows):
        samples[top : top + rows] = np.atleast_3d(convert(image.crop((0, top, width, min(top + rows, height)))))
    return samples


def _converter(image: Image.Image) -> Callable[[Image.Image], Any]:
    """What turns a part of this image into grey or RGB, with or without alpha."""
    if image.mode in ("L", "LA", "RGB", "RGBA") or image.mode[0] in "IF":
        return lambda part: part
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        with suppress(Exception):  # without a usable profile, inks are taken as ideal
            from PIL import ImageCms

            profile = io.BytesIO(image.info["icc_profile"])
            transform: Any = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), "CMYK", "RGB")
            return lambda part: transform.apply(part)
    mode = {"1": "L", "La": "LA"}.get(image.mode, "RGBA" if image.has_transparency_data else "RGB")
    return lambda part: part.convert(mode)


def _tidy_alpha(samples: Pixels) -> Pixels:
    if samples.shape[2] % 2:
        return samples
    alpha = samples[..., -1:]
    return samples[..., :-1] if alpha.min() == np.iinfo(samples.dtype).max else samples * (alpha > 0)


def _upright(samples: Pixels, turn: object) -> Pixels:
    samples = np.ascontiguousarray(samples)
    if turn not in range(2, 9):
        return samples
    whole = samples.view(f"V{samples[0, 0].nbytes}")[..., 0]  # moving whole pixels is several times as fast
    whole = whole.T if turn in (5, 6, 7, 8) else whole
    whole = whole[::-1] if turn in (3, 4, 7, 8) else whole
    whole = whole[:, ::-1] if turn in (2, 3, 6, 7) else whole
    return whole.copy().view(samples.dtype).reshape(*whole.shape, -1)


class LastImage:
    """`read_image`, which decodes a file once for all its boxes, and again when it has changed."""

    def __init__(self) -> None:
        self.version: object = None
        self.pixels: Pixels | None = None

    def __call__(self, path: str) -> Pixels:
        version = None
        with suppress(OSError, ValueError):
            status = Path(path).stat()
            version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        if self.pixels is None or (path, version) != self.version:
            self.pixels = None  # frees it before the next is read
            self.version, self.pixels = (path, version), read_image(path)
        return self.pixels
