"""Maximum likelihood: choose how to integrate, climb, and settle what lies on the boundary."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.families import Family
from maihda.engine.gaussian import CrossProducts, GaussianLikelihood
from maihda.engine.laplace import LaplaceLikelihood
from maihda.engine.likelihood import Likelihood, Solution
from maihda.engine.optimise import TUNING, Optimum, attempt, maximise, newton_step
from maihda.engine.propagation import PropagationLikelihood
from maihda.engine.quadrature import QuadratureLikelihood

NEGLIGIBLE = 1e-4  # a variance this many of its standard errors from zero is zero
MANY_LEVELS = 1000  # a term with more has one clear optimum, and a restart would be slow
_SMALL_SD = 0.02  # a larger entry of theta is never negligible, and is clear of the stationary point at zero
_RESTART_CORRELATION = 0.7  # of intercept and slope: well towards either boundary, but inside it
_BETTER = 1e-4  # the rise in log-likelihood that tells another optimum from the same one found again

Observations = CrossProducts | Family


@dataclass(frozen=True)
class Fit:
    """A likelihood at its maximum."""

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

    def predictor(self) -> Floats:
        """The (cells,) predictor on the scale of the link, with every random effect."""
        effects = self.solution.effects
        return np.asarray(self.design.layout.predictor(effects.terms, effects.dense[:, self.design.of_covariates])[0])

    @cached_property
    def covariance(self) -> Floats:
        return self.likelihood.covariance(self.optimum.point)

    @cached_property
    def information(self) -> list[Floats]:
        return self.likelihood.information(self.optimum.point)

    @cached_property
    def ranks(self) -> list[int]:
        """The rank of each term's covariance matrix. Less than its width means a fit on the boundary."""
        return [int(np.linalg.matrix_rank(root[0])) for root in self.design.roots(self.theta[None])]

    def gain_from(self, term: int, direction: Floats) -> float:
        """The likelihood-ratio statistic against a model in which a term has no variance in a (width,) direction."""
        point, (place, rows, columns) = self.optimum.point, self.design.triangles[term]
        constraints = np.zeros((len(direction), len(point.at)))
        constraints[columns, np.arange(place.start, place.stop)] = direction[rows] / np.abs(direction).max()
        if np.abs(constraints @ point.at).max() < 1e-12:
            return 0.0
        if (key := constraints.tobytes()) not in self._gains:
            free = linalg.null_space(constraints)
            start = attempt(self.likelihood, free @ (point.at @ free))
            self._gains[key] = (
                2 * (point.value - maximise(self.likelihood, start, free).point.value) if start else np.inf
            )
        return self._gains[key]

    def evidence(self, term: int) -> float:
        """Nearly `gain_from`, for a single variance, at the cost of one evaluation: the rest take one Newton step."""
        point, place = self.optimum.point, self.design.triangles[term][0]
        if not point.at[place].any():
            return 0.0
        at = point.at.copy()
        at[place] = 0
        moved = attempt(self.likelihood, at)
        if moved is None:
            return np.inf
        step = newton_step(moved, [], np.eye(len(at))[:, self.design.n_theta :])
        return float(2 * (point.value - moved.value) - step @ moved.gradient)

    def without(self, terms: list[int]) -> "Fit":
        """The maximum with these terms' variances held at zero."""
        free = np.ones(len(self.optimum.point.at), bool)
        for term in terms:
            free[self.design.triangles[term][0]] = False
        if not self.optimum.point.at[~free].any():
            return self
        at = np.where(free, self.optimum.point.at, 0)
        if self.design.widths[0] == 1:  # the strata may take up what is dropped, and zero is a stationary point
            at[0] = max(abs(at[0]), _SMALL_SD)
        return _settle(Fit(self.likelihood, maximise(self.likelihood, self.likelihood(at), np.eye(len(at))[:, free])))

    @cached_property
    def _gains(self) -> dict[bytes, float]:
        return {}


