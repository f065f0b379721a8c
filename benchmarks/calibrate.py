"""Fits every fitted number of the product. See "Calibration" in docs/method.md."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the trials already fill the cores

import json
import pickle
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

import hqrecog
from benchmarks import fitting, protocols
from benchmarks.adding import LEFT_OUT, with_photos
from benchmarks.cues import BUDGETS, DAMAGE_CUES, FIRST_CUES, SCORES, TESTS
from benchmarks.gathering import PROPOSALS_JUDGED, Gathered, gather, gather_scenes, joined
from benchmarks.screens import screens
from benchmarks.trials import FIRST_DRAW, trials
from benchmarks.trials import views as view_trial
from hqrecog.api.models import CALIBRATION
from hqrecog.core.imaging.pose import IDENTITY
from hqrecog.core.recognize.decision import (
    CLUTTER,
    COVERED,
    DAMAGE,
    DETAILS,
    FIRST,
    IN_DOUBT,
    LETTERS,
    OVERRULING,
    POOR_FIT,
    PRINT,
    RUNNER_UP,
    SCENE_TESTS,
    TRAILING,
    about_answers,
    scored,
    trailing,
)
from hqrecog.core.recognize.decision import TESTS as BOX_TESTS
from hqrecog.core.recognize.evidence import weigh
from hqrecog.core.register.pairs import Pairs

EVIDENCE = Path(__file__).parents[1] / "build" / "evidence.pickle"  # from the last run, for the ablation table
SOURCES = "drawings", "photos", "chain", "proposals"
SCREENS = 32  # catalogues that are drawn, each with a few screens
RIDGE = 2.5e-4  # less, and the trials are learnt by heart
STARTS, SCORE_STARTS = 4, 2  # fits of a test, and of a score, that are averaged, since each depends on its start
LARGE, LARGE_WEIGHT = 46, 3  # pixels across from which damage can be seen well, and what such a photo counts for
FALSE_DAMAGE = 0.005  # the share of whole objects that may be called damaged
PROPOSALS_PASSED = 0.2  # of the false ones, by screening; more finds dimmer objects, slowly
# What one photo counts for: the small catalogues stand for all that we lack.
WEIGHTS = {"china": 3, "mahjong": 6, "products": 2.5, "logos": 2, "lettering": 2.5, "simulated": 1.5, "placards": 1.5}
WEIGHTS |= {"captions": 3}
DAMAGED = 0.2  # where damage looks like a relative, "unknown" is the better mistake
OTHER_STRANGERS = 0.4  # in catalogues whose own drawings differ from their objects, strangers cannot all be refused
SMALL_MODEL, SMALL_STRANGERS = 5, 0.8  # trials of so few labels are nearly all strangers, and a user's photos are not

REASONS = SCENE_TESTS | {OVERRULING: OVERRULING}
OTHER_CLUTTER = "clutter that teaches only its own test"
FAULTS = {
    RUNNER_UP: [""],
    POOR_FIT: [POOR_FIT, CLUTTER],
    CLUTTER: [CLUTTER, OTHER_CLUTTER],
    LETTERS: [LETTERS],
    PRINT: [PRINT],
    OVERRULING: ["", DETAILS],
}  # whose trials a test learns from, if not its reason's


def _one(catalogue, name, make):
    found = gather(make())
    return [Gathered(catalogue, name, *found)] if found else []


def _scenes(data, half):
    found = gather_scenes(hqrecog.train(data / "signs" / "templates"), protocols.scenes(data, 0)[half::2])
    return [Gathered("signs", f"scenes-{half}-{number}", *each) for number, each in enumerate(found)]


def _filmed(data, half, zoom):
    """As video shows them: compressed, and nearer, or further away between black bars."""
    scenes = [protocols.filmed(*scene, zoom) for scene in protocols.scenes(data, 0)[half::2]]
    found = gather_scenes(hqrecog.train(data / "signs" / "templates"), scenes)
    return [Gathered("signs", f"filmed-{half}-{zoom}-{number}", *each) for number, each in enumerate(found)]


def _foreign(data, name, part):
    """Another catalogue's photos, in which every German sign that is found is false."""
    scenes = [(path, []) for path, _ in protocols.scenes_of(data, name)[part::4]]
    *_, false = gather_scenes(hqrecog.train(data / "signs" / "templates"), scenes, OTHER_CLUTTER, judged=8)
    return [Gathered(name, f"foreign-{name}-{part}", *false)]


