"""Which files are images, and which of them can be read."""

import re

from hqrecog.core.errors import InputError

# Pillow's plugin for each signature. No other decoder is ever given a file.
_SIGNATURES = re.compile(
    rb"(?P<Png>\x89PNG)|(?P<Jpeg>\xff\xd8\xff)|(?P<Ppm>P[1-6f]\s)|(?P<Bmp>BM)|(?P<Tiff>II[*+]\0|MM\0[*+])"
    rb"|(?P<Gif>GIF8[79]a)|(?P<WebP>RIFF....WEBP)",
    re.DOTALL,
)
_FOREIGN_SIGNATURES = re.compile(
    rb"(?P<HEIC>....ftyp(?:hei|hev|mif1|msf1))|(?P<AVIF>....ftypavi)|(?P<PDF>%PDF)|(?P<SVG>.*<svg)", re.DOTALL
)
_READABLE = "png apng jpg jpeg jpe jfif mpo ppm pgm pbm pnm pfm bmp tif tiff gif webp"
_RAW = "raw dng cr2 cr3 crw nef nrw arw sr2 srf orf rw2 raf pef srw x3f 3fr erf iiq kdc"
_FOREIGN = "heic heif hif avif svg svgz eps ai wmf emf psd xcf jxl jp2 j2k jxr exr hdr tga pcx ico dds qoi pam dcm"
EXTENSIONS = frozenset(f"{_READABLE} {_RAW} {_FOREIGN}".split())


def extension(name: str) -> str:
    """The end of a file's name, in lower case and without the dot."""
    return name.rpartition(".")[2].lower() if "." in name else ""


def plugin_for(head: bytes, name: str) -> str:
    """The Pillow plugin for a file that starts with `head`. Its name only helps to explain a refusal."""
    known, ending = _SIGNATURES.match(head), extension(name)
    if ending in _RAW.split() and not (known and known.lastgroup != "Tiff"):
        kind = "camera RAW"  # most are TIFFs whose first image is only a thumbnail
    elif known:
        return str(known.lastgroup)
    elif not head:
        raise InputError("the file is empty")
    elif foreign := _FOREIGN_SIGNATURES.match(head):
        kind = str(foreign.lastgroup)
    elif ending in _FOREIGN.split():
        kind = ending.upper()
    else:
        raise InputError("not a PNG, JPEG, PPM/PGM, BMP, TIFF, GIF or WebP image")
    raise InputError(f"{kind} files cannot be read; convert it to PNG or JPEG")
