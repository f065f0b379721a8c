"""What each group of cues adds: the decision is fitted again without it, and without every photo that is reported."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import hqrecog
from benchmarks import calibrate, cues, protocols
from benchmarks.gathering import gather
from benchmarks.timing import print_table
from benchmarks.trials import Trial
from hqrecog.core.recognize.decision import DETAILS, TESTS

OTHERS = "china", "mahjong", "logos", "products", "placards"
COLOUR_FIT = [*cues.COLOUR_FIT, *cues.CHAIN_VOTE, "foreign", "covered", "details covered", "rival's worst in own inks"]
WITHOUT = {
    "Everything": [],
    "Without the comparison network": [*cues.NETWORK, "rival's same"],
    "Without the colour fits": COLOUR_FIT,
    "Without the elastic cues": [*cues.ELASTIC, "rival's bent edges", "rival's bent visible details"],
    "Without the rivals": [*cues.RIVALS, "differences shown", "differences uncovered"],
}


def _gathered():
    found = pickle.loads(calibrate.EVIDENCE.read_bytes())
    return [each for each in found if each.source == "drawings" and not each.name.startswith("solids")]


def _cells(german, dropped):
    """Right and accepted, in percent, for each set; then the strangers that the other catalogues accept."""
    gathered = _gathered()
    taught = [each for each in gathered if each.catalogue not in OTHERS]
    fitted = calibrate.fit_scores("drawings", taught, dropped)
    table = calibrate.answered(taught, fitted)
    fitted |= {test: calibrate.fit_test("drawings", test, table, dropped) for test in TESTS}
    plain = {each.catalogue: each.table for each in gathered if each.name.startswith("plain-")}
    sets = [calibrate.answers(each, fitted) for each in (*german, *map(plain.get, OTHERS))]
    cells = [f"{100 * x['right'].mean():.1f} / {100 * calibrate.accepted(x, fitted).mean():.0f}" for x in sets]
    partial_models = calibrate.answered(
        [x for x in gathered if x.catalogue in OTHERS and x.name.startswith("part-")], fitted
    )
    return [*cells, 100 * np.mean(calibrate.accepted(partial_models, fitted)[partial_models["fault"] == DETAILS])]


def table(data: Path):
    if not calibrate.EVIDENCE.exists():
        calibrate.gather_all(data)
    model, clean = hqrecog.train(data / "signs" / "templates"), protocols.photos(data)
    trials = [Trial(model, cases) for cases in (clean, protocols.apply(protocols.hidden, clean, 0.25, data))]
    with ProcessPoolExecutor() as pool:
        german = [table for _, table in pool.map(gather, trials)]
        rows = zip(WITHOUT, pool.map(partial(_cells, german), WITHOUT.values()), strict=True)
        header = ["Right / accepted, %", "signs", "25% hidden", *OTHERS, "Strangers accepted"]
        print_table(header, [[title, *cells] for title, cells in rows])
