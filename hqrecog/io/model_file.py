"""The model file: HDF5 that plain h5py reads. docs/model-format.md describes it."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hqrecog.core.catalogue.model import Kind, Model
from hqrecog.core.errors import InputError
from hqrecog.core.hq.eigenspace import Eigenspace
from hqrecog.core.limits import MAX_IMAGES, MAX_MODEL_BYTES, MAX_SIZE, MIN_SIZE
from hqrecog.core.profile import DRAWINGS, PAPER, PHOTOS
from hqrecog.io.files import write_atomically

FORMAT, VERSION = "hqrecog-model", 2
SIGNATURE = b"\x89HDF\r\n\x1a\n"


def save_model(model: Model, path: Path) -> None:
    """Write the model whole or not at all. An earlier model is replaced; any other file is refused."""
    labels_at(path)
    content = io.BytesIO()
    with h5py.File(content, "w", libver=("v108", "v110")) as file:  # these layouts have checksums on their metadata
        file.attrs.update(format=np.bytes_(FORMAT), version=VERSION)
        file.attrs.update({name: int(flag) for name, flag in flags(model).items()}, softness=model.profile.softness)
        _put(file, labels=_encoded(model.names), views=_encoded(model.view_names), images=model.images)
        _put(file, kinds=model.kinds, coverage=model.coverage, frames=model.frames, aspects=model.aspects)
        for number, family in enumerate(model.families):
            group = file.create_group(f"families/{number}")
            group.attrs["energy"] = family.energy
            _put(group, mask=family.mask.astype(np.uint8), mean=family.mean, basis=family.basis, members=family.members)
    write_atomically(path.resolve() if path.is_symlink() else path, content.getvalue(), durable=True)


def flags(model: Model) -> dict[str, bool]:
    """The model's profile, as the file and `info` give it."""
    return {"paper": model.profile.name == PAPER.name, "photographic": model.profile.name == PHOTOS.name}


def labels_at(path: Path) -> set[str]:
    """The labels of the model that saving to `path` would replace. If something else is there, an InputError."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return set()
    try:
        with _opened(path) as file:
            return set(_decoded(_get(file, "labels", "S", None))) if file.attrs["version"] <= VERSION else set()
    except InputError as error:
        raise InputError(f"{error}, so it was not replaced; remove it, or choose another file with -o") from None


def load_model(path: Path) -> Model:
    if not path.exists():
        raise InputError(f"{path}: there is no such model; make one with `hqrecog train DIR`, or name one with -m")
    with _opened(path) as file:
        if (version := int(file.attrs["version"])) > VERSION:
            raise InputError(f"{path}: has format {version}, newer than this hqrecog reads ({VERSION}); upgrade")
        sizes: list[int] = []
        file.visititems(lambda _, item: sizes.append(_bytes(item)))
        if sum(sizes) > MAX_MODEL_BYTES + (1 << 26):  # training counts only the large arrays
            raise InputError(f"{path}: its arrays take more than the limit of {MAX_MODEL_BYTES >> 30} GiB")
        return _read(file)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    """HDF5 takes no lock on a Python file object, and an open file stays whole while `train` replaces its name."""
    foreign = InputError(f"{path}: is not an hqrecog model")
    if not path.is_file():
        raise foreign
    with path.open("rb") as raw:
        if not (head := raw.read(len(SIGNATURE))) or not SIGNATURE.startswith(head):
            raise foreign
        try:
            with h5py.File(raw, "r") as file:
                if not np.array_equal(file.attrs.get("format"), FORMAT.encode()):
                    raise foreign
                yield file
        except InputError:
            raise
        except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError, AttributeError):
            raise InputError(f"{path}: is a truncated or damaged model file") from None


def _read(file: h5py.File) -> Model:
    images = _get(file, "images", "B", None, None, None, None)
    count, channels, *shape = images.shape
    _require(0 < count <= 2 * MAX_IMAGES and channels in (1, 3))
    _require(MIN_SIZE <= min(shape) <= max(shape) <= MAX_SIZE)
    families = []
    for number in range(len(file["families"])):
        group = file[f"families/{number}"]
        mask = _get(group, "mask", "B", *shape).astype(bool)
        mean = _get(group, "mean", "f", channels, mask.sum())
        basis, members = _get(group, "basis", "f", None, *mean.shape), _get(group, "members", "lq", None)
        _require(mask.any() and len(basis) < len(members) and 0 <= group.attrs["energy"] <= 1)
        families.append(Eigenspace(mask, mean, basis, members, float(group.attrs["energy"])))
    _require(np.array_equal(np.sort(np.concatenate([family.members for family in families])), np.arange(count)))
    frames, aspects = _get(file, "frames", "d", count, 4), _get(file, "aspects", "d", count)
    _require((aspects > 0).all() and (frames[:, 2:] > frames[:, :2]).all())
    labels, views = (_decoded(_get(file, name, "S", count)) for name in ("labels", "views"))
    coverage = _get(file, "coverage", "B", count, *shape)
    softness = float(file.attrs["softness"])
    _require(file.attrs["version"] >= 1 and 0 <= softness <= max(shape))
    profile = PAPER if file.attrs["paper"] else PHOTOS if file.attrs["photographic"] else DRAWINGS
    if file.attrs["version"] == 1:  # it has training images only
        kinds = np.full(count, Kind.VIEW if profile.recurring else Kind.DRAWING, np.uint8)
    else:
        _require((kinds := _get(file, "kinds", "B", count)).max() <= max(Kind))
    profile = replace(profile, softness=softness)
    return Model(labels, views, kinds, images, coverage, frames, aspects, tuple(families), profile)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _bytes(item: object) -> int:
    return math.prod(item.shape or ()) * item.dtype.itemsize if isinstance(item, h5py.Dataset) else 0


def _get(group: h5py.Group, name: str, types: str, *shape: int | None) -> Any:
    """An array of one of numpy's type codes and of that shape, held in this file and no other."""
    _require(isinstance(group.get(name, getlink=True), h5py.HardLink))
    data = group[name]
    _require(not data.external and not data.is_virtual and data.dtype.char in types and _bytes(data) <= MAX_MODEL_BYTES)
    _require(all(wanted in (None, length) for wanted, length in zip(shape, data.shape, strict=True)))
    array = data[()]
    _require(array.dtype.kind != "f" or np.isfinite(array).all())
    return array


def _put(group: h5py.Group, **arrays: Any) -> None:
    for name, array in arrays.items():
        group.create_dataset(name, data=array, fletcher32=array.size > 0, track_times=False)


def _encoded(texts: tuple[str, ...]) -> Any:
    encoded = [text.encode(errors="surrogateescape") for text in texts]
    return np.array(encoded, h5py.string_dtype("utf-8", max(1, *map(len, encoded))))


def _decoded(array: Any) -> tuple[str, ...]:
    return tuple(text.decode(errors="surrogateescape") for text in array.tolist())