def _taught_scenes(data, half):
    """Means of photos are softer than drawings, and so are like more of a scene."""
    photos = protocols.some_of_each(protocols.boxed(data, "signs", 0), (2, 10)[half], FIRST_DRAW)
    model = with_photos(hqrecog.train(data / "signs" / "templates"), photos)[0]
    *_, false = gather_scenes(model, protocols.scenes(data, 0)[half::2], OTHER_CLUTTER)
    return [Gathered("signs", f"taught-scenes-{half}", *false)]


def _screens(data, draw):
    drawings, shots = screens(draw, 3, sorted((data / "signs" / "catalogue").glob("*.png")))
    found = gather_scenes(hqrecog.train(drawings), shots, LETTERS)
    return [Gathered("screens", f"screens-{draw}-{number}", *each) for number, each in enumerate(found) if each]


def _solids(data, scratch):
    """Alternate training views, and the views between pasted into streets."""
    views = protocols.views(data / "objects" / "train")
    model = view_trial(data, scratch, "objects", FIRST_DRAW, 1).model
    found = gather_scenes(model, protocols.pasted(views[1::2], protocols.scenes(data, 0)[:30]))
    return [Gathered("objects", f"solids-{number}", *each) for number, each in enumerate(found)]


def jobs(data: Path, scratch: Path):
    """Calls that each give some `Gathered`."""
    found = [partial(job, data, half) for job in (_scenes, _taught_scenes) for half in (0, 1)]
    found += [partial(_filmed, data, half, zoom) for half in (0, 1) for zoom in (0.8, 1.25)]
    found += [partial(_foreign, data, name, part) for name in ("logos", "placards") for part in range(3)]
    found += [partial(_solids, data, scratch), *(partial(_screens, data, draw) for draw in range(SCREENS))]
    return found + [partial(_one, *trial) for trial in trials(data, scratch)]


def gather_all(data: Path):
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        running = [pool.submit(job) for job in jobs(data, Path(scratch))]
        gathered = [each for job in tqdm(running, "trials", disable=None) for each in job.result()]
    EVIDENCE.parent.mkdir(exist_ok=True)
    EVIDENCE.write_bytes(pickle.dumps(gathered))
    return gathered


def _weighted(each, table):
    strange = (1 if each.catalogue == "signs" else OTHER_STRANGERS) * np.where(
        table["count"] <= SMALL_MODEL, SMALL_STRANGERS, 1
    )
    return table | {"weight": np.where(table["fault"] == DETAILS, strange, WEIGHTS.get(each.catalogue, 1.0))}


def _except(signs, dropped):
    return {cue: sign for cue, sign in signs.items() if cue not in dropped}


def fit_score(signs, gathered):
    """The weights that put the right candidate first."""
    tables, first = [], 0
    for each in gathered:
        table = _weighted(each, each.table)
        answerable = np.isin(table["photo"], table["photo"][table["right"]])
        tables.append(
            {name: values[answerable] for name, values in (table | {"photo": table["photo"] + first}).items()}
        )
        first += table["photo"].max() + 1
    table = joined(tables)
    loss = fitting.choice_loss(table["photo"], table["label"], table["right"], table["weight"])
    return fitting.averaged([fitting.fit(table, signs, loss, RIDGE, seed=seed) for seed in range(SCORE_STARTS)])


def fit_scores(source, gathered, dropped=()):
    parts = {"score": SCORES[source]} if source in SCORES else {}
    parts |= {FIRST: FIRST_CUES} if source == "drawings" else {}
    return {name: fit_score(_except(signs, dropped), gathered) for name, signs in parts.items()}


def answers(table, fitted):
    """One row a photo, as the decision sees it. The trials looked closely at every candidate; the product does not."""
    if not fitted:
        return table
    photo = np.unique(table["photo"], return_inverse=True)[1]
    pairs, cues = Pairs(photo, photo, IDENTITY), {name: x for name, x in table.items() if x.dtype.kind == "f"}
    if FIRST in fitted:
        behind = trailing(fitted[FIRST], cues, pairs)
        cues = {name: x if name in FIRST_CUES else x * (behind < IN_DOUBT) for name, x in cues.items()}
        cues[TRAILING] = behind
    first = pairs.leaders(scores := scored(fitted["score"], cues, pairs, table["label"]))
    kept = {name: values[first] for name, values in table.items()}
    return kept | about_answers(cues, scores, pairs, table["label"] == table["label"][first][photo], table["count"][0])


def answered(gathered, fitted):
    return joined([_weighted(each, answers(each.table, fitted)) for each in gathered])


