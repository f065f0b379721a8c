"""What training makes and a model file holds."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hqrecog.core.arrays import Floats
from hqrecog.core.catalogue.gallery import Gallery, Kind
from hqrecog.core.imaging.pose import IDENTITY, Pose

EXAMPLE_SIDE = 64  # at which an added photo is kept, with its surroundings
ROLES = "drawings", "views", "photos"
UNPLACED, UNMATCHED = -2, -1  # for `Example.anchor`: not yet tried, and like none of its label's images


@dataclass(frozen=True)
class Example:
    """A real photo of a label. It is kept, so that a model can be extended without the files it was made from."""

    label: str
    view: str
    digest: str
    pixels: NDArray[np.uint8]  # (3, EXAMPLE_SIDE, EXAMPLE_SIDE)
    size: Floats  # the width and height of its box, or of its file, before it was stretched
    boxed: bool
    anchor: int = UNPLACED  # which of its label's drawings it is registered to, in the gallery's order
    pose: Pose = IDENTITY  # from that drawing's frame to the whole of `pixels`
    unusual: bool = False  # it has the drawing's outline but not its details, and so stays out of the means
    resembles: str = ""  # another label, if it clearly shows that one


@dataclass(frozen=True)
class Settings:
    """What the user chose at training, which an extended model keeps. 0 leaves a choice to the profile."""

    mask: str | Floats = ""  # "auto", the name of a shape, or a coverage image
    size: tuple[int, int] = (0, 0)  # height, width
    energy: float = 0
    components: int = 0
    paper: bool = False
    rotate: bool = False


@dataclass(frozen=True, eq=False)
class Model:
    """A gallery of drawings with what photos taught of them, a gallery of views, or both."""

    galleries: tuple[Gallery, ...]
    examples: tuple[Example, ...] = ()
    settings: Settings = field(default_factory=Settings)
    digests: frozenset[str] = frozenset()  # of the files behind the galleries' training images, with their labels
    version: int | None = None  # of the file format that it was read from, if an earlier one

    def _sources(self) -> list[tuple[str, str, str]]:
        rows = (row for each in self.galleries for row in zip(each.names, each.view_names, each.kinds, strict=True))
        given = [(label, view, ROLES[int(kind == Kind.VIEW)]) for label, view, kind in rows if kind < Kind.REGROUNDED]
        return given + [(example.label, example.view, ROLES[2]) for example in self.examples]

    def census(self) -> dict[str, dict[str, int]]:
        """For each label, its numbers of drawings, views and photos."""
        counts = Counter((label, role) for label, _, role in self._sources())
        return {label: {role: counts[label, role] for role in ROLES} for label in sorted(set(self.labels))}

    def holds(self, other: "Model") -> bool:
        """Whether it has every training image of the other, under the same label."""

        def images(model: Model) -> set[tuple[str, int]]:
            rows = (row for each in model.galleries for row in zip(each.names, each.images, each.kinds, strict=True))
            return {
                (label, hash(image[len(image) // 2].tobytes())) for label, image, kind in rows if kind < Kind.LEARNT
            }

        def photos(model: Model) -> set[tuple[str, str]]:
            return {(example.label, example.digest) for example in model.examples}

        # Digests know an image again at another size or mask, but those that came from format 1 have none.
        digested = len(other.digests) >= len(other.labels) - len(other.examples) and other.digests <= self.digests
        return photos(other) <= photos(self) and (digested or images(other) <= images(self))

    @property
    def labels(self) -> tuple[str, ...]:
        """One for each training image."""
        return tuple(label for label, *_ in self._sources())

    @property
    def views(self) -> tuple[str, ...]:
        return tuple(view for _, view, _ in self._sources())

    @property
    def stages(self) -> tuple[str, ...]:
        return self.galleries[0].profile.stages

    @property
    def side(self) -> int:
        return max(gallery.side for gallery in self.galleries)
