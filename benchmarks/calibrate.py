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

from benchmarks import fitting, protocols
from benchmarks.adding import LEFT_OUT
from benchmarks.cues import BUDGETS, DAMAGE_CUES, FIRST_CUES, PROMISING_CUES, SCORES, SEARCH_CUES, SETTLING_CUES, TESTS
from benchmarks.gathering import PROPOSALS_JUDGED, Gathered, gather, joined
from benchmarks.searches import CONTRIVED, OTHER_CLUTTER, searches
from benchmarks.trials import trials
from hqrecog.api.models import CALIBRATION
from hqrecog.core.imaging.pose import IDENTITY
from hqrecog.core.recognize.decision import (
    CLUTTER,
    COVERED,
    DAMAGE,
    DETAILS,
    FIRST,
    LETTERS,
    OVERRULING,
    POOR_FIT,
    PRINT,
    PROMISING,
    RUNNER_UP,
    SCENE_TESTS,
    SETTLED,
    TRAILING,
    about_answers,
    alone,
    in_doubt,
    scored,
    sifted,
    tested,
)
from hqrecog.core.recognize.evidence import weigh
from hqrecog.core.register.pairs import Pairs

EVIDENCE = Path(__file__).parents[1] / "build" / "evidence.pickle"  # from the last run, for the ablation table
SOURCES = "drawings", "views", "chain"
RIDGE, SCORE_RIDGE = 2.5e-4, 8e-4  # less, and the trials are learnt by heart; a score must carry to poorer likenesses
HIDDEN = 3  # what a covered object counts for in a score, since that ridge would forget its rarer cues
STARTS = 4  # fits that are averaged, since each depends on its start
LARGE, LARGE_WEIGHT = 46, 3  # pixels across from which damage can be seen well, and what such a photo counts for
ROADSIDE, ROADSIDE_WEIGHT = ("plain-signs", "vandalised"), 6  # the trials that are most like real wear and real damage
FALSE_DAMAGE = 0.0035  # the share of whole objects that may be called damaged
EASY = 2.0  # log odds from which a right answer is one that cheap cues should settle
CAUTION, HARMED = 6, 0.15  # what the rest counts for beside those, as the bar lies far out; and damage within it
STREETS = 5  # what the real streets count for in ranking and screening, beside each other catalogue
# What one photo counts for: the small catalogues stand for all that we lack.
WEIGHTS = {"china": 3, "mahjong": 6, "products": 4, "logos": 2, "lettering": 2.5, "simulated": 1.5, "placards": 1.5}
WEIGHTS |= {"captions": 3, "marks": 3.5, "plates": 2}
DAMAGED = 0.4  # where damage looks like a relative, "unknown" is the better mistake
STRANGERS = {"signs": 1.3, "simulated": 0.6}  # what one counts for, in the catalogues that have the nearest twins
OTHER_STRANGERS = 0.4  # in catalogues whose own drawings differ from their objects, strangers cannot all be refused
SMALL_MODEL, SMALL_STRANGERS = 5, 0.8  # trials of so few labels are nearly all strangers, and a user's photos are not

REASONS = SCENE_TESTS | {OVERRULING: OVERRULING}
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


def jobs(data: Path, scratch: Path):
    """Calls that each give some `Gathered`."""
    return searches(data, scratch) + [partial(_one, *trial) for trial in trials(data, scratch)]


def gather_all(data: Path):
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        running = [pool.submit(job) for job in jobs(data, Path(scratch))]
        gathered = [each for job in tqdm(running, "trials", disable=None) for each in job.result()]
    EVIDENCE.parent.mkdir(exist_ok=True)
    EVIDENCE.write_bytes(pickle.dumps(gathered))
    return gathered


def _weighted(each, table):
    strange = STRANGERS.get(each.catalogue, OTHER_STRANGERS) * np.where(
        table["count"] <= SMALL_MODEL, SMALL_STRANGERS, 1
    )
    weight = np.where(table["fault"] == DETAILS, strange, WEIGHTS.get(each.catalogue, 1.0))
    flags = {"contrived": each.name.startswith(CONTRIVED), "roadside": each.name.startswith(ROADSIDE)}
    return table | {"weight": weight} | {name: np.full(len(weight), flag) for name, flag in flags.items()}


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
    weights = table["weight"] * np.where(table["damaged"], HIDDEN, 1)
    loss = fitting.choice_loss(table["photo"], table["label"], table["right"], weights)
    return fitting.averaged([fitting.fit(table, signs, loss, SCORE_RIDGE, seed=seed) for seed in range(STARTS)])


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
        looked = in_doubt(cheap := sifted({FIRST: fitted[FIRST]}, cues, pairs, np.flatnonzero(table["leading"])))
        cues = {name: x if name in FIRST_CUES else x * looked for name, x in cues.items()} | cheap
        table = table | {"alone": table["leading"] & alone(cheap[TRAILING], photo)}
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


