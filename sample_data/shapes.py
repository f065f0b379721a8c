"""Flat shapes, and a supersampling painter. Every function returns a list of shapes, so figures are joined with +."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

SUPERSAMPLING = 6  # higher gives smoother edges and takes longer
BLACK, WHITE, RED = (20, 20, 20), (250, 250, 250), (205, 25, 35)


class Shape(NamedTuple):
    points: np.ndarray  # complex: x + iy, with y downward
    width: float  # of the stroke; 0 fills the polygon
    colour: tuple[int, int, int]


def line(width, *xy, colour=BLACK):
    """A stroke with square ends through x, y, x, y, ..."""
    return [Shape(np.array(xy, float).view(complex), width, colour)]


def polygon(*xy, colour=BLACK):
    return line(0, *xy, colour=colour)


def box(x1, y1, x2, y2, colour=BLACK):
    return polygon(x1, y1, x2, y1, x2, y2, x1, y2, colour=colour)


def arc(width, x, y, radius, start=0, end=366, colour=BLACK):
    """A stroke along a circle, clockwise from the right, in degrees."""
    return [Shape(complex(x, y) + radius * np.exp(1j * np.radians(np.linspace(start, end, 62))), width, colour)]


def disc(x, y, radius, colour=BLACK):
    return arc(0, x, y, radius, colour=colour)


def limb(width, *xy, colour=BLACK):
    """A stroke with round ends."""
    return line(width, *xy, colour=colour) + disc(*xy[:2], width / 2, colour) + disc(*xy[-2:], width / 2, colour)


def curve(width, *xy, colour=BLACK):
    """A stroke that rounds off the corners of a line (Chaikin's scheme)."""
    points = np.array(xy, float).view(complex)
    for _ in range(4):
        cuts = np.outer(points[:-1], [0.75, 0.25]) + np.outer(points[1:], [0.25, 0.75])
        points = np.r_[points[0], cuts.ravel(), points[-1]]
    return [Shape(points, width, colour)]


def arrow(stroke, head=2.2):
    """A stroke with a point added to its end, `head` times as wide."""
    points, width, colour = stroke[0]
    along = (points[-1] - points[-2]) / abs(points[-1] - points[-2]) * width * head
    return [*stroke, Shape(points[-1] + along * np.array([0.5j - 0.05, 0.8, -0.5j - 0.05]), 0, colour)]


def moved(figure, x=0, y=0, scale=1, turn=0):
    """Scaled and turned clockwise (in degrees) about the origin, then shifted."""
    factor = scale * np.exp(1j * np.radians(turn))
    return [Shape(points * factor + complex(x, y), width * scale, colour) for points, width, colour in figure]


def flipped(figure):
    return [shape._replace(points=-shape.points.conj()) for shape in figure]


def paired(figure):
    return figure + flipped(figure)


def paint(figure, size, frame=None):
    """An RGBA picture of `size` that shows the rectangle `frame` (x1, y1, x2, y2; by default in pixels)."""
    x1, y1, x2, y2 = frame or (0, 0, *size)
    canvas = Image.new("RGBA", (size[0] * SUPERSAMPLING, size[1] * SUPERSAMPLING))
    zoom = np.array([canvas.width / (x2 - x1), canvas.height / (y2 - y1)])
    draw = ImageDraw.Draw(canvas)
    for points, width, colour in figure:
        xy = ((np.c_[points.real, points.imag] - (x1, y1)) * zoom).ravel().tolist()
        if width:
            draw.line(xy, colour, round(width * zoom[0]), joint="curve")
            for x, y in np.reshape(xy, (-1, 2))[3:-3]:  # Pillow leaves hairline gaps along a curve
                draw.circle((x, y), width * zoom[0] / 2 - 1, colour)
        else:
            draw.polygon(xy, colour)
    return canvas.reduce(SUPERSAMPLING)
