"""Made-up catalogues of signs, tiles, placards, packs, emblems and icons, for the comparison network to learn from.

A label is a design. Its relatives differ in a mark or in their outline, and each maker draws it a little differently.
"""

from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.lettering import FACES
from benchmarks.protocols import unrelated
from benchmarks.screens import WORDS, controls, font, strokes, vivid

SIDE = 128
SYMBOL_FACES = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono-Bold", "STIXGeneral"
BLOCKS = (0x2190, 0x21FF), (0x2295, 0x22A3), (0x2300, 0x23CF), (0x25A0, 0x25F7), (0x2600, 0x27BE), (0x1F600, 0x1F640)
POLYGONS = {"disc": (48, 0), "triangle": (3, 0), "yield": (3, 60), "diamond": (4, 45), "six": (6, 0), "eight": (8, 0)}
OUTLINES = "disc", "disc", "disc", "triangle", "triangle", "yield", "diamond", "six", "eight", "plate", "plate"
LETTERS = list("ABCDEFGHJKLMNOPQRSTUVWXYZabdeghkmnpqrsuy0123456789")


class Mark(NamedTuple):
    text: str
    face: str
    place: tuple[float, float]  # of its middle, in shares of the design
    room: tuple[float, float]  # that it fills as far as its proportions allow
    ink: tuple[int, int, int]
    copies: int = 1  # laid out in rows, as pips are


class Design(NamedTuple):
    outline: str | None  # None for marks on transparency
    aspect: float
    ground: object  # a colour or a picture
    marks: tuple[Mark, ...]
    rim: tuple[int, int, int] = (0, 0, 0)
    rim_width: float = 0.0
    bars: int = 0  # that strike it through
    mirrored: bool = False


def pick(rng, items):
    return items[rng.integers(len(items))]


@cache
def _known(face):
    from matplotlib.ft2font import FT2Font

    return {chr(code) for code in FT2Font(str(font(face, 9).path)).get_charmap()}


@cache
def _symbols():
    every = (chr(code) for first, last in BLOCKS for code in range(first, last + 1))
    known = [each for each in every if each in _known(SYMBOL_FACES[0])]
    return [
        each for each in known if min((glyph := _glyph(each, SYMBOL_FACES[0], 0)).size) > 0.4 * max(glyph.size) > 12
    ]


@lru_cache(8000)
def _glyph(text, face, weight):
    """The coverage of some text, with strokes that much wider."""
    image = Image.new("L", (90 * len(text) + 60, 150))
    ImageDraw.Draw(image).text((image.width / 2, 75), text, 255, font(face, 80), anchor="mm", stroke_width=weight)
    return image.crop(image.getbbox())


def colour(rng):
    return pick(rng, [(245, 245, 245), (245, 245, 245), (20, 20, 20), vivid(rng), vivid(rng), vivid(rng)])


def ink_on(ground, rng):
    inks = [colour(rng) for _ in range(pick(rng, [0, 6, 6]))] + [(245, 245, 245), (15, 15, 15)]
    return next(ink for ink in inks if abs(np.dot(np.subtract(ink, ground), (0.3, 0.6, 0.1))) > 70)


def word(rng):
    text = pick(rng, WORDS) if rng.random() < 0.5 else "".join(rng.choice(LETTERS, rng.integers(2, 8)))
    return text.upper() if rng.random() < 0.5 else text


def _mark(rng, kind, place, room, ink):
    if kind == "symbol":
        return Mark(pick(rng, _symbols()), SYMBOL_FACES[0], place, room, ink)
    texts = {"number": f"{rng.integers(1, 14)}{pick(rng, '0005')}", "letter": pick(rng, LETTERS), "word": word(rng)}
    return Mark(texts[kind], pick(rng, FACES), place, room, ink)


def _sign(rng, _):
    outline, ground = pick(rng, OUTLINES), colour(rng)
    room, y = {"triangle": (0.36, 0.63), "yield": (0.33, 0.37), "diamond": (0.42, 0.5)}.get(outline, (0.58, 0.5))
    room, ink, kind = room * rng.uniform(0.8, 1.15), ink_on(ground, rng), pick(rng, ["symbol", "symbol", "number"])
    places = [0.5] if rng.random() < 0.8 else [0.5 - room / 3.6, 0.5 + room / 3.6]
    marks = tuple(_mark(rng, kind, (x, y), (room / len(places), room), ink) for x in places)
    aspect = np.exp(rng.normal(0, 0.3)) if outline == "plate" else 1.14 if outline in ("triangle", "yield") else 1
    width = pick(rng, [0, 0.025, rng.uniform(0.07, 0.13), rng.uniform(0.07, 0.13)])
    return Design(outline, aspect, ground, marks, ink_on(ground, rng), width, pick(rng, [0] * 7 + [1, 4]))


