"""The small CNN beside hqrecog, on every catalogue. Each has one thread, and the photos in memory."""

import time
from pathlib import Path

import numpy as np

import hqrecog
from benchmarks import protocols
from benchmarks.adding import answers
from benchmarks.peers import read_drawings, small_cnn
from benchmarks.timing import print_table


def _timed(call, *args, **options):
    start = time.process_time()
    return call(*args, **options), time.process_time() - start


def _rows(data, name):
    folder, rotate = protocols.catalogues(data)[name] / "templates", protocols.rotates(name)
    model, our_training = _timed(hqrecog.train, folder, rotate=rotate)
    network, its_training = _timed(small_cnn, read_drawings(folder), rotate)
    sets = {name: protocols.boxed(data, name)}
    for share in (0.1, 0.25) if name == "signs" else ():
        sets[f"{share:.0%} hidden"] = protocols.apply(protocols.hidden, sets[name], share, data)
    for title, cases in sets.items():
        results, ours = _timed(answers, name, model, cases)
        labels, its = _timed(network.predict_many, [case[:2] for case in cases])
        truth = np.array([case.label for case in cases])
        shares = (100 * np.mean(truth == each) for each in ([result.best for result in results], labels))
        training = (our_training, its_training) if title == name else (None, None)
        yield [title, *shares, *training, 1e3 * ours / len(cases), 1e3 * its / len(cases)]


def table(data: Path):
    header = ["Catalogue", "Right %: ours", "CNN", "Seconds to train: ours", "CNN", "ms a photo: ours", "CNN"]
    print_table(header, (row for name in protocols.catalogues(data) for row in _rows(data, name)))
