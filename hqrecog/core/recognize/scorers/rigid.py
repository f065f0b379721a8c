"""What registration has already found: how the edges agree, and how likely the pose is."""

from dataclasses import replace

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.catalogue.gallery import Kind
from hqrecog.core.catalogue.templates import Templates
from hqrecog.core.imaging.correlation import correlation
from hqrecog.core.recognize.evidence import Evidence, closeness
from hqrecog.core.register.registration import Registered

PLENTY = 12  # photos beyond which their mean is no more trustworthy
LARGE = 1.0  # e-folds over SHARP up to which size still counts: chance seldom makes a large likeness
SHARP = 80  # pixels across beyond which a photo shows the fine grid nothing more


def rough(grid: Templates, plain: Registered, details: Floats) -> Evidence:
    """From the first alignment, by all of each drawing. This much is known of every candidate.

    `details` (pairs, pixels) are the discriminative weights.
    """
    pairs, products = plain.pairs, plain.products.reshape(len(details), 3, -1)
    shown = details * plain.visible.reshape(len(plain.photos), -1)[pairs.photo]
    size = plain.to_photo(pairs).log_size + np.log(2 / SHARP)
    return {
        "rough edges": plain.ranks,
        "rough details": closeness(correlation(products @ details[..., None])[:, 0]),
        "rough visible details": closeness(correlation(products @ shown[..., None])[:, 0]),
        "edges": closeness(correlation(products.sum(axis=2))),
        "visible edges": closeness(plain.scores),
        "resolution": size.clip(max=0) + np.log(SHARP),
        "extent": size.clip(0, LARGE),
        "crowding": plain.patches.crowding(grid.side)[pairs.photo],
        "learnt": np.log1p(np.minimum(grid.gallery.support[pairs.image], PLENTY)),
        "exemplar": (grid.gallery.kinds[pairs.image] == Kind.EXEMPLAR).astype(float),
        "autocorrelation": np.array([grid.autocorrelation(image) for image in pairs.image.tolist()]),
    }


def refined(grid: Templates, closer: Registered) -> Evidence:
    """From the alignment by the discriminative weights."""
    pairs = closer.pairs
    pose, aspects = grid.turns.unturned(pairs.image, pairs.pose)
    x1, y1, x2, y2 = closer.to_photo(replace(pairs, pose=pose)).box.T
    return {
        "visible details": closeness(closer.scores),
        "details": closeness(correlation(closer.products.sum(axis=(2, 3)))),
        "skew": pose.skew,
        "stretch": np.abs(np.log((x2 - x1) / (y2 - y1) / aspects)),
        "off centre": np.square(pose.box.reshape(-1, 2, 2).mean(axis=1)).sum(axis=1),
        "size": pose.log_size.clip(-0.7, 0.5),
    }
