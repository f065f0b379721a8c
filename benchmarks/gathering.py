"""Runs trials through the product, and keeps the evidence that it found."""

from typing import NamedTuple

import numpy as np

from benchmarks import protocols
from benchmarks.trials import Trial
from hqrecog.api.models import committee_of
from hqrecog.core.detect.boxes import overlaps
from hqrecog.core.detect.detection import candidates
from hqrecog.core.profile import PAPER_STAGES
from hqrecog.core.recognize.decision import CLUTTER
from hqrecog.core.recognize.pipeline import BATCH
from hqrecog.core.register.photo import has_no_colour, prepare
from hqrecog.io.images import read_image

PROPOSALS_JUDGED = 24  # of a scene's false proposals, the likeliest go on to the tests


class Gathered(NamedTuple):
    catalogue: str
    name: str
    source: str
    table: dict


def joined(tables):
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def gather(trial: Trial):
    """The evidence's source, and a row a candidate: its cues, whether it is right, and its photo's circumstances."""
    model, recognizer, tables = trial.model.galleries[0], committee_of(trial.model).members[0], []
    truths = np.array([str(case.label) for case in trial.cases])
    faults = np.where(np.isin(truths, model.names), trial.fault or "", trial.fault or trial.strangers)
    damaged = np.array([case.hidden is not None for case in trial.cases])
    for start in range(0, len(trial.cases), BATCH):
        photos = [prepare(case.pixels, case.box, model.side) for case in trial.cases[start : start + BATCH]]
        for able, index, batch in recognizer.sorted(photos):
            registered, index = able.register(batch), start + np.array(index)
            staged = able.staged(registered, PAPER_STAGES)
            answers = [results[-1] for results in staged.results]
            if model.profile.own_verdict:
                (source, evidence), photo, images = (
                    able.weighed(registered, staged),
                    index,
                    [each.image for each in answers],
                )
            else:
                compared, source = able.compare(registered, answers, thorough=True), able.matcher.source
                evidence, photo, images = compared.evidence, index[compared.pairs.photo], compared.pairs.image
            names = np.array(model.names)[images]
            right = (names == truths[photo]) & (faults[photo] == "")
            tables.append(
                evidence
                | {
                    "photo": photo,
                    "right": right,
                    "label": model.label_of[images],
                    "damaged": damaged[photo],
                    "fault": faults[photo],
                    "taught": np.full(len(photo), bool(trial.model.examples)),
                    "count": np.full(len(photo), model.label_of.max() + 1),
                }
            )
    if not tables:
        return None
    table = joined(tables)
    order = np.argsort(table["photo"], kind="stable")
    return source, {name: values[order] for name, values in table.items()}


def gather_scenes(model, scenes, fault=CLUTTER, judged=PROPOSALS_JUDGED):
    """The proposals' own table, and a trial each of the true and of the likeliest false ones."""
    tables, true, false, recognizer = [], [], [], committee_of(model).members[0]
    for image, signs in scenes:
        pixels = image if isinstance(image, np.ndarray) else read_image(image)
        boxes, evidence = candidates(recognizer.for_channels(1 if has_no_colour(pixels) else 3), pixels)
        shared = np.array([[0, *overlaps(protocols.boxes_of(signs), box)] for box in boxes]).reshape(-1, len(signs) + 1)
        hit, clear = shared.max(axis=1) >= 0.6, shared.max(axis=1) < 0.1
        tables.append({name: values[hit | clear] for name, values in (evidence | {"right": hit}).items()})
        true += [
            protocols.Case(pixels, tuple(boxes[at]), signs[shared[at].argmax() - 1][0]) for at in np.flatnonzero(hit)
        ]
        likeliest = [at for at in np.argsort(-evidence["rough edges"] - evidence["standing"]) if clear[at]]
        false += [protocols.Case(pixels, tuple(boxes[at]), None) for at in likeliest[:judged]]
    proposals = f"proposals for {recognizer.matcher.source}", joined(tables)
    return [proposals, gather(Trial(model, true)), gather(Trial(model, false, fault))]
