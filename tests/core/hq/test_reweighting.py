"""The penalties, the eigenspace and the half-quadratic loop, against the paper's plain transcription and scipy."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import minimize

import hqrecog
from hqrecog.core import linear
from hqrecog.core.hq import reweighting
from hqrecog.core.hq.eigenspace import fit_eigenspace, masked, normalise
from hqrecog.core.hq.penalties import GM, HL, HS, PENALTIES
from hqrecog.core.hq.reweighting import least_squares, reweight
from hqrecog.core.imaging.resample import cut
from hqrecog.core.linear import Design
from hqrecog.core.recognize.chains import family_chain
from hqrecog.io.images import read_image
from tests import oracle

PIXELS, COMPONENTS, PLANTED = 400, 6, 60


def problem(channels, seed=0, count=1):
    """An orthonormal basis, true coefficients, and values whose first pixels are outliers."""
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.normal(size=(channels * PIXELS, COMPONENTS)))[0].T.reshape(COMPONENTS, channels, PIXELS)
    truth = rng.normal(0, 0.3, (count, COMPONENTS))
    values = np.tensordot(truth, basis, 1) + rng.normal(0, 0.002, (count, channels, PIXELS))
    values[..., :PLANTED] += rng.uniform(0.03, 0.08, (count, channels, PLANTED))
    return basis, truth, values.astype(np.float32)


def chain(basis, values, tolerance=1e-5):
    design, floor = Design(basis), np.full(len(values), 1e-7)
    fits = {"Q": least_squares(design, values, floor)}
    fit = fits["HS"] = reweight(
        design, values, HS, fits["Q"].coefficients, fits["Q"].sigma, floor, a=0.5, tolerance=tolerance
    )
    for penalty in (HL, GM):
        sigma = penalty.widening * fits["HS"].sigma
        fit = fits[penalty.name] = reweight(
            design, values, penalty, fit.coefficients, sigma, floor, tolerance=tolerance
        )
    return fits


@pytest.mark.parametrize("penalty", PENALTIES.values(), ids=PENALTIES)
def test_the_weight_is_the_derivative_over_2x(penalty):
    x, h = np.linspace(0.05, 8, 50), 1e-6
    slope = (penalty.rho((x + h) ** 2) - penalty.rho((x - h) ** 2)) / (2 * h)
    np.testing.assert_allclose(penalty.weight(x**2), slope / (2 * x), rtol=1e-5)
    assert (penalty.rho(np.zeros(1)), penalty.weight(np.zeros(1))) == (0, 1)


@pytest.mark.parametrize("penalty", [HS, HL, GM], ids=lambda penalty: penalty.name)
def test_the_inflexions_meet_at_the_matched_scales(penalty):
    residual = np.linspace(0, 3, 3001)
    steepest = np.gradient(penalty.weight((residual / penalty.widening) ** 2)).argmin()
    assert residual[steepest] == pytest.approx(0.5**0.5, abs=2e-3)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_the_chain_matches_the_oracle(channels):
    basis, _, values = problem(channels)
    ours = chain(basis, values)
    for stage, expected in oracle.chain(basis, values[0], 1e-9).items():
        np.testing.assert_allclose(ours[stage].coefficients[0], expected.coefficients, atol=1e-4)
        assert ours[stage].sigma[0] == pytest.approx(expected.sigma, rel=1e-3)
        weights = PENALTIES[stage].weight(ours[stage].squares[0] / ours[stage].sigma[0] ** 2)
        np.testing.assert_allclose(weights, expected.weights, atol=2e-3)
        assert ours[stage].converged[0]


def joint_energy(basis, values, coefficients, sigma):
    """Equation 7."""
    squares = np.square(values - np.tensordot(coefficients, basis, 1)).sum(axis=0)
    return np.mean(2 * np.sqrt(1 + squares / sigma**2) - 2 + 0.5) * sigma


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_the_convex_stage_finds_scipys_minimum(channels):
    basis, _, values = problem(channels, 1)
    start = np.append(np.zeros(COMPONENTS), np.log(0.05))
    best = minimize(lambda x: 1e3 * joint_energy(basis, values[0], x[:-1], np.exp(x[-1])), start).x
    ours = chain(basis, values)["HS"]
    np.testing.assert_allclose(ours.coefficients[0], best[:-1], atol=2e-4)
    assert ours.sigma[0] == pytest.approx(np.exp(best[-1]), rel=2e-3)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("penalty", [HS, HL, GM], ids=lambda penalty: penalty.name)
def test_the_energy_never_rises(penalty, seed):
    basis, _, values = problem(3, seed)
    design, start = Design(basis), (np.zeros((1, COMPONENTS)), np.full(1, 0.02), np.full(1, 1e-7))
    fits = [
        reweight(design, values, penalty, *start, a=0.5 if penalty is HS else None, tolerance=0, limit=n)
        for n in range(12)
    ]
    if penalty is HS:
        energies = [joint_energy(basis, values[0], fit.coefficients[0], fit.sigma[0]) for fit in fits]
    else:
        energies = [penalty.rho(fit.squares / 0.02**2).sum() for fit in fits]
    assert all(after <= before * (1 + 1e-5) for before, after in pairwise(energies))
    assert energies[-1] < 0.9 * energies[0]
    assert not fits[2].converged[0]


@pytest.mark.parametrize("seed", range(8))
def test_planted_outliers_are_recovered(seed):
    basis, truth, values = problem(3, seed)
    fits = chain(basis, values)
    errors = {stage: np.linalg.norm(fit.coefficients - truth) for stage, fit in fits.items()}
    assert errors["GM"] < min(0.012, errors["Q"] / 3)
    assert np.array_equal(np.flatnonzero(fits["GM"].squares[0] > fits["GM"].sigma[0] ** 2), np.arange(PLANTED))


def test_scaling_the_data_scales_sigma():
    basis, _, values = problem(3)
    assert chain(basis, 8 * values)["GM"].sigma == pytest.approx(8 * chain(basis, values)["GM"].sigma, rel=1e-3)


def test_a_result_depends_on_neither_its_batch_nor_the_way_to_the_gram_matrix(monkeypatch):
    basis, _, values = problem(3, count=9)
    together = chain(basis, values, 1e-3)["GM"]
    monkeypatch.setattr(linear, "MAX_PRODUCTS", 0)
    monkeypatch.setattr(reweighting, "CACHE_FLOATS", 2 * values[0].size)
    apart = chain(basis, values[::-1], 1e-3)["GM"]
    np.testing.assert_allclose(together.coefficients, apart.coefficients[::-1], atol=1e-5)
    assert np.array_equal(together.iterations, apart.iterations[::-1])


def test_an_exact_fit_and_collinear_columns_stay_finite():
    basis, truth, _ = problem(1)
    values = np.tensordot(truth, basis, 1).astype(np.float32)
    fit = chain(np.concatenate([basis, basis[:1]]), values)["GM"]
    assert fit.sigma[0] < 1e-6
    assert fit.squares.max() < 1e-12


@pytest.mark.parametrize(("count", "pixels", "rank"), [(12, 300, 12), (90, 10, 30), (20, 100, 3)])
def test_the_eigenspace_matches_an_svd(count, pixels, rank):
    rng = np.random.default_rng(0)
    images = (rng.normal(size=(count, rank)) @ rng.normal(size=(rank, 3 * pixels))).reshape(count, 3, pixels)
    vectors = normalise(images.astype(np.float32))[0]
    ours = fit_eigenspace(vectors, np.ones((1, pixels), bool), np.arange(count), 0.9, 256)
    expected = oracle.eigenspace(images, 0.9)
    np.testing.assert_allclose(ours.mean, expected.mean, atol=1e-6)
    np.testing.assert_allclose(
        np.abs(np.einsum("acn,bcn->ab", ours.basis, expected.basis)), np.eye(len(ours.basis)), atol=1e-3
    )
    assert ours.energy >= 0.9


@pytest.mark.parametrize("name", ["p1", "p2", "p3", "p4"])
def test_a_paper_model_gives_the_papers_figures(samples, name):
    (model,) = hqrecog.train(samples / "signs", paper=True).galleries
    mask = model.families[0].mask
    assert np.array_equal(mask, oracle.triangle(76, 76))
    pixels = read_image(samples / f"{name}.png")
    sample = cut(pixels, (0, 0, *pixels.shape[1::-1]), model.shape)
    mean, basis, coordinates = oracle.eigenspace(masked(model.images, mask))
    fits = oracle.chain(basis, oracle.normalise(masked(sample, mask)) - mean)
    exact = replace(model, profile=replace(model.profile, tolerance=1e-5))
    outcomes = family_chain(exact, model.families[0]).run(list(fits), sample[None])
    for outcome, fit in zip(outcomes, fits.values(), strict=True):
        image, d1, d2, _ = oracle.nearest(coordinates, fit.coefficients)
        assert outcome.image[0] == image
        assert (outcome.d1[0], outcome.d2[0]) == pytest.approx((d1, d2), abs=3e-4)


def test_rows_with_designs_of_their_own_get_the_fit_that_each_gets_alone():
    problems = [problem(3, seed, count) for seed, count in enumerate((2, 1, 3))]
    designs = [Design(basis, np.full(COMPONENTS, 0.1 * number)) for number, (basis, *_) in enumerate(problems)]
    each, values = (
        [x for x, own in zip(designs, problems, strict=True) for _ in own[2]],
        np.vstack([x[2] for x in problems]),
    )
    prior, unit = (
        np.random.default_rng(0).random((len(values), PIXELS), np.float32),
        np.geomspace(1e-3, 0.1, len(values)),
    )

    def fitted(design, rows):
        return reweighting.graduated(design, values[rows], prior[rows], unit[rows], (2, 1), 0 * unit[rows], 5)

    together = fitted(linear.Designs(each), slice(None))
    assert np.ptp(together.iterations) > 0
    for row, design in enumerate(each):
        alone = fitted(design, [row])
        assert together.iterations[row] == alone.iterations[0]
        np.testing.assert_allclose(together.coefficients[row], alone.coefficients[0], atol=1e-5)


def test_a_rough_gram_matrix_is_exact_for_even_weights_and_near_for_smooth_ones():
    design = Design(np.random.default_rng(0).normal(size=(5, 3, 4 * linear.ROUGH_WEIGHTS + 3)))
    weights = np.stack([np.ones(design.pixels), np.linspace(0, 1, design.pixels)]).astype(np.float32)
    even, smooth = np.abs(design.rough_gram(weights) - design.gram(weights)).max(axis=(1, 2))
    assert even < 0.01 < smooth < 1
