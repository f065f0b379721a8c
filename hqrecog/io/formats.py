"""Which files count as images, and how large one may be."""

from hqrecog.core.errors import InputError

MAX_PIXELS = 250_000_000  # admits 200-megapixel cameras; reading takes up to 7 bytes a pixel

_READABLE = "png apng jpg jpeg jpe jfif mpo ppm pgm pbm pnm pfm bmp tif tiff gif webp avif heic heif hif svg svgz"
_RAW = "raw dng cr2 cr3 crw nef nrw arw sr2 srf orf rw2 raf pef srw x3f 3fr erf iiq kdc"
_FOREIGN = "eps ai wmf emf psd xcf jxl jp2 j2k jxr exr hdr tga pcx ico dds qoi pam dcm"
_VIDEOS = "mp4 m4v mov mkv webm avi mts m2ts ts mpg mpeg wmv flv 3gp ogv h264"
RAW, FOREIGN, VIDEOS = (frozenset(endings.split()) for endings in (_RAW, _FOREIGN, _VIDEOS))
VIDEO_ADVICE = "is a video; `hqrecog survey` lists the objects in one, and its --crops saves them"
EXTENSIONS = RAW | FOREIGN | frozenset(_READABLE.split())


def extension(name: str) -> str:
    """The end of a file's name, in lower case and without the dot."""
    return name.rpartition(".")[2].lower() if "." in name else ""


def check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise InputError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}×{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")
