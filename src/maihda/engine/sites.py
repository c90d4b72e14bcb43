"""Gaussian stand-ins for each cell's likelihood, which turn any family into the solver's problem."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from maihda.arrays import Floats
from maihda.engine.families import Family, ShapeDerivatives
from maihda.engine.layout import Layout, Linear, Quadratic

NODES = 11  # of the rule that takes each cell's moments
BLOCK = 4096  # cells at a time, so that their values at every node stay in the processor's cache
_LEAST_KEPT = 0.1  # of a predictor's variance and of a site's weight, in one round: the nodes cannot resolve less


@cache
def normal_rule(nodes: int) -> tuple[Floats, Floats]:
    """Gauss–Hermite points and weights for a standard normal variable."""
    points, weights = np.polynomial.hermite_e.hermegauss(nodes)
    return points, weights / weights.sum()


def bounded(step: Floats, weight: Floats) -> Floats:
    """Newton's step for a predictor, cut to one so that it cannot overshoot.

    Far out in a tail, where the weight is below exp(-9), the step may grow with the distance.
    """
    return np.asarray(
        np.copysign(np.minimum(np.abs(step), 1 + 0.3 * np.maximum(-np.log(weight + 1e-200) - 9, 0)), step)
    )


@dataclass(frozen=True)
class Sites:
    """A quadratic in each cell's predictor and the shape, centred on `eta` and `shape`."""

    eta: Floats  # (cells,)
    shape: Floats  # (shape,)
    score: Floats  # (cells,): the slope in eta at the centre
    weight: Floats  # (cells,): minus the second derivative in eta
    shape_score: Floats  # (shape,)
    cross: Floats  # (shape, cells): minus the mixed derivatives
    shape_weight: Floats  # (shape, shape)

    @classmethod
    def at(cls, family: Family, eta: Floats, shape: Floats) -> Self:
        """The sites of the Taylor expansion about the (cells,) `eta` and the (shape,) `shape`."""
        return cls.from_derivatives(
            family, eta, shape, family.derivatives(eta, shape, 2), family.shape_derivatives(eta, shape)
        )

    @classmethod
    def from_derivatives(
        cls, family: Family, eta: Floats, shape: Floats, by_eta: list[Floats], by_shape: ShapeDerivatives
    ) -> Self:
        own = -by_shape.hessian(np.ones(()))
        return cls._of(family, eta, shape, by_eta[1], -by_eta[2], by_shape.score.sum(axis=1), -by_shape.cross, own)

    @classmethod
    def _of(
        cls,
        family: Family,
        eta: Floats,
        shape: Floats,
        score: Floats,
        weight: Floats,
        shape_score: Floats,
        cross: Floats,
        own: Floats,
    ) -> Self:
        _, slope, bend = family.normaliser(shape)
        shape_score, own = shape_score + slope, own - bend
        if family.orthogonal:  # a dispersion's likelihood need not be concave
            cross, own = np.zeros_like(cross), np.maximum(np.abs(own), 1e-12)
        return cls(eta, shape, score, weight, shape_score, cross, own)

    def quadratic(self, layout: Layout) -> Quadratic:
        return layout.quadratic(self.weight, self.cross, self.shape_weight)

    def natural(self) -> tuple[Floats, Floats]:
        """The linear terms in each cell's predictor and in the shape, were the quadratic centred on zero."""
        return (
            self.score + self.weight * self.eta + self.shape @ self.cross,
            self.shape_score + self.cross @ self.eta + self.shape_weight @ self.shape,
        )

    def linear(self, layout: Layout) -> Linear:
        return layout.linear(*self.natural())

    def slope(self, eta: Floats, shape: Floats) -> Floats:
        """The (cells,) derivative of the sites in eta, at another point."""
        return np.asarray(self.score - self.weight * (eta - self.eta) - (shape - self.shape) @ self.cross)

    def propagate(
        self, family: Family, mean: Floats, variance: Floats, shape: Floats, damping: float, power: Floats | None
    ) -> tuple[Self, float]:
        """One round of expectation propagation (Minka 2001), given each predictor's current mean and variance.

        Each site is replaced by the one that gives its predictor the moments that the cell's true likelihood would.
        Also returns what the true likelihoods add to the log marginal likelihood of the old sites, taken as zero at
        `mean`. The moments are those of the likelihood without the `power` that it is raised to.
        """
        points, masses = normal_rule(NODES)
        sd = np.sqrt(np.maximum(variance, 1e-7))
        slope = self.slope(mean, shape)
        centre, weight, cross = np.empty_like(mean), np.empty_like(mean), np.empty_like(self.cross)
        shape_score, own, evidence = np.zeros(len(shape)), np.zeros(self.shape_weight.shape), 0.0
        for start in range(0, len(mean), BLOCK):
            part = slice(start, start + BLOCK)
            cells, spread = family.take(part), points[:, None] * sd[part]
            value, *more = cells.derivatives(mean[part] + spread, shape, 2 if len(shape) else 0)
            value -= spread * (slope[part] - self.weight[part] / 2 * spread)
            weighting = 1.0 if power is None else power[part]
            if power is not None:
                value /= weighting
            peak = value.max(axis=0)
            tilted = masses[:, None] * np.exp(value - peak)
            total = tilted.sum(axis=0)
            tilted /= total
            evidence += float(np.sum(weighting * (peak + np.log(total))))
            shift = points @ tilted
            gain = (1 / np.maximum(points**2 @ tilted - shift**2, _LEAST_KEPT) - 1) * weighting / sd[part] ** 2
            weight[part] = np.maximum(self.weight[part] + damping * gain, _LEAST_KEPT * self.weight[part])
            centre[part] = damping * shift * sd[part]
            if len(shape):
                by_shape = cells.shape_derivatives(mean[part] + spread, shape)
                scaled = tilted * weight[part] / np.maximum(-(tilted * more[1]).sum(axis=0), 1e-300)
                shape_score += (by_shape.score * tilted).sum(axis=(1, 2))
                cross[:, part] = -(by_shape.cross * scaled).sum(axis=1)
                own -= by_shape.hessian(tilted if family.orthogonal else scaled)
        score = slope + centre * ((1 if power is None else power) / sd**2 - self.weight)
        return self._of(family, mean + centre, shape, score, weight, shape_score, cross, own), evidence
