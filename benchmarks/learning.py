"""What added photos are worth, on every catalogue of real photos."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import hqrecog
from benchmarks import protocols
from benchmarks.accuracy import accepted, right
from benchmarks.adding import answers, with_photos
from benchmarks.timing import print_table

CATALOGUES = "signs", "china", "mahjong", "logos", "products"
ADDED = {
    "1 a label": {"count": 1},
    "2": {"count": 2},
    "5": {"count": 5},
    "20": {"count": 20},
    "Every even track or row": {"count": None},
    "5, for a quarter of the labels": {"count": 5, "share": 0.25},
    "5, one in ten wrongly filed": {"count": 5, "misfiled": 0.1},
}


def _figures(cases, results):
    return "{:.1f} / {:.0f} / {:.1f}".format(right(cases, results), *accepted(cases, results))


def _column(data, name):
    (taught, tested), drawn = protocols.split(data, name), hqrecog.train(protocols.catalogues(data)[name] / "templates")
    before = answers(name, drawn, tested)
    cells, notes = [_figures(tested, before)], []
    for settings in ADDED.values():
        model, doubts = with_photos(drawn, added := protocols.some_of_each(taught, **settings), name)
        cells.append(_figures(tested, after := answers(name, model, tested)))
        if "share" in settings:
            rest = [at for at, case in enumerate(tested) if case.label not in {each.label for each in added}]
            notes += [
                _figures([tested[at] for at in rest], [results[at] for at in rest]) for results in (before, after)
            ]
        if "misfiled" in settings:
            wrong, named = sum(case.view == "misfiled" for case in added), doubts.count("misfiled")
            notes.append(f"{named} of {wrong}, and {len(doubts) - named} others")
    return cells + notes


def table(data: Path):
    with ProcessPoolExecutor() as pool:
        columns = list(pool.map(partial(_column, data), CATALOGUES))
    rows = [
        "None",
        *ADDED,
        "The labels that got none there: before",
        "and after",
        "Wrongly filed photos that `train` names",
    ]
    print_table(
        ["Photos added: right / accepted / right among those, %", *CATALOGUES], zip(rows, *columns, strict=True)
    )
