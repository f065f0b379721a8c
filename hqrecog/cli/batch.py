"""Runs a command's work over a stream of inputs: in order, on several cores and in constant memory."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from hqrecog.api.models import committee_of, load
from hqrecog.cli.output import quieten_libraries, say
from hqrecog.core.catalogue.model import Model
from hqrecog.core.errors import InputError
from hqrecog.io.entries import Entry
from hqrecog.io.paths import expand_inputs, only_videos, waiting_for_input

T = TypeVar("T")
Work = Callable[[list[Entry]], list[T]]

FIRST_CHUNK = 24  # inputs; chunks then double, so the first results come soon and a few photos need no workers
BOXES_A_READ = 1000  # more boxes on one photo are worth sharing out
WINDOWS_WORKERS = 61  # the most that a process can wait on there
LONG_RUN = 8  # chunks
FORKS = sys.platform == "linux"  # workers then share the model and the libraries; elsewhere it is not safe
CHUNK_BYTES = 4 << 20  # of image files; large photos are shared out a few at a time

_work: Work[Any]  # in a worker process


def cores() -> int:
    """Those that we may use, given the affinity and a container's quota."""
    from loky import cpu_count

    return int(cpu_count())


def ready_model(path: Path) -> Model:
    """The model, with what every photo needs worked out now, so that forked workers share it."""
    for member in committee_of(model := load(path)).members:
        member.warm_up()
    return model


@lru_cache(1)
def rehearse(model: Model) -> None:
    """Before a long run: what each worker would work out and keep for itself is then worked out and kept once."""
    for member in committee_of(model).members if FORKS else ():
        member.rehearse()


def entries_of(inputs: Iterable[str], null: bool) -> Iterator[Entry]:
    """The images that INPUT arguments mean. A folder without any is an error of its own."""
    for given in inputs:
        empty = True
        for path in expand_inputs([given], null, only_videos(say)):
            empty = False
            yield Entry(path, None, None, "")
        if empty and os.path.isdir(given):  # noqa: PTH112 (Path raises on some names)
            yield Entry(given, None, None, given, "the folder holds no images")


def _chunks(entries: Iterable[Entry], most: int) -> Iterator[list[Entry]]:
    """Runs of entries. An empty one means that the next may be long in coming."""
    chunk: list[Entry] = []
    size, weight = min(FIRST_CHUNK, most), 0
    for entry in entries:
        if chunk and chunk[-1].path == entry.path:
            full = len(chunk) >= BOXES_A_READ  # a photo's boxes stay together, so that it is decoded once
        else:
            full = len(chunk) >= size or weight >= CHUNK_BYTES
        if full:
            yield chunk
            chunk, size, weight = [], min(2 * size, most), 0
        if not chunk or chunk[-1].path != entry.path:
            with suppress(OSError, ValueError):
                weight += Path(entry.path).stat().st_size
        chunk.append(entry)
        if waiting_for_input():
            yield from (chunk, [])
            chunk, weight = [], 0
    if chunk:
        yield chunk


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A worker started now inherits this, so Ctrl-C cannot reach it while it loads."""
    if os.name == "nt":
        import ctypes

        hold = partial(ctypes.windll.kernel32.SetConsoleCtrlHandler, None)  # type: ignore[attr-defined]
    else:
        hold = partial(
            lambda on: signal.pthread_sigmask(signal.SIG_BLOCK if on else signal.SIG_UNBLOCK, {signal.SIGINT})
        )
    hold(True)
    try:
        yield
    finally:
        hold(False)


def _start_worker(work: Work[Any]) -> None:
    import threading
    from multiprocessing import parent_process

    def leave_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    global _work
    _work = work
    quieten_libraries()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _in_worker(chunk: list[Entry]) -> list[Any]:
    return _work(chunk)


def in_parallel(work: Callable[[list[Any]], list[T]], chunks: Iterator[list[Any]], jobs: int) -> Iterator[T]:
    """The results for the chunks, in order. An empty chunk waits for all that came before it."""
    import multiprocessing
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if FORKS else "spawn")
    jobs = min(jobs, WINDOWS_WORKERS) if sys.platform == "win32" else jobs
    pool = ProcessPoolExecutor(jobs, context, _start_worker, (work,))
    waiting: deque[Future[list[T]]] = deque()
    try:
        for chunk in chunks:
            if chunk:
                with _ctrl_c_held():
                    waiting.append(pool.submit(_in_worker, chunk))
            while waiting and (not chunk or len(waiting) > 2 * jobs or waiting[0].done()):
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    except BrokenExecutor:
        raise InputError("a worker process was killed, perhaps for lack of memory; try fewer --jobs") from None
    finally:
        for worker in multiprocessing.active_children() if waiting else ():
            worker.kill()
        pool.shutdown(cancel_futures=True)


def run_batch(
    model: Model,
    work: Work[T],
    entries: Iterable[Entry],
    jobs: int | None,
    most: int,
    streaming: bool,
    alone: Work[T] | None = None,
) -> Iterator[T]:
    """`work`'s results for chunks of up to `most` entries. `alone` takes its place when no workers are started."""
    chunks = _chunks(entries, most)
    ahead = [] if streaming else list(islice(chunks, 2))
    jobs = jobs or (cores() if streaming or len(ahead) > 1 else 1)
    if not streaming:
        ahead += islice(chunks, max(jobs, LONG_RUN) - 2)
        jobs = min(jobs, len(ahead))
    if jobs > 1:
        if len(ahead) >= LONG_RUN:
            rehearse(model)
        yield from in_parallel(work, chain(ahead, chunks), jobs)
    else:
        for chunk in filter(None, chain(ahead, chunks)):
            yield from (alone or work)(chunk)
