"""Finds the images that users mean, and names the files written for them."""

import codecs
import io
import os
import re
import select
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path, PurePath
from typing import cast
from urllib.parse import unquote

from hqrecog.core.errors import InputError
from hqrecog.io.formats import EXTENSIONS, VIDEO_ADVICE, VIDEOS, extension

MAX_NAME_BYTES = 255  # of one file name, on common file systems
MAX_LINE_BYTES = 1 << 16
STDIN_PATIENCE = 0.05  # seconds without a new path after which the waiting ones are answered
DRAWN = "found.png"  # the ending of a scene with its boxes
KEPT_CHARACTERS = 24  # of a name that is replaced by its digest: more reads better, but leaves less room for a box
UNKNOWN = "_unknown"  # the folder of doubtful crops

Passed = Callable[[str, str], None]  # is told of a path that is not used, and why

_unread: list[str] | None = None  # while standard input is being read: the paths that have come, last first
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_MASK = re.compile(r"(.+?)(\.[-+\de.]+(_[-+\de.]+){3})?\.(HS|HL|GM|RS|MATCH)\.png", re.DOTALL)
_DIGEST = re.compile(r"@[0-9a-f]{24}-")
_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|^[.@$]|^_(?=unknown$|_MACOSX$)|[. ]$|%(?=[0-9A-Fa-f]{2})')  # in a name
_STAND_INS = {"/": "@root", "..": "@up"}


def is_mask(path: str | Path) -> bool:
    """Whether `mirrored` gives such names to outlier masks. `p2.png.GM.png` is one, and `logo.GM.png` is not."""
    mask = _MASK.fullmatch(os.path.basename(path))  # noqa: PTH119 (several times as fast)
    return mask is not None and (extension(mask[1]) in EXTENSIONS or _DIGEST.match(mask[1]) is not None)


def ignore(*_: object) -> None:
    pass


def only_videos(note: Callable[[str], None]) -> Passed:
    """Of what is passed over, tells of that alone."""
    return lambda path, why: note(f"Passed over {path}: it {why}") if why == VIDEO_ADVICE else None


def find_images(folder: Path, passed: Passed = ignore, unwanted: str = "") -> Iterator[Path]:
    """The images in a folder and below it, in sorted order.

    Images in formats that cannot be read and folders that cannot be listed are included, so that reading names them.
    `passed` is told of other files that are not hidden, and of folders with the `unwanted` name.
    """
    return map(Path, _walk(os.fspath(folder), frozenset(), passed, unwanted))


def expand_inputs(inputs: Iterable[str], null: bool = False, passed: Passed = ignore) -> Iterator[str]:
    """The images meant by files, folders and `-` (paths on standard input, a line each or ended by NUL)."""
    for given in inputs:
        for path in _standard_input(null) if given == "-" else [given]:
            if os.path.isdir(path):  # noqa: PTH112 (Path raises on some names, and takes "" for ".")
                yield from _walk(path, frozenset(), passed)
            elif not is_mask(path):
                yield path


def mirrored(folder: Path, path: str, box: Sequence[float] | None, ending: str) -> Path:
    """The file inside `folder` for an input and its box: `a/p2.png` and "GM.png" give `folder/a/p2.png.GM.png`.

    Every name made up here starts with "@" and no name kept does, so different inputs never share a file.
    """
    parent, name = _mirrored_parent(folder, path)
    corners = "" if box is None else "." + "_".join(str(float(value)).removesuffix(".0") for value in box)
    tail = f"{corners}.{ending}"
    # Without an image's extension, a name could end like a box, and its mask would not be known for one.
    plain = extension(name) in EXTENSIONS and len(os.fsencode(name + tail)) <= MAX_NAME_BYTES
    return parent / (_kept(name, plain) + tail)


def _digest(content: bytes) -> str:
    from hashlib import sha256  # slow to load, and seldom needed

    return sha256(content).hexdigest()


