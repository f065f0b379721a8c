"""The test protocols: seeded sets of (pixels, box, label) made from a data folder. Tests and benchmarks share them."""

import csv
import io
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from hqrecog.core.detect.boxes import overlaps

SIGN_SHARE = 0.7  # of its box, that a sign covers


class Case(NamedTuple):
    pixels: np.ndarray
    box: tuple[int, int, int, int] | None
    label: str | None
    view: str | None = None
    hidden: np.ndarray | None = None  # true where an occluder was put


def _rgb(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def rows(table: Path):
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def box_of(row):
    return tuple(int(row[name]) for name in ("x1", "y1", "x2", "y2"))


def photos(data: Path, table="photos.csv", parity=1, count=None):
    """Sign photos of the odd tracks (parity 1, for reporting), the even ones (0, for tuning) or all (None)."""
    chosen = [row for row in rows(data / "signs" / table) if parity in (None, int(Path(row["path"]).stem[:5]) % 2)]
    return [Case(_rgb(data / "signs" / row["path"]), box_of(row), row["label"]) for row in subset(chosen, count)]


def catalogues(data: Path):
    """Each catalogue's folder by name, German signs first."""
    return {"signs": data / "signs"} | {folder.name: folder for folder in sorted((data / "catalogues").glob("*/"))}


def drawings(folder: Path):
    return {path.stem: path for path in sorted(folder.glob("*.png"))}


@cache
def boxed(data: Path, name: str, parity=1):
    """A catalogue's photos. Only the German signs have a half for tuning, which `parity` chooses."""
    if name == "signs":
        return photos(data, parity=parity)
    folder, read = catalogues(data)[name], cache(_rgb)
    return [Case(read(folder / row["path"]), box_of(row), row["label"]) for row in rows(folder / "photos.csv")]


def split(data: Path, name: str):
    """Photos to add to a catalogue's drawings, and photos to test on: even and odd tracks, or even and odd rows."""
    return (
        (boxed(data, name, 0), boxed(data, name, 1))
        if name == "signs"
        else (boxed(data, name)[::2], boxed(data, name)[1::2])
    )


def some_of_each(cases, count, seed=0, share=1.0, misfiled=0.0):
    """`count` cases of each label, or of a `share` of the labels; some of them under another label."""
    rng, labels = np.random.default_rng(seed), sorted({case.label for case in cases})
    shuffled = [cases[index] for index in rng.permutation(len(cases))]
    chosen = rng.permutation(labels)[: max(round(share * len(labels)), 1)]
    kept = [case for label in chosen for case in [each for each in shuffled if each.label == label][:count]]
    wrong = rng.permutation(len(kept))[: round(misfiled * len(kept))]
    for index in wrong:
        kept[index] = kept[index]._replace(
            label=str(rng.choice([x for x in labels if x != kept[index].label])), view="misfiled"
        )
    return kept


def views(folder: Path, count=None):
    """The images of `<label>/<view>.png`."""
    paths = subset(sorted(folder.glob("*/*.png")), count)
    return [Case(_rgb(path), None, path.parent.name, path.stem) for path in paths]


def subset(items, count):
    if count is None or count >= len(items):
        return items
    return [items[index] for index in sorted(np.random.default_rng(0).permutation(len(items))[:count])]


def scenes(data: Path, parity=None):
    """Each scene's path and its signs, as (label, box). Alternate scenes tune (parity 0) and report (1)."""
    signs = {path: [] for path in sorted((data / "signs" / "scenes").glob("*.jpg"))}
    for row in rows(data / "signs" / "scenes.csv"):
        signs[data / "signs" / row["path"]].append((row["label"], box_of(row)))
    return list(signs.items()) if parity is None else list(signs.items())[parity::2]


@cache
def _streets(data: Path):
    return [_rgb(path) for path, _ in scenes(data)[::6]]


def unrelated(data, rng, height, width):
    """A piece of a street photo, shrunk by 1 to 3."""
    street = _streets(data)[rng.integers(len(_streets(data)))]
    tall, wide = (np.array([height, width]) * rng.uniform(1, 3)).astype(int).clip(1, street.shape[:2])
    top, left = rng.integers(street.shape[0] - tall + 1), rng.integers(street.shape[1] - wide + 1)
    return np.asarray(Image.fromarray(street[top : top + tall, left : left + wide]).resize((width, height)))


def _frame(case):
    return case.box or (0, 0, case.pixels.shape[1], case.pixels.shape[0])


def _level(case):
    x1, y1, x2, y2 = _frame(case)
    return np.percentile(case.pixels[y1:y2, x1:x2], 95) / 255


def _rectangle(case, share, rng):
    x1, y1, x2, y2 = _frame(case)
    width, height = round((x2 - x1) * share**0.5), round((y2 - y1) * share**0.5)
    left, top = rng.integers(x1, x2 - width + 1), rng.integers(y1, y2 - height + 1)
    region = np.zeros(case.pixels.shape[:2], bool)
    region[top : top + height, left : left + width] = True
    return region


def _cover(case, region, cover):
    return case._replace(pixels=np.where(region[..., None], cover, case.pixels).astype(np.uint8), hidden=region)


def apply(change, cases, *args, seed=1):
    """`change(case, rng, *args)` for every case, seeded."""
    rng = np.random.default_rng(seed)
    return [change(case, rng, *args) for case in cases]


def unboxed(case, rng):
    return case._replace(box=None)


def grey(case, rng):
    return case._replace(pixels=np.asarray(Image.fromarray(case.pixels).convert("L"))[..., None])


def relit(case, rng, kind):
    """Darkened with sensor noise, faded toward grey, or overexposed."""
    values = case.pixels / max(_level(case), 0.05)
    if kind == "dark":
        values = 0.1 * values + rng.normal(6, 1, values.shape)
    elif kind == "faded":
        values = 0.2 * values + 0.4 * values.mean(axis=2, keepdims=True) + 80
    else:
        values = 1.8 * values
    return case._replace(pixels=values.clip(0, 255).astype(np.uint8))


def recoloured(case, rng):
    """With its channels rotated one way or the other."""
    return case._replace(pixels=np.roll(case.pixels, rng.integers(1, 3), axis=2))


def on_ground(path, label, ground=(128, 128, 128), side=96, margin=12):
    """A drawing as a clean picture of itself."""
    with Image.open(path) as file:
        drawing = file.convert("RGBA")
    drawing = drawing.crop(drawing.getbbox())
    zoom = side / max(drawing.size)
    drawing = drawing.resize((max(round(zoom * drawing.width), 6), max(round(zoom * drawing.height), 6)))
    picture = Image.new("RGB", (drawing.width + 2 * margin, drawing.height + 2 * margin), ground)
    picture.paste(drawing, (margin, margin), drawing)
    return Case(np.asarray(picture), (margin, margin, margin + drawing.width, margin + drawing.height), label)


@cache
def colourful(path):
    """Whether a quarter or more of a drawing is strong colour."""
    with Image.open(path) as file:
        pixels = np.asarray(file.convert("RGBA"))
    return np.mean(np.ptp(pixels[pixels[..., 3] > 127][:, :3], axis=1) > 100) >= 0.25


def recoloured_drawings(drawings):
    clean = [on_ground(path, label) for label, path in drawings.items() if colourful(path)]
    return [case._replace(pixels=np.roll(case.pixels, turn, axis=2)) for case in clean for turn in (1, 2)]


def hidden(case, rng, share, data):
    """A rectangle of one colour or of an unrelated photo, as bright as the box."""
    cover = rng.uniform(0, 255, 3) if rng.random() < 0.5 else unrelated(data, rng, *case.pixels.shape[:2])
    return _cover(case, _rectangle(case, share, rng), cover * _level(case))


def defaced(case, rng, kind):
    """Stickers, a scribble, a hard shadow or branches."""
    x1, y1, x2, y2 = case.box
    side = x2 - x1
    layer = Image.new("1", case.pixels.shape[1::-1])
    draw = ImageDraw.Draw(layer)
    points = rng.uniform((x1, y1), (x2, y2), (5, 2))
    cover = rng.uniform(0, 255, 3) * _level(case)
    if kind == "stickers":
        for point in points[:3]:
            draw.ellipse([*(point - 0.1 * side), *(point + 0.1 * side)], fill=1)
    elif kind == "scribble":
        draw.line(points.ravel().tolist(), fill=1, width=max(1, round(0.04 * side)))
    else:
        for point, angle in zip(points[: 1 if kind == "shadow" else 3], rng.uniform(0, 2 * np.pi, 3), strict=False):
            along = 2 * side * np.array([np.cos(angle), np.sin(angle)])
            across = along[::-1] * (1, -1) * (1 if kind == "shadow" else 0.025)
            corners = [point - along, point + along, point + along + across, point - along + across]
            draw.polygon(np.ravel(corners).tolist(), fill=1)
        cover = case.pixels * 0.4 if kind == "shadow" else cover * 0.3
    covered = _cover(case, np.asarray(layer), cover)
    return covered._replace(hidden=None) if kind == "shadow" else covered


def large(cases):
    return [case for case in cases if min(np.subtract(case.box[2:], case.box[:2])) >= 48]


def stickered(case, rng):
    """A square of one colour, over 5 to 15% of the sign, about the middle of its box."""
    x1, y1, x2, y2 = case.box
    inner = case._replace(box=tuple(round(v) for v in np.add(case.box, np.array([1, 1, -1, -1]) * 0.17 * (x2 - x1))))
    share = (
        rng.uniform(0.05, 0.15)
        * SIGN_SHARE
        * (x2 - x1)
        * (y2 - y1)
        / np.prod(np.subtract(inner.box[2:], inner.box[:2]))
    )
    return _cover(case, _rectangle(inner, share, rng), rng.uniform(0, 255, 3) * _level(case))


def tilted(case, rng):
    """Rotated by up to 20 degrees within the same box, or squeezed with its box to 70% of the width."""
    image = Image.fromarray(case.pixels)
    x1, y1, x2, y2 = case.box
    if rng.random() < 0.5:
        image = image.rotate(rng.uniform(-20, 20), Image.Resampling.BICUBIC, center=((x1 + x2) / 2, (y1 + y2) / 2))
        return case._replace(pixels=np.asarray(image))
    image = image.resize((round(0.7 * image.width), image.height))
    return case._replace(pixels=np.asarray(image), box=(round(0.7 * x1), y1, round(0.7 * x2), y2))


def askew(case, rng):
    """Squeezed to as little as half its width and rotated by up to 30 degrees, in the box that holds the old box."""
    angle, (x1, y1, x2, y2) = np.radians(rng.uniform(-30, 30)), np.add(case.box, 30)
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * (rng.uniform(0.5, 1), 1)
    centre, back = np.array([x1 + x2, y1 + y2]) / 2, np.linalg.inv(matrix)
    image = Image.fromarray(np.pad(case.pixels, ((30, 30), (30, 30), (0, 0)), "edge"))
    numbers = np.column_stack([back, centre - back @ centre]).ravel().tolist()
    image = image.transform(image.size, Image.Transform.AFFINE, numbers, Image.Resampling.BICUBIC)
    half = np.abs(matrix) @ (x2 - x1, y2 - y1) / 2
    return case._replace(pixels=np.asarray(image), box=(*(centre - half), *(centre + half)))


def cluttered(case, rng, data):
    """The dark ground replaced by an unrelated photo, then a quarter of the frame hidden."""
    ground = (case.pixels < 51).all(axis=2)
    return hidden(_cover(case, ground, unrelated(data, rng, *ground.shape)), rng, 0.25, data)


def blocked(case, rng, data):
    """A square of an unrelated grey photo over 60% of the image."""
    height, width = case.pixels.shape[:2]
    side = round((0.6 * height * width) ** 0.5)
    top, left = rng.integers(height - side + 1), rng.integers(width - side + 1)
    region = np.zeros((height, width), bool)
    region[top : top + side, left : left + side] = True
    return _cover(case, region, unrelated(data, rng, height, width).mean(axis=2, keepdims=True))


def noisy(case, rng):
    """80% of the pixels replaced by uniform grey noise."""
    shape = case.pixels.shape[:2]
    return _cover(case, rng.random(shape) < 0.8, rng.integers(0, 256, (*shape, 1)))


def boxes_of(objects):
    return np.reshape([box for _, box in objects], (-1, 4))


def backgrounds(data: Path, parity=1, each=20, largest=100):
    """Square boxes of 24 px or more in the scenes that touch no labelled sign."""
    rng = np.random.default_rng(2)
    cases = []
    for path, signs in scenes(data, parity):
        pixels = _rgb(path)
        for side in rng.integers(24, largest + 1, each).tolist():
            left, top = (int(rng.integers(extent - side + 1)) for extent in pixels.shape[1::-1])
            box = (left, top, left + side, top + side)
            if not overlaps(boxes_of(signs), np.array(box)).any():
                cases.append(Case(pixels, box, None))
    return cases


def simulated(drawings: dict[str, Path], data: Path, count: int, seed=4, roll=7):
    """Photos of any drawings: turned up to 50 degrees away, rolled, dimmed, blurred and noisy, in a street."""
    rng = np.random.default_rng(seed)
    cases = []
    for label in rng.choice(sorted(drawings), count).tolist():
        with Image.open(drawings[label]) as file:
            sign = file.convert("RGBA")
        width, height = sign.size
        near, far = rng.permutation([0, rng.uniform(0, 0.08) * height])
        corners = (0, -near, 0, height + near, width, height + far, width, -far)
        size = round(2 * width * np.cos(np.radians(rng.uniform(0, 50)))), 2 * height
        sign = sign.transform(size, Image.Transform.QUAD, corners, Image.Resampling.BICUBIC)
        sign = sign.rotate(rng.normal(0, roll), Image.Resampling.BICUBIC, expand=True)
        sign = sign.crop(sign.getchannel("A").point(lambda alpha: alpha > 127).getbbox())
        zoom = rng.uniform(30, 100) / np.sqrt(sign.width * sign.height)
        sign = sign.resize((round(zoom * sign.width), round(zoom * sign.height)))
        left, top = sign.width // 8 + 2, sign.height // 8 + 2
        photo = Image.fromarray(unrelated(data, rng, sign.height + 2 * top, sign.width + 2 * left))
        photo.paste(sign, (left, top), sign)
        values = np.asarray(photo.filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 1.1))), float)
        values = (0.6 * values + 0.4 * values.mean(axis=2, keepdims=True)) * rng.uniform(0.25, 1) + 10
        values = values * rng.uniform(0.9, 1.1, 3) + rng.normal(0, 3, values.shape)
        box = np.array([left, top, left + sign.width, top + sign.height]) + rng.integers(-2, 3, 4)
        cases.append(Case(values.clip(0, 255).astype(np.uint8), tuple(box.tolist()), label))
    return cases


