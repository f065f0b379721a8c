"""Measures a model: on labelled photos, and on its own images."""

import unicodedata
from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from hqrecog.core.catalogue.gallery import Gallery
from hqrecog.core.errors import InputError
from hqrecog.core.imaging.resample import resize, whole
from hqrecog.core.recognize.decision import RUNNER_UP
from hqrecog.core.recognize.pipeline import BATCH, Recognizer
from hqrecog.core.recognize.results import Recognition
from hqrecog.core.register.photo import DETAIL, Photo

LISTED = 10  # weakest labels, and commonest confusions


def share(count: float, total: int) -> float | None:
    return count / total if total else None


def _plain(label: str) -> str:
    return unicodedata.normalize("NFC", label).casefold()


class Spellings:
    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = set(labels)
        spellings = Counter(map(_plain, self.labels))
        self.by_spelling = {_plain(label): label for label in self.labels if spellings[_plain(label)] == 1}

    def __call__(self, label: str) -> str | None:
        """The model's label that was meant, whatever its letter case and however its accents are encoded."""
        return label if label in self.labels else self.by_spelling.get(_plain(label))


class Tally:
    """Running counts of answers against true labels, in constant memory."""

    def __init__(self, labels: Sequence[str], stages: Sequence[str]) -> None:
        self.known, self.stages = Spellings(labels), stages
        self.answers: Counter[tuple[str, str]] = Counter()
        self.counts: Counter[str] = Counter()

    def add(self, label: str | None, result: Recognition | str) -> None:
        """Count a result, or an error message."""
        if label is None or isinstance(result, str):
            self.counts["failed"] += 1
            return
        truth, by_stage, accepted = self.known(label), [stage.label for stage in result.stages], not result.reason
        if truth is None:
            self.counts.update({"strangers": 1, "strangers unknown": not accepted})
            return
        self.answers[truth, by_stage[-1]] += 1
        self.counts.update(stage for stage, answer in zip(self.stages, by_stage, strict=True) if answer == truth)
        self.counts.update({"accepted": accepted, "accepted right": accepted and by_stage[-1] == truth})

    def report(self) -> dict[str, Any]:
        counts, total = self.counts, self.answers.total()
        if not total and not counts["strangers"]:
            raise InputError("holds no labelled photo that can be read")
        seen: Counter[str] = Counter()
        for (truth, _), count in self.answers.items():
            seen[truth] += count
        shares = sorted((self.answers[label, label] / count, label) for label, count in seen.items())[:LISTED]
        confusions = sorted((-count, *pair) for pair, count in self.answers.items() if pair[0] != pair[1])[:LISTED]
        return {
            "count": total,
            "accuracy": share(counts[self.stages[-1]], total),
            "stages": [{"stage": stage, "accuracy": share(counts[stage], total)} for stage in self.stages],
            "accepted": share(counts["accepted"], total),
            "precision": share(counts["accepted right"], counts["accepted"]),
            "strangers": counts["strangers"],
            "strangers_unknown": share(counts["strangers unknown"], counts["strangers"]),
            "weakest": [{"label": at, "accuracy": right, "count": seen[at]} for right, at in shares if right < 1],
            "confusions": [{"label": truth, "best": best, "count": -count} for count, truth, best in confusions],
            "failed": counts["failed"],
        }


def _as_photo(gallery: Gallery, index: int) -> Photo:
    """A training image as a large, sharp photo of it would come."""
    (small,) = gallery.floats(np.array([index]))
    image = resize(small, whole(small), (DETAIL * gallery.shape[0], DETAIL * gallery.shape[1]))
    return Photo(image, whole(image), (0, 0, gallery.aspects[index], 1), boxed=True)


def find_twins(recognizer: Recognizer, among: Container[str]) -> list[tuple[str, str]]:
    """Pairs of labels that are too close to call even on a training image of one of them, which is `among` these."""
    gallery, pairs = recognizer.gallery, set()
    firsts = [image for image in np.unique(gallery.label_of, return_index=True)[1] if gallery.names[image] in among]
    for index in (firsts[start : start + BATCH] for start in range(0, len(firsts), BATCH)):
        results = recognizer.recognize([_as_photo(gallery, image) for image in index], ["MATCH"])
        for image, result in zip(index, results, strict=True):
            label = gallery.names[image]
            other = result.best if result.best != label else result.runner_up
            if other and (result.best != label or result.reason == RUNNER_UP):
                pairs.add((min(label, other), max(label, other)))
    return sorted(pairs)
