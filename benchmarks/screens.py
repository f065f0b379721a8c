"""Composed screens, buttons and keys for calibration. None of them uses a catalogue that is reported on."""

import io
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from benchmarks.lettering import FACES
from benchmarks.protocols import Case

SYMBOLS = "☀☁☂★☆☎☏☐☑☕☘☝☢☣☮☯☹☺♔♕♖♘♚♜♞♠♡♣♤♥♦♨♩♫♲♻♿⚐⚑⚒⚓⚔⚖⚗⚙⚛⚠⚡✂✆✇✈✉✎✐✔✚✦✪✿❄❖➔➤⌂⌘⌨⏏▲▶◀◆⇦⇧⇪↺⊕⊞⊠☰"
_WORDS = """Open Save Close Apply Cancel Delete Submit Search Export Import Print Share Reply Next Back Done Edit View
Copy Paste Undo Redo Login Logout Start Stop Pause Upload Update Option Output Queue Board Model Goods Date 2048 0.95
(beta) Photo Tools Format Window Account Profile About Accept Reject Select Remove Rename Order Number OK No Yes"""
WORDS = _WORDS.split()


@cache
def font(face, size):
    from matplotlib import get_data_path

    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", f"{face}.ttf"), size)


def vivid(rng):
    return ImageColor.getrgb(f"hsv({rng.integers(360)},{rng.integers(50, 95)}%,{rng.integers(60, 98)}%)")


def symbol(letter, ink):
    image = Image.new("RGBA", (200, 200))
    ImageDraw.Draw(image).text((100, 100), letter, ink, font("DejaVuSans", 120), anchor="mm")
    return image.crop(image.getbbox())


def _shape(rng):
    image = Image.new("RGBA", (128, 128))
    ImageDraw.Draw(image).regular_polygon((64, 64, 63), int(rng.choice([3, 5, 40, 40])), 0, vivid(rng))
    return image.crop(image.getbbox())


def strokes(rng):
    """A plain icon of a few lines and arcs, from hairlines to bars. These are the likeliest to be seen in letters."""
    image, width = Image.new("RGBA", (160, 160)), round(5 * 6 ** rng.random())
    pen, (x, y) = ImageDraw.Draw(image), rng.integers(25, 56, 2).tolist()
    lines = [(80 + side * x, 80 - y, 80 + side * x, 80 + y) for side in (-1, 0, 1)]
    lines += [(80 - x, 80 + side * y, 80 + x, 80 + side * y) for side in (-1, 0, 1)]
    lines += [(80 - x, 80 - side * y, 80 + x, 80 + side * y) for side in (-1, 1)]
    for number in rng.choice(len(lines) + 2, rng.integers(2, 4), replace=False):
        if number < len(lines):
            pen.line(lines[number], "black", width)
        else:
            start = int(rng.choice([0, 90, 180, 270]))
            pen.arc((80 - x, 80 - y, 80 + x, 80 + y), start, start + int(rng.choice([180, 360])), "black", width)
    return image.crop(image.getbbox())


def controls(rng):
    """The plainest icons, which most sets have: two bars, three bars, a plus, a cross and a chevron."""
    (x, y), width = rng.integers((18, 38), (34, 60)).tolist(), round(6 * 6 ** rng.random())
    width, images = min(width, round(1.3 * x)), []
    for lines in (
        [(-x, -y, -x, y), (x, -y, x, y)],
        [(-y, row, y, row) for row in (-1.5 * x, 0, 1.5 * x)],
        [(-y, 0, y, 0), (0, -y, 0, y)],
        [(-y, -y, y, y), (-y, y, y, -y)],
        [(-x, -y, x, 0), (x, 0, -x, y)],
    ):
        pen, rounded = ImageDraw.Draw(image := Image.new("RGBA", (160, 160))), rng.random() < 0.5
        for line in np.add(lines, 80).tolist():
            pen.line(line, "black", width)
            for end in (line[:2], line[2:]) * rounded:
                pen.circle(end, width / 2, "black")
        images.append(image.crop(image.getbbox()))
    return images


def theme(rng):
    """A ground and an ink."""
    light, dark = (
        tuple((rng.integers(low, high) + rng.integers(6, size=3)).tolist()) for low, high in ((225, 250), (5, 55))
    )
    return (light, dark) if rng.random() < 0.5 else (dark, light)


def screens(draw, count, pictures):
    """Drawings by label, and screens of them among text: each as pixels and a list of (label, box).

    They are symbols and strokes in one ink, coloured symbols and shapes, and some of the `pictures`.
    """
    rng = np.random.default_rng(draw)
    letters, stencils = rng.choice(list(SYMBOLS), rng.choice([6, 20, 40]), replace=False), draw % 2 == 0
    drawings = {str(n): symbol(letter, "black" if stencils else vivid(rng)) for n, letter in enumerate(letters)}
    if draw % 4 == 0:
        drawings = dict(list(drawings.items())[:8]) | {f"control {n}": x for n, x in enumerate(controls(rng))}
    elif stencils:
        drawings |= {f"strokes {n}": strokes(rng) for n in range(8)}
    elif draw % 4 == 1:
        drawings |= {f"shape {n}": _shape(rng) for n in range(3)}
    else:
        drawings = {str(n): Image.open(path).convert("RGBA") for n, path in enumerate(rng.choice(pictures, 12, False))}
    return drawings, [_screen(drawings, stencils, rng) for _ in range(count)]


