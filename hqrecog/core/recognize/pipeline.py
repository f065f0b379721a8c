"""Recognition from end to end: register, run the stages, score, decide."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import groupby

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.model import Model
from hqrecog.core.catalogue.neighbours import Neighbours
from hqrecog.core.catalogue.templates import COARSE, FINE, Templates
from hqrecog.core.hq.chain import Outcome
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.profile import STRICTNESS
from hqrecog.core.recognize import decision, scorers
from hqrecog.core.recognize.chains import family_chain, sampled
from hqrecog.core.recognize.colour_fit import ColourFitter
from hqrecog.core.recognize.decision import Calibration
from hqrecog.core.recognize.matching import Candidates, DrawingMatcher, Evidence, PhotoMatcher, trust_in
from hqrecog.core.recognize.results import Overlay, Recognition, StageResult
from hqrecog.core.register.alignment import Aligner
from hqrecog.core.register.pairs import Pairs
from hqrecog.core.register.photo import Photo
from hqrecog.core.register.placement import Placer
from hqrecog.core.register.recurrence import Recurrence
from hqrecog.core.register.registration import register

BATCH = 96  # photos worth recognising at once: more share each family's products, fewer answer sooner
CHAINS = 128  # families whose regressions are kept; each takes about a megabyte


class Recognizer:
    """A model made ready for use: the one place where the parts are put together."""

    def __init__(self, model: Model, calibration: Calibration) -> None:
        # Freeing one large block teaches glibc to keep such blocks, instead of asking the kernel for every temporary.
        np.empty(31 << 20, np.uint8)
        self.model, self.calibration, coarse = model, calibration, Templates(model, COARSE)
        neighbours, self.aligner = Neighbours(coarse), Aligner(Templates(model, FINE))
        self.placer, self.fitter = Placer(coarse, Recurrence(neighbours)), ColourFitter(model, neighbours.same_pose)
        self.chain = lru_cache(CHAINS)(lambda family: family_chain(model, model.families[family]))
        self.weights = calibration["photos" if model.profile.recurring else "drawings"]
        self.matcher = (
            PhotoMatcher(model, [partial(scorers.views, self.fitter)])
            if model.profile.recurring
            else DrawingMatcher(self.aligner, neighbours, [partial(scorers.edges, coarse)])
        )

    @cached_property
    def _grey(self) -> "Recognizer":
        return Recognizer(self.model.in_grey(), self.calibration)

    def warm_up(self) -> None:
        """Work out now what every photo needs, so that forked workers share it."""
        _ = self.placer.search if self.model.profile.align else self.placer.grid.bank

    def for_channels(self, channels: int) -> "Recognizer":
        """The recogniser for photos with that many channels."""
        return self._grey if channels < self.model.channels else self

    def recognize(
        self, photos: Sequence[Photo], stages: Sequence[str] | None = None, strictness: float = STRICTNESS
    ) -> list[Recognition]:
        results: dict[int, Recognition] = {}
        for channels in {len(photo.image) for photo in photos}:
            index = [number for number, photo in enumerate(photos) if len(photo.image) == channels]
            able = self.for_channels(channels)
            batch = [photos[number].with_channels(able.model.channels) for number in index]
            results.update(zip(index, able._run(batch, stages or self.model.profile.stages, strictness), strict=True))
        return [results[number] for number in range(len(photos))]

    def _run(self, photos: list[Photo], stages: Sequence[str], strictness: float) -> list[Recognition]:
        registered = register(photos, self.placer.place(photos), self.aligner)
        current = leading = self.matcher.leading(registered)
        trust, looked = trust_in(registered, self.model.shape), None
        done: list[list[StageResult]] = [[] for _ in photos]

        def closer_look() -> tuple[Candidates, Evidence]:
            latest = np.array([results[-1].image for results in done]) if done[0] else leading.image
            listed = registered.including(self.aligner, replace(leading, image=latest))
            candidates = self.matcher.candidates(listed, leading)
            return candidates, {k: v for scorer in self.matcher.scorers for k, v in scorer(candidates).items()}

        for matching, names in groupby(stages, lambda stage: stage == "MATCH"):
            run = list(names)
            if matching:
                candidates, evidence = looked = closer_look()
                pairs, trust, scores = candidates.closer.pairs, candidates.trust, decision.score(self.weights, evidence)
                current = pairs[pairs.leaders(scores)]
                groups = self._match(pairs, scores, registered.sample(current, self.model), trust)
            else:
                groups = self._in_eigenspaces(run, current.image, registered.sample(current, self.model), trust)
            to_photo = registered.to_photo(current)
            for rows, outcomes in groups:
                for stage, outcome in zip(run, outcomes, strict=True):
                    for row, photo in enumerate(rows.tolist()):
                        done[photo].append(self._result(stage, outcome, row, to_photo[photo]))
        candidates, evidence = looked or closer_look()
        pairs, labels = candidates.closer.pairs, self.model.label_of
        chosen = labels[pairs.image] == labels[[results[-1].image for results in done]][pairs.photo]
        tests, found = decision.confidences(self.weights, evidence, pairs, chosen), []
        for row, (photo, results) in enumerate(zip(photos, done, strict=True)):
            confidence, reason = decision.verdict({k: float(v[row]) for k, v in tests.items()}, results[-1], strictness)
            label = None if reason else results[-1].label
            found.append(Recognition(label, reason, confidence, tuple(results), photo.source_box))
        return found

    def _in_eigenspaces(
        self, stages: list[str], images: Ints, samples: Floats, trust: Floats
    ) -> list[tuple[Ints, list[Outcome]]]:
        """Each photo goes through the eigenspace of the image that it is registered to."""
        profile, families, groups = self.model.profile, self.model.family_of[images], []
        unlit = self.fitter.unlit(images, samples, trust) if "RS" in stages and profile.lighting else None
        for family in np.unique(families).tolist():
            rows, chain = np.flatnonzero(families == family), self.chain(family)
            more = {"RS": partial(sampled, self.model, chain, None if unlit is None else unlit[rows])}
            groups.append((rows, chain.run(stages, samples[rows], trust[rows] if profile.align else None, more)))
        return list(groups)

    def _match(self, pairs: Pairs, scores: Floats, samples: Floats, trust: Floats) -> list[tuple[Ints, list[Outcome]]]:
        """MATCH's answer, and a fit of its pixel values for the mask."""
        first, distances, groups = pairs.leaders(scores), decision.distance(scores), []
        second = pairs.leaders(np.where(pairs.image == pairs.image[first][pairs.photo], -np.inf, scores))
        rivals = np.where(first == second, -1, pairs.image[second])
        for group, rows in self.fitter.grouped(pairs.image[first]):
            found = self.fitter.fit(group, samples[rows], trust[rows])
            nearest = pairs.image[first[rows]], rivals[rows], distances[first[rows]], distances[second[rows]]
            fit = replace(found.fit, squares=found.misfit())
            groups.append((rows, [Outcome(*nearest, found.inside, fit, found.design)]))
        return groups

    def _result(self, stage: str, outcome: Outcome, row: int, to_photo: Pose) -> StageResult:
        image, rival, labels, fit = int(outcome.image[row]), int(outcome.rival[row]), self.model.labels, outcome.fit
        fitted = fit.squares[row], fit.coefficients[row], outcome.design.columns, outcome.offset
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
            overlay=Overlay(outcome.inside, *fitted, to_photo),
        )
