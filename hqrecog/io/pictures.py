"""Pictures for people: captioned sheets of tiles, and scenes with their boxes."""

import io
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from hqrecog.core.arrays import Box, Floats, Pixels
from hqrecog.core.catalogue.model import Model
from hqrecog.core.detect.found import Detection
from hqrecog.core.detect.scoring import Mistake
from hqrecog.core.errors import InputError
from hqrecog.core.hq.eigenspace import unmasked
from hqrecog.core.imaging.resample import cut, opaque, part, planar, resize, whole, with_channels
from hqrecog.core.recognize.results import UNUSED, Recognition, in_photo
from hqrecog.core.survey.sighting import Sighting
from hqrecog.io.files import write_atomically
from hqrecog.io.images import PNG_EFFORT, read_image
from hqrecog.io.text import printable

TILE, GAP, FONT, LINE = 112, 8, 14, 17  # pixels
SIGNATURE = b"tEXtSoftware\0hqrecog"  # in our sheets, so that one is replaced and a photo never is
SHEET_PHOTOS, SHEET_MISTAKES, SHEET_FAMILIES, SHEET_COMPONENTS = 40, 48, 16, 8  # the most that a sheet shows
AROUND = np.array([-0.25, -0.25, 1.25, 1.25])  # of a box, what is shown with it
SHEET_SIGHTINGS = 400
BOX_COLOUR = (255, 0, 255)


class Panel(NamedTuple):
    """Planar images side by side, over a caption."""

    images: Sequence[Floats]
    caption: str


def check_sheet(path: Path) -> None:
    """Refuse, before the work starts, a sheet that would destroy another file."""
    if path.exists():
        with path.open("rb") as file:
            head = file.read(128)
        if head and SIGNATURE not in head:
            raise InputError(f"{path}: exists and is not an earlier sheet, so it was not replaced")


def _tile(pixels: Pixels, box: Box) -> Floats:
    """Brightened if it is dark."""
    tile = opaque(cut(pixels, box, (TILE, TILE)), 1.0)
    return np.asarray(tile / max(float(np.percentile(tile, 99)), 0.1), np.float32)


def _thumbnail(path: str, box: Box) -> Floats:
    """The photo is read again, since few end up on a sheet."""
    try:
        return _tile(read_image(path), box)
    except InputError:  # it came through a pipe, or has gone since
        return np.ones((1, 1, 1), np.float32)


def _drawing(picture: Pixels) -> Floats:
    """A training image, whose last plane is its coverage, on white."""
    planes = picture / np.float32(255)
    return np.asarray(planes[:-1] * planes[-1] + 1 - planes[-1])


def _first_image(model: Model, label: str) -> Floats:
    gallery = next(each for each in model.galleries if label in each.names)
    return _drawing(gallery.picture(gallery.names.index(label)))


def _stretched(vectors: Floats) -> Floats:
    return np.asarray((vectors - vectors.min()) / (np.ptp(vectors) + 1e-9))


def recognition_sheet(path: Path, results: Sequence[tuple[str, Recognition]]) -> None:
    """The paper's Figure 2: each photo and, for each stage, the reconstruction, the mask and the recognised image."""
    blocks = []
    for name, result in results:
        answer = result.label or f"unknown: {result.reason}"
        panels = [Panel([_thumbnail(name, result.box)], f"{Path(name).name}\n{answer}")]
        for stage in result.stages:
            overlay, contrast = stage.overlay, "-" if stage.contrast is None else f"{stage.contrast:.0f}"
            (fitted,) = in_photo([(overlay, _stretched(overlay.fitted))], 1.0, result.box, (TILE, TILE))
            (mask,) = in_photo([(overlay, overlay.trust)], UNUSED, result.box, (TILE, TILE))
            images = [fitted, mask, _drawing(stage.picture)]
            panels.append(Panel(images, f"{stage.stage}: {stage.label}\nC = {contrast}   d1 = {stage.d1:.3f}"))
        blocks.append(panels)
    title = "Each photo, and for each stage: the reconstruction, the mask (outliers dark) and the recognised image"
    few = len(blocks) <= 5  # then photos are columns, as in the paper
    _write(path, title, list(zip(*blocks, strict=True)) if few and len(blocks) > 1 else blocks)


def mistakes_sheet(path: Path, model: Model, mistakes: Sequence[tuple[str, str, Recognition]]) -> None:
    """Each photo beside its true label's image and the chosen one."""
    panels = [
        Panel(
            [_thumbnail(name, result.box), _first_image(model, truth), _drawing(result.stages[-1].picture)],
            f"{truth} taken for {result.best}\n{result.reason or 'accepted'}: {Path(name).name}",
        )
        for name, truth, result in mistakes
    ]
    title = "The surest mistakes: the photo, the right image and the chosen one" if panels else "No mistakes"
    _write(path, title, [panels[start : start + 4] for start in range(0, len(panels), 4)])


def finds_sheet(path: Path, model: Model, mistakes: Sequence[tuple[str, Mistake]]) -> None:
    """Each missed object or false find, with its surroundings, beside the label's image."""
    panels = []
    for name, (box, truth, found) in mistakes:
        seen = f"{found.label}: {found.recognition.reason or 'accepted'}" if found else "nothing seen"
        images = [_thumbnail(name, part(box, AROUND)), _first_image(model, truth or (found.label if found else ""))]
        panels.append(Panel(images, f"{f'missed {truth}' if truth else 'false'}, {Path(name).name}\n{seen}"))
    title = "Misses and false finds, each beside the image of its label" if panels else "No mistakes"
    _write(path, title, [panels[start : start + 6] for start in range(0, len(panels), 6)])


