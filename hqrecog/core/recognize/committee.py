"""A whole model made ready for use: each gallery gives its answer, and the surest stands."""

from collections.abc import Sequence

from hqrecog.core.arrays import short_buffers
from hqrecog.core.catalogue.gallery import Gallery, Kind
from hqrecog.core.catalogue.model import Model
from hqrecog.core.recognize.decision import RUNNER_UP
from hqrecog.core.recognize.evidence import Calibration
from hqrecog.core.recognize.pipeline import Recognizer
from hqrecog.core.recognize.results import Recognition
from hqrecog.core.recognize.taught import TaughtRecognizer
from hqrecog.core.register.photo import Photo


class Committee:
    def __init__(self, model: Model, calibration: Calibration) -> None:
        def member(gallery: Gallery) -> Recognizer:
            taught = gallery.kinds.min() < Kind.LEARNT <= gallery.kinds.max()
            return TaughtRecognizer(gallery, calibration, model) if taught else Recognizer(gallery, calibration)

        self.members = list(map(member, model.galleries))
        self.reversible = all(gallery.profile.reversible for gallery in model.galleries)

    @short_buffers()
    def recognize(self, photos: Sequence[Photo], stages: Sequence[str] | None, strictness: float) -> list[Recognition]:
        answers = [member.recognize(photos, stages, strictness, negatives=self.reversible) for member in self.members]
        return [_surest(each, strictness) for each in zip(*answers, strict=True)]


def _surest(answers: Sequence[Recognition], strictness: float) -> Recognition:
    """The surer another gallery is of another label, the less sure is this one."""
    first, *others = sorted(answers, key=lambda answer: -answer.odds)
    confidence = min([first.confidence, *(1 - other.confidence for other in others if other.best != first.best)])
    return first.judged(confidence, strictness, RUNNER_UP)