def estimate(
    design: Design,
    observations: Observations,
    restricted: bool,
    nodes: int | None,
    propagate: bool,
    rough: bool = False,
) -> Fit:
    """Fit a model by maximum likelihood, or by REML if `restricted`.

    `nodes` is the number of quadrature nodes, or None for whatever it takes to be accurate. Where quadrature does not
    apply, `propagate` chooses expectation propagation over Laplace's approximation. If a `rough` fit will do, a
    likelihood without a maximum gives its starting point rather than an error.
    """
    likelihood: Likelihood
    if isinstance(observations, CrossProducts):
        likelihood = GaussianLikelihood(design, observations, restricted)
    elif design.widths == (1,) and not restricted and nodes != 1:
        likelihood = QuadratureLikelihood(design, observations, nodes)
    else:
        likelihood = (PropagationLikelihood if propagate else LaplaceLikelihood)(design, observations, restricted)
    start = likelihood.start()
    try:
        return _best(likelihood, start)
    except np.linalg.LinAlgError:
        if not rough:
            raise
    likelihood = LaplaceLikelihood(design, observations, False) if isinstance(observations, Family) else likelihood
    return Fit(likelihood, Optimum(likelihood(likelihood.start()), 0, False))


def regress(design: Design, observations: Observations) -> Fit:
    """The fit with the first term's variance at zero: an ordinary regression, unless there are other terms."""
    likelihood: Likelihood
    if isinstance(observations, CrossProducts):
        likelihood = GaussianLikelihood(design, observations, True)
    else:
        likelihood = LaplaceLikelihood(design, observations, False)
    start = likelihood.start()
    start[0] = 0
    return Fit(likelihood, maximise(likelihood, likelihood(start), np.eye(len(start))[:, 1:]))


def _best(likelihood: Likelihood, first: Floats) -> Fit:
    """The highest maximum that is found from `first`, and from other starts if that one is in doubt."""
    fit = _settle(Fit(likelihood, likelihood.climb(first)))
    terms = enumerate(likelihood.design.layout.terms)
    doubtful = (fit.ranks[index] < term.width and term.levels < MANY_LEVELS for index, term in terms if term.slopes)
    if max(likelihood.design.widths) > 1 and (any(doubtful) or not fit.optimum.converged):
        # With slopes and few levels, the boundary can hold more than one local optimum.
        for correlation in (-_RESTART_CORRELATION, _RESTART_CORRELATION):
            if start := attempt(likelihood, _restart(fit, correlation)):
                other = _settle(Fit(likelihood, maximise(likelihood, start)))
                gain = other.optimum.point.value - fit.optimum.point.value
                if other.optimum.converged and gain > (_BETTER if fit.optimum.converged else -_BETTER):
                    fit = other
    if fit.optimum.point.is_lost or not np.isfinite(fit.optimum.point.value):
        raise np.linalg.LinAlgError("The likelihood has no maximum.")
    return fit


def _settle(fit: Fit) -> Fit:
    """Make negligible variances exactly zero."""
    if np.abs(fit.theta).min() > _SMALL_SD:
        return fit
    roots = []
    for root, blocks in zip(fit.design.roots(fit.theta[None]), fit.information, strict=True):
        precision = np.sqrt((np.einsum("aal->al", blocks) ** 2).sum(axis=1))
        is_zero = (root[0] ** 2 * precision[:, None] < NEGLIGIBLE) & (np.abs(root[0]) < _SMALL_SD)
        settled = np.where(is_zero, 0, root[0])
        roots.append(root[0] if np.diagonal(settled).all() else settled)
    at = np.concatenate([fit.design.theta(roots), fit.optimum.point.at[fit.design.n_theta :]])
    if np.array_equal(at, fit.optimum.point.at):
        return fit
    point = fit.likelihood(at)
    if point.value < fit.optimum.point.value - TUNING.close - point.noise:
        return fit
    return Fit(fit.likelihood, Optimum(point, fit.optimum.iterations, fit.optimum.converged))


def _restart(fit: Fit, correlation: float) -> Floats:
    """A start inside the boundary, with the intercept and first slope correlated as given."""
    roots = []
    for root, blocks in zip(fit.design.roots(fit.theta[None]), fit.information, strict=True):
        # Each variance gains about a third of one level's sampling variance, so that none starts at zero.
        sd = np.sqrt((root[0] ** 2).sum(axis=1) + 0.3 / (np.einsum("aal->a", blocks) / blocks.shape[-1] + 0.1))
        mixing = np.eye(len(sd))
        if len(sd) > 1:
            mixing[1, :2] = correlation, np.sqrt(1 - correlation**2)
        roots.append(sd[:, None] * mixing)
    return np.concatenate([fit.design.theta(roots), fit.optimum.point.at[fit.design.n_theta :]])
