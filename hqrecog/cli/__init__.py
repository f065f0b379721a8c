"""The `hqrecog` command. Commands import numpy only when they run, so `--help` is quick."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import click

from hqrecog.cli.memory import memory_cap, watch_memory
from hqrecog.cli.output import describe, quieten_libraries, say
from hqrecog.core.errors import InputError

COMMANDS = ("train", "recognize", "detect", "survey", "evaluate", "info", "scale", "fit")
BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
GC_THRESHOLD = 100_000  # new objects between sweeps for cycles
INTERRUPTED, PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE


class Commands(click.Group):
    """Loads a command's module when it is asked for, and turns failures into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"hqrecog.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _one_line(ctx):  # --help is printed here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        with _one_line(ctx):
            super().invoke(ctx)


@contextmanager
def _one_line(ctx: click.Context) -> Iterator[None]:
    try:
        yield
        return
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        status = PIPE_CLOSED
    except (InputError, OSError, MemoryError) as error:
        say(f"Error: {describe(error)}")
        status = 1
    except (ImportError, RuntimeError, SystemError) as error:  # a library or a thread that did not fit
        if memory_cap() is None or isinstance(error, click.exceptions.Exit | click.Abort):
            raise
        say(f"Error: {describe(MemoryError())}")
        status = 1
    # Whole results are already flushed. What is left could not be written, and Python would retry it at exit.
    if sys.stdout is not None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    ctx.exit(status)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="hqrecog")
def main() -> None:
    """Name the object in a real photo, having seen only clean drawings.

    \b
    Example:
      hqrecog train sample_data/signs
      hqrecog recognize sample_data/p2.png
    """
    # Work is shared out between processes; BLAS threads on top of them would only compete.
    os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))
    # The libraries' own objects are nearly all there is. Sweeping them, on loading and at exit, slows a short run.
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    quieten_libraries()
    watch_memory()
