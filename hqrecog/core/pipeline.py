"""Recognition from end to end: locate, run the stages, decide."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import groupby

import numpy as np

from hqrecog.core.alignment import Pairs
from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.chain import Chain, Outcome
from hqrecog.core.decision import decide
from hqrecog.core.locate import Located, Locator, leaders
from hqrecog.core.match import Compared, compare, distance
from hqrecog.core.model import Model
from hqrecog.core.photo import Photo
from hqrecog.core.results import Overlay, Recognition, StageResult
from hqrecog.core.stages import DEFAULT_STAGES, PAPER_STAGES, STRICTNESS
from hqrecog.core.values import as_trust

BATCH = 96  # photos worth recognising at once: more share each family's products, fewer answer sooner
CHAINS = 128  # families whose regressions are kept; each takes about a megabyte


class Recognizer:
    """A model made ready for use. `align` and `lighting` turn off our additions, as the paper's settings do."""

    def __init__(self, model: Model, *, align: bool = True, lighting: bool = True) -> None:
        self.model, self.align, self.lighting = model, align and not model.paper, lighting and not model.paper
        # Freeing one large block teaches glibc to keep such blocks, instead of asking the kernel for every temporary.
        np.empty(31 << 20, np.uint8)
        self.stages = PAPER_STAGES if model.paper else DEFAULT_STAGES
        self.locator = Locator(model, align=self.align, lighting=self.lighting)
        self.chain = lru_cache(CHAINS)(lambda family: Chain(model, model.families[family], lighting=self.lighting))

    @cached_property
    def _grey(self) -> "Recognizer":
        return Recognizer(self.model.in_grey(), align=self.align, lighting=self.lighting)

    def warm_up(self) -> None:
        """Work out now what every photo needs, so that forked workers share it."""
        _ = self.locator.search if self.align else self.locator.coarse.bank

    def for_channels(self, channels: int) -> "Recognizer":
        """The recogniser for photos with that many channels."""
        return self._grey if channels < self.model.channels else self

    def recognize(
        self, photos: Sequence[Photo], stages: Sequence[str] | None = None, strictness: float = STRICTNESS
    ) -> list[Recognition]:
        results: dict[int, Recognition] = {}
        for channels in {len(photo.image) for photo in photos}:
            index = [number for number, photo in enumerate(photos) if len(photo.image) == channels]
            found = self.for_channels(channels)._run([photos[i] for i in index], stages or self.stages, strictness)
            results.update(zip(index, found, strict=True))
        return [results[number] for number in range(len(photos))]

    def _run(self, photos: list[Photo], stages: Sequence[str], strictness: float) -> list[Recognition]:
        located = self.locator.locate(photos)
        current, compared = located.leading, None
        done: list[list[StageResult]] = [[] for _ in photos]

        def closer_look() -> Compared:
            latest = [results[-1].image for results in done if results]
            return compare(self.locator, self.locator.including(located, np.array(latest)) if latest else located)

        for matching, names in groupby(stages, lambda stage: stage == "MATCH"):
            run = list(names)
            if matching:
                compared = closer_look()
                current = compared.pairs[leaders(compared.pairs.photo, compared.scores)]
            samples, to_photo = located.sample(current, self.model), located.to_photo(current, photos)
            if matching and compared:
                groups = self._match(compared, samples)
            else:
                groups = self._in_eigenspaces(run, located, current, samples, compared)
            for rows, outcomes in groups:
                for stage, outcome in zip(run, outcomes, strict=True):
                    for row, photo in enumerate(rows.tolist()):
                        done[photo].append(self._result(stage, outcome, row, to_photo[photo]))
        verdicts = decide(self.locator, compared or closer_look(), [results[-1] for results in done], strictness)
        return [
            Recognition(None if reason else results[-1].label, reason, confidence, tuple(results), photo.source_box)
            for photo, results, (confidence, reason) in zip(photos, done, verdicts, strict=True)
        ]

    def _in_eigenspaces(
        self, stages: list[str], located: Located, current: Pairs, samples: Floats, after: Compared | None
    ) -> list[tuple[Ints, list[Outcome]]]:
        """Each photo goes through the eigenspace of the drawing that it is registered to."""
        trust, lit = after.trust if after else as_trust(located.visible, self.model.shape), None
        if "RS" in stages and self.lighting:
            lit = np.empty_like(samples)
            for kin, rows in self.locator.values.by_kin(current.image):
                lit[rows] = self.locator.values.unlit(kin, samples[rows], trust[rows])
        families = self.model.family_of[current.image]
        groups: list[tuple[Ints, list[Outcome]]] = []
        for family in np.unique(families).tolist():
            rows = np.flatnonzero(families == family)
            prior = trust[rows] if self.align else None
            groups.append(
                (rows, self.chain(family).run(stages, samples[rows], prior, None if lit is None else lit[rows]))
            )
        return groups

    def _match(self, compared: Compared, samples: Floats) -> list[tuple[Ints, list[Outcome]]]:
        """MATCH's answer, and a fit of its pixel values for the mask."""
        pairs, distances = compared.pairs, distance(compared.scores)
        first = leaders(pairs.photo, compared.scores)
        second = leaders(
            pairs.photo, np.where(pairs.image == pairs.image[first][pairs.photo], -np.inf, compared.scores)
        )
        rivals = np.where(first == second, -1, pairs.image[second])
        groups: list[tuple[Ints, list[Outcome]]] = []
        for kin, rows in self.locator.values.by_kin(pairs.image[first]):
            found = self.locator.values.fit(kin, samples[rows], compared.trust[rows])
            nearest = pairs.image[first[rows]], rivals[rows], distances[first[rows]], distances[second[rows]]
            groups.append(
                (rows, [Outcome(*nearest, found.inside, replace(found.fit, squares=found.misfit()), found.design)])
            )
        return groups

    def _result(self, stage: str, outcome: Outcome, row: int, to_photo: Floats) -> StageResult:
        image, rival, labels, fit = int(outcome.image[row]), int(outcome.rival[row]), self.model.labels, outcome.fit
        return StageResult(
            stage=stage,
            label=labels[image],
            view=self.model.views[image] or None,
            runner_up=labels[rival] if rival >= 0 and labels[rival] != labels[image] else None,
            d1=float(outcome.d1[row]),
            d2=float(outcome.d2[row]) if rival >= 0 else None,
            sigma=255 * float(fit.sigma[row]),
            iterations=int(fit.iterations[row]),
            converged=bool(fit.converged[row]),
            image=image,
            overlay=Overlay(
                outcome.inside,
                fit.squares[row],
                fit.coefficients[row],
                outcome.design.columns,
                outcome.offset,
                to_photo,
            ),
        )
