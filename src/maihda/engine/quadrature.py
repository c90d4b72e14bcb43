"""Adaptive Gauss–Hermite quadrature, for a model whose only random term is the strata's intercept.

The likelihood is then a product of one-dimensional integrals, and has an analytic Hessian (Louis 1982). Cells must be
sorted by stratum.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats, Ints
from maihda.engine.design import Design
from maihda.engine.families import Family
from maihda.engine.likelihood import LARGEST_SD, START_COEFFICIENT, START_SD, Likelihood, Solution
from maihda.engine.optimise import TUNING, Optimum, Point, invert, maximise, newton_step, rounding
from maihda.engine.sites import BLOCK, bounded, normal_rule
from maihda.engine.solver import SolvedEffects

LADDER = (5, 11, 25, 61)  # nodes are added until the estimates settle
KNOWN = 1e5  # the precision of a stratum's effect, relative to its prior's, above which sums lose their digits
_MODE_STEPS = 100  # bounded steps move an effect by about one each, and no link's range needs more
_AT_MODE = 1e-6  # the squared step, in SDs of a stratum's effect, that ends the search for its mode
_SETTLED = 0.01  # more nodes that move the log-likelihood less than this, and the estimates hardly at all, are enough
_NODES_TO_CLIMB = 5  # the analytic Hessian holds the nodes still. With this many it is right enough for Newton's steps,
_NODES_FOR_ERRORS = 9  # and with this many for standard errors


class _Mode(NamedTuple):
    standard: Floats  # each stratum's effect, in standard deviations
    weight: Floats  # minus the second derivative of its cells' log-likelihood there


class _Integral(NamedTuple):
    """A block's log-likelihood, with its derivatives in the block's own parameters."""

    value: float
    gradient: Floats  # (parameters, strata)
    by_mean: Floats  # (parameters, strata): the Hessian's row for each stratum's mean
    hessian: Floats  # among the other parameters, summed over the strata
    mode: _Mode


class _Block:
    """Some whole strata. Their own parameters are the stratum's mean, the SD, the covariates' effects and the shape."""

    def __init__(self, family: Family, covariates: Floats, sizes: Ints, intercept: float) -> None:
        self.family, self.covariates, self.sizes = family, covariates, sizes
        self.firsts = None if len(sizes) == len(family.y) else np.cumsum(sizes) - sizes
        # The last mode and the derivatives there, from which the next is predicted.
        self.effect = np.full(len(sizes), intercept)
        self.score, self.weight = np.zeros((2, len(sizes)))

    def total(self, values: Floats) -> Floats:
        """Sum the last axis from cells to strata."""
        return values if self.firsts is None else np.add.reduceat(values, self.firsts, axis=-1)

    def spread(self, values: Floats) -> Floats:
        """Repeat the last axis from strata to cells."""
        return values if self.firsts is None else np.repeat(values, self.sizes, axis=-1)

    def find_mode(
        self, mean: Floats, sd: float, offset: Floats | float, shape: Floats
    ) -> tuple[Floats, Floats, list[Floats]]:
        """Each stratum's mode in SDs, the last step to it on the scale of the link, and the cells' derivatives.

        `mean` is (strata,) and `offset` is (cells,). The derivatives are taken within a thousandth of an SD of the
        mode.
        """
        effect, score, weight, parts = self.effect, self.score, self.weight, None
        for _ in range(_MODE_STEPS):
            precision = 1 + sd * sd * weight
            mode = sd * (score + weight * (effect - mean)) / precision
            step = mean + sd * mode - effect
            if parts is not None and (step * step * (weight + 1 / (sd * sd + 1e-8))).max() < _AT_MODE:
                self.effect, self.score, self.weight = effect, score, weight
                return mode, step, parts
            effect = effect + (step if parts is None else bounded(step, weight))
            parts = self.family.derivatives(self.spread(effect) + offset, shape, 3)
            score, weight = self.total(parts[1]), -self.total(parts[2])
        self.weight, self.score = np.zeros_like(mean), np.zeros_like(mean)
        raise np.linalg.LinAlgError("No mode was found.")

    def integrate(self, mean: Floats, sd: float, slopes: Floats, shape: Floats, nodes: int) -> _Integral:
        """Integrate over effects about the (strata,) `mean`. `slopes` are the covariates' coefficients."""
        total, covariates, family = self.total, self.covariates, self.family
        offset = slopes @ covariates if len(slopes) else 0.0
        mode, step, (_, _, second_at_mode, third_at_mode) = self.find_mode(mean, sd, offset, shape)
        third = total(third_at_mode)
        weight = self.weight - third * step
        precision = 1 + sd * sd * weight
        points, masses = normal_rule(nodes)
        spread = points[:, None] / np.sqrt(precision)
        at = mode + spread
        eta = self.spread(mean + sd * at) + offset
        value, first, second = family.derivatives(eta, shape, 2)
        logs = total(value) - at * at / 2 + (np.log(masses) + points * points / 2)[:, None]
        peak = logs.max(axis=0)
        posterior = np.exp(logs - peak)
        mass = posterior.sum(axis=0)
        posterior /= mass
        log_likelihood = float((peak + np.log(mass / np.sqrt(precision))).sum())

        # Scores at each node, and the derivatives of the first of them.
        size, n_slopes = 2 + len(slopes) + len(shape), len(slopes)
        scores, bends = np.empty((2, size, *at.shape))
        scores[0], bends[0] = total(first), total(second)
        scores[1], bends[1] = scores[0] * at, bends[0] * at
        hessian = np.zeros((size - 1, size - 1))
        # The nodes follow the mode and the curvature, which adds to the gradient.
        rise = posterior * (sd * scores[0] - at)
        by_curvature = (1 + (rise * spread).sum(axis=0)) / (2 * precision)
        by_mode = (rise.sum(axis=0) + by_curvature * sd**3 * third) / precision
        moved = np.empty((size, len(mean)))
        moved[0] = sd * (sd * by_curvature * third - by_mode * weight)
        moved[1] = moved[0] * mode + by_mode * (self.score - weight * step) - 2 * sd * by_curvature * weight
        if size > 2:
            shares, once, twice = self.spread(posterior), self.spread(sd * by_mode), self.spread(sd * sd * by_curvature)
            of_slopes, of_shape = slice(2, 2 + n_slopes), slice(2 + n_slopes, None)
            for index, covariate in enumerate(covariates, 2):
                scores[index], bends[index] = total(first * covariate), total(second * covariate)
            moved[of_slopes] = total(covariates * (once * second_at_mode + twice * third_at_mode))
            hessian[1 : 1 + n_slopes, 1 : 1 + n_slopes] = covariates * (shares * second).sum(axis=0) @ covariates.T
            if len(shape):
                by_shape = family.shape_derivatives(eta, shape)
                at_mode = family.shape_derivatives(self.spread(self.effect) + offset, shape)
                scores[of_shape], bends[of_shape] = total(by_shape.score), total(by_shape.cross)
                moved[of_shape] = total(once * at_mode.cross + twice * at_mode.bend)
                hessian[1 + n_slopes :, 1 + n_slopes :] = by_shape.hessian(shares)
                hessian[1 + n_slopes :, 1 : 1 + n_slopes] = (by_shape.cross * shares).sum(axis=1) @ covariates.T
                hessian[1 : 1 + n_slopes, 1 + n_slopes :] = hessian[1 + n_slopes :, 1 : 1 + n_slopes].T
        extra = 0.0
        if (known := precision > KNOWN).any():
            # Such a stratum's derivatives are small differences of huge sums. Moving the density of its effect under
            # nodes that stay put gives the same derivatives without the cancellation.
            standard = at[:, known]
            scores[0][:, known], scores[1][:, known] = standard / sd, (standard**2 - 1) / sd
            bends[:, :, known] = moved[:, known] = 0
            bends[0][:, known], bends[1][:, known] = -1 / sd**2, -2 * standard / sd**2
            extra = float((posterior[:, known] * (1 - standard**2)).sum()) / sd**2
        hessian[0] = hessian[:, 0] = bends[1:].reshape(size - 1, -1) @ (posterior * at).ravel()
        hessian[0, 0] += extra
        gradient = (scores * posterior).sum(axis=1)
        scores -= gradient[:, None]
        weighted = scores * posterior
        hessian += weighted[1:].reshape(size - 1, -1) @ scores[1:].reshape(size - 1, -1).T
        by_mean = (bends * posterior + weighted * scores[0]).sum(axis=1)
        return _Integral(log_likelihood, gradient + moved, by_mean, hessian, _Mode(mode, weight))


