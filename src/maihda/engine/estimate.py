"""Maximum likelihood: choose how to integrate, climb, and settle what lies on the boundary."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.families import Family
from maihda.engine.gaussian import CrossProducts, GaussianLikelihood
from maihda.engine.laplace import LaplaceLikelihood
from maihda.engine.likelihood import Likelihood, Solution
from maihda.engine.optimise import Optimum, maximise
from maihda.engine.quadrature import QuadratureLikelihood

NEGLIGIBLE = 1e-4  # a variance this many of its standard errors from zero is zero

Observations = CrossProducts | Family


@dataclass(frozen=True)
class Fit:
    likelihood: Likelihood
    optimum: Optimum

    @property
    def design(self) -> Design:
        return self.likelihood.design

    @property
    def theta(self) -> Floats:
        return self.optimum.point.at[: self.design.n_theta]

    @cached_property
    def solution(self) -> Solution:
        return self.likelihood.solution(self.optimum.point)

    @cached_property
    def covariance(self) -> Floats:
        return self.likelihood.covariance(self.optimum.point)

    @cached_property
    def information(self) -> list[Floats]:
        return self.likelihood.information(self.optimum.point)

    @cached_property
    def ranks(self) -> list[int]:
        """Of each term's covariance matrix. Less than its width means a fit on the boundary."""
        return [int(np.linalg.matrix_rank(root[0])) for root in self.design.roots(self.theta[None])]

    def gain_from(self, term: int) -> float:
        """The likelihood-ratio statistic against a model without the term."""
        point, place = self.optimum.point, self.design.triangles[term][0]
        if not point.at[place].any():
            return 0.0
        at, free = point.at.copy(), np.ones(len(point.at), bool)
        at[place], free[place] = 0, False
        return 2 * (point.value - maximise(self.likelihood, self.likelihood(at), free).point.value)


def estimate(design: Design, observations: Observations, restricted: bool, nodes: int | None) -> Fit:
    """`nodes` is the number of quadrature nodes, or None for whatever it takes to be accurate."""
    likelihood = _likelihood(design, observations, restricted, nodes)
    fit = _settle(Fit(likelihood, likelihood.climb(likelihood.start())))
    if fit.optimum.point.is_lost or not np.isfinite(fit.optimum.point.value):
        raise np.linalg.LinAlgError("The likelihood has no maximum.")
    if max(design.widths) > 1 and (tuple(fit.ranks) != design.widths or not fit.optimum.converged):
        # With slopes, the boundary can hold more than one local optimum.
        for correlation in (-0.7, 0.7):
            other = _settle(Fit(likelihood, likelihood.climb(_restart(fit, correlation))))
            if other.optimum.point.value > fit.optimum.point.value + 1e-6:
                fit = other
    return fit


def _likelihood(design: Design, observations: Observations, restricted: bool, nodes: int | None) -> Likelihood:
    if isinstance(observations, CrossProducts):
        return GaussianLikelihood(design, observations, restricted)
    if design.widths == (1,) and not restricted and nodes != 1:
        return QuadratureLikelihood(design, observations, nodes)
    return LaplaceLikelihood(design, observations, restricted)


def _settle(fit: Fit) -> Fit:
    """Make negligible variances exactly zero."""
    if np.abs(fit.theta).min() > 0.02:
        return fit
    roots = []
    for root, blocks in zip(fit.design.roots(fit.theta[None]), fit.information, strict=True):
        precision = np.sqrt((np.einsum("aal->al", blocks) ** 2).sum(axis=1))
        roots.append(np.where((root[0] ** 2 * precision[:, None] < NEGLIGIBLE) & (np.abs(root[0]) < 0.02), 0, root[0]))
        if np.diagonal(roots[-1]).all():
            roots[-1] = root[0]
    at = np.concatenate([fit.design.theta(roots), fit.optimum.point.at[fit.design.n_theta :]])
    if np.array_equal(at, fit.optimum.point.at):
        return fit
    point = fit.likelihood(at)
    if point.value < fit.optimum.point.value - 1e-5:
        return fit
    return Fit(fit.likelihood, Optimum(point, fit.optimum.iterations, fit.optimum.converged))


def _restart(fit: Fit, correlation: float) -> Floats:
    """A start inside the boundary, with the intercept and first slope correlated as given."""
    roots = []
    for root, blocks in zip(fit.design.roots(fit.theta[None]), fit.information, strict=True):
        sd = np.sqrt((root[0] ** 2).sum(axis=1) + 0.3 / (np.einsum("aal->a", blocks) / blocks.shape[-1] + 0.1))
        mixing = np.eye(len(sd))
        if len(sd) > 1:
            mixing[1, :2] = correlation, np.sqrt(1 - correlation**2)
        roots.append(sd[:, None] * mixing)
    return np.concatenate([fit.design.theta(roots), fit.optimum.point.at[fit.design.n_theta :]])
