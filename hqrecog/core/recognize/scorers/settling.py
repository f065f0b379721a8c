"""What is known of each photo's leader before any closer look. For an easy photo that is enough."""

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.gallery import Gallery
from hqrecog.core.hq.eigenspace import FLAT, unmasked
from hqrecog.core.imaging.edges import opponent
from hqrecog.core.imaging.resample import depth_in, resize, whole
from hqrecog.core.recognize.closeup import local_misfits, mean, worst
from hqrecog.core.recognize.colour_fit import ColourFit
from hqrecog.core.recognize.evidence import Evidence, closeness
from hqrecog.core.recognize.scorers.hue import hue
from hqrecog.core.register.registration import Registered

CELLS, WORST = (16, 16), 3  # the grid on which values are compared, and how many of its cells make the worst
CORE = 0.9  # the blurred coverage from which a cell is clear of the outline
PREFIX = "leader's "


def _cells(maps: Floats) -> Floats:
    return resize(maps, whole(maps), CELLS)


def _edges(registered: Registered, leaders: Ints) -> Evidence:
    pairs, others = registered.pairs, registered.scores.copy()
    others[leaders] = -1
    return local_misfits(registered.products[leaders]) | {
        "lead": closeness(registered.scores[leaders]) - closeness(others[pairs.leaders(others)]),
        "skew": pairs.pose[leaders].skew,
        "size": pairs.pose[leaders].log_size,
    }


def _values(gallery: Gallery, images: Ints, samples: Floats, fits: list[tuple[Ints, ColourFit]]) -> Evidence:
    maps, (noise, contrast) = np.empty((len(images), 2, *gallery.shape), np.float32), np.empty((2, len(images)))
    for rows, found in fits:
        contrast[rows] = gain = np.maximum(found.gain, FLAT) / found.design.pixels**0.5
        maps[rows, 0], maps[rows, 1] = unmasked(found.fit.squares / gain[:, None] ** 2, found.inside), found.inside
        noise[rows] = found.fit.sigma / gain
    misfit, inside = _cells(maps).clip(0).swapaxes(0, 1)
    distinct, which = np.unique(images, return_inverse=True)
    drawn = opponent(_cells(gallery.appearance(distinct)))[which]
    return hue(gallery, images, opponent(_cells(samples)), drawn, inside) | {
        "noise": np.log(noise + 1e-3),
        "contrast": np.log(contrast + 2 * FLAT),
        "misfit": np.log(mean(misfit, inside) + 1e-3),
        "worst misfit": np.log(worst(misfit, WORST) + 1e-3),
        "worst in the core": np.log(worst(misfit * (depth_in(inside, 1.0, 2) > CORE), WORST) + 1e-3),
        "fine print": np.array([gallery.prints[image] is not None for image in images.tolist()], float),
    }


def settling(
    gallery: Gallery, registered: Registered, leaders: Ints, samples: Floats, fits: list[tuple[Ints, ColourFit]]
) -> Evidence:
    """`leaders` are rows of the pairs, one a photo, by which the `samples` were fitted. Each pair gets its photo's."""
    evidence = _edges(registered, leaders) | _values(gallery, registered.pairs.image[leaders], samples, fits)
    return {PREFIX + name: values[registered.pairs.photo] for name, values in evidence.items()}
