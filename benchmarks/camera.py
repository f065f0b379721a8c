"""Made-up photos and scenes, with all that a place, the light, a vandal and a camera do to a drawing."""

from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw

from benchmarks import protocols
from benchmarks.designs import colour, ink_on, pick, word
from benchmarks.lettering import FACES
from benchmarks.screens import font, theme

MARGIN = 0.35  # of an object's sides, around it
cv2.setNumThreads(1)


def _smooth(rng, cells, shape, channels=1):
    """A smooth random field of about unit spread."""
    coarse = rng.standard_normal((cells, cells, channels), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC).reshape(*shape, channels)


def _blurred(values, sigma):
    return cv2.GaussianBlur(values, (0, 0), sigma).reshape(values.shape) if sigma > 0.3 else values


def _filmed(values, rng, size, harm):
    """8-bit pixels of that `size`, through a camera that is perfect at a `harm` of 0 and very poor at 1."""
    zoom = values.shape[1] / size[0]
    light = _blurred(np.square(values), zoom * harm * rng.uniform(0.3, 1.4))
    if rng.random() < 0.25 * harm:
        angle, streak = rng.uniform(0, np.pi), np.zeros((15, 15), np.float32)
        reach = (min(zoom * rng.uniform(0.7, 2.5), 7) * np.array([np.cos(angle), np.sin(angle)])).round().astype(int)
        cv2.line(streak, (7 - reach).tolist(), (7 + reach).tolist(), 1)
        light = cv2.filter2D(light, -1, streak / streak.sum()).clip(0)
    values = light ** np.float32(0.5 * np.exp(rng.normal(0, 0.2 * harm))) if harm else values
    values = cv2.resize(values, size, interpolation=cv2.INTER_AREA)
    values = values * (np.exp(rng.normal(0, 0.08 * harm, 3) + harm * pick(rng, [0, 0, -0.7, -1.5, -2, 0.7]))).astype(
        "f"
    )
    noise = rng.standard_normal(values.shape, np.float32) * np.float32(0.015 * harm * rng.random())
    values = (values + _blurred(noise, rng.uniform(0, 0.9)) + np.float32(0.07 * harm * rng.random())).clip(0, 1)
    if rng.random() < 0.3 * harm:
        values = values + np.float32(rng.uniform(0.3, 1.5)) * (values - _blurred(values, 1.2))
    pixels = (255 * values + 0.5).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.7 * harm:
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))])[1], 1)
    return pixels


def _placed(drawing, rng, side, roll, slant):
    """Premultiplied RGBA with a margin, about `side` across, turned by `roll` degrees and bent by `slant`."""
    sides = np.array(drawing.size) * side / np.sqrt(np.prod(drawing.size))
    source = np.asarray(drawing.convert("RGBa").resize(sides.round().clip(4).astype(int).tolist()), np.float32) / 255
    square, angle = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2, np.radians(roll)
    corners = (square + rng.normal(0, 0.03 * slant, (4, 2))) * sides * (1 - 0.5 * slant * rng.random() ** 2, 1)
    corners = corners @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    size = (np.ptp(corners, axis=0) * (1 + 2 * MARGIN)).astype(int) + 4
    back = cv2.getPerspectiveTransform(np.float32(corners + size / 2), np.float32((square + 0.5) * source.shape[1::-1]))
    points = cv2.perspectiveTransform(np.float32(np.indices(size[::-1])[::-1].transpose(1, 2, 0).copy()), back)
    points += _smooth(rng, 7, points.shape[:2], 2) * np.float32(0.014 * side * slant * rng.random())
    return cv2.remap(source, points, None, cv2.INTER_LINEAR)


def _words(rng, shape, box, apart):
    """The coverage of words beside or below a box, and at least that share of its height `apart` from it."""
    height, pen = box[3] - box[1], ImageDraw.Draw(layer := Image.new("L", shape[::-1]))
    gap, face = height * rng.uniform(apart, 0.6), font(pick(rng, FACES), max(int(height * rng.uniform(0.3, 1)), 6))
    across, down = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    at, anchor = pick(rng, [((box[2] + gap, down), "lm"), ((across, box[3] + gap), "mt"), ((box[0] - gap, down), "rm")])
    pen.text(at, word(rng), 255, face, anchor=anchor)
    return np.asarray(layer, np.float32)[..., None] / 255


