"""Counts how well a model does on labelled photos."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

LISTED = 10  # weakest labels, and commonest confusions


def _share(count: int, total: int) -> float | None:
    return count / total if total else None


def _plain(label: str) -> str:
    return unicodedata.normalize("NFC", label).casefold()


class Tally:
    """Running counts of answers against true labels, in constant memory."""

    def __init__(self, labels: Sequence[str], stages: Sequence[str]) -> None:
        self.labels, self.stages = set(labels), stages
        spellings = Counter(map(_plain, self.labels))
        self.by_spelling = {_plain(label): label for label in self.labels if spellings[_plain(label)] == 1}
        self.answers: Counter[tuple[str, str]] = Counter()
        self.counts: Counter[str] = Counter()

    def known(self, label: str) -> str | None:
        """The model's label that was meant, whatever its letter case and however its accents are encoded."""
        return label if label in self.labels else self.by_spelling.get(_plain(label))

    def add(self, label: str, by_stage: Sequence[str], accepted: bool) -> None:
        truth = self.known(label)
        if truth is None:
            self.counts.update({"strangers": 1, "strangers unknown": not accepted})
            return
        self.answers[truth, by_stage[-1]] += 1
        self.counts.update(stage for stage, answer in zip(self.stages, by_stage, strict=True) if answer == truth)
        self.counts.update({"accepted": accepted, "accepted right": accepted and by_stage[-1] == truth})

    def report(self) -> dict[str, Any]:
        counts, total = self.counts, self.answers.total()
        seen: Counter[str] = Counter()
        for (truth, _), count in self.answers.items():
            seen[truth] += count
        shares = sorted((self.answers[label, label] / count, label) for label, count in seen.items())
        confusions = sorted((-count, *pair) for pair, count in self.answers.items() if pair[0] != pair[1])
        return {
            "count": total,
            "accuracy": _share(counts[self.stages[-1]], total),
            "stages": [{"stage": stage, "accuracy": _share(counts[stage], total)} for stage in self.stages],
            "accepted": _share(counts["accepted"], total),
            "precision": _share(counts["accepted right"], counts["accepted"]),
            "strangers": counts["strangers"],
            "strangers_unknown": _share(counts["strangers unknown"], counts["strangers"]),
            "weakest": [
                {"label": label, "accuracy": share, "count": seen[label]}
                for share, label in shares[:LISTED]
                if share < 1
            ],
            "confusions": [
                {"label": truth, "best": best, "count": -count} for count, truth, best in confusions[:LISTED]
            ],
        }