def _tile(rng, _):
    ground, rows = (240, 238, 228) if rng.random() < 0.7 else colour(rng), int(rng.integers(1, 3))
    kinds, room = [pick(rng, ["symbol", "letter"]) for _ in range(rows)], (0.72, 0.8 / rows - 0.04)
    marks = [_mark(rng, x, (0.5, 0.1 + 0.8 * (n + 0.5) / rows), room, ink_on(ground, rng)) for n, x in enumerate(kinds)]
    marks[0] = marks[0]._replace(copies=int(rng.integers(2, 10)) if rows == 1 and rng.random() < 0.6 else 1)
    return Design("plate", rng.uniform(0.65, 1), ground, tuple(marks))


def _placard(rng, _):
    ink = ink_on(ground := colour(rng), rng)
    rows = ("symbol", 0.27, (0.28, 0.28)), ("word", 0.54, (0.62, 0.13)), ("letter", 0.82, (0.1, 0.1))
    return Design("diamond", 1, ground, tuple(_mark(rng, x, (0.5, y), room, ink) for x, y, room in rows), ink, 0.012)


def _pack(rng, data):
    plain = colour(rng)
    share, rows = rng.uniform(0, 0.8), np.sort(rng.uniform(0.12, 0.88, rng.integers(2, 5)))
    photo = unrelated(data, rng, SIDE, SIDE)[..., rng.permutation(3)]
    ground = Image.fromarray((share * photo + (1 - share) * np.array(plain)).astype(np.uint8))
    marks = (
        _mark(rng, pick(rng, ["word", "word", "symbol"]), (rng.uniform(0.4, 0.6), y), room, ink_on(plain, rng))
        for y, room in zip(rows, rng.uniform((0.4, 0.1), (0.85, 0.4), (4, 2)), strict=False)
    )
    return Design("plate", np.exp(rng.normal(-0.1, 0.4)), ground, tuple(marks))


def _emblem(rng, _):
    if rng.random() < 0.3:
        return Design(None, rng.uniform(1.5, 3), None, (_mark(rng, "word", (0.5, 0.5), (0.95, 0.9), vivid(rng)),))
    solid = Mark(pick(rng, "●●●■▲◆★♥♠♣☁☗✚✦➤⚑"), SYMBOL_FACES[0], (0.5, 0.5), (0.9, 0.9), vivid(rng))
    marks = [solid if rng.random() < 0.6 else _mark(rng, "symbol", (0.5, 0.5), (0.9, 0.9), vivid(rng))]
    for _ in range(rng.integers(3)):
        marks += [_mark(rng, "symbol", rng.uniform(0.35, 0.65, 2), rng.uniform(0.3, 0.65, 2), colour(rng))]
    return Design(None, 1, None, tuple(marks))


def _icon(rng, _):
    kind = pick(rng, ["symbol"] * 5 + ["frame", "word"])
    if kind == "word":
        return Design(None, rng.uniform(1.5, 3), None, (_mark(rng, "word", (0.5, 0.5), (0.95, 0.9), (0, 0, 0)),))
    frame = [Mark(pick(rng, "○□▢△◇"), SYMBOL_FACES[0], (0.5, 0.5), (0.9, 0.9), (0, 0, 0))] * (kind == "frame")
    return Design(None, 1, None, (*frame, _mark(rng, "symbol", (0.5, 0.5), (0.9 - 0.45 * len(frame),) * 2, (0, 0, 0))))


STYLES = {"sign": _sign, "tile": _tile, "placard": _placard, "pack": _pack, "emblem": _emblem, "icon": _icon}


def relative(design, rng):
    """With one mark changed or gone, or the same marks on another outline."""
    chance, marks, at = rng.random(), list(design.marks), int(rng.integers(len(design.marks)))
    mark = marks[at]
    if chance < 0.1 and design.outline and design.rim_width:
        return design._replace(outline=pick(rng, ["plate", pick(rng, OUTLINES)]))
    if chance < 0.16:
        return design._replace(mirrored=not design.mirrored)
    if chance < 0.22 and design.outline:
        marks[at] = mark._replace(text="" if mark.text else "+")
    elif mark.copies > 1:
        marks[at] = mark._replace(copies=int(rng.integers(2, 10)))
    elif mark.text.isascii() and mark.text:
        letter = int(rng.integers(len(mark.text)))
        other = pick(rng, "0123456789" if mark.text.isdigit() else LETTERS)
        changed = mark.text[:letter] + other + mark.text[letter + 1 :]
        marks[at] = mark._replace(text=word(rng) if len(mark.text) > 3 else changed)
    else:
        marks[at] = mark._replace(text=pick(rng, _symbols()), face=SYMBOL_FACES[0])
    return design._replace(marks=tuple(marks))


