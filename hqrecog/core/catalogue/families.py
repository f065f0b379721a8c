"""Groups labels into families that share an outline and coarse colours, and so a mask and an eigenspace."""

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.catalogue.gallery import Gallery
from hqrecog.core.hq.eigenspace import masked
from hqrecog.core.imaging.resample import blur, depth_in, resize, whole

THUMBNAIL = (20, 20)
SAME_OUTLINE = 0.88  # intersection over union; lower would put discs and squares under one mask
SAME_COLOURS = 0.245  # RMS difference of blurred colours; higher gives fewer families, with vaguer means
RIM = 0.85  # blurred coverage at which a pixel is safely inside; the rim is mixed with unknown background
SOME_VIEWS = 0.25  # the share of a family's photos that must cover a pixel; higher drops what tells poses apart
COLOUR_BLUR, RIM_BLUR = 1.5, 0.8  # pixels: of a thumbnail, to hide the details; and of the coverage, to find the rim
MIN_PIXELS = 12  # in any mask


def inner_mask(coverage: Floats) -> Flags:
    """The pixels clear of the object's rim or, for a very thin object, those nearest to being so."""
    depth = depth_in(coverage, RIM_BLUR, 2) if coverage.min() < 1 else coverage
    return depth >= min(RIM, np.sort(depth, axis=None)[-min(MIN_PIXELS, depth.size)])


def find_families(gallery: Gallery) -> list[tuple[Ints, Flags]]:
    """Each family's images and mask. The views of a label stay together."""
    groups = [np.flatnonzero(gallery.label_of == label) for label in range(gallery.label_of.max() + 1)]
    coverage = np.stack([gallery.coverage[group].mean(axis=0, dtype=np.float32) / 255 for group in groups])
    if gallery.profile.one_family:
        return [(np.arange(len(gallery.images)), coverage.mean(axis=0) >= 0.5 * coverage.mean(axis=0).max())]
    means = np.stack([gallery.images[group].mean(axis=0, dtype=np.float32) / 255 for group in groups])
    outlines = resize(coverage, whole(coverage), THUMBNAIL) > 0.5
    colours = blur(resize(means, whole(means), THUMBNAIL), COLOUR_BLUR)
    alike = np.eye(len(groups), dtype=bool)
    for label, outline in enumerate(outlines):
        if outline.any():
            overlap = (outlines & outline).sum(axis=(1, 2)) / (outlines | outline).sum(axis=(1, 2))
            near = np.flatnonzero(overlap >= SAME_OUTLINE)
            squares = np.square(masked(colours[near] - colours[label], outline)).sum(axis=1).mean(axis=1)
            alike[label, near] = squares <= gallery.channels * SAME_COLOURS**2
    families, free = [], np.ones(len(groups), bool)
    counts = alike.sum(axis=1)
    while free.any():
        chosen = np.flatnonzero(alike[(counts * free).argmax()] & free)
        free[chosen] = False
        counts -= alike[:, chosen].sum(axis=1)
        mean = coverage[chosen].mean(axis=0)
        mask = inner_mask((mean > SOME_VIEWS).astype(np.float32) if gallery.profile.recurring else mean)
        families.append((np.sort(np.concatenate([groups[label] for label in chosen])), mask))
    return families
