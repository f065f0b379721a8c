import io
import os
import subprocess
import sys
import threading
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

from hqrecog.core.errors import InputError
from hqrecog.io import formats, images
from hqrecog.io.images import as_pixels, encode_png, read_image
from tests.image_files import decode_png, png, rgba, tiff

COLOURS = np.random.default_rng(0).integers(1, 255, (12, 18, 3), np.uint8)
DARK = np.random.default_rng(0).integers(1, 900, (12, 18, 4), np.uint16)


def saved(image, kind, **options):
    content = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(content, kind, **options)
    return content.getvalue()


def same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


@pytest.fixture
def read(tmp_path):
    def read(content, name="photo.png"):
        (tmp_path / name).write_bytes(content)
        return read_image(tmp_path / name)

    return read


def test_pngsuite_matches_an_independent_decoder(data):
    files = sorted((data / "formats/pngsuite").glob("*.png"))
    assert len(files) > 150
    for file in files:
        expected, pixels = decode_png(file.read_bytes()), read_image(file)
        expected *= expected[..., 3:] > 0
        assert_allclose(rgba(pixels / np.iinfo(pixels.dtype).max), expected, atol=1e-9, err_msg=file.name)
        assert (pixels.shape[2] % 2 == 0) == (expected[..., 3].min() < 1), file.name


def test_the_eight_orientations_of_a_photo_look_alike(data):
    upright, *others = (read_image(data / f"formats/exif/Landscape_{n}.jpg")[::4, ::4] for n in range(1, 9))
    assert all(np.abs(other - upright.astype(int)).mean() < 6 for other in others)  # a wrong turn gives 70


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(10))
def test_orientation_is_applied_once(read, kind, orientation):
    image = Image.fromarray(COLOURS)
    image.getexif()[0x0112] = orientation
    content = saved(COLOURS, kind, exif=image.getexif(), lossless=True)
    expected = np.asarray(ImageOps.exif_transpose(image))
    same(read(content), expected)
    same(as_pixels(Image.open(io.BytesIO(content))), expected)


def test_damaged_metadata_does_not_lose_the_photo(read):
    for exif in (b"Exif\0\0rubbish", b"Exif\0\0II*\0\x08\0\0\0\x09\0\x12"):
        same(read(saved(COLOURS, "PNG", exif=exif)), COLOURS)


@pytest.mark.parametrize("kind", ["PNG", "PPM", "BMP", "TIFF", "GIF", "WEBP"])
def test_content_decides_the_format_and_strips_join_up(read, monkeypatch, kind):
    monkeypatch.setattr(images, "STRIP_PIXELS", 100)
    same(read(saved(COLOURS, kind, lossless=True), "photo.JPG"), COLOURS)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "GIF", "WEBP"])
def test_an_animation_gives_its_first_frame(read, kind):
    same(read(saved(COLOURS, kind, save_all=True, append_images=[Image.fromarray(~COLOURS)], lossless=True)), COLOURS)


@pytest.mark.parametrize("kind", ["PNG", "PPM", "BMP", "TIFF"])
def test_one_bit_is_black_and_white(read, kind):
    bits = COLOURS[..., 0] > 128
    same(read(saved(bits, kind)), bits[..., None] * np.uint8(255))


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
@pytest.mark.parametrize("profile", [None, b"not a profile"])
def test_cmyk(read, kind, profile):
    red = Image.new("CMYK", (8, 8), (0, 255, 255, 0))
    assert_allclose(read(saved(red, kind, icc_profile=profile))[4, 4], [255, 0, 0], atol=3)


@pytest.mark.parametrize(
    ("depth", "row"), [(1, b"\x80"), (2, b"\x70"), (4, b"\x1f"), (8, b"\1\xff"), (16, b"\0\1\0\2")]
)
def test_a_transparent_grey_at_every_depth(read, depth, row):
    pixels = read(png(2, 1, depth, 0, [row], key=1))
    assert pixels[0, 0].tolist() == [0, 0]
    assert pixels[0, 1, 1] == np.iinfo(pixels.dtype).max


def test_hidden_colours_have_no_effect(read):
    alpha = (COLOURS[..., :1] > 128) * np.uint8(255)
    for kind in ("PNG", "TIFF", "WEBP", "GIF"):
        pixels = read(saved(np.dstack([COLOURS, alpha]), kind, lossless=True, exact=True))
        assert_allclose(pixels, np.dstack([COLOURS * (alpha > 0), alpha]), atol=16 * (kind == "GIF"))


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("deflate", [False, True])
def test_a_dark_16_bit_tiff_keeps_its_precision(read, channels, order, deflate):
    samples = DARK[..., :channels]
    same(read(tiff(samples, order, deflate, extra={338: [2]} if channels == 4 else {})), samples)


