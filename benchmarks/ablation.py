"""What each group of cues adds: the decision is fitted again without it, and without the catalogue that is reported."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np

import hqrecog
from benchmarks import calibrate, cues, protocols
from benchmarks.gathering import gather
from benchmarks.learning import CATALOGUES
from benchmarks.timing import print_table
from benchmarks.trials import Trial
from hqrecog.core.recognize.decision import TESTS
from hqrecog.core.recognize.evidence import weigh

COLOUR_FIT = [*cues.COLOUR_FIT, *cues.CHAIN_VOTE, "foreign", "covered", "details covered", "rival's worst in own inks"]
WITHOUT = {
    "Everything": [],
    "Without the comparison network": [*cues.NETWORK, "rival's same"],
    "Without the colour fits": COLOUR_FIT,
    "Without the elastic cues": [*cues.ELASTIC, "rival's bent edges", "rival's bent visible details"],
    "Without the outline and the rivals": [*cues.OUTLINE, *cues.RIVALS],
}


@cache
def _gathered():
    return [each for each in pickle.loads(calibrate.EVIDENCE.read_bytes()) if each.source == "drawings"]


def _cells(reported, dropped, name):
    """Right, in percent. The German column also has how many are accepted, with strangers held to the same budget."""
    gathered = [each for each in _gathered() if name == "signs" or each.catalogue != name]
    fitted = calibrate.fit_scores("drawings", gathered, dropped)
    if name != "signs":
        return [100 * calibrate.answers(reported[name], fitted)["right"].mean()]
    table = calibrate.answered(gathered, fitted)
    fitted |= {test: calibrate.fit_test("drawings", test, table, dropped) for test in TESTS}
    clean, hidden = (calibrate.answers(reported[each], fitted) for each in ("signs", "hidden"))
    accepted = np.min([weigh(fitted[test], clean) for test in TESTS], axis=0) > 0
    return [100 * each.mean() for each in (clean["right"], accepted, hidden["right"])]


def table(data: Path):
    if not calibrate.EVIDENCE.exists():
        calibrate.gather_all(data)
    names, model = [*CATALOGUES, "placards"], hqrecog.train(data / "signs" / "templates")
    reported = {each.catalogue: each.table for each in _gathered() if each.name.startswith("plain-")}
    hidden = protocols.apply(protocols.hidden, protocols.photos(data), 0.25, data)
    with ProcessPoolExecutor() as pool:
        (_, reported["signs"]), (_, reported["hidden"]) = pool.map(
            gather, [Trial(model, x) for x in (protocols.photos(data), hidden)]
        )
        cells = iter(pool.map(partial(_cells, reported), *zip(*product(WITHOUT.values(), names), strict=True)))
        rows = [[title, *(cell for _ in names for cell in next(cells))] for title in WITHOUT]
    print_table(["Right %", "signs", "accepted", "25% hidden", *names[1:]], rows)
