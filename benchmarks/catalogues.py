"""The tables over every catalogue. Each is judged with numbers that were fitted without its photos."""

from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

import hqrecog
from benchmarks import protocols
from benchmarks.accuracy import accepted, right
from benchmarks.adding import answers
from benchmarks.timing import print_table

DRAWS, OTHER_DRAWS = 10, 4  # of small models and of labels left out: for the German signs, and for the rest
SAMPLE = 250  # strangers, and photos of trained labels, in each draw
LEVELS = (0, 0.25, 0.5, 0.75, 1, np.inf)


def recognise(name, drawings, cases):
    return answers(name, hqrecog.train(drawings, rotate=protocols.rotates(name)), cases)


def _partial_models(name, drawings, cases, label_sets):
    """The percentage of strangers that are accepted, and of the trained labels' photos that are named rightly."""
    strangers, named = [], []
    for draw, labels in enumerate(label_sets):
        shuffled = [cases[at] for at in np.random.default_rng(draw).permutation(len(cases))]
        others, own = ([case for case in shuffled if (case.label in labels) == side][:SAMPLE] for side in (False, True))
        results = recognise(name, {label: drawings[label] for label in labels}, others + own)
        strangers += [result.label is not None for result in results[: len(others)]]
        named += [result.label == case.label for case, result in zip(own, results[len(others) :], strict=True)]
    return 100 * np.mean(strangers), 100 * np.mean(named)


def _measure(data, name):
    drawings, cases = protocols.drawings(protocols.catalogues(data)[name] / "templates"), protocols.boxed(data, name)
    labels, draws = list(drawings), range(DRAWS if name == "signs" else OTHER_DRAWS)
    results, part = recognise(name, drawings, cases), partial(_partial_models, name, drawings, cases)
    left_out = part([set(labels) - protocols.left_out(labels, draw) for draw in draws])
    small = [part([protocols.few(labels, count, draw) for draw in draws]) for count in (1, 3, 5)]
    changed = protocols.recoloured_drawings(drawings)
    taken = [
        result.label == case.label for case, result in zip(changed, recognise(name, drawings, changed), strict=True)
    ]
    row = [name, right(cases, results), *accepted(cases, results), *left_out]
    row += [" / ".join(f"{share:.1f}" for share in shares) for shares in zip(*small, strict=True)]
    outcomes = [(result.confidence, result.best == case.label) for case, result in zip(cases, results, strict=True)]
    return [*row, 100 * np.mean(taken) if taken else None], np.array(outcomes)


@cache
def _measured(data):
    with ProcessPoolExecutor() as pool:
        return list(pool.map(partial(_measure, data), protocols.catalogues(data)))


def table(data: Path):
    header = [
        "Catalogue, %",
        "Right",
        "Accepted",
        "Right among those",
        "A sixth left out: strangers accepted",
        "own named",
    ]
    header += ["1 / 3 / 5 labels: strangers accepted", "own named", "Recoloured, accepted as itself"]
    print_table(header, [row for row, _ in _measured(data)])
    rows = []
    for (name, *_), outcomes in _measured(data):
        levels = [outcomes[np.digitize(outcomes[:, 0], LEVELS) == level, 1] for level in range(1, len(LEVELS))]
        rows.append([name, *(f"{100 * each.mean():.1f} ({len(each)})" if len(each) else None for each in levels)])
    print_table(["Right % (photos) at confidence", "under 0.25", "0.25 to 0.5", "0.5 to 0.75", "0.75 to 1", "1"], rows)
