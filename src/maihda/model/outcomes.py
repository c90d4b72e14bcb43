"""All that differs between families above the engine: how rows collapse, and what is reported on which scale."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import ClassVar

import numpy as np
from scipy import special

from maihda.arrays import Floats, Ints, number_values
from maihda.data.sample import Sample
from maihda.engine import families
from maihda.engine.estimate import Observations
from maihda.engine.gaussian import CrossProducts
from maihda.engine.layout import Layout
from maihda.engine.links import LINKS, Latent, Log
from maihda.inference.draws import Draws
from maihda.model.weights import Weights

Curve = Callable[[Floats], Floats]  # from a predictor to the inverse link's average over a population


class Response(ABC):
    """A sample's outcome, seen through its family."""

    unit: str  # what a stratum's estimate is
    collapses: ClassVar[bool] = True
    has_cases: ClassVar[bool] = False  # whether people are cases or not, so that there is an AUC
    has_counts: ClassVar[bool] = False
    is_logged: ClassVar[bool] = False
    n_shape = 0
    centre, scale = 0.0, 1.0  # the engine sees (outcome − centre) / scale

    def __init__(self, sample: Sample, weights: Weights) -> None:
        self.sample, self.outcome, self.link = sample, sample.outcome, LINKS[sample.outcome.link]
        self.weights = weights

    @cached_property
    def people(self) -> Floats | None:
        """In each row; None means one."""
        return _product(self.outcome.trials, self.sample.frequency)

    @cached_property
    def population(self) -> Floats | None:
        """The same under the sampling weights."""
        return _product(self.people, self.weights.given)

    @cached_property
    def base(self) -> Floats | None:
        """What each row adds to the denominator of a simple mean."""
        return self.population if self.outcome.exposure is None else self.weighted(self.outcome.exposure)

    @property
    def scores(self) -> Floats:
        """What each row adds to the numerator of a simple mean, once."""
        return self.outcome.values

    def weighted(self, values: Floats | None) -> Floats | None:
        """What each row adds to a total for the population."""
        return _product(values, self.sample.frequency, self.weights.given)

    def counted(self, values: Floats | None) -> Floats | None:
        """What each row adds to a total in the likelihood."""
        return _product(values, self.sample.frequency, self.weights.scaled)

    def row_scores(self, layout: Layout, eta: Floats, shape: Floats) -> Floats:
        """The derivative of each row's log-likelihood in its predictor, for a residual variance of one."""
        family = self.observations(layout, np.arange(len(eta)), slice(None))
        assert isinstance(family, families.Family)
        return family.derivatives(eta, shape, 2)[1]

    def keys(self) -> list[Floats]:
        """Columns in which the rows of one cell must also agree."""
        return []

    @abstractmethod
    def observations(self, layout: Layout, cell: Ints | None, example: Ints | slice) -> Observations:
        """From each row's cell and one row of each cell."""

    def level_one(self, draws: Draws, mean_count: Floats | None) -> Floats:
        """The variance among people that the VPC's denominator holds."""
        assert isinstance(self.link, Latent)
        return np.full(len(draws), self.link.variance)

    def mean(self, curve: Curve, eta: Floats, draws: Draws) -> Floats:
        """The outcome's mean, for predictors whose last axis is the draws."""
        return curve(eta)

    @abstractmethod
    def log_density(self, y: Floats, size: Floats, eta: Floats, draws: Draws) -> Floats:
        """Of (observations, draws). `size` is each observation's trials or exposure."""

    @abstractmethod
    def moments(self, size: Floats, eta: Floats, draws: Draws) -> tuple[Floats, Floats]:
        """The mean and variance of each observation."""

    @abstractmethod
    def simulate(self, size: Floats, eta: Floats, draws: Draws, rng: np.random.Generator) -> Floats: ...

    def on_link(self, means: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self.link(means)

    def simple_limits(self, mean: Floats, base: Floats, squares: Floats, n: Floats, level: float) -> Floats:
        """The usual interval of a simple mean, from its squared residuals' sum."""
        with np.errstate(invalid="ignore", divide="ignore"):
            half = special.stdtrit(n - 1, (1 + level) / 2) * np.sqrt(squares * n / (n - 1)) / base
        return np.array([mean - half, mean + half])

    def _means(self, cell: Ints | None, sizes: Floats | None) -> tuple[Floats, Floats]:
        assert cell is not None
        weight = np.bincount(cell, self.counted(sizes)).astype(float)
        return np.bincount(cell, self.counted(self.outcome.values)) / weight, weight


def _product(*factors: Floats | None) -> Floats | None:
    """None stands for ones."""
    present = [factor for factor in factors if factor is not None]
    return reduce(np.multiply, present) if present else None


def _total(values: Floats | None) -> float:
    assert values is not None
    return float(values.sum())


class Continuous(Response):
    unit = "mean"
    collapses = False

    def observations(self, layout: Layout, cell: Ints | None, example: Ints | slice) -> Observations:
        values, frequency = self.outcome.values, self.sample.frequency
        rows = len(values) if frequency is None else frequency.sum()
        self.centre = _total(self.weighted(values)) / rows
        centred = values - self.centre
        self.scale = float(np.sqrt(centred @ self.weighted(centred) / (rows - 1)))  # type: ignore[operator]
        centred *= 1 / self.scale
        return CrossProducts.of(layout, families.Gaussian(centred, self.counted(None)))

    def standard(self) -> Floats:
        return (self.outcome.values - self.centre) / self.scale

    def row_scores(self, layout: Layout, eta: Floats, shape: Floats) -> Floats:
        return np.asarray(self.counted(self.standard() - eta))

    def level_one(self, draws: Draws, mean_count: Floats | None) -> Floats:
        return draws.residual

    def log_density(self, y: Floats, size: Floats, eta: Floats, draws: Draws) -> Floats:
        return np.asarray(-((y - eta) ** 2 / draws.residual + np.log(2 * np.pi * draws.residual)) / 2)

    def moments(self, size: Floats, eta: Floats, draws: Draws) -> tuple[Floats, Floats]:
        return eta, np.broadcast_to(draws.residual, eta.shape)

    def simulate(self, size: Floats, eta: Floats, draws: Draws, rng: np.random.Generator) -> Floats:
        return rng.normal(eta, np.sqrt(draws.residual))


class Logged(Continuous):
    """Fitted as Gaussian on its logarithm. Its means are arithmetic ones, in its own units."""

    is_logged = True

    def __init__(self, sample: Sample, weights: Weights) -> None:
        super().__init__(sample, weights)
        self.link = Log(ratio=None)

    @property
    def scores(self) -> Floats:
        return np.exp(self.outcome.values)


class Binary(Response):
    unit = "probability"
    has_cases = True

    def observations(self, layout: Layout, cell: Ints | None, example: Ints | slice) -> Observations:
        assert isinstance(self.link, Latent)
        cases, trials, constant = self.outcome.values, self.outcome.trials, 0.0
        if trials is not None:
            constant = -_total(self.counted(np.log1p(trials) + special.betaln(cases + 1, trials - cases + 1)))
        return families.Binomial(self.link, *self._means(cell, trials), constant=constant)

    def simple_limits(self, mean: Floats, base: Floats, squares: Floats, n: Floats, level: float) -> Floats:
        """Wilson's interval."""
        pull = special.ndtri((1 + level) / 2) ** 2 / n
        centre, half = mean + pull / 2, np.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
        return np.array(
            [np.minimum((centre - half) / (1 + pull), mean), np.maximum((centre + half) / (1 + pull), mean)]
        ).clip(0, 1)

    def log_density(self, y: Floats, size: Floats, eta: Floats, draws: Draws) -> Floats:
        """Without the binomial coefficient, so that it is the same for cases out of trials as for their people."""
        assert isinstance(self.link, Latent)
        return size * self.link.bernoulli(y / size, eta, 0)[0]

    def moments(self, size: Floats, eta: Floats, draws: Draws) -> tuple[Floats, Floats]:
        chance = self.link.inverse(eta)
        return size * chance, size * chance * (1 - chance)

    def simulate(self, size: Floats, eta: Floats, draws: Draws, rng: np.random.Generator) -> Floats:
        return rng.binomial(size.astype(np.int64), self.link.inverse(eta))


class Count(Response):
    has_counts = True

    def __init__(self, sample: Sample, weights: Weights) -> None:
        super().__init__(sample, weights)
        self.unit = "mean" if self.outcome.exposure is None else "rate"

    def observations(self, layout: Layout, cell: Ints | None, example: Ints | slice) -> Observations:
        counts, frequencies = self._distribution
        constant = -float(special.gammaln(counts + 1) @ frequencies)
        if self.outcome.exposure is not None:
            constant += _total(self.counted(self.outcome.values * np.log(self.outcome.exposure)))
        return families.Poisson(self.link, *self._means(cell, self.outcome.exposure), constant=constant)

    def dispersion(self, draws: Draws) -> Floats:
        return np.asarray(np.exp(draws.shape).sum(axis=1))

    def level_one(self, draws: Draws, mean_count: Floats | None) -> Floats:
        assert mean_count is not None
        return np.log1p(1 / mean_count + self.dispersion(draws))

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
        if not self.n_shape:
            return np.asarray(special.xlogy(y, mean) - mean - special.gammaln(y + 1))
        theta = 1 / self.dispersion(draws)
        ways = -special.betaln(y + 1, theta) - np.log(y + theta)
        return np.asarray(ways + special.xlogy(y, mean / theta) - (y + theta) * np.log1p(mean / theta))

    def moments(self, size: Floats, eta: Floats, draws: Draws) -> tuple[Floats, Floats]:
        mean = size * self.link.inverse(eta)
        return mean, mean * (1 + self.dispersion(draws) * mean)

    def simulate(self, size: Floats, eta: Floats, draws: Draws, rng: np.random.Generator) -> Floats:
        mean, kappa = size * self.link.inverse(eta), self.dispersion(draws)
        return rng.poisson(np.minimum(rng.gamma(1 / kappa, kappa * mean) if self.n_shape else mean, 1e18))

    @cached_property
    def _distribution(self) -> tuple[Floats, Floats]:
        codes, size = number_values(self.outcome.values)
        counts = np.zeros(size)
        counts[codes] = self.outcome.values
        frequencies = np.bincount(codes, self.counted(None)).astype(float)
        return counts[frequencies > 0], frequencies[frequencies > 0]


class OverdispersedCount(Count):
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


class Ordered(Response):
    unit = "expected score"

    def __init__(self, sample: Sample, weights: Weights) -> None:
        super().__init__(sample, weights)
        self.n_shape = len(self.outcome.labels) - 2

    @property
    def scores(self) -> Floats:
        return np.array(self.outcome.scores, float)[self.outcome.values.astype(np.intp)]

    def keys(self) -> list[Floats]:
        return [self.outcome.values]

    def observations(self, layout: Layout, cell: Ints | None, example: Ints | slice) -> Observations:
        assert isinstance(self.link, Latent)
        _, weight = self._means(cell, None)
        return families.Ordinal(self.link, self.outcome.values[example], weight, categories=len(self.outcome.labels))

    def above(self, curve: Curve, eta: Floats, draws: Draws) -> Iterator[Floats]:
        """The chance of exceeding each category but the last."""
        return (curve(eta - cut) for cut in (0.0, *draws.shape.T))

    def mean(self, curve: Curve, eta: Floats, draws: Draws) -> Floats:
        steps = zip(np.diff(self.outcome.scores), self.above(curve, eta, draws), strict=True)
        return np.asarray(self.outcome.scores[0] + sum(step * chance for step, chance in steps))

    def log_density(self, y: Floats, size: Floats, eta: Floats, draws: Draws) -> Floats:
        assert isinstance(self.link, Latent)
        family = families.Ordinal(self.link, y[:, 0], size[:, 0], categories=len(self.outcome.labels))
        return family.derivatives(eta.T, draws.shape, 0)[0].T

    def moments(self, size: Floats, eta: Floats, draws: Draws) -> tuple[Floats, Floats]:
        """Of the category's code."""
        above = np.array([*self.above(self.link.inverse, eta, draws)])
        mean = above.sum(axis=0)
        return mean, np.tensordot(2 * np.arange(len(above)) + 1, above, 1) - mean**2

    def simulate(self, size: Floats, eta: Floats, draws: Draws, rng: np.random.Generator) -> Floats:
        return np.asarray((rng.random(eta.shape) < np.array([*self.above(self.link.inverse, eta, draws)])).sum(axis=0))

    def on_link(self, means: Floats) -> Floats:
        return np.full_like(means, np.nan)


RESPONSES: dict[str, type[Response]] = {
    "gaussian": Continuous,
    "binomial": Binary,
    "poisson": Count,
    "negative_binomial": OverdispersedCount,
    "ordinal": Ordered,
}


def respond(sample: Sample, weights: Weights) -> Response:
    return (Logged if sample.outcome.transform else RESPONSES[sample.outcome.family])(sample, weights)
