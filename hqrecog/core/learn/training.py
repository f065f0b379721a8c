"""From labelled images to a model, or to a larger one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import compress
from typing import Protocol, TypeVar

import numpy as np

from hqrecog.core.arrays import Floats, Pixels
from hqrecog.core.catalogue.framing import Framed, Framer, preview, usual_background
from hqrecog.core.catalogue.gallery import Gallery, Kind
from hqrecog.core.catalogue.model import EXAMPLE_SIDE, UNPLACED, Example, Model, Settings
from hqrecog.core.catalogue.rows import Row, assemble, rows_of
from hqrecog.core.errors import InputError
from hqrecog.core.hq.eigenspace import evenly
from hqrecog.core.imaging.resample import cropped
from hqrecog.core.learn.appearance import appearances, doubted, exemplars, largest
from hqrecog.core.learn.examples import example_of, outlined, placed
from hqrecog.core.learn.sorting import Role, Seen, Source, examine, roles
from hqrecog.core.limits import MAX_SIZE, MIN_SIZE, check_bytes, check_counts
from hqrecog.core.profile import DRAWINGS, PAPER, VIEWS
from hqrecog.core.recognize.evidence import Calibration
from hqrecog.core.register.photo import check_box

NATIVE_PIXELS = 100 * 100  # views up to this size keep their pixels, since shrinking mixes outliers into inliers
T = TypeVar("T")
KEPT_BYTES = 64 << 20  # of images that stay in memory, and so are not read again
SURVEYED = 24  # images looked at for the usual background


class Listener(Protocol):
    def unusable(self, source: Source, error: InputError) -> None: ...
    def doubtful(self, source: Source, resembles: str) -> None: ...
    def progress(self, images: int) -> None: ...


class _Shelf:
    """The training images of one gallery, by label."""

    def __init__(self, gallery: Gallery | None) -> None:
        self.gallery, self.rows, self.changed = gallery, defaultdict[str, list[Row]](list), set[str]()
        self.learnt, self.digests = defaultdict[str, list[Row]](list), set[str]()
        for row in rows_of(gallery) if gallery else ():
            (self.learnt if row.kind >= Kind.LEARNT else self.rows)[row.label].append(row)

    def add(self, rows: list[Row]) -> None:
        """The forms of one image, unless the label has that image already."""
        own = self.rows[rows[0].label]
        if not any(row.view == rows[0].view and np.array_equal(row.image, rows[0].image) for row in own):
            own += rows
            self.changed.add(rows[0].label)


def train(
    sources: Sequence[Source],
    settings: Settings,
    calibration: Calibration,
    listener: Listener,
    base: Model | None = None,
) -> Model:
    """A model of the sources, with all that `base` has."""
    if not sources:
        raise InputError("there are no images to learn from")
    base = base or Model((), settings=settings)
    check_counts(len(sources) + len(base.labels), len({*base.labels, *(source.label for source in sources)}))
    profile = PAPER if settings.paper else DRAWINGS
    check_bytes(4 * len(sources) * (int(np.prod(settings.size)) or profile.size**2))
    drawn, views = (
        _Shelf(next((g for g in base.galleries if g.profile.recurring == is_it), None)) for is_it in (False, True)
    )
    images = _new_images(sources, base, listener)
    place = {id(each): number for number, each in enumerate(images)}
    images.sort(key=lambda each: (each.source.label, each.source.view))
    by_role: dict[Role, list[Seen]] = {role: [] for role in Role}
    for label, own in _by_label(images, lambda each: each.source.label).items():
        for each, role in zip(own, roles(own, bool(drawn.rows.get(label)), label in views.rows), strict=True):
            by_role[Role.DRAWING if role == Role.PHOTO and not profile.align else role].append(each)

    shape = drawn.gallery.shape if drawn.gallery else settings.size if settings.size[0] else (profile.size,) * 2
    framer = _framer(
        by_role[Role.DRAWING] + by_role[Role.VIEW] * profile.one_family,
        shape,
        settings.mask if len(settings.mask) else profile.mask,
    )
    for each in by_role[Role.DRAWING]:
        _shelve(drawn, each, framer.drawing(_pixels(each.source)), listener)
    if profile.one_family:  # the paper has one eigenspace for everything
        _shelve_views(drawn, by_role[Role.VIEW], framer, listener)
    else:
        _shelve_views(views, by_role[Role.VIEW], _view_framer(views, by_role[Role.VIEW], settings), listener)
    by_role[Role.PHOTO].sort(key=lambda each: place[id(each)])  # as given, so that a scene is read once for its boxes
    new = {each.digest: each for each in _examples(by_role[Role.PHOTO], shape, listener)}
    drawn.changed |= {each.label for each in (*new.values(), *(old for old in base.examples if old.digest in new))}
    examples = _learn(
        drawn,
        [*(old for old in base.examples if old.digest not in new), *new.values()],
        replace(base.settings, rotate=settings.rotate),
        shape,
        calibration,
        listener,
    )
    named = {each.digest: each.source for each in by_role[Role.PHOTO]}
    for photos in _by_label(examples, lambda each: each.label).values():
        for photo in compress(photos, doubted(photos)):
            if photo.digest in named:
                listener.doubtful(named[photo.digest], photo.resembles)

    galleries = []
    for shelf, kind in ((drawn, profile), (views, VIEWS)):
        rows = [row for own in (*shelf.rows.values(), *shelf.learnt.values()) for row in own]
        if rows:
            kept = shelf.gallery if not shelf.changed and settings is base.settings else None
            galleries.append(kept or assemble(rows, shelf.gallery.profile if shelf.gallery else kind, settings))
    if not galleries:
        raise InputError("none of the images can be used")
    check_bytes(sum(4 * gallery.coverage.nbytes for gallery in galleries) + 3 * EXAMPLE_SIDE**2 * len(examples))
    return Model(tuple(galleries), tuple(examples), settings, base.digests | drawn.digests | views.digests)


def _by_label(items: Iterable[T], label_of: Callable[[T], str]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for item in items:
        groups.setdefault(label_of(item), []).append(item)
    return groups


def _key(image: Seen) -> str:
    return sha256(f"{image.digest}{image.source.label}".encode(errors="surrogateescape")).hexdigest()[:32]


def _new_images(sources: Sequence[Source], base: Model, listener: Listener) -> list[Seen]:
    """Those that can be read and that their label does not have yet."""
    known, found = {(each.label, each.digest) for each in base.examples}, []
    room = KEPT_BYTES
    for source in sources:
        try:
            image = examine(source, pixels := source.read())
        except InputError as error:
            listener.unusable(source, error)
        else:
            if (source.label, image.digest) not in known and _key(image) not in base.digests:
                if not source.box and (room := room - pixels.nbytes) > 0:
                    image = image._replace(source=replace(source, read=pixels.view))
                found.append(image)
                known.add((source.label, image.digest))
        listener.progress(1)
    return found


def _pixels(source: Source) -> Pixels:
    return cropped(pixels := source.read(), check_box(pixels, source.box))


def _framer(images: list[Seen], shape: tuple[int, int], mask: str | Floats) -> Framer:
    survey = (preview(_pixels(images[index].source)) for index in evenly(np.arange(len(images)), SURVEYED))
    return Framer(shape, mask, usual_background(survey))


def _shelve(shelf: _Shelf, image: Seen, forms: Iterable[Framed], listener: Listener) -> None:
    source = image.source
    if (rows := [Row.of(source.label, source.view, form) for form in forms])[0].blank:
        _refuse_blank(source, listener)
    else:
        shelf.add(rows)
        shelf.digests.add(_key(image))


def _refuse_blank(source: Source, listener: Listener) -> None:
    listener.unusable(source, InputError(f"{source.name}: is blank, so there is nothing to learn from it"))


def _examples(photos: list[Seen], shape: tuple[int, int], listener: Listener) -> Iterator[Example]:
    for photo in photos:
        if exemplars([example := example_of(photo, photo.source.read())], shape):
            yield example
        else:
            _refuse_blank(photo.source, listener)


def _view_framer(shelf: _Shelf, images: list[Seen], settings: Settings) -> Framer:
    sizes = {image.size for image in images}
    height, width = sizes.pop() if len(sizes) == 1 else (0, 0)
    native = height * width <= NATIVE_PIXELS and MIN_SIZE <= height <= MAX_SIZE >= width >= MIN_SIZE
    shape = settings.size if settings.size[0] else (height, width) if native else (VIEWS.size, VIEWS.size)
    return _framer(
        images, shelf.gallery.shape if shelf.gallery else shape, settings.mask if len(settings.mask) else VIEWS.mask
    )


def _shelve_views(shelf: _Shelf, images: list[Seen], framer: Framer, listener: Listener) -> None:
    """Views of one size share a frame: that of their label's earlier views, if they have the same proportions."""
    for label, own in _by_label(images, lambda each: each.source.label).items():
        earlier = next(iter(shelf.rows.get(label, ())), None)
        for group in _by_label(own, lambda each: str(each.source.box or each.size)).values():
            framed = framer.views((_pixels(each.source) for each in group), earlier and (earlier.frame, earlier.aspect))
            for each, view in zip(group, framed, strict=True):
                _shelve(shelf, each, [replace(view, kind=Kind.VIEW)], listener)


