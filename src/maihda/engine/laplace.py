"""The Laplace approximation to the likelihood of any family, with any random terms."""

from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.families import Family
from maihda.engine.likelihood import (
    LARGEST_SD,
    START_COEFFICIENT,
    START_SD,
    Likelihood,
    Solution,
    first_guess,
    scoring_step,
    theta_derivatives,
)
from maihda.engine.optimise import Point, rounding
from maihda.engine.sensitivity import Sensitivity, by_term, sensitivity
from maihda.engine.sites import Sites, bounded
from maihda.engine.solver import Factorisation, SolvedEffects

RIDGE = 1e-6  # keeps the restricted likelihood finite when a category has no events
_MODE_STEPS = 60  # bounded steps move a predictor by about one each, and no link's range needs more
_AT_MODE = 1e-6  # the squared step, in standard errors of a cell's predictor, that ends the search for the mode
_LEAST_WEIGHT = 1e4  # each cell counts as at least this precise there, so that light cells settle too
_FIRST_STEP = 1.5  # the longest move of a predictor while the start is sought, on the scale of the link


class Conditional(NamedTuple):
    """The integrated effects' approximate distribution, and what it makes of the likelihood."""

    factor: Factorisation
    effects: SolvedEffects  # with the parameters that are not integrated at zero
    value: float
    residuals: Floats  # (cells,): the effects are their covariance times Z'residuals
    shape_gradient: Floats  # (shape,)
    sensitivity: Sensitivity
    drift: Floats | None  # (cells,): what the weights' dependence on the mode adds to the residuals


