"""Writes files whole or not at all."""


# A batch writes thousands of small files, and pathlib would take longer than the writing.
# ruff: noqa: PTH103, PTH105, PTH108, PTH112, PTH118, PTH120, PTH123

import os
from contextlib import suppress
from pathlib import Path


def write_atomically(path: str | Path, content: bytes, *, durable: bool = False) -> None:
    """Replace `path` with `content`, making its folder. Readers see the old file or the new one, never a part.

    `durable` waits for the disk, so that the same holds after a power cut. A failure is an OSError that names `path`.
    """
    folder = os.path.dirname(path) or "."
    partial = os.path.join(folder, f".hqrecog-{os.urandom(8).hex()}.partial")
    try:
        if not os.path.isdir(folder):
            os.makedirs(folder, exist_ok=True)
        try:
            with open(partial, "xb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(partial, path)
        except BaseException:
            with suppress(OSError):
                os.unlink(partial)
            raise
    except OSError as error:
        cause = "part of its path is a file" if isinstance(error, FileExistsError) else error.strerror
        raise OSError(error.errno, f"cannot be written ({cause})", str(path)) from error
