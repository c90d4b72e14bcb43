"""The block solver against dense algebra, and every likelihood's gradient against differences of its value."""

import numpy as np
import pytest
from scipy import linalg, special, stats

from maihda.engine import families
from maihda.engine.design import Design
from maihda.engine.gaussian import CrossProducts, GaussianLikelihood
from maihda.engine.laplace import LaplaceLikelihood
from maihda.engine.layout import Layout, Term
from maihda.engine.links import LINKS
from maihda.engine.optimise import Point, maximise
from maihda.engine.quadrature import QuadratureLikelihood
from maihda.engine.sensitivity import sensitivity
from maihda.engine.solver import Factorisation

ROWS, STRATA, PEOPLE = 240, 8, 60
STRUCTURES = [
    "plain",
    "slope",
    "few contexts",
    "many contexts",
    "nested contexts",
    "growth",
    "growth in schools",
    "pairs",
]


def design_of(structure, rng, n_shape=0):
    person = np.repeat(np.arange(PEOPLE), ROWS // PEOPLE)
    stratum, time = person * STRATA // PEOPLE, (rng.normal(size=ROWS),)
    person, classes = rng.permutation(PEOPLE)[person], rng.permutation(ROWS) % 36
    terms = {
        "plain": [Term(stratum, STRATA)],
        "pairs": [Term(stratum, STRATA)],
        "slope": [Term(stratum, STRATA, time)],
        "few contexts": [Term(stratum, STRATA), Term(classes % 5, 5)],
        "many contexts": [Term(stratum, STRATA), Term(classes, 36), Term(np.arange(ROWS) % 7, 7)],
        "nested contexts": [Term(stratum, STRATA), Term(classes % 12, 12), Term(classes, 36), Term(classes % 3, 3)],
        "growth": [Term(stratum, STRATA, time), Term(person, PEOPLE, time), Term(classes % 5, 5)],
        "growth in schools": [Term(stratum, STRATA, time), Term(person, PEOPLE, time), Term(person % 20, 20)],
    }[structure]
    pooled = (3, 2) if structure in ("pairs", "many contexts") else ()
    features = rng.normal(size=(sum(pooled) + 3, terms[0].width, STRATA)) / 2
    features[sum(pooled)] = np.eye(terms[0].width)[0][:, None]
    return Design(Layout.of(terms, rng.normal(size=(2, ROWS)), n_shape), features, pooled)


def dense_matrices(design, theta):
    """The fixed columns, and the random ones times the Cholesky factor of their covariance."""
    layout, roots = design.layout, [root[0] for root in design.roots(theta[None])]
    columns = [np.column_stack([np.ones(ROWS), *term.slopes]) for term in layout.terms]
    features = np.einsum("pan,na->np", design.features[:, :, layout.terms[0].codes], columns[0])
    random = [
        (np.eye(term.levels)[term.codes][:, :, None] * (z @ root)[:, None]).reshape(ROWS, -1)
        for term, z, root in zip(layout.terms, columns, roots, strict=False)
    ]
    *pooled, fixed = np.split(features, np.cumsum(design.pooled, dtype=int), axis=1)
    random += [block * root for block, root in zip(pooled, roots[len(layout.terms) :], strict=True)]
    return np.hstack([fixed, layout.covariates.T]), np.hstack(random)


def family_of(name, rng):
    kind, _, link = name.partition(" ")
    weight = rng.integers(1, 4, ROWS).astype(float)
    if kind == "binomial":
        return families.Binomial(LINKS[link], rng.binomial(weight.astype(int), 0.3) / weight, weight)
    if kind == "ordinal":
        return families.Ordinal(LINKS[link], rng.integers(0, 4, ROWS).astype(float), weight, categories=4)
    y = rng.negative_binomial(2, 0.4, ROWS).astype(float)
    if kind == "poisson":
        return families.Poisson(LINKS["log"], y, weight)
    counts, codes = np.unique(y, return_inverse=True)
    offset, frequencies = rng.normal(size=ROWS) / 3, np.bincount(codes, weight)
    return families.NegativeBinomial(LINKS["log"], y, weight, offset, counts=counts, frequencies=frequencies)


def differences(function, at, step=1e-4):
    return np.array([(function(at + move) - function(at - move)) / (2 * step) for move in step * np.eye(len(at))])


FAMILIES = [
    "binomial logit",
    "binomial probit",
    "binomial cloglog",
    "poisson",
    "negative",
    "ordinal logit",
    "ordinal probit",
]


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_gaussian_likelihood_is_the_dense_one(structure, restricted):
    rng = np.random.default_rng(1)
    design, y = design_of(structure, rng), rng.normal(size=ROWS)
    theta = rng.uniform(0.2, 1, design.n_theta)
    likelihood = GaussianLikelihood(design, CrossProducts.of(design.layout, families.Gaussian(y, None)), restricted)
    point = likelihood(theta)

    fixed, random = dense_matrices(design, theta)
    inverse = np.linalg.inv(np.eye(ROWS) + random @ random.T)
    information = fixed.T @ inverse @ fixed
    beta = np.linalg.solve(information, fixed.T @ inverse @ y)
    freedom = ROWS - restricted * len(beta)
    variance = (y - fixed @ beta) @ inverse @ (y - fixed @ beta) / freedom
    deviance = freedom * (1 + np.log(2 * np.pi * variance)) - np.linalg.slogdet(inverse)[1]
    assert -2 * point.value == pytest.approx(deviance + restricted * np.linalg.slogdet(information)[1])
    assert likelihood.solution(point).effects.dense[0, design.of_coefficients] == pytest.approx(beta)
    assert likelihood.covariance(point) == pytest.approx(np.linalg.inv(information) * variance)
    assert point.gradient == pytest.approx(differences(lambda at: likelihood(at).value, theta), abs=1e-5)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_each_cells_variance_is_the_dense_one(structure):
    rng = np.random.default_rng(2)
    design, weights = design_of(structure, rng), rng.uniform(0.1, 2, ROWS)
    theta = rng.uniform(0.2, 1, design.n_theta)
    fixed, random = dense_matrices(design, theta)
    columns = np.hstack([random, fixed])
    precision = columns.T * weights @ columns + linalg.block_diag(np.eye(random.shape[1]), 0 * fixed.T @ fixed)
    factor = Factorisation.of(design, design.layout.quadratic(weights), theta[None])
    ours = design.layout.variance(sensitivity(factor, design.n_dense, covariances=True).covariance)
    assert ours == pytest.approx(np.diag(columns @ np.linalg.solve(precision, columns.T)))


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize(("name", "structure"), [*zip([*FAMILIES, "ordinal logit"], STRUCTURES, strict=True)])
def test_laplace_gradient(name, structure, restricted):
    rng = np.random.default_rng(3)
    family = family_of(name, rng)
    likelihood = LaplaceLikelihood(design_of(structure, rng, family.n_shape), family, restricted)
    at = likelihood.start()
    at += rng.uniform(0.05, 0.15, len(at))
    assert likelihood(at).gradient == pytest.approx(differences(lambda x: likelihood(x).value, at), abs=2e-3)


@pytest.mark.parametrize("name", FAMILIES)
def test_quadrature_gradient_and_hessian(name):
    rng = np.random.default_rng(4)
    family = family_of(name, rng)
    design = design_of("plain", rng, family.n_shape)
    few, many = QuadratureLikelihood(design, family, 2), QuadratureLikelihood(design, family, 21)
    at = few.start()
    at += rng.uniform(0.1, 0.3, len(at))
    assert few(at).gradient == pytest.approx(differences(lambda x: few(x).value, at, 1e-3), rel=1e-3, abs=5e-3)
    assert -many(at).curvature == pytest.approx(differences(lambda x: many(x).gradient, at), rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("size", [0.05, 3.0, 1e4])
def test_negative_binomial_keeps_its_constants_for_large_counts(size):
    y, eta = np.array([0.0, 1, 7, 128, 129, 5000, 2e6]), np.log([1, 2, 5, 100, 150, 4000, 2.1e6])
    constant = -special.gammaln(y + 1).sum()
    family = families.NegativeBinomial(LINKS["log"], y, np.ones(7), None, constant, counts=y, frequencies=np.ones(7))
    shape = np.array([-np.log(size)])
    ours = family.derivatives(eta, shape, 0)[0].sum() + family.normaliser(shape)[0]
    assert ours == pytest.approx(stats.nbinom.logpmf(y, size, size / (size + np.exp(eta))).sum(), abs=1e-5)


def test_a_climb_without_an_end_is_not_converged():
    def slope(at):
        return Point(at, float(at[0]), np.ones(1), np.ones((1, 1)), True)

    assert not maximise(slope, slope(np.zeros(1))).converged
