"""The likelihood of each kind of outcome, on cells.

A cell holds `weight` observations that share a linear predictor `eta`. Some families have parameters of their own,
called `shape`: an ordinal outcome's thresholds, or a dispersion. Arrays of `eta` and `shape` may have leading axes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import special

from maihda.arrays import Floats, Ints
from maihda.engine.links import EXP_LIMIT, Latent, Link


class ShapeDerivatives(NamedTuple):
    """Derivatives of each cell's log-likelihood with respect to the shape parameters, which are on the first axis."""

    score: Floats
    cross: Floats  # and once with respect to eta
    bend: Floats  # and twice with respect to eta
    hessian: Callable[[Floats], Floats]  # the second derivatives, summed with these weights


@dataclass(frozen=True)
class Family(ABC):
    """The outcomes of some cells, with their likelihood. Each array is (cells,)."""

    link: Link
    y: Floats  # the cell's mean outcome
    weight: Floats
    offset: Floats | None = None
    constant: float = 0.0  # the part of the log-likelihood that no parameter changes

    averages: ClassVar[bool] = True  # whether observations with different outcomes may share a cell
    orthogonal: ClassVar[bool] = False  # whether the shape and eta are uncorrelated in large samples

    @property
    def n_shape(self) -> int:
        return 0

    def derivatives(self, eta: Floats, shape: Floats, order: int) -> list[Floats]:
        """Each cell's log-likelihood and its derivatives in eta up to `order` (0, 2 or 3), all shaped like `eta`."""
        parts = self._derivatives(eta if self.offset is None else eta + self.offset, shape, order)[: order + 1]
        for part in parts:
            part *= self.weight
        return parts

    @abstractmethod
    def _derivatives(self, eta: Floats, shape: Floats, order: int) -> list[Floats]:
        """The same for a weight of one, with the offset already in `eta`."""

    def shape_derivatives(self, eta: Floats, shape: Floats) -> ShapeDerivatives:
        none = np.empty((0, *eta.shape))
        return ShapeDerivatives(none, none, none, lambda _: np.empty((0, 0)))

    def normaliser(self, shape: Floats) -> tuple[Floats | float, Floats | float, Floats | float]:
        """The part of the log-likelihood that is free of eta, with its gradient and Hessian in the shape."""
        return self.constant, 0.0, 0.0

    def shape_prior(self, shape: Floats) -> tuple[Floats | float, Floats | float, Floats | float]:
        """The shape's log prior density, gradient and Hessian."""
        return 0.0, 0.0, 0.0

    def start(self) -> tuple[float, Floats]:
        """A crude intercept and shape."""
        exposure = self.weight if self.offset is None else self.weight * np.exp(self.offset)
        return float(self.link(self.weight @ self.y / exposure.sum())), np.zeros(self.n_shape)

    def take(self, cells: slice | Ints) -> Self:
        offset = None if self.offset is None else self.offset[cells]
        return replace(self, y=self.y[cells], weight=self.weight[cells], offset=offset)

    def merge(self, groups: Ints) -> Self:
        """The same outcomes with one cell for each group."""
        weight = np.bincount(groups, self.weight)
        offset = None if self.offset is None else np.bincount(groups, self.weight * self.offset) / weight
        return replace(self, y=np.bincount(groups, self.weight * self.y) / weight, weight=weight, offset=offset)


@dataclass(frozen=True)
class Binomial(Family):
    """`y` is the share of cases and `weight` the number of trials."""

    link: Latent

    def _derivatives(self, eta: Floats, shape: Floats, order: int) -> list[Floats]:
        return self.link.bernoulli(self.y, eta, order)


@dataclass(frozen=True)
class Poisson(Family):
    """`y` is the rate and `weight` the exposure."""

    def _derivatives(self, eta: Floats, shape: Floats, order: int) -> list[Floats]:
        rate = self.link.inverse(eta)
        value = self.y * eta - rate
        return [value, self.y - rate, -rate, -rate] if order else [value]


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """The variance is μ + κμ², and the shape is log κ. Given κ, the counts' sum is sufficient for μ."""

    counts: Floats = field(kw_only=True)  # the sample's distinct counts
    frequencies: Floats = field(kw_only=True)

    orthogonal: ClassVar[bool] = True
    SUMMED: ClassVar[int] = 128  # the terms of `normaliser` that are added one by one; later ones are smooth

    @property
    def n_shape(self) -> int:
        return 1

    def _derivatives(self, eta: Floats, shape: Floats, order: int) -> list[Floats]:
        size = np.exp(-shape)
        odds = self.link.inverse(eta + shape)
        total = self.y + size
        value = self.y * eta - total * np.log1p(odds)
        if order == 0:
            return [value]
        share = odds / (1 + odds)
        bend = -total * share / (1 + odds)
        return [value, self.y - total * share, bend, bend * (1 - 2 * share)]

    def shape_derivatives(self, eta: Floats, shape: Floats) -> ShapeDerivatives:
        odds = self.link.inverse(eta + shape if self.offset is None else eta + self.offset + shape)
        size, share = self.weight * np.exp(-shape), odds / (1 + odds)
        total, logs = self.weight * self.y + size, size * np.log1p(odds)
        second = -total * share / (1 + odds)
        return ShapeDerivatives(
            (logs - total * share)[None],
            (size * share + second)[None],
            (size * share / (1 + odds) + second * (1 - 2 * share))[None],
            lambda weights: np.sum(weights * (2 * size * share - logs + second)).reshape(1, 1),
        )

    def normaliser(self, shape: Floats) -> tuple[Floats, Floats, Floats]:
        """The sum of log(1 + kκ) over k below each count: gamma functions lose their digits as κ nears zero."""
        kappa = np.exp(shape)
        steps = np.arange(min(self.SUMMED, self.counts[-1]))
        above = self.frequencies.sum() - np.cumsum(np.r_[0, self.frequencies])[self.counts.searchsorted(steps, "right")]
        x = steps * kappa
        value, first, second = np.log1p(x) @ above, (x / (1 + x)) @ above, (x / (1 + x) ** 2) @ above
        if (large := self.counts > self.SUMMED).any():  # the Euler–Maclaurin formula sums the rest
            ends = np.r_[self.SUMMED, self.counts[large]] - 0.5
            signs = np.r_[-self.frequencies[large].sum(), self.frequencies[large]]
            grown, logs = 1 + ends * kappa, np.log1p(ends * kappa) / kappa
            value = value + (grown * logs - ends - kappa / grown / 24) @ signs
            first = first + (ends - logs - kappa / grown**2 / 24) @ signs
            second = second + (logs - ends / grown) @ signs
        return value + self.constant, first, second

    def shape_prior(self, shape: Floats) -> tuple[Floats, Floats, Floats]:
        """Half-t(3) on √κ, which is about the SD of the extra variation on the log scale."""
        log_kappa = shape[..., 0]
        share = special.expit(log_kappa - np.log(3))
        return log_kappa / 2 - 2 * np.logaddexp(0, log_kappa - np.log(3)), 0.5 - 2 * share, -2 * share * (1 - share)

    def start(self) -> tuple[float, Floats]:
        mean = np.average(self.counts, weights=self.frequencies)
        excess = np.average((self.counts - mean) ** 2, weights=self.frequencies) - mean
        # The strata explain part of the excess. Outside these limits the likelihood is too flat to climb from.
        return super().start()[0], np.log([np.clip(0.7 * excess / mean**2, 0.02, 5)])


