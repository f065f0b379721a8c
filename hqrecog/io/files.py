"""Writes files whole or not at all."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, durable: bool = False) -> None:
    """Replace `path` with `content`, making its folder. Readers see the old file or the new one, never a part.

    `durable` waits for the disk, so that the same holds after a power cut. A failure is an OSError that names `path`.
    """
    partial = path.with_name(f".hqrecog-{os.urandom(8).hex()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
    except OSError as error:
        cause = "part of its path is a file" if isinstance(error, FileExistsError) else error.strerror
        raise OSError(error.errno, f"cannot be written ({cause})", str(path)) from error
