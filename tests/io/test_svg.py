"""SVG, AVIF and HEIC."""

import base64
import gzip
import sys

import numpy as np
import pytest
from PIL import Image

from hqrecog import InputError
from hqrecog.io.images import encode_png, read_image

RED = '<rect width="10" height="10" fill="red"/>'
GREEN = base64.b64encode(encode_png(np.full((4, 4, 3), (0, 255, 0), np.uint8))).decode()
DOUBLING = "".join(f'<g id="g{n + 1}"><use href="#g{n}"/><use href="#g{n}"/></g>' for n in range(40))


def svg(body, size='viewBox="0 0 20 10"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink" {size}>{body}</svg>'


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.svg"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_image(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "content",
    [
        svg(RED),
        svg(RED, 'width="20mm" height="10mm" viewBox="0 0 20 10"'),
        f'<svg viewBox="0 0 20 10">{RED}</svg>',
        f"<!-- {'licence ' * 500} -->{svg(RED)}",
        '<!DOCTYPE svg [<!ENTITY ink "red">]>' + svg(RED.replace("red", "&ink;")),
        svg(f'<defs><g id="a">{RED}</g></defs><use x:href="#a"/>'),
        svg(RED).encode("utf-16"),
        svg(RED).encode("utf-8-sig"),
        gzip.compress(svg(RED).encode()),
    ],
    ids=range(9),
)
def test_an_svg_is_drawn_on_transparency(read, content):
    pixels = read(content)
    assert pixels.shape == (256, 512, 4)
    assert (pixels[100, 100].tolist(), pixels[100, 400].tolist()) == ([255, 0, 0, 255], [0, 0, 0, 0])


def test_text_and_embedded_pictures_are_drawn(read):
    assert read(svg('<text y="8" font-size="8" font-family="DIN 1451, sans-serif">Stop</text>'))[..., 3].mean() > 10
    assert read(svg(f'<image width="10" height="10" href="data:image/png;base64,{GREEN}"/>'))[99, 99, 1] == 255


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (svg('<image width="9" height="9" href="{}"/>'), "never followed"),
        (svg('<image width="9" height="9" x:href="{}"/>'), "never followed"),
        (svg('<image width="9" height="9" href="data:,/../{}"/>'), "never followed"),
        (svg('<filter id="f"><feImage href="{}"/></filter><rect width="9" height="9" filter="url(#f)"/>'), "never"),
        (svg('<image href="data:image/svg+xml;base64,PHN2Zy8+"/>'), "never followed"),
        ('<!DOCTYPE svg [<!ENTITY e SYSTEM "{}">]>' + svg("<text>&e;</text>"), "damaged"),
        (svg(RED, 'width="1000000" height="1000000"'), "limit of 30,000"),
        (svg(f'<g id="g0">{RED}</g>{DOUBLING}'), "too complex"),
        (svg("<g>" * 5000 + "</g>" * 5000), "too complex"),
        (svg('<filter><feTurbulence numOctaves="1e9"/></filter>'), "too complex"),
        (svg("<text>止まれ</text>"), "convert the text to paths"),
        (svg(RED)[:-9], "damaged"),
        ("<html/>", "not an SVG"),
    ],
    ids=range(13),
)
def test_an_svg_opens_no_other_file_and_a_huge_one_is_refused(read, samples, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content.replace("{}", str(samples / "p1.png")))


def test_a_packed_svg_is_not_unpacked_past_the_limit(read):
    with pytest.raises(InputError, match="16 MB"):
        read(gzip.compress(svg(" " * 20_000_000).encode()), "a.svgz")


@pytest.mark.parametrize("kind", ["avif", "heic"])
def test_phone_formats_are_read_upright(tmp_path, samples, kind):
    from pillow_heif import from_pillow

    with Image.open(samples / "p1.png") as image:
        (exif := Image.Exif())[0x0112] = 6
        stored = image.rotate(90, expand=True)
        (from_pillow(stored) if kind == "heic" else stored).save(
            tmp_path / f"a.{kind}", quality=95, exif=exif.tobytes()
        )
    assert np.abs(read_image(tmp_path / f"a.{kind}").astype(int) - read_image(samples / "p1.png")).mean() < 6


def test_without_the_extra_heic_says_what_to_install(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"a.heic: HEIC needs pillow-heif: run pip install \".\[heic]\""):
        read(b"\0\0\0\x18ftypheic", "a.heic")
