"""A gallery taken apart into its images, and put together from them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hqrecog.core.arrays import Floats
from hqrecog.core.catalogue.families import find_families
from hqrecog.core.catalogue.fine_print import FinePrint
from hqrecog.core.catalogue.framing import Framed
from hqrecog.core.catalogue.gallery import Gallery
from hqrecog.core.catalogue.model import Settings
from hqrecog.core.limits import MAX_COMPONENTS, check_bytes
from hqrecog.core.profile import Profile

GREY = 2  # 8-bit levels by which the channels of a grey image may differ


class Row(NamedTuple):
    label: str
    view: str
    kind: int
    support: int  # the photos that it was learnt from
    image: NDArray[np.uint8]  # (3, height, width)
    coverage: NDArray[np.uint8]
    frame: Floats
    aspect: float
    print: FinePrint | None

    @staticmethod
    def of(label: str, view: str, framed: Framed, support: int = 0) -> "Row":
        image, coverage = ((x.clip(0, 1) * 255).round().astype(np.uint8) for x in (framed.image, framed.coverage))
        return Row(label, view, framed.kind, support, image, coverage, framed.frame, framed.aspect, framed.print)

    @property
    def blank(self) -> bool:
        return bool(np.ptp(self.image, axis=(1, 2)).max() <= GREY or not self.coverage.any())


def rows_of(gallery: Gallery) -> list[Row]:
    images = np.broadcast_to(gallery.images, (len(gallery.images), 3, *gallery.shape))
    columns = gallery.kinds, gallery.support, images, gallery.coverage, gallery.frames, gallery.aspects, gallery.prints
    return [Row(*row) for row in zip(gallery.names, gallery.view_names, *columns, strict=True)]


def assemble(rows: Sequence[Row], profile: Profile, settings: Settings) -> Gallery:
    """The rows in order of label, with their families' eigenspaces."""
    names, views, kinds, support, *arrays, prints = zip(*sorted(rows, key=lambda row: row.label), strict=True)
    images, coverage, frames, aspects = map(np.array, arrays)
    images = images if any(np.ptp(image, axis=0).max() > GREY for image in images) else images[:, 1:2].copy()
    profile = replace(profile, rotate=profile.rotate or settings.rotate)
    counts = np.array(kinds, np.uint8), np.array(support, np.int64)
    gallery = Gallery(names, views, *counts, images, coverage, frames, aspects, prints, (), profile)
    most = settings.components or (MAX_COMPONENTS if settings.energy else profile.components)
    energy, families = 1 if settings.components else settings.energy or profile.energy, find_families(gallery)
    vectors = sum(min(most + 1, len(members)) * int(inside.sum()) for members, inside in families)
    check_bytes(images.nbytes + coverage.nbytes + 4 * gallery.channels * vectors)
    return replace(gallery, families=tuple(gallery.eigenspace(*family, energy, most) for family in families))
