"""The robust colour fit of each candidate by the half-quadratic loop, and what it leaves unexplained.

An occluder is one broad region, or has colours that the drawing lacks. A relative differs in the drawing's own inks.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hqrecog.core.arrays import Flags, Floats, Ints
from hqrecog.core.catalogue.families import inner_mask
from hqrecog.core.catalogue.templates import CACHED, Templates
from hqrecog.core.hq.eigenspace import FLAT
from hqrecog.core.hq.penalties import GM
from hqrecog.core.hq.reweighting import graduated
from hqrecog.core.imaging.lighting import BLUR_COLUMNS, camera_design
from hqrecog.core.imaging.resample import blur, depth_in, halved
from hqrecog.core.linear import Design, Designs, squared_norms
from hqrecog.core.recognize.closeup import CloseUp, mean, worst
from hqrecog.core.recognize.colour_fit import trust_in
from hqrecog.core.recognize.evidence import Evidence
from hqrecog.core.recognize.scorers.hue import hue

FALLING, ITERATIONS = (0.5, 0.3), 2  # σ of successive fits, as shares of the photo's contrast; and the steps of each
DOUBTED = 0.05  # weight added everywhere, so that pixels with no edges near them count too
OUTLIER_WEIGHT = 0.15  # of outliers in the comparison of hues: a recoloured part is one too
INKS, SAME_INK = 44, 0.6  # fitted colours that are sampled, and the share of the contrast within which one is matched
WORST = 0.02  # the share of the frame that makes the worst misfit; smaller sees smaller details, and more dirt
STROKE = 1.5  # cells: what is narrower is a stroke
DEPTH, BROAD = 1.5, 1.0  # cells: how far the core lies inside the outline, and the blur that only an occluder survives


class _Drawing(NamedTuple):
    design: Design
    inside: Flags
    core: Flags
    values: Floats
    inks: Ints  # the pixels whose fitted colours stand for all


def _log(misfit: Floats) -> Floats:
    return np.asarray(np.log(misfit + 1e-3))


def _fit(designs: Designs, seen: Floats, trust: Floats, inks: Ints) -> tuple[Floats, list[Floats]]:
    """Maps (4, k, side, side) of the residual's brightness and energy, inliers and own inks; and three figures.

    `trust` is 0 off the object.
    """
    prior = trust.reshape(len(seen), -1)
    inside = (prior > 0).astype(np.float32)
    root = np.sqrt(inside.sum(axis=1))

    def centred(values: Floats) -> Floats:
        return np.asarray((values - values @ (inside / root[:, None] ** 2)[..., None]) * inside[:, None])

    values = centred(seen.reshape(*seen.shape[:2], -1))
    spread = np.sqrt(squared_norms(values).sum(axis=1)) / root + FLAT
    values /= (root * spread)[:, None, None]
    fit = graduated(designs, values, prior, 1 / root, FALLING, FLAT / root, ITERATIONS)
    residuals = designs.residuals(values, fit.coefficients)
    fitted = values - residuals
    contrast = (np.sqrt(squared_norms(centred(fitted)).sum(axis=1)) / root + 1e-4)[:, None]
    colours = np.take_along_axis(fitted, inks[:, None], axis=2)
    apart = (squared_norms(colours)[..., None] - (2 * colours).mT @ values).min(axis=1) + squared_norms(values)
    inliers = GM.weight(fit.squares * (root[:, None] / FALLING[0]) ** 2)
    own = GM.weight(apart.clip(0) / (SAME_INK * contrast) ** 2)
    maps = np.stack([residuals[:, 0] / contrast, fit.squares / contrast**2, inliers, own]) * inside
    shares = fit.coefficients / (contrast * root[:, None])
    figures = [shares[:, 0], shares[:, BLUR_COLUMNS].sum(axis=1), np.log(contrast[:, 0] * root * spread + 2 * FLAT)]
    return maps.reshape(4, *trust.shape), figures


class Colour:
    def __init__(self, grid: Templates) -> None:
        self.grid, self._drawing = grid, lru_cache(CACHED)(self._make)

    def _make(self, image: int) -> _Drawing:
        (drawing,), coverage = self.grid.drawings(np.array([image])), self.grid.coverage(np.array([image]))[0]
        share = halved(inner_mask(coverage.clip(0, 1)).astype(np.float32))
        inside = share >= min(share.max(), 0.75)
        depth = depth_in(inside, DEPTH, 4) * inside
        inks = np.flatnonzero(inside)[np.linspace(0, inside.sum() - 1, INKS).astype(int)]
        core, values = depth >= 0.9 * depth.max(), halved(blur(drawing, 1.5))
        return _Drawing(camera_design(drawing, inside), inside, core, values, inks)

    def __call__(self, view: CloseUp) -> Evidence:
        seen, drawings = halved(view.seen), [self._drawing(image) for image in view.pairs.image.tolist()]
        edges, details, visible = (halved(view.square(x)) for x in (view.inside, view.details, view.visible))
        designs, *parts = zip(*drawings, strict=True)
        inside, core, drawn, inks = map(np.stack, parts)
        trust = (trust_in(visible, seen.shape[2:]) + DOUBTED) * inside
        (light, energy, inliers, own), figures = _fit(Designs(designs), seen, trust, inks)
        bounded, count = GM.rho(energy), round(WORST * light[0].size)
        strokes = drawn[:, 0] - blur(drawn[:, 0], STROKE)  # dirt adds marks, but only a relative lacks some
        strokes /= np.sqrt(mean(strokes**2, edges))[:, None, None] + FLAT
        covered = (4 * blur((1 - inliers) * inside, BROAD) - 2).clip(0, 1)
        evidence = dict(zip(("gain", "blur", "contrast"), figures, strict=True)) | {
            "misfit": _log(mean(bounded, inside)),
            "misfit in details": _log(mean(bounded, details * visible * inside)),
            "misfit at the rim": _log(mean(bounded, inside * ~core)),
            "worst in own inks": _log(worst(np.square(blur(light * own * edges, 0.5)), count)),
            "worst in the core": _log(worst(np.square(blur(light * own * core, 0.5)), count // 2)),
            "worst uncovered": _log(worst(np.square(light * edges * (1 - 3 * blur(covered, BROAD)).clip(0)), count)),
            "erased": _log(worst(np.maximum(-light * own * edges * strokes, 0), count // 2)),
            "usual misfit": mean(_log(blur(energy, 0.7)), strokes**2 * edges),
            "foreign": mean(1 - own, inside),
            "covered": mean(covered, inside),
            "details covered": mean(covered, details),
        }
        return evidence | hue(
            self.grid.gallery, view.pairs.image, blur(seen, 0.6), drawn, edges * (OUTLIER_WEIGHT + inliers)
        )
