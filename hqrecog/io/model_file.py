"""The model file: HDF5 that plain h5py reads. docs/model-format.md describes it."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hqrecog.core.catalogue.fine_print import SIDE, FinePrint
from hqrecog.core.catalogue.gallery import Gallery, Kind
from hqrecog.core.catalogue.model import EXAMPLE_SIDE, UNMATCHED, Example, Model, Settings
from hqrecog.core.errors import InputError
from hqrecog.core.hq.eigenspace import Eigenspace
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.limits import MASK_NAMES, MAX_COMPONENTS, MAX_IMAGES, MAX_MODEL_BYTES, MAX_SIZE, MIN_SIZE
from hqrecog.core.profile import DRAWINGS, PAPER, VIEWS
from hqrecog.io.files import write_atomically

FORMAT, VERSION = "hqrecog-model", 2
EXAMPLE_TEXTS, EXAMPLE_ARRAYS = (
    ("label", "view", "digest", "resembles"),
    ("pixels", "size", "boxed", "anchor", "unusual"),
)
SIGNATURE = b"\x89HDF\r\n\x1a\n"


def save_model(model: Model, path: Path) -> None:
    """Write the model whole or not at all. An earlier model is replaced; any other file is refused."""
    model_at(path)
    content = io.BytesIO()
    with h5py.File(content, "w", libver=("v108", "v110")) as file:  # these layouts have checksums on their metadata
        file.attrs.update(format=np.bytes_(FORMAT), version=VERSION)
        for group, gallery in zip((file, "second"), model.galleries, strict=False):
            _write_gallery(file.require_group(group) if isinstance(group, str) else group, gallery)
        _write_settings(file.create_group("settings"), model.settings)
        _put(file, digests=_encoded(sorted(model.digests)))
        if examples := model.examples:
            group = file.create_group("photos")
            _put(group, **{name: _encoded([getattr(each, name) for each in examples]) for name in EXAMPLE_TEXTS})
            _put(group, **{name: np.array([getattr(each, name) for each in examples]) for name in EXAMPLE_ARRAYS})
            _put(group, pose=Pose.join([each.pose for each in examples]).matrix)
    write_atomically(path.resolve() if path.is_symlink() else path, content.getvalue(), durable=True)


def _write_gallery(group: h5py.Group, gallery: Gallery) -> None:
    group.attrs.update({name: int(flag) for name, flag in flags(gallery).items()}, softness=gallery.profile.softness)
    _put(group, labels=_encoded(gallery.names), views=_encoded(gallery.view_names))
    _put(
        group,
        **{name: getattr(gallery, name) for name in ("kinds", "support", "images", "coverage", "frames", "aspects")},
    )
    if prints := {image: each for image, each in enumerate(gallery.prints) if each}:
        windows, pixels = map(np.array, zip(*prints.values(), strict=True))
        _put(group.create_group("prints"), images=np.array(list(prints), np.int64), windows=windows, pixels=pixels)
    for number, family in enumerate(gallery.families):
        inner = group.create_group(f"families/{number}")
        inner.attrs["energy"] = family.energy
        _put(inner, mask=family.mask.astype(np.uint8), mean=family.mean, basis=family.basis, members=family.members)


def _write_settings(group: h5py.Group, settings: Settings) -> None:
    group.attrs.update(size=settings.size, energy=float(settings.energy), components=settings.components)
    _put(group, mask=_encoded([settings.mask]) if isinstance(settings.mask, str) else settings.mask.astype(np.float32))


def flags(gallery: Gallery) -> dict[str, bool]:
    """A gallery's profile, as the file and `info` give it."""
    profile = gallery.profile
    return {"paper": profile.name == PAPER.name, "photographic": profile.name == VIEWS.name, "rotate": profile.rotate}


