"""Which files count as images, and how large one may be."""

from hqrecog.core.errors import InputError

MAX_PIXELS = 250_000_000  # admits 200-megapixel cameras; reading takes up to 7 bytes a pixel

_READABLE = "png apng jpg jpeg jpe jfif mpo ppm pgm pbm pnm pfm bmp tif tiff gif webp avif heic heif hif svg svgz"
_RAW = "raw dng cr2 cr3 crw nef nrw arw sr2 srf orf rw2 raf pef srw x3f 3fr erf iiq kdc"
_FOREIGN = "eps ai wmf emf psd xcf jxl jp2 j2k jxr exr hdr tga pcx ico dds qoi pam dcm"
RAW, FOREIGN = frozenset(_RAW.split()), frozenset(_FOREIGN.split())
EXTENSIONS = RAW | FOREIGN | frozenset(_READABLE.split())


def extension(name: str) -> str:
    """The end of a file's name, in lower case and without the dot."""
    return name.rpartition(".")[2].lower() if "." in name else ""


def check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise InputError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}×{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")
