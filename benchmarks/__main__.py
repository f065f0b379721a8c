"""python -m benchmarks DATA [SECTION...] prints the tables of docs/benchmarks.md and docs/scale-and-fit.md."""

import os
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for ours and the peers alike; it must be set before numpy loads

from benchmarks import ablation, accuracy, catalogues, driving, finding, learning, ordinary, rival, scale_fit, speed

SECTIONS = {
    "catalogues": lambda data, _: catalogues.table(data),
    "network": lambda data, _: rival.table(data),
    "learning": lambda data, _: learning.table(data),
    "signs": lambda data, _: accuracy.signs(data),
    "cues": lambda data, _: ablation.table(data),
    "parts": lambda data, _: accuracy.parts(data),
    "views": accuracy.views,
    "scenes": lambda data, _: finding.table(data),
    "damage": lambda data, _: driving.damage(data),
    "survey": driving.table,
    "survey-memory": driving.memory,
    "chain": lambda data, _: speed.chain(data),
    "recognize": speed.recognize,
    "race": speed.race,
    "large": speed.large,
    "single": speed.single,
    "train": speed.train,
    "detect": speed.detect,
    "ordinary": lambda *_: ordinary.table(),
    "scale-fit": lambda data, _: scale_fit.accuracy(data),
    "scale-fit-speed": lambda data, _: scale_fit.speed(data),
    "figures": lambda *_: scale_fit.figures(speed.ROOT / "docs" / "images"),
}

folder, *chosen = sys.argv[1:] or [""]
if not Path(folder, "signs").is_dir() or not set(chosen) <= set(SECTIONS):
    sys.exit(f"usage: make bench DATA=FOLDER [ONLY='{' '.join(SECTIONS)}']; docs/benchmarks.md describes the folder")
for section in chosen or SECTIONS:
    print(f"## {section}\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        SECTIONS[section](Path(folder).resolve(), Path(scratch))