def _shape(outline, size, inset):
    """The coverage of an outline that fills `size`, drawn in from its edge by a share of its side."""
    if outline == "plate":
        by, image = inset * min(size), Image.new("L", size)
        ImageDraw.Draw(image).rounded_rectangle((by, by, size[0] - 1 - by, size[1] - 1 - by), 6, 255)
        return image
    corners, turn = POLYGONS[outline]
    angles = np.radians(turn + 360 * (np.arange(corners) + 0.5) / corners)
    points = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    inner = points * (1 - inset * np.ptp(points[:, 0]) / np.cos(np.pi / corners))
    image, scaled = Image.new("L", size), (inner - points.min(axis=0)) / np.ptp(points, axis=0) * size
    ImageDraw.Draw(image).polygon(scaled.ravel().tolist(), 255)
    return image


def drawn(design, rng, freedom=0.0):
    """As RGBA. A maker with a `freedom` of 1 takes other typefaces, weights, sizes, places and shades."""

    def shade(ink):
        return tuple(np.add(ink, rng.normal(0, 16 * freedom * (np.ptp(ink) > 0), 3)).clip(0, 255).astype(int).tolist())

    size = round(SIDE * min(design.aspect, 1)), round(SIDE / max(design.aspect, 1))
    image = Image.new("RGB", size, shade(design.rim if design.outline else design.marks[0].ink))
    alpha = Image.new("L", size)
    if design.outline:
        ground = shade(design.ground) if isinstance(design.ground, tuple) else design.ground.resize(size)
        image.paste(ground, (0, 0), _shape(design.outline, size, design.rim_width * np.exp(rng.normal(0, freedom / 5))))
    swaps, weight = rng.random() < freedom, int(freedom * rng.uniform(0, 4))
    for mark in (each for each in design.marks if each.text):
        faces = FACES if mark.text.isascii() else [face for face in SYMBOL_FACES if mark.text in _known(face)]
        glyph = _glyph(mark.text, pick(rng, faces) if swaps else mark.face, weight)
        columns = int(mark.copies**0.5)
        cell = np.multiply(mark.room, size) / (columns, -(-mark.copies // columns))
        usual = np.array(_glyph(mark.text, mark.face, 0).size)
        sides = np.minimum(usual * (cell / usual).min() * 1.25, cell) * (0.88 if mark.copies > 1 else 1)
        glyph = glyph.resize((sides * np.exp(rng.normal(0, 0.08 * freedom, 2))).clip(2).astype(int).tolist())
        first = (mark.place + rng.normal(0, 0.022 * freedom, 2) - np.divide(mark.room, 2)) * size
        ink = shade(mark.ink)
        for copy in range(mark.copies):
            at = (first + cell * np.add(divmod(copy, columns)[::-1], 0.5) - np.divide(glyph.size, 2)).astype(int)
            image.paste(ink, at.tolist(), glyph)
            alpha.paste(255, at.tolist(), glyph)
    for bar in 9 * (np.arange(design.bars) - (design.bars - 1) / 2):
        ends = size[0] + bar, 0, bar, size[1]
        ImageDraw.Draw(image).line(ends, design.rim, 12 // design.bars)
    image.putalpha(_shape(design.outline, size, 0) if design.outline else alpha)
    image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if design.mirrored else image
    return image.crop(image.getbbox())


def _redrawn(image, rng, freedom=0.0):
    """A finished drawing, which another maker prints a little bolder or thinner."""
    if rng.random() < 0.7 * freedom:
        return Image.blend(image, image.filter(pick(rng, [ImageFilter.MaxFilter, ImageFilter.MinFilter])(3)), 0.8)
    return image


@lru_cache(500)
def _file(path):
    with Image.open(path) as file:
        image = file.convert("RGBA")
    image = image.crop(image.getbbox())
    image.thumbnail((SIDE, SIDE))
    return image


def _thumbnail(image):
    flat = Image.alpha_composite(Image.new("RGBA", image.size, (128, 128, 128)), image).convert("RGB")
    return np.asarray(flat.resize((14, 14), Image.Resampling.BOX), int)


def invented(style, rng, data: Path, count):
    """Up to `count` objects that all look different. Each is a call `(rng, freedom)` that draws it."""
    if style == "official":
        paths = sorted((data / "signs" / "catalogue").glob("*.png"))
        numbers = (rng.integers(len(paths)) + rng.permutation(pick(rng, [2 * count, len(paths)]))[:count]) % len(paths)
        makers = [partial(_redrawn, _file(paths[number])) for number in numbers]
    else:
        founders = pick(rng, [2, 4, 8] if style in ("sign", "tile") else [count // 3, count // 2, count - 4])
        designs = [STYLES[style](rng, data) for _ in range(founders)]
        while len(designs) < count:
            designs.append(relative(designs[rng.integers(founders if rng.random() < 0.7 else len(designs))], rng))
        makers = [partial(drawn, design) for design in designs]
        if style == "icon":
            makers[-10:] = [partial(_redrawn, x) for x in (*controls(rng), *(strokes(rng) for _ in range(5)))]
    kept = []
    for maker in (makers[at] for at in rng.permutation(len(makers))):
        small = _thumbnail(maker(rng))
        if all(np.abs(small - other).max() > 55 for _, other in kept):
            kept.append((maker, small))
    return [maker for maker, _ in kept]