def model_at(path: Path) -> Model | None:
    """The model that saving to `path` would replace. If something else is there, an InputError."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    try:
        return load_model(path)
    except InputError as error:
        raise InputError(f"{error}, so it was not replaced; remove it, or choose another file with -o") from None


def keep_previous(path: Path) -> Path:
    """Copy a model that is about to be replaced, and say where to."""
    previous = path.with_name(f"{path.stem}.previous{path.suffix}")
    model_at(previous)
    write_atomically(previous, path.read_bytes(), durable=True)
    return previous


def load_model(path: Path) -> Model:
    if not path.exists():
        raise InputError(
            f"{path}: there is no such model; make one with `hqrecog train DIR`, or name one with -m (-o for train)"
        )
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
    _require((version := file.attrs["version"]) >= 1)
    first = _read_gallery(file, version)
    if version == 1:  # it has training images only, and does not say what options made them
        return Model((first,), settings=Settings(paper=flags(first)["paper"]), version=1)
    galleries = (first, _read_gallery(_linked(file, "second"), version)) if "second" in file else (first,)
    group = _linked(file, "settings")
    mask = (
        _get(group, "mask", "f", None, None)
        if _linked(group, "mask").ndim == 2
        else _decoded(_get(group, "mask", "S", 1))[0]
    )
    (height, width), energy, components = (group.attrs[name].tolist() for name in ("size", "energy", "components"))
    _require(
        0 <= min(height, width) <= max(height, width) <= MAX_SIZE
        and 0 <= energy <= 1
        and 0 <= components <= MAX_COMPONENTS
    )
    _require(not isinstance(mask, str) or mask in ("", *MASK_NAMES))
    settings = Settings(mask, (height, width), energy, components, flags(first)["paper"], first.profile.rotate)
    examples = _read_examples(_linked(file, "photos")) if "photos" in file else ()
    _require({each.label for each in examples} <= set(first.names))
    return Model(galleries, examples, settings, frozenset(_decoded(_get(file, "digests", "S", None))))


def _read_examples(group: h5py.Group) -> tuple[Example, ...]:
    count = len(pixels := _get(group, "pixels", "B", None, 3, EXAMPLE_SIDE, EXAMPLE_SIDE))
    labels, views, digests, resembled = (_decoded(_get(group, name, "S", count)) for name in EXAMPLE_TEXTS)
    sizes, boxed, anchors = (
        _get(group, "size", "d", count, 2),
        _get(group, "boxed", "?", count),
        _get(group, "anchor", "lq", count),
    )
    _require((sizes > 0).all() and (anchors >= UNMATCHED).all())
    poses = map(Pose, _get(group, "pose", "d", count, 3, 3))
    unusual = _get(group, "unusual", "?", count).tolist()
    return tuple(
        map(Example, labels, views, digests, pixels, sizes, boxed.tolist(), anchors.tolist(), poses, unusual, resembled)
    )


def _read_gallery(file: h5py.Group, version: int) -> Gallery:
    images = _get(file, "images", "B", None, None, None, None)
    count, channels, *shape = images.shape
    _require(0 < count <= 4 * MAX_IMAGES and channels in (1, 3))
    _require(MIN_SIZE <= min(shape) <= max(shape) <= MAX_SIZE)
    families = []
    for number in range(len(_linked(file, "families"))):
        group = _linked(_linked(file, "families"), str(number))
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
    _require(0 <= softness <= max(shape))
    profile = PAPER if file.attrs["paper"] else VIEWS if file.attrs["photographic"] else DRAWINGS
    kinds, support = (
        np.full(count, Kind.VIEW if profile.recurring else Kind.DRAWING, np.uint8),
        np.zeros(count, np.int64),
    )
    if version > 1:
        kinds, support = _get(file, "kinds", "B", count), _get(file, "support", "lq", count)
        _require(kinds.max() <= max(Kind) and support.min() >= 0)
    profile = replace(profile, softness=softness, rotate=bool(file.attrs.get("rotate", 0)))
    prints = _read_prints(_linked(file, "prints"), count) if "prints" in file else (None,) * count
    return Gallery(labels, views, kinds, support, images, coverage, frames, aspects, prints, tuple(families), profile)


def _read_prints(group: h5py.Group, count: int) -> tuple[FinePrint | None, ...]:
    images = _get(group, "images", "lq", None).tolist()
    windows, pixels = _get(group, "windows", "d", len(images), 4), _get(group, "pixels", "B", len(images), SIDE, SIDE)
    _require((windows[:, 2:] > windows[:, :2]).all() and np.abs(windows).max(initial=0) <= 1)
    return tuple(map(dict(zip(images, map(FinePrint, windows, pixels), strict=True)).get, range(count)))


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _bytes(item: object) -> int:
    return math.prod(item.shape or ()) * item.dtype.itemsize if isinstance(item, h5py.Dataset) else 0


def _linked(group: h5py.Group, name: str) -> Any:
    """A member that is held in this file and no other."""
    _require(isinstance(group.get(name, getlink=True), h5py.HardLink))
    return group[name]


def _get(group: h5py.Group, name: str, types: str, *shape: int | None) -> Any:
    """An array of one of numpy's type codes and of that shape."""
    data = _linked(group, name)
    _require(not data.external and not data.is_virtual and data.dtype.char in types and _bytes(data) <= MAX_MODEL_BYTES)
    _require(all(wanted in (None, length) for wanted, length in zip(shape, data.shape, strict=True)))
    array = data[()]
    _require(array.dtype.kind != "f" or np.isfinite(array).all())
    return array


def _put(group: h5py.Group, **arrays: Any) -> None:
    for name, array in arrays.items():
        group.create_dataset(name, data=array, fletcher32=array.size > 0, track_times=False)


def _encoded(texts: Sequence[str]) -> Any:
    encoded = [text.encode(errors="surrogateescape") for text in texts]
    return np.array(encoded, h5py.string_dtype("utf-8", max([1, *map(len, encoded)])))


def _decoded(array: Any) -> tuple[str, ...]:
    return tuple(text.decode(errors="surrogateescape") for text in array.tolist())
