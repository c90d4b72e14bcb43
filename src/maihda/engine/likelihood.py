"""What the ways of integrating out the random effects have in common."""

import math
from abc import ABC, abstractmethod
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.optimise import Optimum, Point, invert, maximise
from maihda.engine.sensitivity import Sensitivity
from maihda.engine.solver import SolvedEffects

LARGEST_SD = 30.0  # on a link's scale, where it means that the groups determine the outcome
START_SD = 3.0  # crude estimates overshoot far from the mean, and a search that began out there would count as lost
START_COEFFICIENT = 25.0  # likewise: a risk of exp(-25) is as good as none
DIFFERENCED = 40  # the most parameters whose curvature is taken from differences of the gradient
_DIFFERENCE = 0.02  # their step in standard errors, which is above the gradient's noise,
_LONGEST_DIFFERENCE = 0.002  # and in the parameter's own units, over which the curvature hardly changes
_FIRST_SD = 0.3  # typical of strata and contexts, on a link's scale and relative to a residual SD


class Solution(NamedTuple):
    """What a fit makes of the effects."""

    effects: SolvedEffects  # the coefficients, the shape and the random effects' conditional modes, in a batch of one
    residual: float  # the Gaussian variance, which theta is relative to; 1 for other families
    scores: Floats | None = None  # (cells,): averaged over the random effects, where the method has them


class Likelihood(ABC):
    """A marginal log-likelihood. Its parameters start with the design's theta."""

    design: Design
    name: str
    nodes: int | None = None  # of quadrature

    @abstractmethod
    def __call__(self, parameters: Floats) -> Point:
        """The log-likelihood at some (parameters,), with its derivatives."""

    @abstractmethod
    def start(self) -> Floats:
        """The (parameters,) to climb from."""

    @abstractmethod
    def solution(self, point: Point) -> Solution:
        """The effects at a point."""

    @abstractmethod
    def covariance(self, point: Point) -> Floats:
        """The covariance matrix of the estimated coefficients and shape, on the scale of the link."""

    @abstractmethod
    def information(self, point: Point) -> list[Floats]:
        """Each term's (width, width, levels) diagonal blocks of Z'V⁻¹Z at known coefficients, in theta's units."""

    def climb(self, start: Floats) -> Optimum:
        return maximise(self, self(start))

    def differenced_covariance(self, point: Point) -> Floats:
        """The covariance from differences of the gradient, for a likelihood whose own curvature is approximate."""
        curvature = point.curvature.copy()
        size = min(len(point.at), DIFFERENCED)
        for index in range(size):
            step = min(_DIFFERENCE / np.sqrt(abs(point.curvature[index, index]) + 1), _LONGEST_DIFFERENCE)
            moved = self(point.at + np.where(np.arange(len(point.at)) == index, step, 0))
            curvature[index] = (point.gradient - moved.gradient) / step
        curvature[size:, :size] = curvature[:size, size:].T
        return invert((curvature + curvature.T) / 2)[self.design.n_theta :, self.design.n_theta :]


class ThetaDerivatives(NamedTuple):
    """The log-likelihood's derivatives in theta."""

    gradient: Floats  # (n_theta,)
    curvature: Floats  # (n_theta, n_theta): minus the Hessian, as if the levels were independent
    form: Floats  # (n_theta,): the gradient of the quadratic form alone, which profiling a variance needs


def theta_derivatives(
    design: Design, theta: Floats, scores: list[Floats], sensitivity: Sensitivity, drift: list[Floats] | None = None
) -> ThetaDerivatives:
    """The derivatives at the (n_theta,) `theta`, from each term's (width, levels) `scores`.

    In a covariance matrix the gradient is Σ (ss' − P) / 2 over levels, for scores s and information P. `drift` is the
    change in s that comes from the weights' dependence on the mode.
    """
    gradient, form, curvature = np.empty(len(theta)), np.empty(len(theta)), np.zeros((len(theta), len(theta)))
    for index, (place, _, _) in enumerate(design.triangles):
        score, width = scores[index], design.widths[index]
        products = (score[:, None] * score).reshape(width**2, -1)
        blocks = sensitivity.information[index].reshape(width**2, -1)
        isolated = sensitivity.isolated[index].reshape(width**2, -1)
        squares = products.sum(axis=1)
        slope = (squares - blocks.sum(axis=1)) / 2
        if drift is not None:
            slope += (drift[index] @ score.T).ravel()
        bends = _second_derivatives(width)
        jacobian = theta[place] @ bends
        observed = ((products - blocks / 2) @ isolated.T).reshape((width,) * 4).swapaxes(1, 2).reshape(width**2, -1)
        gradient[place], form[place] = jacobian @ slope, jacobian @ squares
        curvature[place, place] = jacobian @ observed @ jacobian.T - bends @ slope
    return ThetaDerivatives(gradient, curvature, form)


def scoring_step(design: Design, theta: Floats, scores: list[Floats], sensitivity: Sensitivity) -> Floats:
    """Theta after a step of Fisher scoring in the covariances, which lands near the optimum from almost anywhere."""
    roots = []
    for root, score, blocks, isolated in zip(design.roots(theta[None]), scores, *sensitivity[:2], strict=True):
        width = len(score)
        flat = blocks.reshape(width**2, -1)
        fisher = (flat @ isolated.reshape(flat.shape).T).reshape((width,) * 4).swapaxes(1, 2).reshape(width**2, -1)
        fisher.flat[:: width**2 + 1] += 1e-9 * (size := abs(fisher.trace())) + 1e-30  # a ridge, against singularity
        step = lapack.dgesv(fisher, (score @ score.T).ravel() - flat.sum(axis=1))[2]
        values, vectors, _ = lapack.dsyev(root[0] @ root[0].T + step.reshape(width, width))
        floor = 0.1 / math.sqrt(size + 1)  # zero is a stationary point in theta, so stay clear of it
        roots.append(lapack.dpotrf(vectors * np.minimum(np.maximum(values, floor), 1e6) @ vectors.T, lower=True)[0])
    return design.theta(roots)


def first_guess(design: Design) -> Floats:
    """The theta of uncorrelated effects of a typical size."""
    return design.theta([_FIRST_SD * np.eye(width) for width in design.widths])


@cache
def _second_derivatives(width: int) -> Floats:
    """The (t, t, width²) derivatives of a covariance matrix in two of the t entries of its Cholesky factor."""
    units = np.eye(width**2).reshape(-1, width, width)[np.tri(width, dtype=bool).ravel()]
    products = units[:, None] @ units.mT
    return np.asarray(products + products.mT).reshape(len(units), len(units), width**2)
