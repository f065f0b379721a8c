"""Training and recognition from cases in memory, with the numbers that were fitted without a catalogue's photos."""

import json
from functools import cache
from pathlib import Path

from hqrecog.api.models import calibration
from hqrecog.core.learn.sorting import Source
from hqrecog.core.learn.training import train
from hqrecog.core.profile import STRICTNESS
from hqrecog.core.recognize.committee import Committee
from hqrecog.core.recognize.pipeline import BATCH
from hqrecog.core.register.photo import prepare

LEFT_OUT = Path(__file__).with_name("left-out.json")  # for each catalogue, the fit without its photos


@cache
def without(name):
    if name in (None, "signs"):
        return calibration()
    return calibration()._replace(rules=calibration().rules | {"drawings": json.loads(LEFT_OUT.read_text())[name]})


def answers(name, model, cases, numbers=None):
    committee, photos = Committee(model, numbers or without(name)), [prepare(*case[:2], model.side) for case in cases]
    return [
        x for at in range(0, len(photos), BATCH) for x in committee.recognize(photos[at : at + BATCH], None, STRICTNESS)
    ]


class _Doubts(list):
    def unusable(self, source, error):
        raise error

    def doubtful(self, source, resembles):
        self.append(source.view)

    def progress(self, images):
        pass


def with_photos(model, cases, name=None):
    """The model with those boxes added, and the `view` of each that seemed wrongly filed."""
    sources = [Source("", case.label, case.view or "photo", lambda case=case: case.pixels, case.box) for case in cases]
    return train(sources, model.settings, without(name), doubts := _Doubts(), model), doubts
