"""What registration has already found: how the edges agree, and how likely the pose is."""

from dataclasses import replace

import numpy as np

from hqrecog.core.catalogue.gallery import Kind
from hqrecog.core.catalogue.templates import Templates
from hqrecog.core.imaging.correlation import correlation
from hqrecog.core.recognize.evidence import Evidence, closeness
from hqrecog.core.register.registration import Registered

PLENTY = 12  # photos beyond which their mean is no more trustworthy
SHARP = 80  # pixels across beyond which a photo shows the fine grid nothing more


def rigid(grid: Templates, plain: Registered, closer: Registered) -> Evidence:
    """`plain` is aligned by all of each drawing, and `closer` by its discriminative weights."""
    pairs = closer.pairs
    in_photo, (pose, aspects) = closer.to_photo(pairs), grid.turns.unturned(pairs.image, pairs.pose)
    x1, y1, x2, y2 = closer.to_photo(replace(pairs, pose=pose)).box.T
    return {
        "rough edges": closer.ranks,
        "visible edges": closeness(plain.scores),
        "visible details": closeness(closer.scores),
        "details": closeness(correlation(closer.products.sum(axis=(2, 3)))),
        "skew": pose.skew,
        "stretch": np.abs(np.log((x2 - x1) / (y2 - y1) / aspects)),
        "off centre": np.square(pose.box.reshape(-1, 2, 2).mean(axis=1)).sum(axis=1),
        "size": pose.log_size.clip(-0.7, 0.5),
        "resolution": np.minimum(in_photo.log_size + np.log(2), np.log(SHARP)),
        "crowding": closer.patches.crowding(grid.side)[pairs.photo],
        "learnt": np.log1p(np.minimum(grid.gallery.support[pairs.image], PLENTY)),
        "exemplar": (grid.gallery.kinds[pairs.image] == Kind.EXEMPLAR).astype(float),
        "autocorrelation": np.array([grid.autocorrelation(image) for image in pairs.image.tolist()]),
    }
