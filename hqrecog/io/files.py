"""Writes files whole or not at all."""


# A batch writes thousands of small files, and pathlib would take longer than the writing.
# ruff: noqa: PTH103, PTH105, PTH108, PTH112, PTH118, PTH120, PTH123

import os
import time
from contextlib import suppress
from pathlib import Path

PATIENCE, PAUSE = 10.0, 0.05  # seconds to wait for readers, who on Windows keep a file from being replaced
ATTEMPTS = 20


def write_atomically(path: str | Path, content: bytes, *, durable: bool = False) -> None:
    """Replace `path` with `content`, making its folder. Readers see the old file or the new one, never a part.

    `durable` waits for the disk, so that the same holds after a power cut, and clears away what killed writers have
    left in the folder. A failure is an OSError that names `path`.
    """
    folder = os.path.dirname(path) or "."
    try:
        if not os.path.isdir(folder):
            os.makedirs(folder, exist_ok=True)
        for _ in range(ATTEMPTS - 1):
            with suppress(FileNotFoundError):  # another writer has cleared ours away
                return _write(path, folder, content, durable)
        _write(path, folder, content, durable)
    except OSError as error:
        cause = "part of its path is a file" if isinstance(error, FileExistsError) else error.strerror
        raise OSError(error.errno, f"cannot be written ({cause})", str(path)) from error


def _write(path: str | Path, folder: str, content: bytes, durable: bool) -> None:
    partial = os.path.join(folder, f".hqrecog-{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _replace(partial, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial)
        raise
    for left in Path(folder).glob(f".hqrecog-{'[0-9a-f]' * 16}.partial") if durable else ():
        with suppress(OSError):
            left.unlink()


def _replace(partial: str, path: str | Path) -> None:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return os.replace(partial, path)
        time.sleep(PAUSE)
    os.replace(partial, path)