def _fit_bar(table, signs, wanted, unwanted, share, counted=None, caution=1):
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
        fits.append(fitting.fit(table, signs, fitting.test_loss(wanted, weights * ~unseen, caution), RIDGE, seed=seed))
        odds[unseen] = weigh(fits[-1], table)[unseen]
    fitted = fitting.averaged(fits)
    if counted is None:
        bar = fitting.quantile(weigh(fitted, table)[~wanted], weights[~wanted], 1 - share)
    else:  # interpolated, as the highest of so few lie far apart
        bar = float(np.quantile(odds[~wanted & counted[used]], 1 - share))
    return fitted | {"bias": round(fitted["bias"] - bar, fitting.DIGITS)}


def accepted(table, tests):
    return tested(tests, table).min(axis=1) > 0


def fit_damage(source, table, tests):
    """Only named objects are ever called damaged."""
    named = table["right"] & accepted(table, tests)
    large = np.where(table.get("resolution", 0) >= np.log(LARGE), LARGE_WEIGHT, 1)
    table = table | {"weight": table["weight"] * large * np.where(table["roadside"], ROADSIDE_WEIGHT, 1)}
    signs = dict.fromkeys(DAMAGE_CUES[source], 0)
    return _fit_bar(table, signs, named & table["damaged"], named & ~table["damaged"], FALSE_DAMAGE)


def fit_settling(table, tests):
    """Tells easy answers from wrong or damaged ones. Its bar is the higher of those for the two."""
    odds, flagged = tested(tests, table).min(axis=1), weigh(tests[DAMAGE], table) > 0
    usable, wrong = table["alone"] & ~table["taught"], ~table["right"]
    easy, harmed = table["right"] & (odds > EASY) & ~flagged & ~table["damaged"], table["right"] & flagged
    graded = table | {"weight": table["weight"] * np.where(harmed, HARMED, 1)}
    fitted = _fit_bar(graded, SETTLING_CUES, usable & easy, usable & (wrong | harmed), 0.5, caution=CAUTION)
    cheap = np.where(usable, weigh(fitted, table), -np.inf)
    kinds = zip((wrong & (odds < 0), harmed), BUDGETS["drawings"][SETTLED], strict=True)
    bar = max(fitting.quantile(cheap[rows], table["weight"][rows], 1 - share) for rows, share in kinds)
    return fitted | {"bias": round(fitted["bias"] - bar, fitting.DIGITS)}


def fit_promising(table, tests):
    """Tells the answers that the tests of a scene accept from clutter and letters."""
    found = table["right"] & (tested(tests, table, SCENE_TESTS).min(axis=1) > 0)
    fitted = _fit_bar(table, PROMISING_CUES, found, np.isin(table["fault"], [CLUTTER, OTHER_CLUTTER, LETTERS]), 0.5)
    bar = fitting.quantile(weigh(fitted, table)[found], table["weight"][found], BUDGETS["drawings"][PROMISING])
    return fitted | {"bias": round(fitted["bias"] - bar, fitting.DIGITS)}


def fit_search(source, step, gathered):
    """Ranking or screening. The true proposals of each catalogue weigh the same in all, and so do its false ones."""
    own, tables = [each for each in gathered if each.source == f"{step} for {source}"], []
    for catalogue in sorted({each.catalogue for each in own}):
        right = (table := joined([each.table for each in own if each.catalogue == catalogue]))["right"]
        total = STREETS if catalogue == "signs" else 1
        tables.append(table | {"weight": total / np.where(right, right.sum(), (~right).sum())})
    table = joined(tables)
    return _fit_bar(table, SEARCH_CUES[step], table["right"], ~table["right"], BUDGETS[source][step])


def fit_source(source, gathered, dropped=()):
    steps = {step: fit_search(source, step, gathered) for step in SEARCH_CUES if step in BUDGETS[source]}
    gathered = [each for each in gathered if each.source == source]
    boxed = [each for each in gathered if not each.name.startswith("solids")]  # those teach the clutter test alone
    scores = fit_scores(source, boxed, dropped)
    table, everything = answered(boxed, scores), answered(gathered, scores)
    fitted = {test: fit_test(source, test, table, dropped) for test in TESTS[source] if test not in (CLUTTER, LETTERS)}
    counted = accepted(everything, fitted) & ~everything["contrived"]
    for test in (each for each in TESTS[source] if each not in fitted):
        fitted[test] = fit_test(source, test, everything, dropped, counted)
    fitted[DAMAGE] = fit_damage(source, table, fitted)
    if SETTLED in BUDGETS[source]:
        fitted |= {SETTLED: fit_settling(table, fitted), PROMISING: fit_promising(everything, fitted)}
    return steps | scores | fitted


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
