"""Catalogues of lettered tiles, drawn in one typeface and photographed in others.

Real tiles, signs and logos are seldom by the hand that made their drawing, and few real catalogues show by how much.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

FACES = [
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSerif",
    "DejaVuSerif-Bold",
    "DejaVuSansMono-Bold",
    "STIXGeneral",
    "STIXGeneralBol",
    "cmss10",
    "cmb10",
    "cmtt10",
]
LETTERS = "ABDEFGHKMNPRSTWXZ234578aegkmx&%#?"
INKS = (20, 20, 20), (170, 30, 30), (20, 110, 50), (30, 50, 160)
SIZE = 120, 160


def _tile(text, inks, face, rng):
    from matplotlib import get_data_path

    font, tile = ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", f"{face}.ttf"), 90), Image.new("RGBA", SIZE)
    ImageDraw.Draw(tile).rounded_rectangle((0, 0, *SIZE), 14, (240, 238, 230))
    for row, (letter, ink) in enumerate(zip(text, inks, strict=True)):
        shape = Image.new("L", (200, 200))
        ImageDraw.Draw(shape).text((100, 100), letter, 255, font, anchor="mm", stroke_width=int(rng.integers(3)))
        width, height = (np.array([76, 124 / len(text) - 6]) * rng.uniform(0.85, 1.1, 2)).astype(int).tolist()
        x, y = (
            np.array([60 - width / 2, 18 + 124 * (row + 0.5) / len(text) - height / 2]) + rng.normal(0, 2, 2)
        ).astype(int)
        tile.paste(ink, (int(x), int(y)), shape.crop(shape.getbbox()).resize((width, height)))
    return tile


def lettered(folder: Path, seed: int, count=36, hands=4):
    """The same `count` labels by several hands, as drawings in `folder`. Half of them share their second letter."""
    rng = np.random.default_rng(seed)
    shared, inks = rng.choice(list(LETTERS)), rng.integers(len(INKS), size=(count, 2))
    texts = [rng.choice(list(LETTERS), 1 + number % 3 // 2).tolist() for number in range(count)]
    inks[::2], texts[::2] = inks[0], [[text[0], shared] for text in texts[::2]]
    labels = {"".join(text).encode().hex(): (text, ink) for text, ink in zip(texts, inks, strict=True)}
    sets = []
    for face in rng.choice(FACES, hands, replace=False):
        sets.append({label: folder / f"{face}-{label}.png" for label in labels})
        for label, (text, ink) in labels.items():
            shades = [INKS[each if rng.random() < 0.85 else 0] for each in ink[: len(text)]]
            _tile(text, shades, face, rng).save(sets[-1][label])
    return sets