def shrunk(sighting: Sighting) -> Sighting:
    """With a picture no larger than a sheet needs."""
    height, width = sighting.picture.shape[:2]
    return replace(sighting, picture=np.asarray(_image(_tile(sighting.picture, (0, 0, width, height)))))


def survey_sheet(path: Path, model: Model, sightings: Sequence[Sighting]) -> None:
    """Each object's best picture, beside the image of its label."""
    panels = [
        Panel(
            [planar(each.picture), _first_image(model, each.label)],
            f"{each.label}\n{each.time:.1f} s, confidence {each.confidence:.2f}{', damaged' * each.damaged}",
        )
        for each in sightings
    ]
    title = "The objects passed, each beside the image of its label" if panels else "Nothing found"
    _write(path, title, [panels[start : start + 4] for start in range(0, len(panels), 4)])


def model_sheet(path: Path, model: Model) -> None:
    """Each family's mean, its first eigenimages, and one of its images beside its reconstruction."""
    rows, families = [], [(gallery, space) for gallery in model.galleries for space in gallery.families]
    for number, (gallery, space) in enumerate(families[:SHEET_FAMILIES], 1):
        vector = gallery.vectors(space.members[:1], space.mask)
        rebuilt = space.mean + np.tensordot(space.project(vector)[0][0], space.basis, 1)
        mean, *pair = (unmasked(_stretched(each), space.mask, 1.0) for each in (space.mean, vector[0], rebuilt))
        axes = (0.5 + axis / (2 * np.abs(axis).max()) for axis in space.basis[:SHEET_COMPONENTS])
        label = gallery.names[space.members[0]]
        rows.append([Panel([mean], f"family {number}\nmean"), Panel(pair, f"{label}\nand its reconstruction")])
        rows[-1] += [Panel([unmasked(axis, space.mask, 1.0)], f"eigenimage {n}") for n, axis in enumerate(axes, 1)]
    _write(path, f"{len(rows)} of {len(families)} families", rows)


def _legible(text: str) -> str:
    """Pillow's own font has only ASCII, so accents are dropped and other letters become question marks."""
    letters = (char for char in unicodedata.normalize("NFKD", printable(text)) if not unicodedata.combining(char))
    return "".join(letters).replace("ß", "ss").encode("ascii", "replace").decode()


def _image(planar: Floats) -> Image.Image:
    return Image.fromarray((with_channels(planar, 3).clip(0, 1) * 255 + 0.5).astype(np.uint8).transpose(1, 2, 0))


def _write(path: Path, title: str, rows: Sequence[Sequence[Panel]]) -> None:
    check_sheet(path)
    font = ImageFont.load_default(FONT)
    columns = range(max(map(len, rows), default=0))
    tiles = [max(len(row[column].images) for row in rows if column < len(row)) for column in columns]
    lefts = np.cumsum([2 * GAP] + [max(count, 1.5) * TILE + 2 * GAP for count in tiles]).astype(int).tolist()
    pitch, top = TILE + 2 * LINE + 2 * GAP, LINE + 3 * GAP
    sheet = Image.new("RGB", (max(lefts[-1], round(font.getlength(title)) + 4 * GAP), top + pitch * len(rows)), "white")
    draw = ImageDraw.Draw(sheet)
    draw.text((2 * GAP, GAP), title, "black", font)
    for number, row in enumerate(rows):
        y = top + number * pitch
        for panel, left, right in zip(row, lefts, lefts[1:], strict=False):
            for index, image in enumerate(panel.images):
                sheet.paste(_image(resize(image, whole(image), (TILE, TILE))), (left + index * TILE, y))
            for index, line in enumerate(map(_legible, panel.caption.split("\n", 1))):
                while font.getlength(line) > right - left - GAP:
                    line = line[:-4] + "..."
                draw.text((left, y + TILE + 2 + index * LINE), line, "black", font)
    write_atomically(path, _png(sheet))


def _png(image: Image.Image, effort: int = 6) -> bytes:
    content, info = io.BytesIO(), PngImagePlugin.PngInfo()
    info.add_text("Software", "hqrecog")
    image.save(content, "PNG", pnginfo=info, compress_level=effort)
    return content.getvalue()


def scene_with_boxes(pixels: Pixels, found: Sequence[Detection]) -> bytes:
    """A PNG of the scene with a labelled box around each object."""
    visible = pixels[..., : 3 if pixels.shape[2] > 2 else 1]
    visible = (visible >> 8 * (pixels.itemsize - 1)).astype(np.uint8, copy=False)
    scene = Image.fromarray(visible if visible.shape[2] == 3 else visible[..., 0]).convert("RGB")
    size = max(FONT, max(scene.size) // 70)
    draw, font, pen = ImageDraw.Draw(scene), ImageFont.load_default(size), size // 7
    for each in found:
        x1, y1, x2, y2 = each.box
        draw.rectangle((x1 - pen, y1 - pen, x2 + pen - 1, y2 + pen - 1), outline=BOX_COLOUR, width=pen)
    for each in found:  # beside the box, since objects are often stacked
        label = _legible(each.label)
        left, width = each.box[2] + 3 * pen, font.getlength(label)
        x = left if left + width <= scene.width else max(each.box[0] - 3 * pen - width, 0)
        y = min(each.box[1], scene.height - 1.3 * size)
        draw.text((x, y), label, "white", font, stroke_width=pen, stroke_fill="black")
    return _png(scene, PNG_EFFORT)
