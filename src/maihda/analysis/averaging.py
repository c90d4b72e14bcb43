"""The mean outcome of a population whose predictors differ by known offsets: covariates, contexts or people."""

from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats, number_groups, number_values
from maihda.engine.links import Link

BIN_WIDTH = 0.25  # of the covariates' predictor
MIN_BINS = 16
STEP = 0.25  # between the points at which a curve is tabulated
FAR = 40.0  # beyond this a probability is 0 or 1


class Spread(NamedTuple):
    offsets: Floats  # (points, draws)
    weights: Floats


class Population:
    """Rows of covariates, as bins that are narrow in the estimated predictor."""

    def __init__(self, columns: Floats, people: Floats, estimate: Floats) -> None:
        predictor = estimate @ columns
        width = min(BIN_WIDTH, float(np.ptp(predictor)) / MIN_BINS) or 1.0
        bins, _ = number_groups([number_values(np.floor((predictor - predictor.min()) / width))])
        total = np.bincount(bins, people)
        self.weights = total / total.sum()
        self.means = np.array([np.bincount(bins, people * column) / total for column in columns]).T
        self.covariances = np.empty((len(total), len(columns), len(columns)))
        order = np.argsort(bins.astype(np.min_scalar_type(len(total))), kind="stable")
        for index, rows in enumerate(np.split(order, np.cumsum(np.bincount(bins))[:-1])):
            centred = columns[:, rows] - self.means[index][:, None]
            self.covariances[index] = centred * people[rows] @ centred.T / total[index]

    def spread(self, coefficients: Floats) -> Spread:
        """Two points for each bin, which keep its mean and variance under every draw."""
        centre = self.means @ coefficients.T
        sd = np.sqrt(np.maximum([np.vecdot(coefficients @ block, coefficients) for block in self.covariances], 0))
        if sd.max() < 1e-9:
            return Spread(centre, self.weights)
        return Spread(np.concatenate([centre - sd, centre + sd]), np.tile(self.weights / 2, 2))


def normal_spread(variance: Floats) -> Spread:
    """By the trapezoid rule, which unlike Gauss–Hermite's stays accurate for a logistic curve and a large SD."""
    sd = np.sqrt(variance)
    large = min(float(np.quantile(sd, 0.99)), 8.0)
    step = min(0.9, 1.1 / max(large, 1.0))
    points = step * np.arange(-(reach := int((4.5 + min(large, 3)) / step)), reach + 1)
    weights = np.exp(-(points**2) / 2)
    return Spread(points[:, None] * sd, weights / weights.sum())


def averaged(link: Link, spreads: list[Spread], eta: Floats) -> Floats:
    """The link of the mean outcome at each (row, draw) of eta, over independent spreads."""
    if not spreads:
        return eta
    (offsets, weights), others = spreads[0], spreads[1:]
    shift = link.shift(offsets, weights)
    if shift is not None:
        return averaged(link, others, eta + shift)
    # Tabulate each draw's curve on a fixed lattice, so that a row's result does not depend on the other rows.
    position = np.clip(eta, -FAR, FAR) / STEP
    below = np.floor(position)
    first = below.min(axis=0) - 1
    grid = STEP * (first + np.arange((below - first).max() + 3)[:, None])
    table = np.empty_like(grid)
    width = max(1, 100_000 // (len(grid) * len(offsets)))
    for start in range(0, eta.shape[1], width):
        part = slice(start, start + width)
        moved = grid[:, part] + offsets[:, None, part]
        inner = [Spread(other.offsets[:, part], other.weights) for other in others]
        means = weights @ link.inverse(averaged(link, inner, moved.reshape(-1, moved.shape[2]))).reshape(
            len(weights), -1
        )
        table[:, part] = link(np.clip(means, 1e-300, 1 - 1e-15)).reshape(len(grid), -1)
    index = (below - first - 1).astype(np.intp) * eta.shape[1] + np.arange(eta.shape[1])
    a, b, c, d = (table[node:].take(index) for node in range(4))
    t = position - below
    return np.asarray(b + t * ((c - b) + (t - 1) * ((a - 2 * b + c) / 2 + (t + 1) * (d - a + 3 * (b - c)) / 6)))
