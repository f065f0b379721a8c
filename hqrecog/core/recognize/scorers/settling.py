"""What is known of each photo's leader before any closer look. For an easy photo that is enough."""

from collections.abc import Callable

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.gallery import Gallery
from hqrecog.core.hq.eigenspace import FLAT, unmasked
from hqrecog.core.imaging.correlation import correlation
from hqrecog.core.imaging.edges import opponent
from hqrecog.core.imaging.resample import resize, whole
from hqrecog.core.recognize.closeup import local_misfits, mean, worst
from hqrecog.core.recognize.colour_fit import ColourFit
from hqrecog.core.recognize.evidence import Evidence, closeness
from hqrecog.core.recognize.scorers.hue import hue
from hqrecog.core.register.registration import Registered

CELLS, WORST = (16, 16), 3  # the grid on which values are compared, and how many of its cells make the worst
PREFIX = "leader's "


def _cells(maps: Floats) -> Floats:
    return resize(maps, whole(maps), CELLS)


def _edges(registered: Registered, leaders: Ints, details: Floats) -> Evidence:
    products, pairs = registered.products[leaders], registered.pairs
    (others := registered.scores.copy())[leaders] = -1
    weighted = np.einsum("kpn,kn->kp", products.reshape(len(leaders), 3, -1), details)
    return local_misfits(products) | {
        "details": closeness(correlation(weighted)),
        "lead": closeness(registered.scores[leaders]) - closeness(others[pairs.leaders(others)]),
        "skew": pairs.pose[leaders].skew,
        "size": pairs.pose[leaders].log_size,
    }


def _values(gallery: Gallery, images: Ints, samples: Floats, fits: list[tuple[Ints, ColourFit]]) -> Evidence:
    maps, noise = np.empty((len(images), 2, *gallery.shape), np.float32), np.empty(len(images))
    for rows, found in fits:
        gain = np.maximum(found.gain, FLAT)[:, None] / found.design.pixels**0.5
        maps[rows, 0], maps[rows, 1] = unmasked(found.fit.squares / gain**2, found.inside), found.inside
        noise[rows] = found.fit.sigma / gain[:, 0]
    misfit, inside = _cells(maps).clip(0).swapaxes(0, 1)
    distinct, which = np.unique(images, return_inverse=True)
    drawn = opponent(_cells(gallery.appearance(distinct)))[which]
    return hue(gallery, images, opponent(_cells(samples)), drawn, inside) | {
        "noise": np.log(noise + 1e-3),
        "misfit": np.log(mean(misfit, inside) + 1e-3),
        "worst misfit": np.log(worst(misfit, WORST) + 1e-3),
        "fine print": np.array([gallery.prints[image] is not None for image in images.tolist()], float),
    }


def settling(
    gallery: Gallery,
    registered: Registered,
    leaders: Ints,
    details: Callable[[int], Floats],
    samples: Floats,
    fits: list[tuple[Ints, ColourFit]],
) -> Evidence:
    """`leaders` are rows of the pairs, one a photo, by which the `samples` were fitted. Each pair gets its photo's."""
    images = registered.pairs.image[leaders]
    evidence = _edges(registered, leaders, np.stack(list(map(details, images.tolist()))))
    evidence |= _values(gallery, images, samples, fits)
    return {PREFIX + name: values[registered.pairs.photo] for name, values in evidence.items()}
