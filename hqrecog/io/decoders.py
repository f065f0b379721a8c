"""Hands each image file to the library that reads it rightly."""

import io
import logging
import re
from importlib import import_module
from typing import IO, Any

import numpy as np
from PIL import Image, PngImagePlugin

from hqrecog.core.arrays import Pixels
from hqrecog.core.errors import InputError
from hqrecog.io.depth import stretch
from hqrecog.io.formats import FOREIGN, RAW, VIDEO_ADVICE, VIDEOS, check_size, extension

PLUGINS = ("Png", "Jpeg", "Ppm", "Bmp", "Gif", "WebP", "Tiff", "Avif")  # no other decoder of Pillow's is given a file
MOST_METADATA = 32 << 20  # of one unpacked PNG chunk; Pillow's own 1 MB is less than editors write
MOST_PADDING = 1024  # stray bytes that a camera may leave in a whole JPEG
ORIENTATION = 0x0112  # the EXIF tag

_NETPBM = re.compile(rb"P[56](?:(?:\s|#[^\n]*\n)+(\d+)){3}\s")
_CORRUPT = re.compile(r"Premature end|Corrupt JPEG data: (\d*)")

PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, MOST_METADATA)
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def format_of(head: bytes, name: str) -> str:
    """By Pillow's judgement of the first bytes. The name matters only where that says nothing."""
    found, ending = next((plugin.upper() for plugin in PLUGINS if _accepts(plugin, head)), None), extension(name)
    if not head:
        raise InputError("the file is empty")
    if ending in VIDEOS and found in (None, "AVIF"):
        raise InputError(VIDEO_ADVICE)
    if ending in RAW and found in (None, "TIFF"):  # most are TIFFs whose first image is only a thumbnail
        raise InputError("camera RAW files cannot be read; convert it to PNG or JPEG")
    if b"ftyp" in head[:8] and (b"heic" in head[:40] or (not found and ending in ("heic", "heif", "hif"))):
        return "HEIC"  # its container is AVIF's too
    if found or ending in ("svg", "svgz") or b"<svg" in head:
        return found or "SVG"
    if ending in (*FOREIGN, "pdf"):
        raise InputError(f"{ending.upper()} files cannot be read; convert it to PNG or JPEG")
    raise InputError("not a PNG, JPEG, PPM/PGM, BMP, TIFF, GIF, WebP, AVIF, HEIC or SVG image")


def _accepts(plugin: str, head: bytes) -> bool:
    import_module(f"PIL.{plugin}ImagePlugin")
    accept = Image.OPEN[plugin.upper()][1]
    return bool(accept and accept(head))


def decode(file: IO[bytes], kind: str, head: bytes) -> tuple[Pixels | Image.Image, object]:
    """The picture as stored, and its EXIF orientation."""
    if kind == "TIFF":
        from hqrecog.io.tiff import read_tiff

        return read_tiff(file)
    try:
        image = opened(file, kind, head)
    except Image.DecompressionBombError:  # Pillow's own limit, which is lower than ours
        if kind not in ("WEBP", "GIF"):
            raise
        exif = Image.Exif()
        pixels = _by_imagecodecs(kind, content := _whole(file), index=0)
        if kind == "WEBP" and b"EXIF" in content[-(1 << 16) :]:
            exif.load(content.rpartition(b"EXIF")[2][4:])
        return pixels, exif.get(ORIENTATION)
    check_size(*image.size)
    exact = _exact(image, file, kind, head)
    if exact is None:
        image.load()
    return image if exact is None else exact, orientation(image)


def orientation(image: Image.Image) -> object:
    """The EXIF orientation that is still to be applied. Pillow turns TIFFs itself."""
    try:
        return None if image.format == "TIFF" else Image.Image.getexif(image).get(ORIENTATION)
    except Exception:  # a viewer shows a photo with damaged metadata too
        return None


def opened(file: IO[bytes], kind: str, head: bytes) -> Image.Image:
    if kind == "SVG":
        from hqrecog.io.svg import render_svg

        return render_svg(file, packed=head.startswith(b"\x1f\x8b"))
    if kind == "HEIC":
        try:
            from pillow_heif import HeifImageFile
        except ImportError:
            raise InputError('HEIC needs pillow-heif: run pip install ".[heic]" in the hqrecog clone') from None
        return HeifImageFile(file)  # type: ignore[no-untyped-call]
    return Image.OPEN[kind][0](file, "")  # Image.open would apply Pillow's limit


def _exact(image: Image.Image, file: IO[bytes], kind: str, head: bytes) -> Pixels | None:
    """The pixels of a file that Pillow would cut to 8 bits, give a wrong transparency, or fill up with grey."""
    if kind == "JPEG":
        return _strict_jpeg(_whole(file), image.mode)
    if kind == "PNG" and (head[24] == 16 or (image.mode in ("1", "L") and image.has_transparency_data)):
        return _by_imagecodecs(kind, _whole(file))
    if kind == "PPM" and (header := _NETPBM.match(head)) and (white := int(header[1])) != 255:
        shape = (image.height, image.width, len(image.getbands()))
        values = np.frombuffer(_whole(file), ">u2" if white > 255 else "u1", int(np.prod(shape)), header.end())
        return stretch(values.reshape(shape), white)
    return None


def _strict_jpeg(content: bytes, mode: str) -> Pixels | None:
    """None leaves the file to Pillow: it has inks, a rare layout or a harmless oddity."""
    from simplejpeg import decode_jpeg

    try:
        pixels: Pixels = decode_jpeg(content, "GRAY" if mode == "L" else mode, strict=True)
    except ValueError as error:
        if (found := _CORRUPT.search(str(error))) and (not found[1] or int(found[1]) > MOST_PADDING):
            raise
        return None
    return None if mode == "CMYK" else pixels


def _by_imagecodecs(kind: str, content: bytes, **options: Any) -> Pixels:
    pixels: Pixels = np.atleast_3d(getattr(import_module("imagecodecs"), f"{kind.lower()}_decode")(content, **options))
    check_size(pixels.shape[1], pixels.shape[0])
    return pixels


def _whole(file: IO[bytes]) -> bytes:
    file.seek(0, io.SEEK_SET)
    return file.read()
