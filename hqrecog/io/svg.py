"""Draws an SVG. resvg would follow links to any local file, so it is given only what has been checked here."""

import base64
import gzip
import io
import re
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, cast
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from PIL import Image, ImageFont
from resvg_py import svg_to_bytes

from hqrecog.core.errors import InputError

MOST_BYTES = 16 << 20  # unpacked
MOST_WORK, FILTER_WORK, PATH_CHARACTERS = 200_000, 500, 200  # in shapes, with every reuse counted
MOST_DEPTH = 100
MOST_EMBEDDED_PIXELS = 50_000_000
SIDE, HUGE_SIDE = 512, 30_000  # pixels of the longer side: as drawn, and the most that may be declared
FONT = "Aileron"
COSTLY = {"numOctaves": 10, "radius": 100, "order": 15}  # filter settings whose time has no other bound

_EMBEDDED = re.compile(r"data:image/(?:png|jpe?g|gif|webp);base64,([A-Za-z0-9+/=\s]*)")
_NUMBER = re.compile(r"[\d.]+(?:[eE]\+?\d+)?")
_REFERENCE = re.compile(r"""url\(\s*['"]?#([^)'"\s]+)""")


def _name(qualified: str) -> str:
    return qualified.rpartition("}")[2]


def render_svg(file: IO[bytes], packed: bool) -> Image.Image:
    content = (gzip.GzipFile(fileobj=file) if packed else file).read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"is over the limit of {MOST_BYTES >> 20} MB for an SVG")
    if _name((root := ElementTree.fromstring(content.lstrip())).tag) != "svg":
        raise InputError("is XML, but not an SVG")
    sizes = (re.fullmatch(r"\s*([\d.]+(?:e\+?\d+)?)(px)?\s*", root.get(name, "")) for name in ("width", "height"))
    if (declared := max((float(size[1]) for size in sizes if size), default=0)) > HUGE_SIDE:
        raise InputError(f"is {declared:g} pixels across, over the limit of {HUGE_SIDE:,} for an SVG")
    _check(root)
    if not root.tag.startswith("{"):
        root.set("xmlns", "http://www.w3.org/2000/svg")
    draw = partial(svg_to_bytes, ElementTree.tostring(root, "unicode"), width=SIDE, height=SIDE, dpi=96)
    if _text(root):  # in Pillow's own font, so that the result is the same on every machine
        with tempfile.TemporaryDirectory() as folder:
            (font := Path(folder, "font.ttf")).write_bytes(cast(Any, ImageFont.load_default(10)).font_bytes)
            png = draw(skip_system_fonts=True, font_files=[str(font)], font_family=FONT, serif_family=FONT)
    else:
        png = draw(skip_system_fonts=True)
    return Image.open(io.BytesIO(png), formats=["PNG"])


def _text(root: Element) -> str:
    return "".join("".join(each.itertext()) for each in root.iter() if _name(each.tag) == "text").strip()


def _check(root: Element) -> None:
    if not _text(root).isascii():
        raise InputError("has text beyond ASCII, which needs a font; convert the text to paths")
    by_id = {element.get("id"): element for element in root.iter()}
    open_now: set[Element] = set()

    @cache
    def work(element: Element) -> int:
        if element in open_now:  # resvg drops such a loop
            return 0
        open_now.add(element)
        tag, values = _name(element.tag), " ".join(element.attrib.values())
        links = [value for key, value in element.items() if _name(key) == "href"]
        for link in links if tag in ("image", "feImage") else ():
            if not (tag == "feImage" and link.startswith("#") and link[1:] in by_id):
                _check_embedded(link)
        used = [by_id[key] for key in (*(x.strip()[1:] for x in links), *_REFERENCE.findall(values)) if key in by_id]
        settings = ((x, most) for key, most in COSTLY.items() for x in _NUMBER.findall(element.get(key, "")))
        wild = any(float(x) > most for x, most in settings)
        total = MOST_WORK + 1 if wild or len(open_now) > MOST_DEPTH else FILTER_WORK if tag.startswith("fe") else 1
        total += len(element.get("d", "")) // PATH_CHARACTERS
        if total > MOST_WORK or (total := total + sum(map(work, (*element, *used)))) > MOST_WORK:
            raise InputError(f"is too complex to draw; the limit is {MOST_WORK:,} shapes, nested {MOST_DEPTH} deep")
        open_now.remove(element)
        return total

    work(root)


def _check_embedded(link: str) -> None:
    if not (found := _EMBEDDED.fullmatch(link)):
        raise InputError(f"links to {link[:60]}, which is never followed; embed the picture as PNG or JPEG")
    with Image.open(io.BytesIO(base64.b64decode(found[1])), formats=["PNG", "JPEG", "GIF", "WEBP"]) as picture:
        if picture.width * picture.height > MOST_EMBEDDED_PIXELS:
            raise InputError(f"embeds a picture over the limit of {MOST_EMBEDDED_PIXELS // 10**6} megapixels")