def scenes_of(data: Path, name: str):
    """A catalogue's whole photos, as `scenes` gives them."""
    folder, found = catalogues(data)[name], {}
    for row in rows(folder / "photos.csv"):
        found.setdefault(folder / row["path"], []).append((row["label"], box_of(row)))
    return list(found.items())


def _in_street(path, rng, cutouts):
    """The middle of a street with up to five labelled RGBA images pasted side by side, as `scenes` gives it."""
    scene, objects = Image.fromarray(_rgb(path)[150:650, 200:1200]), []
    for place, (label, image) in enumerate(cutouts):
        x, y = 200 * place + int(rng.integers(200 - image.width)), int(rng.integers(500 - image.height))
        scene.paste(image, (x, y), image)
        objects.append((label, tuple(np.add(image.getbbox(), (x, y, x, y)).tolist())))
    return np.asarray(scene), objects


def pasted(cases, streets, seed=5, each=5):
    """Views of solid objects, cut from their dark ground and pasted at 60 to 160 px into `streets`."""
    from scipy import ndimage

    def cut_out(case):
        solid = ndimage.binary_fill_holes(ndimage.binary_closing((case.pixels >= 51).any(axis=2)))
        view = Image.fromarray(np.dstack([case.pixels, 255 * solid.astype(np.uint8)]))
        return case.label, view.resize((side := int(rng.integers(60, 161)), side))

    rng = np.random.default_rng(seed)
    cases = [cases[at] for at in rng.permutation(len(cases))]
    starts = zip(streets, range(0, len(cases), each), strict=False)
    return [_in_street(path, rng, map(cut_out, cases[start : start + each])) for (path, _), start in starts]


