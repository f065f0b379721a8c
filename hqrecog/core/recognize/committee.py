"""A whole model made ready for use: each gallery gives its answer, and the surest stands."""

from collections.abc import Sequence
from dataclasses import replace

from hqrecog.core.catalogue.model import Model
from hqrecog.core.recognize.decision import COLOURS, POOR_FIT, RUNNER_UP
from hqrecog.core.recognize.evidence import Calibration
from hqrecog.core.recognize.pipeline import Recognizer
from hqrecog.core.recognize.results import Recognition
from hqrecog.core.register.photo import Photo


class Committee:
    def __init__(self, model: Model, calibration: Calibration) -> None:
        self.members = [Recognizer(gallery, calibration) for gallery in model.galleries]
        self.reversible = all(gallery.profile.reversible for gallery in model.galleries)

    def recognize(self, photos: Sequence[Photo], stages: Sequence[str] | None, strictness: float) -> list[Recognition]:
        answers = self._answers(photos, stages, strictness)
        # Marks are often printed light on dark. That is never the same thing, but it is the nearest.
        unfit = [at for at, each in enumerate(answers) if each.reason == POOR_FIT and self.reversible]
        for at, other in zip(
            unfit, self._answers([_negative(photos[at]) for at in unfit], stages, strictness), strict=True
        ):
            if other.reason != POOR_FIT:
                answers[at] = replace(
                    other,
                    label=None,
                    reason=COLOURS,
                    confidence=answers[at].confidence,
                    damaged=False,
                    odds=answers[at].odds,
                )
        return answers

    def _answers(self, photos: Sequence[Photo], stages: Sequence[str] | None, strictness: float) -> list[Recognition]:
        answers = [member.recognize(photos, stages, strictness) for member in self.members]
        return [_surest(each, strictness) for each in zip(*answers, strict=True)]


def _negative(photo: Photo) -> Photo:
    grey = photo.with_channels(1).image
    return replace(photo, image=grey.max() + grey.min() - grey)


def _surest(answers: Sequence[Recognition], strictness: float) -> Recognition:
    """The surer another gallery is of another label, the less sure is this one."""
    first, *others = sorted(answers, key=lambda answer: -answer.odds)
    confidence = min([first.confidence, *(1 - other.confidence for other in others if other.best != first.best)])
    if confidence < strictness <= first.confidence:
        first = replace(first, label=None, reason=RUNNER_UP, damaged=False)
    return replace(first, confidence=confidence)