def _learn(
    shelf: _Shelf,
    examples: list[Example],
    settings: Settings,
    shape: tuple[int, int],
    calibration: Calibration,
    listener: Listener,
) -> list[Example]:
    """Renew what the shelf's changed labels have learnt from their photos. Returns all examples, placed."""
    groups = _by_label(sorted(examples, key=lambda each: (each.label, each.view, each.digest)), lambda each: each.label)
    anchors = {label: rows for label, rows in shelf.rows.items() if rows}
    drawn = [row for rows in anchors.values() for row in rows]
    firsts = [largest(own, 1)[0] for label, own in groups.items() if label not in anchors]
    anchors |= {each.label: rows for each in firsts if (rows := exemplars([each], shape))}
    if drawn and (firsts := [each for each in firsts if each.label in anchors]):
        anchors |= outlined(firsts, assemble(drawn, DRAWINGS, settings), calibration)
    before = _Shelf(shelf.gallery)
    for label in shelf.changed:
        shelf.learnt.pop(label, None)
        was = before.rows.get(label) or before.learnt.get(label, [])[:1]
        if label in groups and [row.image.tobytes() for row in was] != [
            row.image.tobytes() for row in anchors.get(label, ())
        ]:
            groups[label] = [replace(each, anchor=UNPLACED) for each in groups[label]]
    groups = {label: own for label, own in groups.items() if label in anchors}
    if waiting := [each for own in groups.values() for each in own if each.anchor == UNPLACED]:
        drawings = assemble([row for rows in anchors.values() for row in rows], DRAWINGS, settings)
        found = {each.digest: each for each in placed(waiting, drawings, calibration, listener.progress)}
        groups = {label: [found.get(each.digest, each) for each in own] for label, own in groups.items()}
    for label in shelf.changed & set(groups):
        if not shelf.rows.get(label):  # its own first photo is all that it has, so it cannot be told that it is wrong
            groups[label], shelf.learnt[label] = (
                [replace(each, resembles="") for each in groups[label]],
                [*anchors[label]],
            )
        shelf.learnt[label] += appearances(anchors[label], groups[label])
    return [each for own in groups.values() for each in own]
