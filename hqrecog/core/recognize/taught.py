"""Recognition with added photos. The drawings answer first, as they did alone, and photos only settle their doubts.

Any real photo resembles other real photos more than it does a drawing. In one contest, labels that have photos would
take the answers of those that have none.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from hqrecog.core.catalogue.gallery import Gallery, Kind
from hqrecog.core.catalogue.model import Model
from hqrecog.core.catalogue.rows import assemble, rows_of
from hqrecog.core.profile import STRICTNESS
from hqrecog.core.recognize.decision import RUNNER_UP, SURE, confidence_of
from hqrecog.core.recognize.evidence import Calibration
from hqrecog.core.recognize.pipeline import Recognizer
from hqrecog.core.recognize.results import Recognition
from hqrecog.core.register.photo import Photo

CLEAR = 1.5  # log odds from which the drawings' answer needs no second opinion; higher is slower


class TaughtRecognizer(Recognizer):
    """For a gallery that has both drawings and images learnt from photos."""

    def __init__(self, gallery: Gallery, calibration: Calibration, model: Model) -> None:
        super().__init__(gallery, calibration)
        self.model, self.drawings = model, np.flatnonzero(gallery.kinds < Kind.LEARNT)
        rows = [row for row in rows_of(gallery) if row.kind < Kind.LEARNT]
        self.drawn = Recognizer(assemble(rows, gallery.profile, model.settings), calibration)
        self.taught = {example.label for example in model.examples}
        # However sure the drawings are of a label, they are no judge where photos of another were taken for it,
        # nor of labels that they have never seen.
        self.undrawn = self.taught - set(self.drawn.gallery.names)
        self.mistaken = {example.resembles for example in model.examples}
        self.disputed = set(gallery.names) if self.undrawn else self.mistaken

    @cached_property
    def _grey(self) -> Recognizer:
        return TaughtRecognizer(self.gallery.in_grey(), self.calibration, self.model)

    def warm_up(self) -> None:
        super().warm_up()
        self.drawn.warm_up()

    def rehearse(self) -> None:
        self.drawn.rehearse()

    def recognize(
        self,
        photos: Sequence[Photo],
        stages: Sequence[str] | None = None,
        strictness: float = STRICTNESS,
        in_scene: bool = False,
        negatives: bool = False,
    ) -> list[Recognition]:
        answers = list(map(self._renumbered, self.drawn.recognize(photos, stages, strictness, in_scene, negatives)))
        again = [at for at, each in enumerate(answers) if each.odds < CLEAR or each.best in self.disputed]
        others = super().recognize([photos[at] for at in again], stages, strictness, in_scene)
        for at, other in zip(again, others, strict=True):
            answers[at] = self._better(answers[at], other, strictness)
        return answers

    def _better(self, first: Recognition, second: Recognition, strictness: float) -> Recognition:
        """The surer stands where the contest is fair. A label without photos yields only to an overruling answer."""
        near = {second.best, second.runner_up if second.reason == RUNNER_UP else None}
        overlooked = first.odds > 0 and bool(near & self.undrawn)  # the drawings could not know of that twin
        if first.best == second.best:
            return second if overlooked or second.odds > first.odds else first
        odds = float(np.clip(second.overruling, second.odds - SURE, second.odds))
        if first.best not in self.taught and second.best not in self.undrawn:
            if first.odds > 0 and not overlooked and first.best not in self.mistaken:
                return first  # there is no doubt to settle, and no photo has shown this drawing to mislead
            odds -= float(np.clip(first.odds + SURE, 0, SURE))  # its drawing alone may have come close
        if not (odds > 0 or overlooked or (first.best in self.taught and second.odds > first.odds)):
            return first
        return replace(second, odds=odds).judged(float(confidence_of(np.array(odds))), strictness, RUNNER_UP)

    def _renumbered(self, answer: Recognition) -> Recognition:
        return replace(answer, stages=tuple(replace(x, image=int(self.drawings[x.image])) for x in answer.stages))
