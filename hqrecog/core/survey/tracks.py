"""Joins finds into tracks, and decides once for each."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Floats, Pixels
from hqrecog.core.detect.boxes import overlaps, sides
from hqrecog.core.detect.detection import PART_OF, detect, tight_box
from hqrecog.core.detect.scene import Scene
from hqrecog.core.imaging.resample import CROP, cropped, part
from hqrecog.core.recognize.decision import confidence_of
from hqrecog.core.recognize.pipeline import Recognizer
from hqrecog.core.register.photo import Photo
from hqrecog.core.survey.following import Follower
from hqrecog.core.survey.sighting import Sighting
from hqrecog.core.survey.stretches import Frame, Still, Stretch, stretches

HOPEFUL = 0.38  # the strictness of the search: other frames may show more
VIEWS, DECIDING = 6, 3  # the frames of a track that are recognised, and the best of them that speak for a label
WORST, BEST = -4.0, 6.0  # log odds: what one frame can count against a label, and for it
PATIENCE, PATIENCE_AT_REST, LEAST_TRIES = 1.2, 90.0, 3  # seconds, and frames, for which a lost object is looked for
FIT_POWER = 6  # how much a frame's fit counts beside its size: a larger frame is no use if the object is hidden in it
EDGE = 2  # pixels: what lies this near to the frame's edge may be a part of something else
AT_REST = 0.1  # of its size a second: the most that an object moves while the camera waits

Find = tuple[int, int, Floats]  # the recogniser, the image of its gallery, and the box
Searched = tuple[Pixels, float]  # a frame, and the coarseness of its search
Search = Callable[[Iterator[Searched]], Iterator[list[Find]]]  # `finds` for each, perhaps in parallel


class View(NamedTuple):
    number: int
    time: float
    photo: Photo
    picture: Pixels
    shape: tuple[int, ...]  # of its frame
    worth: float  # for deciding: it is large, and fits its drawing


def _has_moved(box: Floats, before: Floats) -> bool:
    return bool(np.abs(box - before).max() > 2 * AT_REST * sides(box).max())


@dataclass
class _Track:
    follower: Follower
    views: list[View] = field(default_factory=list)
    first: tuple[int, float] = (1 << 62, np.inf)
    last: tuple[int, float] = (-1, -np.inf)
    misses: int = 0
    hidden: int = 0  # frames between its first and its last in which it was not seen
    rested: tuple[float, Floats] | None = None  # since when it has stayed at a place

    def add(self, still: Still, photo: Photo, fit: float) -> None:
        if self.misses and still.number > self.last[0]:
            self.hidden += (still.number - self.last[0]) * self.misses // (self.misses + 1)
        self.first, self.last, self.misses = min(self.first, still[:2]), max(self.last, still[:2]), 0
        picture = cropped(still.pixels, part(photo.source_box, CROP)).copy()
        worth = float(sides(np.array(photo.source_box)).max()) * max(fit, 0.1) ** FIT_POWER
        view = View(still.number, still.time, photo, picture, still.pixels.shape, worth)
        self.views = sorted([*self.views, view], key=lambda each: each.number)
        if len(self.views) > VIEWS:  # drop the one that adds least: a poor one, close to its neighbours
            gaps = np.gradient([each.number for each in self.views])
            del self.views[int((gaps * [each.worth for each in self.views]).argmin())]
        box = np.array(photo.source_box)
        if not self.rested or _has_moved(box, self.rested[1]):
            self.rested = still.time, box

    def follow(self, still: Still) -> None:
        if photo := self.follower.step(still):
            self.add(still, photo, self.follower.fit)
        else:
            self.misses += 1
            if self.is_at_rest:
                self.follower.speed = np.zeros(4)

    def resume(self, follower: Follower, still: Still) -> None:
        """From a find."""
        follower.speed = follower.speed if follower.speed.any() else self.follower.speed
        self.follower = follower
        if self.misses:
            self.add(still, follower.photo(still, follower.box), follower.fit)

    @property
    def is_at_rest(self) -> bool:
        return self.rested is not None and self.last[1] - self.rested[0] >= 1

    def is_lost(self, time: float) -> bool:
        return self.misses >= LEAST_TRIES and time - self.last[1] > (PATIENCE_AT_REST if self.is_at_rest else PATIENCE)


def finds(members: Sequence[Recognizer], strictness: float, frame: Searched) -> list[Find]:
    found = []
    for each in detect(members, Scene(*frame), min(strictness, HOPEFUL), 1, doubtful=True):
        image = each.recognition.stages[-1].image
        member = next(n for n, own in enumerate(members) if own.gallery.names[image : image + 1] == (each.label,))
        found.append((member, image, np.array(each.box, float)))
    return found


def survey(
    members: Sequence[Recognizer], frames: Iterable[Frame], strictness: float, search: Search
) -> Iterator[Sighting]:
    """The things passed, in order of their best frames."""
    tracks: list[_Track] = []
    waiting: list[Sighting] = []
    for stretch, found in _searched(stretches(frames), search):
        for still in stretch.stills:
            for track in tracks:
                track.follow(still)
        for member, image, box in found:
            _join(tracks, Follower.starting(members[member], image, box, stretch.stills[-1]), stretch.stills)
        now = np.inf if stretch.cut else stretch.stills[-1].time
        ended = [stretch.cut or track.is_lost(now) for track in tracks]
        waiting += filter(None, (_decided(track, strictness) for track, end in zip(tracks, ended, strict=True) if end))
        tracks = [track for track, end in zip(tracks, ended, strict=True) if not end]
        settled = min([now, *(track.views[0].time for track in tracks)])
        waiting.sort(key=lambda each: (each.time, each.box))
        while waiting and waiting[0].time <= settled:
            yield waiting.pop(0)


def _searched(given: Iterator[Stretch], search: Search) -> Iterator[tuple[Stretch, list[Find]]]:
    """Each stretch with its finds. The search may run ahead."""
    read: deque[Stretch] = deque()

    def scenes() -> Iterator[Searched]:
        for stretch in given:
            read.append(stretch)
            yield stretch.stills[-1].pixels, stretch.coarseness

    return ((read.popleft(), found) for found in search(scenes()))


def _join(tracks: list[_Track], follower: Follower, stills: list[Still]) -> None:
    """A find in the last of the stills belongs to a track that is there or that it leads back to, or starts one."""
    *earlier, still = stills
    own, back = _Track(follower), replace(follower)
    own.add(still, follower.photo(still, follower.box), follower.fit)
    for before in [still, *reversed(earlier)]:
        if before is not still:
            if not (photo := back.step(before)):
                own.misses += 1
                if own.misses >= LEAST_TRIES:
                    break
                continue
            own.add(before, photo, back.fit)
            follower.speed = follower.speed if follower.speed.any() else back.speed
        for track in tracks:
            expected = track.follower.expected(before.time)
            if overlaps(expected[None], back.box, of_smaller=True)[0] >= PART_OF and (track.misses or before is still):
                if track.misses or sides(follower.box).prod() > sides(expected).prod() / 2:  # else it is a part
                    track.resume(follower, still)
                return
    # Between frames that are far apart, or behind a lorry, looks change too much to be followed.
    lost = [track for track in tracks if track.misses and track.follower.label == follower.label]
    if (nearest := min(lost, key=lambda each: each.follower.leap(back), default=None)) and nearest.follower.leap(
        back
    ) < 1:
        nearest.resume(follower, still)
    else:
        own.misses, own.rested = 0, None if _has_moved(follower.box, back.box) else (own.first[1], follower.box)
        tracks.append(own)


def _decided(track: _Track, strictness: float) -> Sighting | None:
    """Each label is as sure as its best few frames, less the claim of any other."""
    recognizer, views = track.follower.recognizer, track.views
    results = recognizer.recognize([view.photo for view in views], None, strictness, in_scene=True)
    bests, odds = np.array([each.best for each in results]), np.clip([each.odds for each in results], WORST, BEST)
    boxes, (height, width, *_) = np.array([view.photo.source_box for view in views]), views[0].shape
    odds[(np.minimum(boxes[:, :2], (width, height) - boxes[:, 2:]) < EDGE).any(axis=1) & (len(views) > 1)] = WORST
    count = min(DECIDING, (len(views) + 1) // 2)
    claims = {label: np.sort(np.where(bests == label, odds, WORST))[-count:].mean() for label in dict.fromkeys(bests)}
    label, *others = sorted(claims, key=lambda each: -claims[each])
    confidence = float(confidence_of(claims[label] - max([0, *(claims[other] for other in others)])))
    if confidence < strictness:
        return None
    named = [at for at in np.flatnonzero(bests == label) if results[at].label] or list(np.flatnonzero(bests == label))
    damaged = 2 * sum(results[at].damaged for at in named) > len(named)
    best = max(named, key=lambda at: (results[at].damaged == damaged, min(odds[at], 2), len(views[at].picture)))
    view, (first, start), (last, end) = views[best], track.first, track.last
    box = tight_box(recognizer, results[best], view.shape)
    frames = last - first + 1 - track.hidden
    return Sighting(str(label), confidence, view.time, start, end, frames, box, damaged, view.number, view.picture)
