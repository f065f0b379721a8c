"""Simulated photos: the paper's five test images, and a street scene."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from sample_data.shapes import BLACK, WHITE, box, curve, disc, limb, line, moved, paint, paired, polygon
from sample_data.signs import CAR, FRAME, sign

LABEL = "danger"  # of p1 to p5
SIZE = (120, 106)
BLUR = 0.5  # pixels
BLUE, AZURE, PAINT, STEEL = (0, 15, 225), (20, 110, 235), (200, 0, 15), (125, 130, 135)

# In the signs' coordinates. The patches and the lettering lie on the marks of "soft-verges" and "fog". Both
# are darker than those marks, which fools least squares, and leave most of them bare, which tells a robust fit.
PATCHES = paired(box(14, 58, 20.5, 66.5, BLUE))
_N = limb(1.8, -2.3, 4.4, -2.3, -4.4, 2.3, 4.4, 2.3, -4.4, colour=PAINT)
_O = curve(1.8, 0, -4.4, 2.6, -4.4, 2.6, 4.4, -2.6, 4.4, -2.6, -4.4, 0, -4.4, colour=PAINT)
_G = curve(1.8, 2.6, -4, -2.6, -5, -2.6, 4.4, 2.6, 4.4, 2.6, 0, colour=PAINT) + line(
    1.6, 0, 0.5, 3.5, 0.5, colour=PAINT
)
LETTERING = moved(_N, -18.4, 63) + moved(_O, -10.3, 63) + moved(_G, 10.3, 63) + moved(_O, 18.4, 63)
_LARGE = (-27, 27, 0, 24, 2, 53, -25, 56)
OCCLUSIONS = {"p1": [], "p2": PATCHES, "p3": LETTERING, "p4": polygon(*_LARGE, colour=AZURE), "p5": polygon(*_LARGE)}

SCENE_SIZE = (960, 600)
# Label, apex x and y, pixels a unit, tilt in degrees, and the y where the pole meets the ground.
SCENE_SIGNS = [
    ("bend-right", 812, 150, 1.1, 1.5, 560),
    ("slippery-road", 810, 248, 1.0, 0.5, 560),
    ("road-works", 150, 275, 0.78, -2, 505),
    ("pedestrian-crossing", 598, 292, 0.44, 0, 410),
]


def paper_photos():
    """p1 to p5 by name: one sign before leaves, about a pixel and a degree off its drawing, with the same noise."""
    leaves = box(-50, 0, 50, 90, (150, 175, 205)) + _foliage(np.random.default_rng(1), 0, 40, 55, 500, 3)
    photos = {}
    for name, occlusion in OCCLUSIONS.items():
        # A shade too large, so more white: that offsets the occluders' bias on the paper's normalisation.
        posed = moved(moved(sign(LABEL) + occlusion, 0, -58), 0.5, 58.2, 1.022, 1)
        photos[name] = _photograph(paint(leaves + posed, SIZE, FRAME))
    return photos


def scene():
    """The picture, and the label and box of each sign in it."""
    rng = np.random.default_rng(2)
    figure, boxes = _street(rng), []
    for _, x, y, scale, _, foot in SCENE_SIGNS:
        figure += line(5 * scale, x, y + 20 * scale, x, foot, colour=STEEL)
    for label, x, y, scale, tilt, _ in SCENE_SIGNS:
        posed = moved(sign(label), x, y, scale, tilt)
        figure += posed
        boxes.append((label, *paint(posed, SCENE_SIZE).getbbox()))
    branch = curve(3, 60, 400, 90, 345, 135, 332, colour=(70, 50, 35)) + _foliage(rng, 128, 330, 12, 45, 3.5)
    return _photograph(paint(figure + branch, SCENE_SIZE)), boxes


def _street(rng):
    figure = []
    for y in range(0, 380, 5):
        figure += box(0, y, 960, y + 6, (120 + y // 4, 165 + y // 6, 225 + y // 20))
    figure += curve(0, -200, 400, 100, 270, 420, 370, 700, 290, 1200, 400, colour=(120, 145, 140))
    figure += box(0, 370, 960, 600, (105, 135, 75))
    figure += polygon(440, 370, 530, 370, 960, 580, 960, 600, -60, 600, colour=(170, 165, 155))
    figure += polygon(458, 370, 512, 370, 790, 600, 110, 600, colour=(85, 87, 92))
    for y in (380, 400, 435, 495, 580):
        size = (y - 352) / 230
        figure += moved(polygon(-6, 0, 6, 0, 0, 50, -14, 50, colour=WHITE), 488 - 36 * size, y, size)
    for x, y, scale, wall in [(350, 385, 0.6, (215, 200, 170)), (240, 405, 1.1, (190, 130, 105))]:
        figure += moved(_house(wall), x, y, scale)
    for x, y, scale, wall in [(660, 392, 0.85, (225, 220, 205)), (880, 440, 1.8, (200, 175, 130))]:
        figure += moved(_house(wall), x, y, scale)
    for x, y, radius in [(420, 380, 20), (570, 382, 26), (745, 425, 52), (55, 490, 105)]:
        figure += line(radius / 6, x, y, x, y - 2 * radius, colour=(70, 50, 35))
        figure += _foliage(rng, x, y - 1.9 * radius, radius, 600, radius / 9)
    body = [shape._replace(colour=(35, 60, 110) if shape.colour == BLACK else (220, 40, 30)) for shape in CAR]
    return figure + moved(body + paired(box(6, -3.5, 10, 0)), 545, 455, 3.2)


def _house(wall):
    figure = box(-50, -105, 50, 0, wall) + polygon(-56, -105, -38, -138, 38, -138, 56, -105, colour=(130, 65, 50))
    for x in (-38, -8, 22):
        for y in (-92, -48):
            figure += box(x - 2, y - 2, x + 18, y + 26, WHITE) + box(x, y, x + 16, y + 24, (55, 70, 90))
    return figure


def _foliage(rng, x, y, radius, count, leaf):
    places = complex(x, y) + radius * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
    colours = np.outer(rng.uniform(0.35, 1.3, count), (85, 130, 55)) + rng.uniform(0, 25, (count, 3))
    return [
        disc(place.real, place.imag, leaf * rng.uniform(0.5, 1.3), tuple(map(int, colour)))[0]
        for place, colour in zip(places, colours, strict=True)
    ]


def _photograph(picture):
    """What a camera adds: blur (in linear light, so white spreads), light that falls off to one side, haze, noise."""
    linear = np.asarray(picture.convert("RGB"), float) ** 2.2
    values = gaussian_filter(linear, (BLUR, BLUR, 0)) ** (1 / 2.2)
    light = np.linspace(0.9, 0.88, picture.width)[:, None] * (1, 1, 0.99)
    noise = np.random.default_rng(3).normal(0, 2, values.shape)
    return Image.fromarray(np.rint(values * light + 10 + noise).clip(0, 255).astype(np.uint8))
