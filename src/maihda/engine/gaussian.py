"""The exact likelihood of a Gaussian outcome, from cross-products alone."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.families import Gaussian
from maihda.engine.layout import Layout, Linear, Quadratic
from maihda.engine.likelihood import Likelihood, Solution, first_guess, scoring_step, theta_derivatives
from maihda.engine.optimise import Point, rounding
from maihda.engine.sensitivity import Sensitivity, by_term, residual, sensitivity
from maihda.engine.solver import Factorisation, SolvedEffects, square


@dataclass(frozen=True)
class CrossProducts:
    """All that a Gaussian likelihood needs of the data: Z'WZ, Z'Wy and two totals."""

    quadratic: Quadratic
    linear: Linear
    squares: float  # y'Wy
    rows: float  # the sum of the weights

    @classmethod
    def of(cls, layout: Layout, outcome: Gaussian) -> Self:
        weighted = outcome.y if outcome.weight is None else outcome.weight * outcome.y
        rows = len(weighted) if outcome.weight is None else outcome.weight.sum()
        return cls(layout.quadratic(outcome.weight), layout.linear(weighted), float(weighted @ outcome.y), float(rows))


class _State(NamedTuple):
    factor: Factorisation
    effects: SolvedEffects
    squares: float  # penalised, of the residuals
    variance: float
    scores: list[Floats]
    sensitivity: Sensitivity


class GaussianLikelihood(Likelihood):
    """The coefficients and the residual variance are profiled out, so the parameters are theta alone."""

    def __init__(self, design: Design, products: CrossProducts, restricted: bool) -> None:
        self.design, self.products = design, products
        self.name = "REML" if restricted else "ML"
        self.integrated = design.n_dense if restricted else design.n_random  # how many of the dense unknowns
        self.freedom = products.rows - (self.integrated - design.n_random)

    def __call__(self, parameters: Floats, variance: float | None = None) -> Point:
        """The likelihood at (n_theta,) SDs relative to the residual's, whose `variance` is profiled unless given."""
        state = self._solve(parameters, variance)
        gradient, curvature, form = theta_derivatives(self.design, parameters, state.scores, state.sensitivity)
        if variance is None:
            curvature -= form[:, None] * (form / (2 * self.freedom))
        deviance = self.freedom * math.log(2 * math.pi * state.variance) + state.squares / state.variance
        value = -0.5 * (deviance + float(state.factor.log_determinant(self.integrated)[0]))
        return Point(parameters, value, gradient, curvature, False, state)

    def unprofiled(self, parameters: Floats) -> Point:
        """The same likelihood in theta on the outcome's scale, and then the log of the residual SD."""
        sd = math.exp(parameters[-1])
        point = self(parameters[:-1] / sd, sd * sd)
        size = len(point.at)
        jacobian = np.block([[np.eye(size) / sd, -point.at[:, None]], [np.zeros(size), 1]])
        curvature = np.pad(point.curvature, (0, 1))
        curvature[-1, -1] = 2 * point.state.squares / sd**2
        gradient = np.append(point.gradient, point.state.squares / sd**2 - self.freedom)
        return Point(parameters, point.value, gradient @ jacobian, jacobian.T @ curvature @ jacobian, False)

    def start(self) -> Floats:
        theta = first_guess(self.design)
        state = self._solve(theta, None)
        return scoring_step(self.design, theta, state.scores, state.sensitivity)

    def solution(self, point: Point) -> Solution:
        return Solution(point.state.effects, point.state.variance)

    def covariance(self, point: Point) -> Floats:
        root = point.state.factor.root[0, :, self.design.n_random :]
        return np.asarray(root.T @ root * point.state.variance)

    def information(self, point: Point) -> list[Floats]:
        return sensitivity(point.state.factor, self.design.n_random).information

    def _solve(self, theta: Floats, variance: float | None) -> _State:
        """The effects at theta, with scores in units of the residual SD."""
        design, products = self.design, self.products
        factor = Factorisation.of(design, products.quadratic, theta[None])
        mean = factor.whiten(products.linear)
        squares = max(products.squares - float(square(mean)[0]), rounding(products.squares))
        variance = variance or squares / self.freedom
        effects = factor.colour(mean)
        scores, _ = by_term(design, residual(design, products.quadratic, products.linear, effects))
        scores = [score / math.sqrt(variance) for score in scores]
        return _State(factor, effects, squares, variance, scores, sensitivity(factor, self.integrated))