@dataclass(frozen=True)
class Ordinal(Family):
    """P(y ≤ k) = F(cut k − eta). The first cut is zero, so that the model has an intercept; the shape is the rest."""

    link: Latent
    categories: int = field(kw_only=True)

    averages: ClassVar[bool] = False

    @property
    def n_shape(self) -> int:
        return self.categories - 2

    def _derivatives(self, eta: Floats, shape: Floats, order: int) -> list[Floats]:
        upper, lower, chance = self._interval(eta, shape)
        if order == 0:
            return [np.log(chance)]
        m1, m2, m3 = (
            (high - low) / chance for high, low in zip(self.link.density(upper), self.link.density(lower), strict=True)
        )
        return [np.log(chance), -m1, m2 - m1 * m1, m1 * (3 * m2 - 2 * m1 * m1) - m3]

    def shape_derivatives(self, eta: Floats, shape: Floats) -> ShapeDerivatives:
        upper, lower, chance = self._interval(eta, shape)
        high = [part / chance for part in self.link.density(upper)]
        low = [part / -chance for part in self.link.density(lower)]
        m1, m2 = high[0] + low[0], high[1] + low[1]
        cuts = np.arange(1, self.categories - 1)[:, None]
        # Each cell's weight, at the cut above its category and at the one below: (shape, cells).
        above, below = (np.where(cuts == codes, self.weight, 0.0) for codes in (self._codes, self._codes - 1))
        sides = []
        for d0, d1, d2 in (high, low):
            cross = m1 * d0 - d1
            sides.append((d0, cross, d2 - m2 * d0 + 2 * m1 * cross))
        spread = (slice(None), *[None] * (eta.ndim - 1))
        score, cross, bend = (above[spread] * a + below[spread] * b for a, b in zip(*sides, strict=True))

        def hessian(weights: Floats) -> Floats:
            def total(side: Floats, values: Floats) -> Floats:
                return np.asarray(side @ (weights * values).reshape(-1, len(self.y)).sum(axis=0))

            own = total(above, high[1] - high[0] ** 2) + total(below, low[1] - low[0] ** 2)
            between = total(above, -high[0] * low[0])[1:]
            return np.asarray(np.diag(own) + np.diag(between, 1) + np.diag(between, -1))

        return ShapeDerivatives(score, cross, bend, hessian) if self.n_shape else super().shape_derivatives(eta, shape)

    def start(self) -> tuple[float, Floats]:
        cuts = self.link(np.cumsum(np.bincount(self._codes, self.weight))[:-1] / self.weight.sum())
        return -float(cuts[0]), cuts[1:] - cuts[0]

    @property
    def _codes(self) -> Ints:
        return np.rint(self.y).astype(np.intp)

    def _interval(self, eta: Floats, shape: Floats) -> tuple[Floats, Floats, Floats]:
        """The latent error's limits and the chance of lying between them."""
        edge = np.ones((*shape.shape[:-1], 1))
        cuts = np.concatenate([-EXP_LIMIT * edge, 0 * edge, shape, EXP_LIMIT * edge], axis=-1)
        codes = self._codes
        upper, lower = cuts[..., codes + 1] - eta, cuts[..., codes] - eta
        side = np.copysign(1.0, -upper - lower)  # by symmetry, work in the lower tail, where no digits cancel
        chance = side * (self.link.inverse(side * upper) - self.link.inverse(side * lower))
        return upper, lower, np.maximum(chance, 1e-300)  # thresholds out of order are all but impossible


@dataclass(frozen=True)
class Gaussian:
    """A Gaussian outcome needs no derivatives: its likelihood is the solver's quadratic. Its rows are not collapsed."""

    y: Floats
    weight: Floats | None
