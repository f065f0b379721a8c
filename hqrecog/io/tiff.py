"""TIFF, through tifffile. Pillow misreads its deep forms, and its libtiff writes to standard error."""

import logging
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

from hqrecog.core.arrays import Pixels
from hqrecog.core.errors import InputError
from hqrecog.io.depth import stretch, to_unsigned
from hqrecog.io.formats import check_size

MOST_SAMPLES = 16  # a pixel
CHANNELS = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.PALETTE: 1, PHOTOMETRIC.RGB: 3}
MODES = {PHOTOMETRIC.SEPARATED: "CMYK", PHOTOMETRIC.YCBCR: "YCbCr", PHOTOMETRIC.CIELAB: "LAB"}  # Pillow converts these

logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_tiff(file: IO[bytes]) -> tuple[Pixels | Image.Image, object]:
    """The first page as stored, and its orientation."""
    with TiffFile(file, name="image.tif", is_ome=False) as tiff:  # an OME description could name other files
        page = tiff.pages.first
        check_size(page.imagewidth, page.imagelength * page.imagedepth)
        check_size(max(page.tilewidth, 1), max(page.tilelength, 1))
        if page.samplesperpixel > MOST_SAMPLES:
            raise InputError(f"has {page.samplesperpixel} samples a pixel, over the limit of {MOST_SAMPLES}")
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        samples = planes[0] if len(planes) == 1 else np.dstack(list(planes))
        return _colours(page, samples), page.tags.valueof("Orientation")


def _colours(page: Any, samples: NDArray[Any]) -> Pixels | Image.Image:
    kind = PHOTOMETRIC(page.photometric)
    if kind == PHOTOMETRIC.YCBCR and page.compression.name.endswith("JPEG"):  # the decoder has converted it
        kind = PHOTOMETRIC.RGB
    if kind in MODES:
        bands = to_unsigned(samples.view(f"u{samples.itemsize}"))[..., : Image.getmodebands(MODES[kind])]
        content = (bands >> 8 * (bands.itemsize - 1)).astype(np.uint8).tobytes()
        image = Image.frombytes(MODES[kind], samples.shape[1::-1], content)
        image.info["icc_profile"] = page.tags.valueof("InterColorProfile")
        return image
    if kind not in CHANNELS:
        raise InputError(f"TIFF images of the kind {kind.name} cannot be read; convert it to PNG or JPEG")
    extra = page.extrasamples[0] if page.extrasamples else None
    samples = samples[..., : CHANNELS[kind] + (extra != EXTRASAMPLE.UNSPECIFIED)]
    if kind == PHOTOMETRIC.PALETTE:
        palette = (page.colormap.T >> 8 * (page.colormap.max() > 255)).astype(np.uint8)
        return np.dstack([palette[samples[..., 0].astype(np.intp)], samples[..., 1:].astype(np.uint8)])
    narrow = samples.dtype.kind in "bu" and page.bitspersample in (*range(1, 8), *range(9, 16))
    pixels = stretch(samples.astype(np.uint16), 2**page.bitspersample - 1) if narrow else to_unsigned(samples)
    if kind == PHOTOMETRIC.MINISWHITE:
        pixels[..., 0] = ~pixels[..., 0]
    if extra == EXTRASAMPLE.ASSOCALPHA:
        white = np.iinfo(pixels.dtype).max
        pixels[..., :-1] = np.minimum(pixels[..., :-1] * np.float32(white) / pixels[..., -1:].clip(1) + 0.5, white)
    return pixels