def _cover(rng, shape, box):
    """The coverage of a patch, some stickers, a scribble or branches."""
    pen, side = ImageDraw.Draw(layer := Image.new("L", shape[::-1])), np.sqrt(np.prod(box[2:] - box[:2]))
    points, kind = box[:2] + rng.uniform(0.12, 0.88, (6, 2)) * (box[2:] - box[:2]), rng.random()
    if kind < 0.5:
        half = side * rng.uniform(0.09, 0.27) * np.exp(rng.normal(0, 0.15, 2))
        pen.rectangle([*(points[0] - half), *(points[0] + half)], 255)
    elif kind < 0.65:
        for point, half in zip(points[: rng.integers(1, 4)], side * rng.uniform(0.05, 0.14, (3, 2)), strict=False):
            pen.ellipse([*(point - half), *(point + half)], 255)
    else:
        points = points if kind < 0.88 else points.mean(axis=0) + 3 * (points - points.mean(axis=0))
        pen.line(points[: rng.integers(3, 7)].ravel().tolist(), 255, max(round(side * rng.uniform(0.025, 0.06)), 1))
    return np.asarray(layer, np.float32)[..., None] / 255


def _mixed(under, over, coverage):
    return (under + coverage * (over - under)).astype(np.float32, copy=False)


def _ground(rng, data, layer, bare, digital):
    """What lies behind an object, and its ink if it is a stencil. A `bare` object has no plate of its own."""
    shape, alpha = layer.shape[:2], layer[..., 3:]
    plain, ink = theme(rng) if digital or rng.random() < 0.3 else ((plain := colour(rng)), ink_on(plain, rng))
    plain, ink = np.float32([plain, ink]) / 255
    if digital:
        return np.broadcast_to(plain, (*shape, 3)), ink
    street = protocols.unrelated(data, rng, *shape)[..., rng.permutation(3)] / np.float32(255)
    ground = _mixed(plain, street, 0.5 * rng.random() ** 2 if bare or rng.random() < 0.25 else 1)
    if not bare and rng.random() < 0.4:  # a border, or a backing plate
        reach = 2 * int(rng.uniform(0.01, 0.06) * min(shape) / 1.7) + 3
        border = cv2.dilate(alpha, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach)))[..., None]
        ground = _mixed(ground, np.float32(pick(rng, [0.9, 0.9, 0.5, 0.15])), border)
    if not bare and rng.random() < 0.25:  # a neighbour on the same pole or shelf
        by, axis = rng.uniform(0.6, 0.7) * pick(rng, [-1, 1]), int(rng.integers(2))
        shift = np.float32([[1, 0, by * shape[1] * axis], [0, 1, by * shape[0] * (1 - axis)]])
        other = cv2.warpAffine(layer[::-1].copy(), shift, shape[::-1])
        ground = other[..., :3] + ground * (1 - other[..., 3:])
    return ground, ink


