"""Small signs and photos of them, drawn for the tests."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy.ndimage import gaussian_filter

RED, BLUE, GREEN, YELLOW = (205, 25, 35), (20, 80, 170), (40, 160, 70), (250, 200, 60)


def disc(text="", ring=RED, face="white", ink="black", size=62, bold=2):
    image = Image.new("RGBA", (128, 128))
    draw = ImageDraw.Draw(image)
    draw.ellipse((0, 0, 127, 127), face, ring, 15)
    draw.text((64, 64), text, ink, ImageFont.load_default(size), anchor="mm", stroke_width=bold)
    return image


def on(ground, drawing, margin=14):
    picture = Image.new("RGB", (drawing.width + 2 * margin, drawing.height + 2 * margin), ground)
    picture.paste(drawing, (margin, margin), drawing)
    return picture


def photo(drawing, seed):
    """On a mottled ground, a little turned, blurred, dim and noisy, at a size of its own."""
    rng = np.random.default_rng(seed)
    picture = Image.fromarray(texture(rng, 160, 3))
    turned = drawing.rotate(rng.uniform(-4, 4), Image.Resampling.BICUBIC)
    picture.paste(turned, tuple(rng.integers(12, 20, 2).tolist()), turned)
    picture = picture.resize((60 + seed % 40,) * 2).filter(ImageFilter.GaussianBlur(0.5))
    values = np.asarray(picture) * rng.uniform(0.5, 0.9) + rng.normal(10, 2, (*picture.size, 3))
    return values.clip(0, 255).astype(np.uint8)


def texture(rng, side, grain):
    noise = gaussian_filter(rng.normal(size=(side, side, 3)), (grain, grain, 0.7))
    return (120 + 40 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def lit(seed, light):
    """A 48×48 photo of a rough surface, with the light from that angle."""
    surface = texture(np.random.default_rng(seed), 48, 2).astype(float)
    down, across = np.gradient(surface[..., 0])
    shade = 1 + (np.cos(light) * across + np.sin(light) * down) / 70
    noise = np.random.default_rng(round(100 * light)).normal(0, 2, surface.shape)
    return (surface * shade[..., None] + noise).clip(0, 255).astype(np.uint8)
