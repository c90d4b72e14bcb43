"""The mean outcome of a population whose predictors differ by known offsets: covariates, contexts or people."""

from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats, binned, number_groups
from maihda.engine.links import Link

BIN_WIDTH = 0.25  # of the covariates' predictor
MIN_BINS, MAX_BINS = 16, 400
STEP = 0.25  # between the points at which a curve is tabulated
FAR = 40.0  # this far beyond the offsets, a probability is 0 or 1


class Offsets(NamedTuple):
    offsets: Floats  # (points, draws)
    weights: Floats


class Population:
    """Rows of covariates, as bins that are narrow in the estimated predictor."""

    def __init__(self, columns: Floats, people: Floats, estimate: Floats) -> None:
        predictor = estimate @ columns
        low, high = np.quantile(predictor[:: len(predictor) // 10_000 + 1], [0.01, 0.99])
        width = max(min(BIN_WIDTH, float(np.ptp(predictor)) / MIN_BINS), (high - low) / MAX_BINS) or 1.0
        bins, _ = number_groups([binned(predictor, width)])
        total = np.bincount(bins, people)
        self.weights = total / total.sum()
        self.means = np.array([np.bincount(bins, people * column) / total for column in columns]).T
        self.covariances = np.empty((len(total), len(columns), len(columns)))
        order = np.argsort(bins.astype(np.min_scalar_type(len(total))), kind="stable")
        for index, rows in enumerate(np.split(order, np.cumsum(np.bincount(bins))[:-1])):
            centred = columns[:, rows] - self.means[index][:, None]
            self.covariances[index] = centred * people[rows] @ centred.T / total[index]

    def spread(self, coefficients: Floats) -> Offsets:
        """Two points for each bin, which keep its mean and variance under every draw."""
        centre = self.means @ coefficients.T
        sd = np.sqrt(np.maximum([np.vecdot(coefficients @ block, coefficients) for block in self.covariances], 0))
        if sd.max() < 1e-9:
            return Offsets(centre, self.weights)
        return Offsets(np.concatenate([centre - sd, centre + sd]), np.tile(self.weights / 2, 2))


def normal_spread(variance: Floats) -> Offsets:
    """Nodes for averaging over a normal effect. Unlike Gauss–Hermite's, the trapezoid rule's suit a large SD."""
    sd = np.sqrt(variance)
    large = min(float(np.quantile(sd, 0.99)), 8.0)
    step = min(0.9, 1.1 / max(large, 1.0))
    points = step * np.arange(-(reach := int((4.5 + min(large, 3)) / step)), reach + 1)
    weights = np.exp(-(points**2) / 2)
    return Offsets(points[:, None] * sd, weights / weights.sum())


class Curve:
    """The mean outcome at each (row, draw) of a predictor, over independent spreads.

    Unless the link has a closed form, each draw's curve is tabulated on a fixed lattice and interpolated, so that a
    row's result does not depend on the other rows.
    """

    def __init__(self, link: Link, spreads: list[Offsets]) -> None:
        self.link, self.spread = link, spreads[0] if spreads else None
        self.inner = Curve(link, spreads[1:]) if spreads else self
        self.shift = link.shift(*spreads[0]) if spreads else None
        if spreads and self.shift is None:
            self.reach = (
                -FAR - sum(s.offsets.max(axis=0) for s in spreads),
                FAR - sum(s.offsets.min(axis=0) for s in spreads),
            )
        self.first, self.table = np.zeros(0), np.zeros((0, 0))

    def __call__(self, eta: Floats) -> Floats:
        return self.link.inverse(self.on_link(eta))

    def on_link(self, eta: Floats) -> Floats:
        if self.spread is None:
            return eta
        if self.shift is not None:
            return self.inner.on_link(eta + self.shift)
        position = np.clip(eta, *self.reach) / STEP
        below = np.floor(position)
        self._cover(self.spread, below.min(axis=0) - 1, below.max(axis=0) + 2)
        index = (below - self.first - 1).astype(np.intp) * eta.shape[1] + np.arange(eta.shape[1])
        a, b, c, d = (self.table[node:].take(index) for node in range(4))
        t = position - below
        return np.asarray(b + t * ((c - b) + (t - 1) * ((a - 2 * b + c) / 2 + (t + 1) * (d - a + 3 * (b - c)) / 6)))

    def _cover(self, spread: Offsets, first: Floats, last: Floats) -> None:
        """Extend the table to these lattice points."""
        if not self.table.size:
            self.first, self.table = first, np.zeros((0, len(first)))
        before, after = int((self.first - first).max()), int((last - self.first).max()) + 1 - len(self.table)
        if before <= 0 and after <= 0:
            return
        rows = []
        for step in (*range(-before, 0), *range(len(self.table), len(self.table) + after)):
            means = spread.weights @ self.inner(STEP * (self.first + step) + spread.offsets)
            rows.append(self.link(np.clip(means, 1e-300, 1 - 1e-15)))
        before = max(before, 0)
        self.first, self.table = self.first - before, np.vstack([*rows[:before], self.table, *rows[before:]])
