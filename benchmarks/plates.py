"""Catalogues of coloured plates, drawn by one maker and photographed from others, for calibration.

Makers keep a plate's colours, symbol and words, but lay them out as they please. The layout may be another plate's.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from benchmarks.lettering import FACES
from benchmarks.screens import SYMBOLS, WORDS, font, symbol

SIDE = 240


def _shade(colour, rng):
    hue, saturation, value = np.add(colour, rng.normal(0, (7, 7, 7)) * (1, colour[1] > 0, 1))
    return ImageColor.getrgb(f"hsv({int(hue) % 360},{int(saturation.clip(0, 100))}%,{int(value.clip(0, 100))}%)")


def _plate(outline, colours, letter, word, rng):
    upper, lower = (_shade(colour, rng) for colour in colours)
    ink, plate = "white" if np.dot(lower, (0.3, 0.6, 0.1)) < 120 else "black", Image.new("RGBA", (SIDE, SIDE), upper)
    pen, middle = ImageDraw.Draw(plate), SIDE / 2
    pen.rectangle((0, middle, SIDE, SIDE), upper if colours[0] == colours[1] else lower)
    mark = symbol(letter, ink)
    mark.thumbnail((SIDE * rng.uniform(0.2, 0.3),) * 2)
    plate.alpha_composite(mark, (int(middle - mark.width / 2), int(SIDE * rng.uniform(0.24, 0.32) - mark.height / 2)))
    face = font(rng.choice(FACES), int(SIDE * rng.uniform(0.08, 0.15)))
    pen.text((middle, SIDE * rng.uniform(0.5, 0.62)), word.upper(), ink, face, anchor="mm")
    pen.regular_polygon((middle, middle, middle * rng.uniform(0.88, 0.96)), *outline, outline=ink, width=2)
    ImageDraw.Draw(shape := Image.new("L", plate.size)).regular_polygon((middle, middle, middle), *outline, fill=255)
    plate.putalpha(shape)
    return plate.crop(plate.getbbox())


def plated(folder: Path, seed: int, count=8, makers=5):
    """The same `count` labels by several makers, as drawings in `folder`."""
    rng = np.random.default_rng(seed)
    hues = rng.uniform(0, 360) + 72 * np.arange(5) + rng.normal(0, 10, 5)
    palette = [(hue, rng.uniform(65, 100), rng.uniform(45, 95)) for hue in hues] + [(0, 0, 95)]
    pairs = [(each, each) for each in palette] + list(zip(palette, palette[2:], strict=False))
    outline, letters, words = (
        ((4, 0), (4, 45), (40, 0))[seed % 3],
        rng.permutation(list(SYMBOLS)),
        rng.permutation(WORDS),
    )
    sets = [{str(label): folder / f"{maker}-{label}.png" for label in range(count)} for maker in range(makers)]
    for paths in sets:
        for path, *design in zip(paths.values(), pairs, letters, words, strict=False):
            _plate(outline, *design, rng).save(path)
    return sets