def crop_path(folder: Path, best: str, accepted: bool, path: str, content: bytes) -> Path:
    """Where an object's picture goes. It is named by its digest, so it replaces no other wherever it is moved."""
    name = _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), best)
    stem = _UNSAFE.sub("_", PurePath(path).stem[:KEPT_CHARACTERS])
    return Path(folder, *[UNKNOWN] * (not accepted), name, f"{stem}-{_digest(content)[:12]}.png")


def label_of_folder(name: str) -> str:
    """Undoes the escapes of `crop_path`, and no others."""
    label = unquote(name)
    return label if crop_path(Path(), label, True, "", b"").parent.name == name else name


@lru_cache(1)  # an input's masks are named one after another
def _mirrored_parent(folder: Path, path: str) -> tuple[Path, str]:
    given = PurePath(path)
    *parents, name = given.parts or [""]
    return folder.joinpath(*(_STAND_INS.get(part) or _kept(part, part != given.anchor) for part in parents)), name


def _kept(name: str, plain: bool) -> str:
    """The name itself if it is plain and cannot be mistaken for one of ours; otherwise its digest and its end."""
    if plain and not name.startswith("@") and not is_mask(name):
        return name
    end = re.sub(r"[/\\:]", "", name[-KEPT_CHARACTERS:])
    return f"@{_digest(os.fsencode(name))[:24]}-{end}"


def waiting_for_input() -> bool:
    """Whether every path that has come on standard input is used up, and no more came within STDIN_PATIENCE."""
    return _unread == [] and os.name == "posix" and not select.select([sys.stdin], [], [], STDIN_PATIENCE)[0]


def _standard_input(null: bool) -> Iterator[str]:
    """Takes all that Python has buffered at once, or `waiting_for_input` could not tell what has already come."""
    global _unread
    rest, more, end, first = b"", sys.stdin is not None, b"\0" if null else b"\n", True
    while more:
        more = bool(block := cast(io.BufferedIOBase, sys.stdin.buffer).read1(MAX_LINE_BYTES))
        *lines, rest = (rest + (block or end)).split(end)
        if first and lines:
            lines[0], first = lines[0].removeprefix(codecs.BOM_UTF8), False
        if not null and b"\0" in block:
            raise InputError("standard input: holds NUL bytes; use -0 if they end the paths, or else write it as UTF-8")
        if len(rest) > MAX_LINE_BYTES:
            raise InputError("standard input: must hold one path a line, and has a line that is too long for that")
        paths = (os.fsdecode(line if null else line.rstrip(b"\r")) for line in reversed(lines) if line.strip())
        _unread = [path for path in paths if not is_mask(path)]
        while _unread:
            yield _unread.pop()
    _unread = None


def _walk(
    folder: str, ancestors: frozenset[tuple[int, int]], passed: Passed = ignore, unwanted: str = ""
) -> Iterator[str]:
    try:
        status = Path(folder).stat()
        identity = status.st_dev, status.st_ino
        if identity in ancestors:
            return
        with os.scandir(folder) as entries:
            found = sorted((entry.path, kind) for entry in entries if (kind := _kind(entry)))
    except OSError:
        yield folder
        return
    for path, kind in found:
        if kind == "other" and extension(path) in VIDEOS:
            passed(path, VIDEO_ADVICE)
        elif kind == "other" or (kind == "folder" and os.path.basename(path) == unwanted):  # noqa: PTH119
            passed(path, "is not an image to learn from" if kind == "other" else "holds doubtful crops")
        else:
            yield from _walk(path, ancestors | {identity}, passed, unwanted) if kind == "folder" else [path]


def _kind(entry: os.DirEntry[str]) -> str | None:
    if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
        return None
    try:
        if entry.is_dir():
            return "folder"
        special = not entry.is_file() and Path(entry).exists()  # reading a pipe would wait for ever
    except OSError:
        special = False
    scene = entry.name.removesuffix(f".{DRAWN}")
    ours = is_mask(entry.name) or (scene != entry.name and extension(scene) in EXTENSIONS)
    return "image" if extension(entry.name) in EXTENSIONS and not special and not ours else "other"