def test_other_deep_files(read):
    grey, colour = DARK[..., :1], DARK[..., :3]
    same(read(tiff(colour, planar=True)), colour)
    assert_allclose(read(tiff(colour * 70, planar=True, deflate=True)), colour * 70, atol=255)
    same(read(tiff(colour, extra={274: [3]})), colour[::-1, ::-1])
    same(read(tiff(grey, extra={262: [0]})), ~grey)
    same(read(tiff(grey.astype(np.int32))), grey)
    same(read(tiff(grey.astype(np.float32) / 65535)), grey)
    assert read(tiff(np.array([[[0], [2**30], [2**32 - 1]]], np.uint32))).ravel().tolist() == [0, 16384, 65535]
    twelve = tiff(np.array([[[255], [240], [0]]], np.uint8), extra={256: [2], 258: [12]})
    assert read(twelve).ravel().tolist() == [65535, 0]
    for magic, samples in ((b"P5", grey), (b"P6", colour)):
        same(read(magic + b" 18 12 65535\n" + samples.astype(">u2").tobytes()), samples)
        assert_allclose(
            read(magic + b" 18 12 1023\n" + samples.astype(">u2").tobytes()), samples / 1023 * 65535, atol=1
        )
    assert read(b"P5 2 1 15\n\1\x0f").ravel().tolist() == [17, 255]
    assert read(b"P2 2 1 1000\n0 1000\n").ravel().tolist() == [0, 65535]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([False, True], [0, 1]),
        ([0, 51], [0, 0.2]),
        ([0, 13107], [0, 0.2]),
        ([0.0, 0.2], [0, 0.2]),
        ([51.0, 255.0], [0.2, 1]),
        ([-0.02, 0.5, 1.03], [0, 0.5, 1]),
        ([-1e6, 0, 1e6], [0, 0.5, 1]),
    ],
)
def test_arrays_of_other_types_are_scaled(values, expected):
    pixels = as_pixels(np.array([values]))
    assert_allclose(pixels.ravel() / np.iinfo(pixels.dtype).max, expected, atol=1e-4)


def test_the_callers_image_is_left_alone():
    array = np.dstack([COLOURS, np.zeros((12, 18), np.uint8)])
    assert not as_pixels(array).any()
    same(array[..., :3], COLOURS)


@pytest.mark.parametrize(
    "bad", [np.zeros(5), np.zeros((3, 9, 9)), np.zeros((0, 4)), np.array([[0, np.nan]]), np.array([[1j]]), "p.png"]
)
def test_what_is_no_image_is_refused(bad):
    with pytest.raises(InputError):
        as_pixels(bad)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.png", b"", "empty"),
        ("a.jpg", b"<html>", "not a PNG"),
        ("a.jpg", b"\0\0\0\x18ftypheic", "HEIC"),
        ("a.pdf", b"%PDF-1.7", "PDF"),
        ("a.png", saved(COLOURS, "TGA"), "not a PNG"),
        ("a.tga", saved(COLOURS, "TGA"), "TGA"),
        ("a.NEF", saved(COLOURS, "TIFF"), "camera RAW"),
        ("a.png", saved(COLOURS, "PNG")[:300], "damaged"),
        ("a.jpg", saved(COLOURS, "JPEG")[:-30], "damaged"),
        ("a.ppm", b"P6 9 9 1023\n\0\0", "damaged"),
        ("a.tif", tiff(COLOURS, extra={259: [8]}), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_are_named_and_nothing_else_is_printed(read, capfd, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(content, name)
    os.write(2, b"still open")
    assert capfd.readouterr().err == "still open"


def test_missing_files_and_folders_are_named(tmp_path):
    for path, cause in ((tmp_path / "gone.png", "No such file"), (tmp_path, "Is a directory"), ("a\0", "null")):
        with pytest.raises(InputError, match=f"{path}: .*{cause}"):
            read_image(path)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "PPM", "BMP", "TIFF", "GIF", "WEBP"])
