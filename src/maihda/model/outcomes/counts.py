"""Counts and rates."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from maihda.arrays import Floats, Ints, number_values
from maihda.data.sample import Sample
from maihda.engine import families
from maihda.engine.estimate import Observations
from maihda.engine.layout import Layout
from maihda.inference.draws import Draws
from maihda.model.outcomes.response import Response, Variation, total
from maihda.model.survey.weight_scaling import Weights

MOST_EVENTS = 1e18  # that NumPy can draw
LOG_NO_DISPERSION = -12  # the log of 1/θ, below which the search is on its way to the Poisson model


class Count(Response):
    bounds = 0, np.inf
    has_outcome_share = True
    if_overdispersed: ClassVar[str | None] = "negative_binomial"

    def __init__(self, sample: Sample, weights: Weights) -> None:
        super().__init__(sample, weights)
        self.unit = "mean" if self.outcome.exposure is None else "rate"

    def observations(self, layout: Layout, cell: Ints | None, example: Ints | slice) -> Observations:
        counts, frequencies = self._distribution
        constant = -float(special.gammaln(counts + 1) @ frequencies)
        if self.outcome.exposure is not None:
            constant += total(self.counted(self.outcome.values * np.log(self.outcome.exposure)))
        return families.Poisson(self.link, *self._means(cell, self.outcome.exposure), constant=constant)

    def dispersion(self, draws: Draws) -> Floats:
        return np.asarray(np.exp(draws.shape).sum(axis=1))

    def level_one(self, variation: Variation) -> Floats:
        return np.log1p(1 / variation.mean_count() + self.dispersion(variation.draws))

    def outcome_share(self, variation: Variation) -> Floats:
        left, dispersion = np.exp(-variation.total()), self.dispersion(variation.draws)
        return np.asarray(
            (np.exp(-variation.other()) - left) / (1 + dispersion + left * (1 / variation.mean_count() - 1))
        )

    def ends(self) -> dict[str, Floats]:
        return {"has no events": self.outcome.values}

    def checks(self, size: Floats) -> dict[str, str]:
        first = f"Try family={self.if_overdispersed!r} first. " if self.if_overdispersed else ""
        return self._overdispersion() | {
            "excess zeros": f"There are more zeros than the model expects. {first}Consider analysing any against none "
            "as a binary outcome, and the positive counts on their own."
        }

    def simple_limits(self, mean: Floats, base: Floats, squares: Floats, n: Floats, level: float) -> Floats:
        """The exact Poisson interval, widened by any overdispersion within the stratum."""
        events = mean * base
        inflation = np.maximum(squares * n / np.maximum(n - 1, 1) / np.maximum(events, 1), 1)
        low = np.nan_to_num(special.gammaincinv(events / inflation, (1 - level) / 2))
        return np.asarray(
            np.array([low, special.gammaincinv(events / inflation + 1, (1 + level) / 2)]) * inflation / base
        )

    def log_density(self, y: Floats, size: Floats, eta: Floats, draws: Draws) -> Floats:
        mean = size * self.link.inverse(eta)
        return np.asarray(special.xlogy(y, mean) - mean - special.gammaln(y + 1))

    def moments(self, size: Floats, eta: Floats, draws: Draws) -> tuple[Floats, Floats]:
        mean = size * self.link.inverse(eta)
        return mean, mean * (1 + self.dispersion(draws) * mean)

    def simulate(self, size: Floats, eta: Floats, draws: Draws, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.poisson(np.minimum(size * self.link.inverse(eta), MOST_EVENTS)))

    @cached_property
    def _distribution(self) -> tuple[Floats, Floats]:
        codes, size = number_values(self.outcome.values)
        counts = np.zeros(size)
        counts[codes] = self.outcome.values
        frequencies = np.bincount(codes, self.counted(None)).astype(float)
        return counts[frequencies > 0], frequencies[frequencies > 0]


class OverdispersedCount(Count):
    if_overdispersed = None
    n_shape = 1

    def keys(self) -> list[Floats]:
        return [] if self.outcome.exposure is None else [self.outcome.exposure]

    def observations(self, layout: Layout, cell: Ints | None, example: Ints | slice) -> Observations:
        counts, frequencies = self._distribution
        offset = None if self.outcome.exposure is None else np.log(self.outcome.exposure[example])
        constant = -float(special.gammaln(counts + 1) @ frequencies)
        return families.NegativeBinomial(
            self.link, *self._means(cell, None), offset, constant, counts=counts, frequencies=frequencies
        )

    def parameters(self) -> dict[str, Callable[[Draws], Floats]]:
        """θ, in the variance μ + μ²/θ."""
        return {"theta": lambda draws: 1 / self.dispersion(draws)}

    def notes(self, point: Draws) -> Iterator[str]:
        if point.shape.max() < LOG_NO_DISPERSION:
            yield (
                "The counts show no overdispersion, so θ has no finite estimate and the results are the Poisson "
                "model's."
            )

    def log_density(self, y: Floats, size: Floats, eta: Floats, draws: Draws) -> Floats:
        mean = size * self.link.inverse(eta)
        theta = 1 / self.dispersion(draws)
        ways = -special.betaln(y + 1, theta) - np.log(y + theta)
        return np.asarray(ways + special.xlogy(y, mean / theta) - (y + theta) * np.log1p(mean / theta))

    def simulate(self, size: Floats, eta: Floats, draws: Draws, rng: np.random.Generator) -> Floats:
        mean, kappa = size * self.link.inverse(eta), self.dispersion(draws)
        return rng.poisson(np.minimum(rng.gamma(1 / kappa, kappa * mean), MOST_EVENTS))
