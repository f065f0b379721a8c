"""Which files are images, and which of them can be read."""

import re

from hqrecog.core.errors import InputError

# The reader for each signature, by Pillow's name for it. No other decoder is ever given a file.
_SIGNATURES = re.compile(
    rb"(?P<Png>\x89PNG)|(?P<Jpeg>\xff\xd8\xff)|(?P<Ppm>P[1-6f]\s)|(?P<Bmp>BM)|(?P<Tiff>II[*+]\0|MM\0[*+])"
    rb"|(?P<Gif>GIF8[79]a)|(?P<WebP>RIFF....WEBP)|(?P<Avif>....ftyp(?:....){0,5}avi[fs])"
    rb"|(?P<Heic>....ftyp(?:hei|hev|mif1|msf1))|(?P<Svg>.*<svg)",
    re.DOTALL,
)
_READABLE = "png apng jpg jpeg jpe jfif mpo ppm pgm pbm pnm pfm bmp tif tiff gif webp avif heic heif hif svg svgz"
_RAW = "raw dng cr2 cr3 crw nef nrw arw sr2 srf orf rw2 raf pef srw x3f 3fr erf iiq kdc"
_FOREIGN = "eps ai wmf emf psd xcf jxl jp2 j2k jxr exr hdr tga pcx ico dds qoi pam dcm"
EXTENSIONS = frozenset(f"{_READABLE} {_RAW} {_FOREIGN}".split())


def extension(name: str) -> str:
    """The end of a file's name, in lower case and without the dot."""
    return name.rpartition(".")[2].lower() if "." in name else ""


def plugin_for(head: bytes, name: str) -> str:
    """The reader for a file that starts with `head`. Its name matters only where that says nothing."""
    known, ending = _SIGNATURES.match(head), extension(name)
    if ending in _RAW.split() and not (known and known.lastgroup != "Tiff"):
        kind = "camera RAW"  # most are TIFFs whose first image is only a thumbnail
    elif known:
        return str(known.lastgroup)
    elif not head:
        raise InputError("the file is empty")
    elif ending in ("svg", "svgz"):  # its root may follow a long comment, or be packed
        return "Svg"
    elif head.startswith(b"%PDF"):
        kind = "PDF"
    elif ending in _FOREIGN.split():
        kind = ending.upper()
    else:
        raise InputError("not a PNG, JPEG, PPM/PGM, BMP, TIFF, GIF, WebP, AVIF, HEIC or SVG image")
    raise InputError(f"{kind} files cannot be read; convert it to PNG or JPEG")
