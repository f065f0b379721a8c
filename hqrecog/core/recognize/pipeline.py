"""Recognition from end to end: register, run the stages, score, decide."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Floats, Ints
from hqrecog.core.catalogue.gallery import Gallery, Kind
from hqrecog.core.catalogue.neighbours import Neighbours
from hqrecog.core.catalogue.templates import COARSE, FINE, Templates
from hqrecog.core.hq.chain import Outcome
from hqrecog.core.imaging.pose import PROJECTIVE, Pose
from hqrecog.core.imaging.resample import whole
from hqrecog.core.profile import DRAWINGS, STRICTNESS
from hqrecog.core.recognize.chains import family_chain, sampled
from hqrecog.core.recognize.colour_fit import KEPT_DESIGNS, ColourFitter, trust_in
from hqrecog.core.recognize.decision import (
    CLEAR_LEAD,
    COLOURS,
    FIRST,
    PROMISING,
    SCENE_TESTS,
    SETTLED,
    TESTS,
    Shortcuts,
    about_answers,
    decide,
    eased,
    scored,
)
from hqrecog.core.recognize.evidence import Calibration, Evidence
from hqrecog.core.recognize.matching import Compared, DrawingMatcher, ViewMatcher
from hqrecog.core.recognize.results import Overlay, Recognition, StageResult
from hqrecog.core.recognize.scorers.chain import chain, vote
from hqrecog.core.register.alignment import Aligner
from hqrecog.core.register.pairs import Pairs
from hqrecog.core.register.photo import Photo
from hqrecog.core.register.placement import Placer
from hqrecog.core.register.recurrence import Recurrence
from hqrecog.core.register.registration import Registered, register

BATCH = 96  # photos worth recognising at once: more share each family's products, fewer answer sooner
HOPELESS = -2.0  # log odds below which a photo's negative is tried; higher takes longer
REVERSED = 0.1  # the correlation by which that must place better; less, and covers mislead it
LEAD_SCALE = 20.0  # log odds by which MATCH's runner-up trails when it is e times as far
CHAINS = 128  # families whose regressions are kept; each takes about a megabyte


class Staged(NamedTuple):
    """Where the stages left a batch."""

    results: list[list[StageResult]]  # for each photo
    pairs: Pairs  # the registration that the last stage saw
    compared: Compared | None  # if that was MATCH


def _last(results: list[list[StageResult]]) -> list[StageResult]:
    return [each[-1] for each in results if each]


class Recognizer:
    """A gallery made ready for use: the one place where the parts are put together."""

    def __init__(self, gallery: Gallery, calibration: Calibration) -> None:
        # Freeing one large block teaches glibc to keep such blocks, instead of asking the kernel for every temporary.
        np.empty(31 << 20, np.uint8)
        self.gallery, self.calibration, coarse = gallery, calibration, Templates(gallery, COARSE)
        self.neighbours = neighbours = Neighbours(coarse)
        self.aligner = Aligner(Templates(gallery, FINE), PROJECTIVE)
        self.placer, self.fitter = Placer(coarse, Recurrence(neighbours)), ColourFitter(gallery, neighbours.same_pose)
        self._picture = lru_cache(8 * CHAINS)(gallery.picture)
        self.chain = lru_cache(CHAINS)(lambda family: family_chain(gallery, gallery.families[family]))
        self.matcher = (
            ViewMatcher(self.fitter)
            if gallery.profile.recurring
            else DrawingMatcher(self.aligner, neighbours, self.fitter, calibration.layers)
        )
        self.rules = calibration.rules[self.matcher.source]
        self._ranking = {FIRST: self.rules[FIRST]} if FIRST in self.rules else {}

    @cached_property
    def _grey(self) -> "Recognizer":
        return Recognizer(self.gallery.in_grey(), self.calibration)

    def warm_up(self) -> None:
        """Work out now what every photo needs, so that forked workers share it."""
        _ = self.gallery.profile.align and (self.placer.grid.bank, self.placer.grid.colour_bank)

    def rehearse(self) -> None:
        """Look closely at each image of a small gallery, so that forked workers share all that is kept of them."""
        gallery = self.gallery
        if len(gallery.images) <= KEPT_DESIGNS:
            images, sides = gallery.floats(np.arange(len(gallery.images))), gallery.aspects * gallery.side
            photos = [
                Photo(x, whole(x), (0, 0, width, gallery.side), True) for x, width in zip(images, sides, strict=True)
            ]
            self.staged(self.register(photos), gallery.profile.stages, self._ranking)

    def for_channels(self, channels: int) -> "Recognizer":
        """The recogniser for photos with that many channels."""
        return self._grey if channels < self.gallery.channels else self

    def recognize(
        self,
        photos: Sequence[Photo],
        stages: Sequence[str] | None = None,
        strictness: float = STRICTNESS,
        in_scene: bool = False,
        negatives: bool = False,
    ) -> list[Recognition]:
        """With `negatives`, what is clearly refused is looked at again as its negative.

        That may be a mark printed light on dark: not the same, but the nearest.
        """
        answers = self._answers(photos, stages, strictness, in_scene)
        again = [at for at, each in enumerate(answers) if negatives and each.reason and each.odds < HOPELESS]
        again = list(compress(again, self._reversed([photos[at] for at in again])))
        others = self._answers([photos[at].negative() for at in again], stages, strictness, in_scene)
        for at, other in zip(again, others, strict=True):
            if other.d1 < answers[at].d1:
                answers[at] = replace(answers[at], reason=other.reason or COLOURS, stages=other.stages)
        return answers

    def _reversed(self, photos: list[Photo]) -> list[bool]:
        """Whether each photo's negative has a clearly better rough placement than the photo itself, both in grey."""
        if not photos:
            return []
        both = [each for photo in photos for each in (photo.with_channels(1), photo.negative())]
        best = [each.scores.max() for each in self.for_channels(1).placer.searched(both, doubt=-1)]
        return [negative > plain + REVERSED for plain, negative in zip(best[::2], best[1::2], strict=True)]

    def _answers(
        self, photos: Sequence[Photo], stages: Sequence[str] | None, strictness: float, in_scene: bool
    ) -> list[Recognition]:
        results: dict[int, Recognition] = {}
        stages = stages or self.gallery.profile.stages
        shortcuts = self._shortcuts(stages, strictness, in_scene)
        for able, index, batch in self.sorted(photos):
            staged = able.staged(registered := able.register(batch), stages, shortcuts)
            done, (source, evidence) = staged.results, able.weighed(registered, staged)
            hidden = np.array([each[-1].overlay.outlier_fraction for each in done])
            verdicts = decide(
                self.calibration.rules[source], evidence, hidden, strictness, SCENE_TESTS if in_scene else TESTS
            )
            for number, each, verdict in zip(index, done, verdicts, strict=True):
                label = None if verdict.reason else each[-1].label
                results[number] = Recognition(label, *verdict, tuple(each), photos[number].source_box)
        return [results[number] for number in range(len(photos))]

    def _shortcuts(self, stages: Sequence[str], strictness: float, in_scene: bool) -> Shortcuts:
        """Which tests may spare a photo its closer look. They have seen only the usual stages."""
        if tuple(stages) != DRAWINGS.stages or not self._ranking:
            return self._ranking
        if in_scene:
            return self._ranking | {PROMISING: eased(self.rules[PROMISING], strictness)}
        if self.gallery.profile.rotate or self.gallery.kinds.max() >= Kind.LEARNT:  # angles and taught labels need it
            return self._ranking
        return self._ranking | {SETTLED: self.rules[SETTLED]}

    def sorted(self, photos: Sequence[Photo]) -> Iterator[tuple["Recognizer", list[int], list[Photo]]]:
        """The grey photos and the coloured ones, each with their recogniser and their positions."""
        for channels in {len(photo.image) for photo in photos}:
            index, able = (
                [at for at, photo in enumerate(photos) if len(photo.image) == channels],
                self.for_channels(channels),
            )
            yield able, index, [photos[at].with_channels(able.gallery.channels) for at in index]

    def register(self, photos: list[Photo]) -> Registered:
        return register(photos, self.placer.place(photos), self.aligner)

    def compare(self, registered: Registered, answers: list[StageResult], shortcuts: Shortcuts) -> Compared:
        """The evidence on each candidate. The `answers` of the stage before, if any ran, are candidates too."""
        if answers:
            leading = registered.pairs[self.matcher.leading(registered)]
            registered = registered.including(
                self.aligner, replace(leading, image=np.array([x.image for x in answers]))
            )
        votes = partial(vote, answers, labels=self.gallery.label_of)
        return self.matcher.compare(registered, votes, shortcuts)

    def staged(self, registered: Registered, stages: Sequence[str], shortcuts: Shortcuts) -> Staged:
        current = registered.pairs[self.matcher.leading(registered)]
        trust = trust_in(registered.visible, self.gallery.shape)
        done: list[list[StageResult]] = [[] for _ in registered.photos]
        for matching, names in groupby(stages, lambda stage: stage == "MATCH"):
            run, compared = list(names), self.compare(registered, _last(done), shortcuts) if matching else None
            if compared:
                scores = self._scores(compared)
                current, trust = compared.pairs[compared.pairs.leaders(scores)], compared.trust
                groups = self._match(registered, compared, scores)
            else:
                groups = self._in_eigenspaces(run, current.image, registered.sample(current), trust)
            to_photo = registered.to_photo(current)
            latest = {photo: (row, outcomes) for rows, outcomes in groups for row, photo in enumerate(rows.tolist())}
            for photo, (row, outcomes) in latest.items():
                for stage, outcome in zip(run, outcomes, strict=True):
                    done[photo].append(self._result(stage, outcome, row, to_photo[photo]))
        return Staged(done, current, compared)

    def weighed(self, registered: Registered, staged: Staged) -> tuple[str, Evidence]:
        """The evidence on the last stage's answers, and the name of its source."""
        answers, labels = _last(staged.results), self.gallery.label_of
        if self.gallery.profile.own_verdict and not staged.compared:
            return "chain", chain(staged.results, registered.sample(staged.pairs))
        compared = staged.compared or self.compare(registered, answers, self._ranking)
        chosen = labels[compared.pairs.image] == labels[[answer.image for answer in answers]][compared.pairs.photo]
        scores = self._scores(compared)
        return self.matcher.source, about_answers(compared.evidence, scores, compared.pairs, chosen, labels.max() + 1)

    def _scores(self, compared: Compared) -> Floats:
        weights, pairs = self.rules["score"], compared.pairs
        return scored(weights, compared.evidence, pairs, self.gallery.rival_of[pairs.image])

    def _in_eigenspaces(
        self, stages: list[str], images: Ints, samples: Floats, trust: Floats
    ) -> list[tuple[Ints, list[Outcome]]]:
        """Each photo goes through the eigenspace of the image that it is registered to."""
        profile, families, groups = self.gallery.profile, self.gallery.family_of[images], []
        unlit = self.fitter.unlit(images, samples, trust) if "RS" in stages and profile.lighting else None
        for family in sorted(set(families.tolist())):
            rows, chain = np.flatnonzero(families == family), self.chain(family)
            more = {"RS": partial(sampled, self.gallery, chain, None if unlit is None else unlit[rows])}
            groups.append((rows, chain.run(stages, samples[rows], trust[rows] if profile.align else None, more)))
        return list(groups)

    def _match(self, registered: Registered, compared: Compared, scores: Floats) -> list[tuple[Ints, list[Outcome]]]:
        """MATCH's answer, and a fit of its pixel values for the mask. A later group overrules an earlier one."""
        pairs, trust, first, groups = compared.pairs, compared.trust, compared.pairs.leaders(scores), []
        labels = self.gallery.rival_of[pairs.image]
        second = pairs.leaders(np.where(labels == labels[first][pairs.photo], -np.inf, scores))
        rivals = np.where(labels[first] == labels[second], -1, pairs.image[second])
        d1 = np.sqrt(np.maximum(2 - 2 * compared.agreement[first], 1e-6))
        d2 = d1 * np.exp(np.minimum(scores[first] - scores[second], CLEAR_LEAD) / LEAD_SCALE)
        others = np.flatnonzero(pairs.image[first] != compared.fitted)
        changed = pairs[first[others]]
        refits = self.fitter.fit_each(changed.image, registered.sample(changed), trust[others]) if len(others) else []
        for rows, found in [*compared.fits, *((others[rows], found) for rows, found in refits)]:
            nearest = pairs.image[first[rows]], rivals[rows], d1[rows], d2[rows]
            fit = replace(found.fit, squares=found.misfit())
            groups.append((rows, [Outcome(*nearest, found.inside, fit, found.design)]))
        return groups

    def _result(self, stage: str, outcome: Outcome, row: int, to_photo: Pose) -> StageResult:
        image, rival, labels, fit = int(outcome.image[row]), int(outcome.rival[row]), self.gallery.names, outcome.fit
        fitted = fit.squares[row], fit.coefficients[row], outcome.design.columns, outcome.offset
        return StageResult(
            stage=stage,
            label=labels[image],
            view=self.gallery.view_names[image] or None,
            runner_up=labels[rival] if rival >= 0 and labels[rival] != labels[image] else None,
            d1=float(outcome.d1[row]),
            d2=float(outcome.d2[row]) if rival >= 0 else None,
            sigma=255 * float(fit.sigma[row]),
            iterations=int(fit.iterations[row]),
            converged=bool(fit.converged[row]),
            aspect=float(self.gallery.aspects[image]),
            image=image,
            picture=self._picture(image),
            overlay=Overlay(outcome.inside, *fitted, to_photo),
        )
