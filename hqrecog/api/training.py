"""Models from folders, tables and images."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from hqrecog.api.models import PathLike, calibration, committee_of
from hqrecog.api.recognition import ImageLike, pixels_of
from hqrecog.core.catalogue.model import Model, Settings
from hqrecog.core.errors import InputError
from hqrecog.core.learn import training
from hqrecog.core.learn.sorting import Source
from hqrecog.core.limits import MAX_IMAGES, check_settings
from hqrecog.core.recognize.evaluation import find_twins
from hqrecog.io.folders import read_mask, training_sources
from hqrecog.io.paths import ignore

Training = PathLike | Mapping[str, ImageLike | Sequence[ImageLike]]


@dataclass
class _Listener:
    """Passes on what training has to say."""

    skip: Callable[[str, InputError], None] | None
    note: Callable[[str], None]
    progress: Callable[[int], None]
    raised: InputError | None = None

    def unusable(self, source: Source, error: InputError) -> None:
        if self.skip is None:
            self.raised = error
            raise error
        self.skip(source.label, error)

    def doubtful(self, source: Source, resembles: str) -> None:
        self.note(f"Warning: {source.name}: is filed as {source.label} but looks like {resembles}, so it was set aside")


def _sources(given: Training, flat: bool, note: Callable[[str], None]) -> Iterator[Source]:
    if isinstance(given, Mapping):
        for label, images in given.items():
            if isinstance(images, Sequence) and not isinstance(images, str):
                for number, image in enumerate(images, 1):
                    yield Source(f"{label}/{number}", str(label), str(number), partial(pixels_of, image))
            else:
                yield Source(str(label), str(label), "", partial(pixels_of, images))
    else:
        yield from training_sources(Path(given), flat, note, lambda path, why: note(f"Passed over {path}: it {why}"))


def train(
    images: Training | Sequence[Training],
    *,
    add_to: Model | None = None,
    flat: bool = False,
    rotate: bool = False,
    mask: str | Path | None = None,
    size: int | tuple[int, int] | None = None,
    energy: float | None = None,
    components: int | None = None,
    paper: bool = False,
    skip: Callable[[str, InputError], None] | None = None,
    note: Callable[[str], None] = ignore,
    progress: Callable[[int], None] = ignore,
) -> Model:
    """Build a model from folders, images, tables, or mappings of labels to images; with `add_to`, a larger one.

    `size` is a side or (width, height). An image that cannot be used raises InputError, unless `skip` is given: then
    it gets the label and the error. `note` gets a line for each file that is passed over or seems wrongly filed.
    """
    given = [images] if isinstance(images, str | os.PathLike | Mapping) else list(images)
    if size is not None and np.shape(size) not in ((), (2,)):
        raise InputError("the size must be a side, or a width and a height")
    height, width = (0, 0) if size is None else np.broadcast_to(size, 2)[::-1].astype(int).tolist()
    check_settings(None if size is None else (height, width), energy, components)
    settings = add_to.settings if add_to else Settings(size=(height, width), paper=paper)
    if add_to and (paper > settings.paper or (size and (height, width) != add_to.galleries[0].shape)):
        raise InputError("a model that is added to keeps its size, and whether it has the paper's settings")
    if rotate and settings.paper:
        raise InputError("the paper's settings do not align, and so cannot rotate")
    settings = replace(settings, rotate=True) if rotate > settings.rotate else settings
    settings = settings if mask is None else replace(settings, mask=read_mask(mask))
    settings = replace(settings, energy=energy or 0, components=components or 0) if energy or components else settings
    sources = list(islice((source for each in given for source in _sources(each, flat, note)), MAX_IMAGES + 1))
    listener = _Listener(skip, note, progress)
    try:
        return training.train(sources, settings, calibration(), listener, add_to)
    except InputError as error:
        if error is listener.raised or isinstance(first := next(iter(given), {}), Mapping) or len(given) > 1:
            raise
        raise InputError(f"{os.fspath(first)}: {error}") from None


def twins(model: Model, among: Iterable[str] | None = None) -> list[tuple[str, str]]:
    """The pairs of labels that the model cannot tell apart, or only those with a label `among` these."""
    labels = set(model.labels if among is None else [among] if isinstance(among, str) else among)
    return sorted(pair for member in committee_of(model).members for pair in find_twins(member, labels))