def photographed(drawing, rng, data, bare=False, stencil=False, rotate=False):
    """A `Case` whose label is None, and the share of the object that is covered."""
    digital, size = rng.random() < (0.45 if bare else 0.08), 17 * 6.5 ** rng.random()
    size, harm = (size / 1.2, 0.0) if digital else (size, rng.random() ** (1 if bare else 0.6))
    side, slant = np.clip(2 * size, 48, 104), 0 if digital else rng.random()
    layer = _placed(drawing, rng, side, rng.uniform(0, 360) if rotate else rng.normal(0, 7 * slant), slant)
    alpha, shape = layer[..., 3:], layer.shape[:2]
    x, y, width, height = cv2.boundingRect(np.uint8(alpha > 0.4 * alpha.max()))
    box, (ground, ink) = np.array([x, y, x + width, y + height], float), _ground(rng, data, layer, bare, digital)
    face = alpha * ink if stencil else layer[..., :3]
    if bare and rng.random() < 0.5:
        ground = _mixed(ground, ink, _words(rng, shape, box, 0.22 if digital else 0.05))
    if harm:
        face = _mixed(face.mean(axis=2, keepdims=True), face, 1 - 0.75 * harm * rng.random())
        face = _mixed(face, alpha * np.float32(rng.uniform(0.3, 0.9)), 0.5 * harm * rng.random() ** 2)
        face = face * np.exp(_smooth(rng, int(rng.integers(4, 24)), shape) * np.float32(0.2 * harm * rng.random() ** 2))
    covered = 0.0
    if rng.random() < (0.08 if digital else 0.33):
        cover, flat = _cover(rng, shape, box), np.float32(rng.random(3) if rng.random() < 0.6 else rng.random())
        paint = flat if rng.random() < 0.65 else protocols.unrelated(data, rng, *shape) / np.float32(255)
        within = (cover * alpha).sum() / alpha.sum() if not bare else cover[y:, x:][:height, :width].mean()
        covered, face, alpha = float(within), _mixed(face, paint, cover), _mixed(alpha, 1, cover)
    backlit = np.float32(1 if bare else np.exp(-2 * harm * rng.random() ** 3))
    values = face * backlit + ground * (1 - alpha)
    values *= np.exp(_smooth(rng, 3, shape) * np.float32(0.25 * harm * rng.random()))
    if rng.random() < 0.15 * harm:  # a hard or dappled shadow
        values *= 1 - np.float32(rng.uniform(0.2, 0.6)) * (4 * _smooth(rng, int(rng.integers(3, 9)), shape)).clip(0, 1)
    wanted = (np.array(shape[::-1]) * size / side).round().clip(12).astype(int)
    box += np.tile(box[2:] - box[:2], 2) * (rng.normal(0, 0.05, 4) + np.array([-1, -1, 1, 1]) * 0.05) * rng.random()
    pixels = _filmed(values.clip(0), rng, wanted.tolist(), harm)
    box = box * np.tile(wanted / shape[::-1], 2)
    box[2:] = np.maximum(box[2:], box[:2] + 5)
    return protocols.Case(pixels, tuple(box.tolist()), None), covered


@cache
def _places(data):
    """The streets of the tuning half, with their signs wiped out."""
    found = []
    for path, signs in protocols.scenes(data, 0):
        found.append(pixels := cv2.imread(str(path))[..., ::-1].copy())
        for _, (x1, y1, x2, y2) in signs:
            pixels[y1:y2, x1:x2] = pixels[y1:y2, x1:x2].mean(axis=(0, 1))
    return found


def street(rng, data):
    """A part of a street, mirrored and often recoloured or turned, with lettered boards in it."""
    pixels, zoom = pick(rng, _places(data))[:, ::-1], rng.uniform(0.6, 1.2)
    pixels = np.rot90(
        pixels[..., rng.permutation(3) if rng.random() < 0.6 else slice(None)], pick(rng, [0, 0, 1, 2, 3])
    )
    scene = Image.fromarray(np.ascontiguousarray(pixels))
    scene = scene.rotate(rng.normal(0, 8), Image.Resampling.BILINEAR)
    left, top = (int(rng.integers(extent - 640)) for extent in scene.size)
    pen = ImageDraw.Draw(scene := scene.crop((left, top, left + 640, top + 640)))
    for _ in range(rng.integers(6)):
        at, board, face = (
            rng.uniform(0, 600, 2).tolist(),
            colour(rng),
            font(pick(rng, FACES), int(rng.integers(16, 50))),
        )
        text = "\n".join(word(rng) for _ in range(rng.integers(1, 4)))
        pen.rectangle(
            np.add(pen.textbbox(at, text, face), rng.uniform(3, 16) * np.array([-1, -1, 1, 1])).tolist(), board
        )
        pen.text(at, text, ink_on(board, rng), face)
    return _filmed(np.asarray(scene, np.float32) / 255, rng, (round(640 * zoom),) * 2, rng.uniform(0.1, 0.7))


def page(rng):
    """Lines of text on a plain ground."""
    (ground, ink), y = theme(rng), 8
    pen, size = ImageDraw.Draw(screen := Image.new("RGB", (480, 300), ground)), 12
    while y < screen.height - 20:
        size = size if rng.random() < 0.5 else int(12 * 4 ** rng.random())
        text = pick(rng, [" ", " ", "  "]).join(word(rng) for _ in range(rng.integers(1, 10)))
        pen.text((12, y), text, ink if rng.random() < 0.7 else ink_on(ground, rng), font(pick(rng, FACES), size))
        y += round(size * rng.uniform(1.2, 2))
    screen.paste((255, 0, 0), (0, 0, 3, 3))  # a screen has some colour
    return np.asarray(screen)