def _screen(drawings, stencils, rng):
    (ground, ink), face, objects = theme(rng), rng.choice(FACES), []
    draw = ImageDraw.Draw(screen := Image.new("RGB", (640, 400), ground))
    for place in range(12):
        icon = drawings[label := str(rng.choice(list(drawings)))]
        zoom, x, y = 12 * 4 ** rng.random() / max(icon.size), 16 + 155 * (place % 4), 14 + 66 * (place // 4)
        icon = icon.resize(
            (max(round(zoom * icon.width), 5), max(round(zoom * icon.height), 5)), Image.Resampling.LANCZOS
        )
        if rng.random() < 0.25:
            draw.rounded_rectangle((x - 7, y - 6, x + 135, y + icon.height + 6), 5, outline=(128, 128, 128))
        screen.paste(ink if stencils else icon, (x, y), icon)
        objects.append((label, (x, y, x + icon.width, y + icon.height)))
        at = x + icon.width + int(rng.integers(5, 14)), y + icon.height // 2
        draw.text(at, rng.choice(WORDS), ink, font(face, int(rng.integers(11, 20))), anchor="lm")
    for y, size in ((215, 14), (240, 22), (275, 32), (325, 48)):
        face, colour = (
            font(rng.choice(FACES), round(size * rng.uniform(0.8, 1.2))),
            ink if rng.random() < 0.75 else vivid(rng),
        )
        draw.text((10, y), " ".join(rng.choice(WORDS, 14)), colour, face)
    return np.asarray(screen), objects


def pages(draw, count):
    """Plain icons by label, and pages of text without any. From afar, its lines are bars."""
    rng, found = np.random.default_rng(draw), []
    for _ in range(count):
        (ground, ink), face, size = theme(rng), rng.choice(FACES), int(12 * 3.5 ** rng.random())
        pen, words = ImageDraw.Draw(page := Image.new("RGB", (640, 400), ground)), rng.integers(2, 9)
        spacing, headings = 1.3 * 2.5 ** rng.random(), rng.choice([0, 0.25])
        for y in range(20, 360, round(size * spacing)):
            line = font(face, round(size * np.exp(rng.normal(0, headings))))
            pen.text((16, y), " ".join(rng.choice(WORDS, words + rng.integers(2))), ink, line)
        found.append((np.asarray(page), []))
    return {str(n): x for n, x in enumerate([*controls(rng), *(strokes(rng) for _ in range(4))])}, found


def captioned(draw):
    """Buttons, keys or wordmarks by label; shots of them; shots with other captions; and greyed shots."""
    rng, kind = np.random.default_rng(draw), draw % 4
    texts = list("0123456789AEFJLTirt!") if kind == 1 else WORDS
    texts = [f"{word} {rng.choice(WORDS)}" for word in texts] if kind == 3 else texts
    height, face, fill = int(rng.integers(28, 56)), rng.choice(FACES), vivid(rng) if draw % 3 else (225, 225, 225)
    ink, size = "white" if np.dot(fill, (0.3, 0.6, 0.1)) < 150 else "black", height * rng.uniform(0.35, 0.55)
    width = round(height * rng.uniform(1, 1.6) if kind == 1 else size * (9 if kind == 3 else rng.uniform(5, 9)))

    def button(text, zoom=1.0, fill=fill):
        image = Image.new("RGBA", (round(zoom * width), round(zoom * height)))
        pen = ImageDraw.Draw(image)
        pen.rounded_rectangle((0, 0, image.width - 1, image.height - 1), 6 * zoom, fill)
        pen.text((image.width / 2, image.height / 2), text, ink, font(face, zoom * size), anchor="mm")
        return image

    def shot(text, label, fill=fill):
        zoom = rng.choice([1, 1, 0.8, 1.25, 1.5, 2])
        image = (
            button(text, zoom, fill)
            if rng.random() < 0.5
            else button(text, 1, fill).resize((round(zoom * width), round(zoom * height)))
        )
        screen = Image.new("RGB", (image.width + 40, image.height + 40), theme(rng)[0])
        screen.paste(image, (20, 20), image)
        screen.paste(vivid(rng), (0, 0, 3, 3))
        if rng.random() < 0.25:
            screen.save(content := io.BytesIO(), "JPEG", quality=int(rng.integers(60, 95)))
            screen = Image.open(content)
        box = np.array([20, 20, 20 + image.width, 20 + image.height]) + rng.integers(-2, 3, 4)
        return Case(np.asarray(screen), tuple(box.tolist()), label)

    own, others = np.split(rng.permutation(texts), [rng.choice([1, 6, 12, 12] if kind == 1 else [1, 1, 3, 10])])
    grey = (round(np.dot(fill, (0.3, 0.6, 0.1))),) * 3
    return (
        {text: button(text) for text in own.tolist()},
        [shot(text, text) for text in rng.choice(own, 14).tolist()],
        [shot(text, None) for text in others[:14].tolist()],
        [shot(text, text, grey) for text in rng.choice(own, 4).tolist() if draw % 3],
    )