def fit_test(source, test, table, dropped, counted=None):
    """The weights that tell right answers from one kind of wrong ones, with the bar that lets its budget through."""
    wrong = ~table["right"] & (np.isin(table["fault"], FAULTS.get(test) or FAULTS.get(REASONS[test], REASONS[test])))
    if REASONS[test] == RUNNER_UP and COVERED in TESTS[source]:
        wrong &= table["damaged"] == (test == COVERED)
    right = table["right"]
    if test == OVERRULING:
        right, wrong = right & table["taught"], wrong & table["taught"]
    if test == PRINT:
        wrong &= table["print seen"] > 0
    if REASONS[test] == DETAILS:
        table = table | {"weight": table["weight"] * np.where(table["right"] & table["damaged"], DAMAGED, 1)}
    return _fit_bar(table, _except(TESTS[source][test], dropped), right, wrong, BUDGETS[source][test], counted)


def _fit_bar(table, signs, wanted, unwanted, share, counted=None):
    """Log odds of the rows `wanted`, shifted so that this `share` of the `unwanted` ones is above 0.

    Where only a few of those are `counted`, they would be learnt by heart. Each fit then leaves out some scenes' rows,
    and the bar is set on what it makes of them.
    """
    used = wanted | unwanted
    table, wanted = {name: values[used] for name, values in table.items()}, wanted[used]
    weights, folds = table.get("weight", np.ones(len(wanted))), np.cumsum(~wanted) // PROPOSALS_JUDGED % STARTS
    fits, odds = [], np.zeros(len(wanted))
    for seed in range(STARTS):
        unseen = ~wanted & (folds == seed) & (counted is not None)
        fits.append(fitting.fit(table, signs, fitting.test_loss(wanted, weights * ~unseen), RIDGE, seed=seed))
        odds[unseen] = weigh(fits[-1], table)[unseen]
    fitted = fitting.averaged(fits)
    odds, rows = (weigh(fitted, table), ~wanted) if counted is None else (odds, ~wanted & counted[used])
    bar = fitting.quantile(odds[rows], weights[rows], 1 - share)
    return fitted | {"bias": round(fitted["bias"] - bar, fitting.DIGITS)}


def _accepted(table, tests):
    return np.all([weigh(tests[test], table) > 0 for test in BOX_TESTS if test in tests], axis=0)


def fit_damage(source, table, tests):
    """Only named objects are ever called damaged."""
    named = table["right"] & _accepted(table, tests)
    table = table | {"weight": table["weight"] * np.where(table.get("resolution", 0) >= np.log(LARGE), LARGE_WEIGHT, 1)}
    signs = dict.fromkeys(DAMAGE_CUES[source], 0)
    return _fit_bar(table, signs, named & table["damaged"], named & ~table["damaged"], FALSE_DAMAGE)


def fit_source(source, gathered, dropped=()):
    if source == "proposals":
        tables = {
            kind: joined([x.table for x in gathered if x.source == f"proposals for {kind}"]) for kind in SOURCES[:2]
        }
        return {
            kind: _fit_bar(x, SCORES[source], x["right"], ~x["right"], PROPOSALS_PASSED) for kind, x in tables.items()
        }
    gathered = [each for each in gathered if each.source == source]
    boxed = [each for each in gathered if not each.name.startswith("solids")]  # those teach the clutter test alone
    scores = fit_scores(source, boxed, dropped)
    table, everything = answered(boxed, scores), answered(gathered, scores)
    fitted = {test: fit_test(source, test, table, dropped) for test in TESTS[source] if test not in (CLUTTER, LETTERS)}
    for test in (each for each in TESTS[source] if each not in fitted):
        fitted[test] = fit_test(source, test, everything, dropped, _accepted(everything, fitted))
    fitted[DAMAGE] = fit_damage(source, table, fitted)
    return scores | fitted


def _without(gathered, catalogue):
    return fit_source("drawings", [each for each in gathered if each.catalogue != catalogue])


def write(path: Path, calibration):
    """JSON with a line for each cue."""
    text = json.dumps(calibration, indent=1)
    path.write_text(re.sub(r"\[[^]]*]", lambda numbers: json.dumps(json.loads(numbers[0])), text) + "\n")


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--without", metavar="CATALOGUE", help="Leave this catalogue's photos out of the product's numbers.")
def main(data, without):
    """Fit the product's numbers on the catalogues in DATA, and for the benchmarks once more without each."""
    others = list(protocols.catalogues(data))[1:]
    if without and without not in others:
        raise click.BadParameter(f"choose from {', '.join(others)}", param_hint="--without")
    gathered = gather_all(data)
    with ProcessPoolExecutor() as pool:
        fit = partial(fit_source, gathered=[each for each in gathered if each.catalogue != without])
        write(CALIBRATION, dict(zip(SOURCES, pool.map(fit, SOURCES), strict=True)))
        write(LEFT_OUT, dict(zip(others, pool.map(partial(_without, gathered), others), strict=True)))


if __name__ == "__main__":
    main()
