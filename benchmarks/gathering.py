"""Runs trials through the product, and keeps the evidence that it found."""

from typing import NamedTuple

import numpy as np

from benchmarks.protocols import Case
from benchmarks.trials import Trial
from hqrecog.api.models import committee_of
from hqrecog.core.detect.boxes import overlaps
from hqrecog.core.detect.detection import RANKING, SCREENING, candidates
from hqrecog.core.detect.scene import Scene
from hqrecog.core.detect.shortlist import proposals
from hqrecog.core.profile import PAPER_STAGES
from hqrecog.core.recognize.decision import CLUTTER
from hqrecog.core.recognize.pipeline import BATCH
from hqrecog.core.register.photo import has_no_colour, prepare
from hqrecog.io.images import read_image

HIT, CLEAR = 0.6, 0.1  # intersection over union from which a proposal is true, and below which it is false
SAMPLED = 3  # one false proposal in this many teaches the ranking
PROPOSALS_JUDGED = 16  # of a scene's false proposals, the likeliest go on to the tests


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
            staged = able.staged(registered, PAPER_STAGES, {})
            answers = [results[-1] for results in staged.results]
            if model.profile.own_verdict:
                (source, evidence), photo, images = (
                    able.weighed(registered, staged),
                    index,
                    [each.image for each in answers],
                )
            else:
                compared, source = able.compare(registered, answers, {}), able.matcher.source
                evidence, photo, images = compared.evidence, index[compared.pairs.photo], compared.pairs.image
                if compared.fitted is not None:
                    evidence["leading"] = images == compared.fitted[compared.pairs.photo]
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


def _shared(boxes, objects):
    """(objects, boxes): their intersections over union."""
    return np.reshape([overlaps(boxes, np.array(box, float)) for _, box in objects], (len(objects), len(boxes)))


def _ranked(found, objects):
    """The likeliest proposal on each object, and a sample of those on none."""
    shared, merit = _shared(found.boxes, objects), found.evidence["likeness"] + found.evidence["standing"]
    hits = [np.where(row >= HIT, merit, -np.inf).argmax() for row in shared if (row >= HIT).any()]
    rows = np.append(hits, np.flatnonzero(shared.max(axis=0, initial=0) < CLEAR)[::SAMPLED]).astype(int)
    return found.only(rows).evidence | {"right": np.arange(len(rows)) < len(hits)}


def gather_scenes(model, scenes, fault=CLUTTER, judged=PROPOSALS_JUDGED):
    """The tables of ranking and of screening, and a trial each of the true proposals and the likeliest false ones."""
    ranked, screened, true, false, member = [], [], [], [], committee_of(model).members[0]
    for image, objects in scenes:
        scene = Scene(pixels := image if isinstance(image, np.ndarray) else read_image(image))
        recognizer = member.for_channels(1 if has_no_colour(pixels) else 3)
        ranked.append(_ranked(found := proposals(recognizer.placer, scene, 1), objects))
        boxes, evidence = candidates(recognizer, scene, found)
        shared = _shared(boxes, objects)
        hit, clear = shared.max(axis=0, initial=0) >= HIT, shared.max(axis=0, initial=0) < CLEAR
        screened.append({name: values[hit | clear] for name, values in (evidence | {"right": hit}).items()})
        true += [Case(pixels, tuple(boxes[at]), objects[shared[:, at].argmax()][0]) for at in np.flatnonzero(hit)]
        likeliest = [at for at in np.argsort(-evidence["rough edges"] - evidence["standing"]) if clear[at]]
        false += [Case(pixels, tuple(boxes[at]), None) for at in likeliest[:judged]]
    tables = ((f"{x} for {member.matcher.source}", joined(y)) for x, y in ((RANKING, ranked), (SCREENING, screened)))
    return [*tables, gather(Trial(model, true)), gather(Trial(model, false, fault))]
