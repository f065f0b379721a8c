"""Measures detection on scenes whose objects are known."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hqrecog.core.arrays import Box
from hqrecog.core.detect.boxes import overlaps
from hqrecog.core.detect.found import Detection
from hqrecog.core.errors import InputError
from hqrecog.core.recognize.evaluation import Spellings, share

HIT = 0.5  # intersection over union


class Mistake(NamedTuple):
    box: Box
    truth: str | None  # None for a false find
    found: Detection | None  # for a miss: what was seen there instead, if anything


class SceneTally:
    def __init__(self, labels: Sequence[str]) -> None:
        self.known, self.counts, self.objects = Spellings(labels), Counter[str](), Counter[str]()
        self.finds = defaultdict[str, list[tuple[float, bool, bool]]](list)  # odds, accepted, right

    def add(self, objects: Sequence[tuple[str, Box]], seen: Sequence[Detection] | str) -> list[Mistake]:
        """Count one scene's finds, the doubtful ones among them, or its error message."""
        if isinstance(seen, str):
            self.counts["failed"] += 1
            return []
        truths = [(label, box) for name, box in objects if (label := self.known(name))]
        self.counts.update(images=1, strangers=len(objects) - len(truths))
        self.objects.update(label for label, _ in truths)
        boxes, labels = (
            np.array([box for _, box in truths]).reshape(-1, 4),
            np.array([label for label, _ in truths], str),
        )
        free, missed, mistakes = np.ones(len(truths), bool), np.ones(len(truths), bool), []
        for each in sorted(seen, key=lambda each: -each.recognition.odds):
            near = overlaps(boxes, np.array(each.box)) * (free & (labels == each.label))
            right, accepted = bool(near.max(initial=0) >= HIT), not each.recognition.reason
            self.finds[each.label].append((each.recognition.odds, accepted, right))
            if right:
                free[near.argmax()], missed[near.argmax()] = False, not accepted
            elif accepted:
                mistakes.append(Mistake(each.box, None, each))
        for label, box in (truths[at] for at in np.flatnonzero(missed)):
            there = (each for each in seen if overlaps(np.array([box]), np.array(each.box))[0] >= HIT)
            mistakes.append(Mistake(box, label, next(there, None)))
        return mistakes

    def report(self) -> dict[str, Any]:
        if not self.counts["images"]:
            raise InputError("holds no image that can be read")
        labels = sorted({*self.objects, *(label for label, own in self.finds.items() if any(x[1] for x in own))})
        overall = _figures([each for own in self.finds.values() for each in own], self.objects.total())
        by_label = [{"label": label} | _figures(self.finds[label], self.objects[label]) for label in labels]
        return overall | {"labels": by_label} | {name: self.counts[name] for name in ("images", "strangers", "failed")}


def _figures(finds: list[tuple[float, bool, bool]], count: int) -> dict[str, Any]:
    hits, listed = sum(accepted and right for _, accepted, right in finds), sum(each[1] for each in finds)
    right = np.array([each[2] for each in sorted(finds, key=lambda each: -each[0])], bool)
    precisions = np.maximum.accumulate((right.cumsum() / np.arange(1, len(right) + 1))[::-1])[::-1]
    return {
        "count": count,
        "found": hits,
        "false": listed - hits,
        "recall": share(hits, count),
        "precision": share(hits, listed),
        "average_precision": share(float(precisions[right].sum()), count),
    }