class LaplaceLikelihood(Likelihood):
    """The parameters are theta, the coefficients unless they are integrated out too, and the shape."""

    approximation = "Laplace"
    noise = 0.0

    def __init__(self, design: Design, family: Family, restricted: bool) -> None:
        self.design, self.family = design, family
        self.name = f"{'REML' if restricted else 'ML'} ({self.approximation})"
        self.integrated = design.of_shape.start if restricted else design.n_random
        self.ridge = RIDGE * np.eye(design.n_dense - design.n_random)
        self.eta = np.full(len(family.y), family.start()[0])  # the last mode, where the next search starts

    def __call__(self, parameters: Floats) -> Point:
        design, layout = self.design, self.design.layout
        theta, held = parameters[: design.n_theta], self._held(parameters)
        absent = [np.zeros((1, term.width, term.levels)) for term in layout.terms[1:]]
        offset = layout.predictor([design.stratum_means(held), *absent], held[:, design.of_covariates])[0]
        state = self.conditional(theta, offset, held[0, design.of_shape])
        scores, slopes = by_term(design, layout.linear(state.residuals, state.shape_gradient))
        drift = None
        if state.drift is not None:
            drift, more = by_term(design, layout.linear(state.drift))
            slopes = slopes + more
        gradient, by_theta, _ = theta_derivatives(design, theta, scores, state.sensitivity, drift)
        free = slice(self.integrated, None)
        curvature = np.zeros((len(parameters), len(parameters)))
        curvature[: len(theta), : len(theta)] = by_theta
        root = np.linalg.inv(state.factor.root[0, free, free])
        curvature[len(theta) :, len(theta) :] = root @ root.T
        return Point(
            parameters,
            state.value,
            np.concatenate([gradient, slopes[free]]),
            curvature,
            exact=False,
            state=state,
            noise=self.noise + rounding(self.family.constant),
            is_lost=bool(np.abs(theta).max() > LARGEST_SD),
        )

    def conditional(self, theta: Floats, offset: Floats, shape: Floats) -> Conditional:
        """The integrated effects given theta, the (shape,) and the (cells,) `offset` that the held unknowns give."""
        design, layout = self.design, self.design.layout
        eta = self.eta
        for _ in range(_MODE_STEPS):
            value, score, second, third = by_eta = self.family.derivatives(eta, shape, 3)
            by_shape = self.family.shape_derivatives(eta, shape)
            sites = Sites.from_derivatives(self.family, eta, shape, by_eta, by_shape)
            factor, effects, mode = self.solve(theta, sites, offset)
            step = mode - eta
            if (step * step * np.maximum(sites.weight, _LEAST_WEIGHT)).max() < _AT_MODE:
                break
            eta = eta + bounded(step, sites.weight)
        else:
            raise np.linalg.LinAlgError("No mode was found.")
        self.eta = mode

        found = sensitivity(factor, self.integrated, covariances=True)
        assert found.covariance is not None
        leverage = layout.variance(found.covariance)
        tilt = third * leverage / 2  # the derivative in eta of minus half the log determinant
        moved = factor.colour(factor.whiten(layout.linear(tilt), self.integrated))
        shift = layout.predictor(moved.terms, moved.dense[:, design.of_covariates])[0]
        residuals = score + second * step
        constant, constant_slope, _ = self.family.normaliser(shape)
        total = value.sum() + ((score + residuals) / 2 + tilt) @ step + constant - residuals @ (mode - offset) / 2
        shape_gradient = by_shape.score.sum(axis=1) + by_shape.cross @ (step + shift) + by_shape.bend @ leverage / 2
        return Conditional(
            factor,
            effects,
            float(total + self.log_volume(factor)),
            residuals,
            shape_gradient + constant_slope,
            found,
            tilt + second * shift,
        )

    def solve(self, theta: Floats, sites: Sites, offset: Floats) -> tuple[Factorisation, SolvedEffects, Floats]:
        """The integrated effects' mean, and each cell's predictor, if the likelihood were that of the sites."""
        design, layout = self.design, self.design.layout
        factor = Factorisation.of(design, sites.quadratic(layout), theta[None], self.ridge)
        linear = layout.linear(sites.score + sites.weight * (sites.eta - offset))
        effects = factor.colour(factor.whiten(linear, self.integrated))
        return factor, effects, offset + layout.predictor(effects.terms, effects.dense[:, design.of_covariates])[0]

    def log_volume(self, factor: Factorisation) -> float:
        """What integrating over the effects adds to the log-likelihood at their mode."""
        flat = self.integrated - self.design.n_random
        return float(flat * np.log(2 * np.pi) - factor.log_determinant(self.integrated)[0]) / 2

    def start(self) -> Floats:
        """The joint mode of all effects at a guess of theta, and one scoring step from that guess."""
        design, layout = self.design, self.design.layout
        theta, shape = first_guess(design), self.family.start()[1]
        for _ in range(2):
            sites = Sites.at(self.family, self.eta, shape)
            factor = Factorisation.of(design, sites.quadratic(layout), theta[None], self.ridge)
            effects = factor.colour(
                factor.whiten(layout.linear(sites.score + sites.weight * self.eta), design.of_shape.start)
            )
            step = layout.predictor(effects.terms, effects.dense[:, design.of_covariates])[0] - self.eta
            self.eta = self.eta + np.clip(step, -_FIRST_STEP, _FIRST_STEP)
        scores, _ = by_term(design, layout.linear(sites.score - sites.weight * step))
        theta = scoring_step(design, theta, scores, sensitivity(factor, self.integrated))
        coefficients = np.clip(
            effects.dense[0, self.integrated : design.of_shape.start], -START_COEFFICIENT, START_COEFFICIENT
        )
        return np.concatenate([np.clip(theta, -START_SD, START_SD), coefficients, shape])

    def solution(self, point: Point) -> Solution:
        terms, dense, strata = point.state.effects
        held = self._held(point.at)
        effects = SolvedEffects([terms[0] + self.design.stratum_means(held), *terms[1:]], dense + held, strata)
        return Solution(effects, 1.0, point.state.residuals)

    def covariance(self, point: Point) -> Floats:
        design = self.design
        if self.integrated > design.n_random:
            root = point.state.factor.root[0, :, design.n_random :]
            return np.asarray(root.T @ root)
        return self.differenced_covariance(point)

    def information(self, point: Point) -> list[Floats]:
        return sensitivity(point.state.factor, self.design.n_random).information

    def _held(self, parameters: Floats) -> Floats:
        """The (1, dense) unknowns, with the integrated ones at zero."""
        return np.concatenate([np.zeros(self.integrated), parameters[self.design.n_theta :]])[None]