class QuadratureLikelihood(Likelihood):
    """The parameters are the strata's SD, the coefficients and the shape."""

    name = "ML (adaptive quadrature)"
    nodes: int

    def __init__(self, design: Design, family: Family, nodes: int | None) -> None:
        self.design, self.family = design, family
        self.ladder = LADDER if nodes is None else (nodes,)
        self.nodes = self.ladder[0]
        self.intercept, self.shape = family.start()
        sizes = np.bincount(design.layout.leaf.codes)
        ends = np.concatenate([[0], np.cumsum(sizes)])
        edges = [0, *(np.flatnonzero(np.diff(ends[:-1] // (2 * BLOCK))) + 1), len(sizes)]
        self.blocks = []
        for first, last in pairwise(edges):
            cells = slice(ends[first], ends[last])
            block = _Block(family.take(cells), design.layout.covariates[:, cells], sizes[first:last], self.intercept)
            self.blocks.append((slice(first, last), block))

    def __call__(self, parameters: Floats) -> Point:
        features, size = self.design.flat_features, len(parameters)
        coefficients, slopes, shape = self._split(parameters)
        mean = coefficients @ features
        values, scores, by_mean, hessians, modes = zip(
            *(block.integrate(mean[strata], parameters[0], slopes, shape, self.nodes) for strata, block in self.blocks),
            strict=True,
        )
        score, cross = np.concatenate(scores, axis=1), np.concatenate(by_mean, axis=1)
        of_features, others = slice(1, 1 + len(features)), np.arange(len(features), size)
        others[0] = 0
        gradient, hessian = np.empty(size), np.empty((size, size))
        gradient[of_features], gradient[others] = features @ score[0], score[1:].sum(axis=1)
        hessian[of_features, of_features] = features * cross[0] @ features.T
        hessian[others, of_features] = cross[1:] @ features.T
        hessian[of_features, others] = hessian[others, of_features].T
        hessian[others[:, None], others] = sum(hessians)
        constant, slope, bend = self.family.normaliser(shape)
        gradient[size - len(shape) :] += slope
        hessian[size - len(shape) :, size - len(shape) :] += bend
        return Point(
            parameters,
            sum(values) + float(constant),
            gradient,
            -hessian,
            exact=self.nodes >= _NODES_TO_CLIMB,
            state=modes,
            noise=rounding(float(constant)),
            is_lost=bool(abs(parameters[0]) > LARGEST_SD),
        )

    def start(self) -> Floats:
        """A meta-regression of crude stratum effects on the features."""
        features, parts = self.design.flat_features, []
        for strata, block in self.blocks:
            block.find_mode(np.full(strata.stop - strata.start, self.intercept), 1.0, 0.0, self.shape)
            parts.append((block.effect + block.score / block.weight, 1 / block.weight))
        effect, noise = np.concatenate(parts, axis=1)
        variance = 0.1
        for _ in range(2):
            weight = 1 / (variance + noise)
            coefficients = np.linalg.solve(features * weight @ features.T, features @ (weight * effect))
            excess = (effect - coefficients @ features) ** 2 - noise
            weight *= weight
            variance = max(weight @ excess / weight.sum(), 0.1 / np.sqrt(weight.sum()))
        slopes = np.zeros(len(self.design.layout.covariates))
        coefficients = np.clip(coefficients, -START_COEFFICIENT, START_COEFFICIENT)
        return np.concatenate([[min(np.sqrt(variance), START_SD)], coefficients, slopes, self.shape])

    def climb(self, start: Floats) -> Optimum:
        optimum = super().climb(start)
        for nodes in self.ladder[self.ladder.index(self.nodes) + 1 :]:
            if optimum.point.is_lost:
                break
            self.nodes = nodes
            finer = self(optimum.point.at)
            gain = newton_step(finer, []) @ finer.gradient
            settled = gain < TUNING.close and abs(finer.value - optimum.point.value) < _SETTLED
            further = maximise(self, finer)
            optimum = Optimum(further.point, optimum.iterations + further.iterations, further.converged)
            if settled:
                break
        return optimum

    def solution(self, point: Point) -> Solution:
        strata = point.at[0] * np.concatenate([mode.standard for mode in point.state])[None, None]
        dense = point.at[None, 1:]
        return Solution(SolvedEffects([strata + self.design.stratum_means(dense)], dense, strata), 1.0)

    def covariance(self, point: Point) -> Floats:
        return (
            invert(point.curvature)[1:, 1:] if self.nodes >= _NODES_FOR_ERRORS else self.differenced_covariance(point)
        )

    def information(self, point: Point) -> list[Floats]:
        weight = np.concatenate([mode.weight for mode in point.state])
        return [(weight / (1 + point.at[0] ** 2 * weight))[None, None]]

    def _split(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """The coefficients of the features, those of the covariates, and the shape."""
        design, dense = self.design, parameters[1:]
        return dense[design.of_features], dense[design.of_covariates], dense[design.of_shape]
