"""The 43 warning signs.

Coordinates are those of a sharp triangle of side 100 with its apex at the origin. Pictograms lie from y = 32 to 75.
"""

import numpy as np

from sample_data.shapes import (
    RED,
    WHITE,
    arc,
    arrow,
    box,
    curve,
    disc,
    flipped,
    limb,
    line,
    moved,
    paint,
    paired,
    polygon,
)

SIZE = (128, 113)
FRAME = (-46.34, 5, 46.34, 86.6)  # the plate, whose corners are rounded
YELLOW, GREY, PALE = (250, 205, 30), (193, 193, 193), (219, 219, 219)
ON_YELLOW = {"road-works", "road-narrows", "road-narrows-left", "road-narrows-right", "uneven-road", "loose-chippings"}


def plate(ground):
    outline = limb(10, 0, 10, 41.34, 81.6, -41.34, 81.6, 0, 10, colour=RED)
    return outline + polygon(0, 19, 33.5, 77.1, -33.5, 77.1, colour=ground)


def sign(name):
    """The shapes of one sign."""
    return plate(YELLOW if name in ON_YELLOW else WHITE) + PICTOGRAMS[name]


def drawing(name):
    return paint(sign(name), SIZE, FRAME)


def _each(figure, values):
    return [shape for value in values for shape in figure(value)]


