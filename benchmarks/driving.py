"""`survey` on drives made from the scenes and on a real clip, and `damaged` on defaced signs."""

import csv
import io
import json
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

import hqrecog
from benchmarks import protocols
from benchmarks.adding import answers
from benchmarks.speed import HQRECOG
from benchmarks.timing import print_table, run_process
from hqrecog.io.video import Video
from sample_data.make_drive import RATE, write_video, zoomed

FRAMES = 30  # of each scene


def write_drive(path, scenes):
    def frames():
        for scene, _ in scenes:
            with Image.open(scene) as image:
                yield from (zoomed(image, zoom) for zoom in np.linspace(0.75, 1.35, FRAMES))

    write_video(path, frames())


def counts(rows, scenes):
    """Rows that are right and not repeats, all rows, and signs. A row is (label, time)."""
    listed = Counter((int(time * RATE + 0.5) // FRAMES, label) for label, time in rows)
    present = Counter((number, label) for number, (_, signs) in enumerate(scenes) for label, _ in signs)
    return (listed & present).total(), listed.total(), present.total()


def _survey(video, model):
    usage = run_process([*HQRECOG, "survey", video, "-m", model, "--format", "jsonl"])
    return [(row["label"], row["time"]) for row in map(json.loads, usage.stdout.splitlines())], usage


def table(data: Path, scratch: Path):
    scenes, video, model = protocols.scenes(data, 1), scratch / "drive.mp4", scratch / "signs.h5"
    hqrecog.save(hqrecog.train(data / "signs" / "templates"), model)
    write_drive(video, scenes)
    (scratch / "fifths").mkdir()
    for frame in islice(Video(video).frames(), 0, None, 5):
        Image.fromarray(frame.read()).save(scratch / "fifths" / f"{frame.number}.ppm")
    rows, ours = _survey(video, model)
    peer = run_process([*HQRECOG, "detect", scratch / "fifths", "-m", model, "--format", "csv"])
    found = csv.DictReader(io.StringIO(peer.stdout))
    votes = Counter((row["label"], int(Path(row["path"]).stem) // FRAMES) for row in found)
    voted = [(label, scene * FRAMES / RATE) for (label, scene), count in votes.items() for _ in range(round(count / 5))]
    lines = []
    for name, listed, usage in (("`survey`", rows, ours), ("A vote over `detect` on every fifth frame", voted, peer)):
        hits, total, signs = counts(listed, scenes)
        lines.append([name, 100 * hits / signs, 100 * hits / total, usage.seconds, usage.peak_mb])
    print_table(
        [f"{len(scenes) * FRAMES / RATE:.0f} s of video", "Listed %", "Rows right %", "Seconds", "Peak MB"], lines
    )

    hqrecog.save(hqrecog.train(data / "signs" / "catalogue"), scratch / "all.h5")
    rows, _ = _survey(data / "media" / "kitti-no-u-turn.mp4", scratch / "all.h5")
    print_table(["The real clip, 483 drawings", "Time"], rows)


def memory(data: Path, scratch: Path):
    """At half the size, which keeps ten minutes affordable."""
    hqrecog.save(hqrecog.train(data / "signs" / "templates"), model := scratch / "signs.h5")
    shots = [Image.open(path).crop((680, 200, 1360, 600)) for path, _ in protocols.scenes(data, 1)]
    lines = []
    for minutes in (1, 10):
        frames = (shot for shot in islice(cycle(shots), 30 * minutes) for _ in range(4))
        write_video(video := scratch / "long.mp4", frames, np.arange(120 * minutes) / 2)
        rows, usage = _survey(video, model)
        lines.append([minutes, len(rows), usage.seconds, usage.peak_mb])
    print_table(["Minutes of video", "Rows", "Seconds", "Peak MB"], lines)


def damage(data: Path):
    model, lines = hqrecog.train(data / "signs" / "templates"), []
    cases = protocols.large(protocols.boxed(data, "signs"))
    for name, changed in (
        ("Untouched", cases),
        ("A sticker", protocols.apply(protocols.stickered, cases)),
        ("A scribble", protocols.apply(protocols.defaced, cases, "scribble")),
    ):
        flags = [result.damaged for result in answers("signs", model, changed) if result.label]
        lines.append([name, 100 * len(flags) / len(cases), 100 * np.mean(flags)])
    print_table([f"{len(cases)} signs", "Named %", "Of those, `damaged` %"], lines)
