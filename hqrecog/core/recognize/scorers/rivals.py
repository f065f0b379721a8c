"""Whether the photo sides with a drawing where that differs from its neighbours, and from itself mirrored or turned.

Hidden pixels side with neither, so a covered detail rules nothing out.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from hqrecog.core.arrays import Floats
from hqrecog.core.catalogue.templates import CACHED, Templates
from hqrecog.core.imaging.resample import halved
from hqrecog.core.linear import squared_norms
from hqrecog.core.recognize.closeup import CloseUp, mean
from hqrecog.core.recognize.evidence import Evidence

SYMMETRIC = 0.15  # the squared distance, as a share of a drawing's edges, below which a turned copy is the same thing
LEAST_GAIN = 0.3  # of a photo's edges over the drawing's; they are divided by it
CLEAR, FAR = 0.5, 2.0  # the vote of a perfect photo, and the distance of an unrelated drawing


def _cells(fields: Floats, side: int) -> Floats:
    return halved(fields.reshape(*fields.shape[:-1], side, side)).reshape(*fields.shape[:-1], -1)


class Differences:
    """Between one drawing's field and those of its rivals, on cells of four pixels."""

    def __init__(self, own: Floats, others: Floats, inside: Floats, least: float) -> None:
        distance = squared_norms(own - others) @ inside / (squared_norms(own) @ inside + 1e-6)
        others, self.nearest = others[distance >= least], float(distance.min(initial=FAR))
        self.weighted = (own - others) * inside
        self.energy = squared_norms(own - others) * inside
        self.middle = np.einsum("rcn,rcn->rn", self.weighted, own + others) / 2
        self.total = self.energy.sum(axis=1) + 0.25  # differences of a pixel or two settle nothing

    def vote(self, fields: Floats, visible: Floats) -> Floats:
        """From -CLEAR, where a photo is some rival, to CLEAR."""
        along = np.tensordot(fields * visible[:, None], self.weighted, ((1, 2), (1, 2))) - visible @ self.middle.T
        return np.asarray((along / self.total).min(axis=1, initial=CLEAR))

    def shown(self, visible: Floats) -> Floats:
        """The least share that is visible of a difference."""
        return np.asarray((visible @ self.energy.T / self.total).min(axis=1, initial=1))


class Rivals:
    def __init__(self, grid: Templates, neighbours: Callable[[int], tuple[int, ...]]) -> None:
        self.grid, self.neighbours, self._differences = grid, neighbours, lru_cache(CACHED)(self._make)

    def _make(self, image: int) -> tuple[Differences, Differences]:
        grid, index = self.grid, np.array([image])
        (drawing,), inside = grid.drawings(index), _cells(grid.inside(index), grid.side)[0]
        turned = [drawing[:, ::-1], drawing[..., ::-1], *(np.rot90(drawing, turns, (1, 2)) for turns in (1, 2, 3))]
        trained = [grid.own_field(each) for each in (image, *self.neighbours(image))]
        own, others, copies = np.split(
            _cells(np.concatenate([trained, grid.clean_fields(np.stack(turned))]), grid.side), [1, -5]
        )
        return Differences(own, others, inside, 0), Differences(own, copies, inside, SYMMETRIC)

    def __call__(self, view: CloseUp) -> Evidence:
        both, drawn = (mean(view.products[:, row], view.inside * view.visible) for row in (1, 2))
        fields = _cells(view.fields, self.grid.side) / np.maximum(both / (drawn + 1e-6), LEAST_GAIN)[:, None, None]
        visible, uncovered, rows = _cells(view.visible, self.grid.side), _cells(view.uncovered, self.grid.side), []
        for image, run in view.runs:
            (trained, turned), seen, shown = self._differences(image), fields[run], visible[run]
            votes = trained.vote(seen, shown), turned.vote(seen, np.ones_like(shown))
            rows.append(
                [*votes, trained.shown(shown), trained.shown(uncovered[run]), np.full(len(seen), trained.nearest)]
            )
        names = "against neighbours", "against turned", "differences shown", "differences uncovered", "isolation"
        return dict(zip(names, np.hstack(rows), strict=True))
