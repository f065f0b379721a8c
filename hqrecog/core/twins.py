"""Finds the labels that a model cannot tell apart."""

import numpy as np

from hqrecog.core.decision import CONTRAST_BAR
from hqrecog.core.model import Model
from hqrecog.core.photo import DETAIL, Photo
from hqrecog.core.pipeline import BATCH, Recognizer
from hqrecog.core.resample import resize, whole


def _as_photo(model: Model, index: int) -> Photo:
    """A training image as a large, sharp photo of it would come."""
    (small,) = model.floats(np.array([index]))
    image = resize(small, whole(small), (DETAIL * model.shape[0], DETAIL * model.shape[1]))
    return Photo(image, whole(image), (0, 0, model.aspects[index], 1), boxed=True)


def find_twins(recognizer: Recognizer) -> list[tuple[str, str]]:
    """Pairs of labels that are too close to call even on a training image of one of them."""
    model, pairs = recognizer.model, set()
    firsts = np.unique(model.label_of, return_index=True)[1]
    for index in np.split(firsts, range(BATCH, len(firsts), BATCH)):
        results = recognizer.recognize([_as_photo(model, image) for image in index], ["MATCH"])
        for image, result in zip(index, results, strict=True):
            label = model.labels[image]
            other = result.best if result.best != label else result.runner_up
            if other and (result.best != label or (result.contrast or 0) < 100 * CONTRAST_BAR):
                pairs.add((min(label, other), max(label, other)))
    return sorted(pairs)
