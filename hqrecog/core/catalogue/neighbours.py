"""Which of a gallery's images resemble each other."""

from functools import lru_cache

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.templates import Templates

NEIGHBOURS = 8  # of other labels, compared with each drawing to find what tells it apart
SAME_POSE = 24  # the most images of a label that lend a fit their variation
LIKENESS, OVERLAP = 0.3, 0.85  # how alike their edges and outlines must be


def best_of_each(scores: Floats, labels: Ints) -> Ints:
    """The best image of each label, best first."""
    order = np.argsort(-scores, kind="stable")
    return order[np.sort(np.unique(labels[order], return_index=True)[1])]


class Neighbours:
    def __init__(self, templates: Templates) -> None:
        self.templates, self.gallery = templates, templates.gallery
        self.rivals, self.same_pose = lru_cache(None)(self._rivals), lru_cache(None)(self._same_pose)

    def _similarity(self, image: int) -> Floats:
        return np.asarray(self.templates.bank.correlate(self.templates.fields(np.array([image])))[0])

    def _rivals(self, image: int) -> tuple[int, ...]:
        """The most similar other labels, each by its most similar image."""
        order = best_of_each(self._similarity(image), labels := self.gallery.label_of)
        return tuple(order[labels[order] != labels[image]][:NEIGHBOURS].tolist())

    def _same_pose(self, image: int) -> tuple[int, ...]:
        """The image, with the photos of its label that show about that pose, under other light or a little aside."""
        own = np.flatnonzero(self.gallery.label_of == self.gallery.label_of[image])
        if len(own) == 1 or not self.gallery.profile.recurring:
            return (image,)
        likeness = self._similarity(image)[own]
        outlines, outline = self.gallery.coverage[own] > 127, self.gallery.coverage[image] > 127
        overlap = (outlines & outline).sum(axis=(1, 2)) / np.maximum((outlines | outline).sum(axis=(1, 2)), 1)
        order = np.argsort(-likeness, kind="stable")
        near = own[order[(likeness[order] >= LIKENESS) & (overlap[order] >= OVERLAP)][:SAME_POSE]]
        return tuple(sorted({image, *near.tolist()}))