def hung(cases, streets, roll, seed=6, each=5):
    """Boxes of real photos, at a slant, turned by up to `roll` degrees, and pasted at 30 to 200 px into `streets`."""

    def cut_out(at):
        crop = Image.fromarray(cases[at].pixels).crop(cases[at].box).convert("RGBA")
        crop = crop.resize((round(2 * crop.width * rng.uniform(0.7, 1)), 2 * crop.height))
        crop = crop.rotate(rng.uniform(-roll, roll), Image.Resampling.BICUBIC, expand=True)
        zoom = 30 * 6.5 ** rng.random() / max(crop.size)
        return cases[at].label, crop.resize((max(round(zoom * crop.width), 8), max(round(zoom * crop.height), 8)))

    rng = np.random.default_rng(seed)
    return [_in_street(path, rng, map(cut_out, rng.integers(len(cases), size=each))) for path, _ in streets]


def filmed(path, objects, zoom):
    """A scene zoomed about its centre and compressed, with the objects' new boxes."""
    from sample_data.make_drive import zoomed

    with Image.open(path) as scene:
        zoomed(scene, zoom).save(file := io.BytesIO(), "JPEG", quality=60)
        centre = np.tile(scene.size, 2) / 2
    return _rgb(file), [(label, tuple(centre + zoom * (box - centre))) for label, box in objects]


def rotates(name):
    """Whether a catalogue's objects hang at any angle, and so its model is trained with --rotate."""
    return name == "placards"


def left_out(labels, draw):
    """A sixth of the labels to leave out of training: of the German signs, seven with a speed limit among them."""
    rng = np.random.default_rng(draw)
    first = rng.choice([label for label in labels if label.startswith("speed-")] or labels)
    others = rng.choice(
        [other for other in labels if other != first], max(round(len(labels) / 6) - 1, 1), replace=False
    )
    return {str(label) for label in (first, *others)}


def few(labels, count, draw):
    """The labels of a small model."""
    return {str(label) for label in np.random.default_rng([count, draw]).choice(labels, count, replace=False)}
