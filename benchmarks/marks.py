"""Symbols as they are printed on things, for calibration: in any ink, on any ground, askew and among words."""

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from benchmarks.lettering import FACES
from benchmarks.protocols import Case, unrelated
from benchmarks.screens import SYMBOLS, WORDS, font, symbol, vivid

SOLID = "♠♣♥♦☁☗"  # every catalogue has one of these
SIDE = 240  # at which a photo is drawn, before it is shrunk


def _paint(rng, data, light):
    """A light or a dark colour, shaded by an unrelated photo."""
    colour = np.array(vivid(rng)) if rng.random() < 0.6 else np.full(3, 128)
    colour = 255 - (255 - colour) * rng.uniform(0, 0.7) if light else colour * rng.uniform(0.1, 0.9)
    share = 0.5 * rng.random() ** 2
    return Image.fromarray((colour * (1 - share) + share * unrelated(data, rng, SIDE, SIDE)).astype(np.uint8))


def _printed(drawing, label, rng, data):
    shape, zoom = Image.new("L", (SIDE, SIDE)), 0.55 * SIDE / max(drawing.size)
    mark = drawing.getchannel("A").resize((round(zoom * drawing.width), round(zoom * drawing.height)))
    shape.paste(mark, ((SIDE - mark.width) // 2, (SIDE - mark.height) // 2))
    shape = shape.filter(ImageFilter.MaxFilter(int(rng.choice([1, 1, 3, 5]))))
    corners = (SIDE * (np.array([0, 0, 0, 1, 1, 1, 1, 0]) + rng.normal(0, 0.08, 8))).tolist()
    shape = shape.transform(shape.size, Image.Transform.QUAD, corners, Image.Resampling.BICUBIC)
    box, words = np.array(shape.getbbox()), Image.new("L", shape.size)
    for edge, anchor in ((1, "mb"), (3, "mt")):
        at, face = (SIDE * rng.uniform(0.3, 0.7), box[edge] + (edge - 2) * rng.uniform(-22, 12)), rng.choice(FACES)
        if rng.random() < 0.3:
            ImageDraw.Draw(words).text(at, rng.choice(WORDS), 255, font(face, int(rng.integers(20, 50))), anchor=anchor)
    light = rng.random() < 0.5
    photo = Image.composite(_paint(rng, data, light), _paint(rng, data, not light), ImageChops.lighter(shape, words))
    side = round(50 * 4 ** rng.random())
    pixels = np.asarray(photo.resize((side, side)).filter(ImageFilter.GaussianBlur(rng.uniform(0.2, 0.9))))
    box = (box + np.array([-1, -1, 1, 1]) * rng.uniform(-3, 14, 4)) * side / SIDE
    return Case((pixels + rng.normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8), tuple(box.tolist()), label)


def _badge(rng):
    """A word cut out of a plain shape, which has much the outline of any solid symbol."""
    width, height = rng.integers(110, 160, 2).tolist()
    pen = ImageDraw.Draw(image := Image.new("RGBA", (width, height)))
    pen.rounded_rectangle((0, 0, width - 1, height - 1), int(rng.integers(8, 55)), "black")
    face = font(rng.choice(FACES), int(rng.integers(30, 80)))
    pen.text((width / 2, height / 2), rng.choice(WORDS)[:2], (0, 0, 0, 0), face, anchor="mm")
    return image


def marked(data, draw):
    """Drawings by label, and photos of them and of other symbols. A few are coloured, so that the model is."""
    rng = np.random.default_rng(draw)
    own, others = np.split(rng.permutation(list(SYMBOLS)), [(14, 14, 4)[draw % 3]])
    own[0], others = SOLID[draw % len(SOLID)], others[others != SOLID[draw % len(SOLID)]]
    drawings = {letter: symbol(letter, "black") for letter in own.tolist()}
    cases = [_printed(drawings[label], label, rng, data) for label in rng.choice(list(drawings), 70).tolist()]
    cases += [_printed(symbol(letter, "black"), None, rng, data) for letter in others[2:32]]
    cases += [_printed(_badge(rng), None, rng, data) for _ in range(14)]
    return drawings | {f"coloured {n}": symbol(others[n], vivid(rng)) for n in range(2 * (draw % 4 > 0))}, cases