def _around(figure, count, y):
    return _each(lambda turn: moved(figure, 0, y, turn=turn), range(0, 360, 360 // count))


def _ground(height):
    """A road's profile, from its height above y = 73 as a function of x."""
    x = np.linspace(-24, 24, 97)
    return polygon(24, 73, -24, 73, *np.c_[x, 73 - height(x)].ravel())


def _hump(x, centre, half_width):
    return np.cos(np.clip((x - centre) / half_width, -1, 1) * np.pi / 2) ** 2


# Figures stand on y = 0.
WALKER = disc(-1, -33, 3.2) + limb(6, 0, -26, 1, -17) + limb(3.6, 0, -16, -4, -9, -7, -1.5)
WALKER += limb(3.6, 2, -16, 4, -8, 9, -2) + limb(2.6, -1, -27, -5, -21, -9, -18) + limb(2.6, 2, -27, 7, -23, 8, -17)
CAR = paired(box(0, -10, 11, -3.5) + box(6, -4, 10, 0) + line(1.8, 9, -9, 6.5, -17, 0, -17) + disc(7, -7, 1.6, WHITE))

DANGER = polygon(-3.8, 39, 3.8, 39, 2, 62, -2, 62) + disc(0, 39, 3.8) + disc(0, 70, 3.8)
MAIN_ROAD = polygon(0, 35, 5.5, 43, 5.5, 74, 0, 70, -5.5, 74, -5.5, 43)
SIDE_ROAD = box(0, 55, 16, 60)
BEND = arrow(curve(6, -7, 74, -7, 55, 4, 50), 1.9)
DOUBLE_BEND = arrow(curve(5, -9, 74, -9, 60, -6, 57, 4, 64, 7, 60, 5, 53, 3, 47), 2)
KERB, NARROWING = line(4.5, 7, 74, 7, 42), line(4.5, 12, 74, 12, 63, 5, 54, 5, 41)
MERGE = line(4.5, 17, 73, 15, 66, 2, 55)
PICKET = polygon(0, 52, 1.8, 55, 1.8, 74, -1.8, 74, -1.8, 55)
SLOPE = polygon(-26, 74, 26, 74, 18, 55)
TEN_PERCENT = line(1.7, -12, -2, -9.5, -4.5, -9.5, 4.5) + curve(1.7, -3, -4, 0, -4, 0, 4, -6, 4, -6, -4, -3, -4)
TEN_PERCENT += line(1.2, 3.5, 4.5, 9.5, -4.5) + arc(1.1, 3.8, -2.6, 1.6) + arc(1.1, 9.2, 2.6, 1.6)

PICTOGRAMS = {
    # Like the paper's set, this one has near twins: the next two only add light marks to the first.
    "danger": DANGER,
    "soft-verges": DANGER + paired(polygon(9.5, 72, 9.5, 31.5, 29.8, 72, colour=GREY)),
    "fog": polygon(-18.5, 50, 18.5, 50, 31.4, 73, -31.4, 73, colour=PALE) + DANGER,
    "bend-left": flipped(BEND),
    "bend-right": BEND,
    "double-bend-left": flipped(DOUBLE_BEND),
    "double-bend-right": DOUBLE_BEND,
    "road-narrows": paired(NARROWING),
    "road-narrows-left": flipped(NARROWING) + KERB,
    "road-narrows-right": NARROWING + flipped(KERB),
    "crossroads": paired(line(5.5, -12, 48, 12, 72)),
    "priority-junction": MAIN_ROAD + paired(SIDE_ROAD),
    "side-road-left": MAIN_ROAD + flipped(SIDE_ROAD),
    "side-road-right": MAIN_ROAD + SIDE_ROAD,
    "merge-left": MAIN_ROAD + flipped(MERGE),
    "merge-right": MAIN_ROAD + MERGE,
    "t-junction": box(-14, 48, 14, 55) + box(-4, 50, 4, 74),
    "fork": paired(line(6, 0, 74, 0, 60, 10, 47)),
    "roundabout": _around(arrow(arc(4, 0, 0, 12.5, 80, 10), 2.2), 3, 58),
    "two-way-traffic": arrow(line(4, 6.5, 74, 6.5, 52)) + arrow(line(4, -6.5, 45, -6.5, 67)),
    "traffic-lights": disc(0, 42, 5.6, RED) + disc(0, 55, 5.6, (245, 175, 0)) + disc(0, 68, 5.6, (0, 140, 70)),
    "hump": _ground(lambda x: 4 + 11 * _hump(x, 0, 17)),
    "dip": _ground(lambda x: 11 - 8 * _hump(x, 0, 18)),
    "uneven-road": _ground(lambda x: 4 + 9 * _hump(abs(x), 11, 10)),
    "steep-ascent": SLOPE + moved(TEN_PERCENT, 0, 54, turn=-23),
    "steep-descent": flipped(SLOPE) + moved(TEN_PERCENT, 1, 54, turn=23),
    "pedestrians": moved(WALKER, 0, 74, 1.05),
    "children": moved(WALKER, 6, 74, 0.9) + moved(WALKER, -11, 74, 0.68),
    "pedestrian-crossing": moved(WALKER, 0, 67, 0.85)
    + _each(lambda x: polygon(x - 2.5, 68, x + 2.5, 68, x * 1.2 + 3, 75, x * 1.2 - 3, 75), range(-18, 19, 9)),
    "road-works": moved(WALKER, -4, 73, 0.92, 16) + line(1.6, -9, 53, 13, 67) + polygon(7, 74, 13, 65, 18, 62, 26, 74),
    "cyclists": paired(arc(2, 12, 66, 7.5))
    + line(2, -12, 66, -6, 50, -1, 50)
    + line(2, -7.5, 55, 1, 66, 12, 66, 6, 55, -7.5, 55)
    + line(2, 1, 66, 7, 52)
    + limb(2.4, 4.5, 51.5, 9.5, 51.5),
    "slippery-road": moved(CAR, 0, 58, 0.9, 10)
    + _each(lambda x: curve(2.2, x, 61, x - 9, 64, x + 6, 69, x - 7, 74), (-6, 10)),
    "loose-chippings": moved(CAR, -6, 71, 1.05)
    + box(-25, 72, 25, 74.5)
    + _each(lambda at: disc(*at, 1.8), [(10, 68), (15, 65), (21, 67), (11, 61), (17, 59), (12, 54)]),
    "ice": _around(line(2.2, 0, 0, 0, -16) + line(1.8, -4.5, -13.5, 0, -8.5, 4.5, -13.5), 6, 58),
    "level-crossing": _each(lambda x: moved(PICKET, x), range(-14, 15, 7))
    + box(-19, 59, 19, 61.5)
    + box(-19, 67, 19, 69.5),
    "steam-train": box(-15, 57, 14, 67)
    + box(5, 49, 15, 60)
    + box(7.5, 51.5, 12.5, 56, WHITE)
    + polygon(-13, 50, -7, 50, -8.5, 58, -11.5, 58)
    + curve(3, -9, 48, -5, 42, 1, 45, 6, 41)
    + polygon(-15, 64, -21, 72, -14, 72)
    + _each(lambda x: disc(x, 70, 4), (-8, 1, 10)),
    "low-aircraft": paired(polygon(0, 48, 19, 60, 19, 63.5, 0, 57) + polygon(0, 67, 8, 72, 8, 74.5, 0, 72))
    + limb(5, 0, 41, 0, 68),
    "tunnel": polygon(-17, 74, -17, 56, -9, 47, 9, 47, 17, 56, 17, 74)
    + disc(0, 63, 9, WHITE)
    + box(-9, 63, 9, 75, WHITE),
    "falling-rocks": polygon(3, 74, 6, 63, 3, 56, 5, 48, 2, 36, 26, 74)
    + _each(
        lambda at: moved(polygon(-3, -2, 1, -3, 3, 0, 1, 3, -3, 2), *at),
        [(-4, 47, 0.8), (-9, 56, 1.1, 40), (-3, 64, 0.9), (-15, 70, 1.4, 80)],
    ),
    "wild-animals": limb(7.5, -5, 60, 9, 62)
    + limb(3.6, -6, 59, -9, 51, -14, 53)
    + limb(2, -7, 61, -15, 62, -16, 68)
    + limb(2.4, 10, 63, 14, 69, 22, 73)
    + limb(2, 8, 64, 9, 70, 15, 74)
    + line(1.3, -9, 51, -6, 45, 0, 41)
    + line(1.3, -6, 45, -6.5, 40)
    + line(1.3, -7, 47, 0, 46),
    "cattle": box(-11, 54, 14, 66)
    + limb(5.5, -10, 57, -15, 55.5, -17.5, 59)
    + line(1.2, -14, 54, -13, 49)
    + curve(1.2, 13, 55, 17, 56, 17, 67)
    + _each(lambda x: line(2.4, x, 64, x, 74), (-9.8, -5.5, 8.5, 12.8)),
    "side-wind": line(2, -11, 47, -11, 75)
    + polygon(-9, 47, 17, 58, 16, 62, -9, 58)
    + line(3, 0, 49, -1.5, 61, colour=WHITE)
    + line(3, 9, 53, 7.5, 63, colour=WHITE),
    "overhead-cable": arrow(line(3.8, 4, 38, -5, 55, 6, 52, -1, 66), 2.6),
}
