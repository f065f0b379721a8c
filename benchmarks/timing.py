"""Measures time and memory, and prints tables. Process measurements need Linux."""

import os
import subprocess
import sys
import tempfile
import threading
import timeit
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

SAMPLE_SECONDS = 0.1  # shorter catches briefer peaks of several processes, but takes processor time from them

# A child starts with its parent's peak memory on its account, so a bare interpreter starts and times the command.
_LAUNCHER = """
import os, sys, time
report, cores, *argv = sys.argv[1:]
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores) or None])
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(argv[0], argv, os.environ), 0)
with open(report, "w") as file:
    print(time.perf_counter() - start, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Usage(NamedTuple):
    seconds: float
    peak_mb: float
    stdout: str


def run_process(
    argv: Sequence[object], cwd: Path | None = None, env: Mapping[str, str] | None = None, cores: int | None = None
) -> Usage:
    """Run a command on `cores` cores (all by default), with `env` added to the environment. A failure raises.

    The peak is the larger of the biggest single process's exact peak and the sampled total of the process tree,
    in which shared pages count once.
    """
    totals, finished = [0], threading.Event()

    def sample(launcher: int) -> None:
        while not finished.wait(SAMPLE_SECONDS):
            tree = _descendants(launcher)
            if len(tree) > 1:
                totals.append(sum(map(_proportional_kb, tree)))

    with tempfile.NamedTemporaryFile("r") as report:
        command = [sys.executable, "-I", "-S", "-c", _LAUNCHER, report.name, str(cores or 0), *map(str, argv)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=cwd, env={**os.environ, **(env or {})}, text=True, **pipes) as process:
            threading.Thread(target=sample, args=[process.pid], daemon=True).start()
            try:
                stdout, stderr = process.communicate()
            finally:
                finished.set()
        if process.returncode:
            raise RuntimeError(f"{' '.join(map(str, argv))} ended with status {process.returncode}:\n{stderr}")
        seconds, largest_kb = map(float, report.read().split())
    return Usage(seconds, max(largest_kb, *totals) / 1024, stdout)


def _descendants(root: int) -> list[int]:
    parents = {}
    for stat in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # the process has ended
            parents[int(stat.name)] = int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1])
    tree = [root]
    for member in tree:
        tree.extend(pid for pid, parent in parents.items() if parent == member)
    return tree[1:]


def _proportional_kb(pid: int) -> int:
    with suppress(OSError, IndexError):  # the process has ended
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
    return 0


def best_time(function: Callable[[], object], repeats: int = 3) -> float:
    """The seconds that the quickest of `repeats` calls took."""
    return min(timeit.repeat(function, repeat=repeats, number=1))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table. Floats have three significant digits, and None is an empty cell."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(_cell, row)), "|", flush=True)
    print(flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else str(value).replace("|", r"\|")