def test_any_damage_gives_pixels_or_one_line(read, capfd, monkeypatch, kind):
    monkeypatch.setattr(formats, "MAX_PIXELS", 10**6)
    rng, refusals = np.random.default_rng(1), []
    whole = np.frombuffer(saved(COLOURS, kind, compression="tiff_lzw"), np.uint8)
    for trial in range(60):
        content = whole[: rng.integers(1, len(whole)) if trial % 3 == 0 else None].copy()
        content[rng.integers(len(content), size=4)] = rng.integers(256, size=4)
        try:
            assert read(content.tobytes()).ndim == 3
        except InputError as error:
            refusals.append(str(error))
    assert refusals and all("photo.png: " in line and "\n" not in line for line in refusals)
    assert capfd.readouterr().err == ""


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[saved(COLOURS, "PNG")], daemon=True).start()
    same(read_image(tmp_path / "pipe"), COLOURS)


def test_pillows_own_limit_does_not_apply_and_is_left_as_it_was(read, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    for kind in ("PNG", "TIFF", "WEBP"):
        same(read(saved(COLOURS, kind, lossless=True)), COLOURS)
    turned = Image.Exif()
    turned[0x0112] = 3
    same(read(saved(COLOURS, "WEBP", lossless=True, exif=turned)), COLOURS[::-1, ::-1])
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_under_a_memory_cap_48_megapixels_load_and_more_is_refused(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8000, 6000), "red").save(tmp_path / "large.jpg", exif=exif)
    (tmp_path / "over.png").write_bytes(png(20000, 20000, 8, 2, [b""]))
    (tmp_path / "under.png").write_bytes(png(15000, 15000, 8, 2, [b""]))
    script = """
import resource
from hqrecog.io.images import InputError, read_image
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 400 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in ("large.jpg", "over.png", "under.png"):
    try:
        print(read_image(name).shape)
    except InputError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-W", "error", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        "(8000, 6000, 3)",
        "over.png: 20000×20000 pixels is over the limit of 250 megapixels",
        "under.png: not enough memory to read this image",
    ], done.stderr


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_encoded_pngs_decode_to_the_same_pixels(channels):
    pixels = np.dstack([COLOURS, COLOURS])[..., :channels]
    for given in (pixels, pixels.astype(np.uint16) * 257, pixels / 255):
        assert_allclose(decode_png(encode_png(given)), rgba(pixels / 255))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "i4"])
@pytest.mark.parametrize("deflate", [False, True])
def test_byte_order_has_no_effect(read, dtype, deflate):
    samples = DARK[..., :1].astype(dtype)
    for order in "<>":
        same(read(tiff(samples, order, deflate)), DARK[..., :1])


@pytest.mark.parametrize("mode", ["P", "LA", "YCbCr", "LAB", "RGB", "RGBA"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits"])
def test_tiffs_look_as_pillow_wrote_them(read, mode, compression):
    image = Image.fromarray(COLOURS).convert(mode)
    assert_allclose(rgba(read(saved(image, "TIFF", compression=compression)) / 255), rgba(as_pixels(image) / 255))


@pytest.mark.parametrize("mode", ["RGB", "YCbCr", "L"])
def test_jpeg_inside_a_tiff(read, mode):
    image = Image.new("RGB", (32, 32), (200, 40, 90)).convert(mode)
    assert_allclose(read(saved(image, "TIFF", compression="jpeg")), as_pixels(image), atol=3)


def test_premultiplied_alpha(read):
    assert read(tiff(np.array([[[64, 0, 128, 128]]], np.uint8), extra={338: [1]})).tolist() == [[[128, 0, 255, 128]]]


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_jpeg_cut_off_halfway_is_an_error_however_it_ends(read, mode, progressive):
    whole = saved(Image.fromarray(np.tile(COLOURS, (20, 20, 1))).convert(mode), "JPEG", progressive=progressive)
    half = whole[: len(whole) // 2]
    for ending in (b"", b"\xff\xd9", bytes(len(half)), bytes(len(half)) + b"\xff\xd9"):
        with pytest.raises(InputError, match="damaged"):
            read(half + ending)
    for harmless in (whole, whole + b"a trailer", whole[:-2] + b"some padding bytes\xff\xd9"):
        same(read(harmless), as_pixels(Image.open(io.BytesIO(whole))))


def test_large_metadata_is_read_past(read):
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", "<a/>" * 2**20, zip=True)
    same(read(saved(COLOURS, "PNG", pnginfo=notes, icc_profile=bytes(3 * 2**20))), COLOURS)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_reading_leaves_the_host_program_alone(read, monkeypatch, kind):
    content = saved(COLOURS, kind, compression="tiff_lzw")
    read(content)
    with monkeypatch.context() as patch:
        for module, name in ((os, "dup2"), (warnings, "catch_warnings"), (warnings, "filterwarnings")):
            patch.delattr(module, name)
        assert read(content).shape == COLOURS.shape
