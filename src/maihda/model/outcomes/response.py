"""What each family must say for itself, and the defaults that most share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from scipy import special

from maihda.arrays import Floats, Ints, product
from maihda.data.sample import Sample
from maihda.engine import families
from maihda.engine.estimate import Observations
from maihda.engine.layout import Layout
from maihda.engine.links import LINKS, Latent
from maihda.inference.draws import Draws
from maihda.model.design.dimension_terms import Name
from maihda.model.survey.weight_scaling import Weights

Curve = Callable[[Floats], Floats]  # from a predictor to the inverse link's average over a population


class Variation(Protocol):
    """How the predictor varies above the individual, under each of some draws."""

    @property
    def draws(self) -> Draws: ...

    def other(self) -> Floats:
        """The variance of all levels but the strata."""

    def total(self) -> Floats: ...

    def mean_count(self) -> Floats:
        """The marginal mean under a log link, exposure included."""

    def stratum_means(self) -> tuple[Floats, Floats]:
        """(nodes, draws): the outcome's means across the strata's distribution, and the nodes' weights."""


class Response(ABC):
    """A sample's outcome, seen through its family."""

    unit: str  # what a stratum's estimate is
    bounds: ClassVar[tuple[float, float]] = -np.inf, np.inf  # of a simple mean's interval
    collapses: ClassVar[bool] = True
    has_cases: ClassVar[bool] = False  # whether people are cases or not, so that there is an AUC
    has_residual: ClassVar[bool] = False  # whether a variance among people is estimated, in place of a link's scale
    has_thresholds: ClassVar[bool] = False  # whether they are reported, in place of an intercept
    has_outcome_share: ClassVar[bool] = False  # whether the VPC is also given on the outcome's own scale
    outcome_share_draws: ClassVar[int | None] = None  # the most that it can afford
    is_logged: ClassVar[bool] = False
    if_overdispersed: ClassVar[str | None] = None  # the family to advise
    part: ClassVar[str | None] = None  # what its own model is called, if the outcome has `further_parts`
    n_shape = 0
    centre, scale = 0.0, 1.0  # the engine sees (outcome − centre) / scale

    def __init__(self, sample: Sample, weights: Weights) -> None:
        self.sample, self.outcome, self.link = sample, sample.outcome, LINKS[sample.outcome.link]
        self.weights = weights

    @cached_property
    def people(self) -> Floats | None:
        return self.sample.observations

    @cached_property
    def population(self) -> Floats | None:
        """The people in each row under the sampling weights; None means one."""
        return product(self.people, self.weights.given)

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
        return product(values, self.sample.frequency, self.weights.given)

    def counted(self, values: Floats | None) -> Floats | None:
        """What each row adds to a total in the likelihood."""
        return product(values, self.sample.frequency, self.weights.scaled)

    def in_units(self, draws: Draws) -> Draws:
        """Draws on the engine's scale, in the outcome's own units."""
        return draws.rescaled(self.centre, self.scale)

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
        """The cells' outcomes as the engine takes them, given each row's `cell` and an `example` row of each cell."""

    def level_one(self, variation: Variation) -> Floats:
        """The variance among people that the VPC's denominator holds."""
        assert isinstance(self.link, Latent)
        return np.full(len(variation.draws), self.link.variance)

    def outcome_share(self, variation: Variation) -> Floats:
        """The strata's share of the variance of the outcome itself, if the family `has_outcome_share`."""
        raise NotImplementedError

    def parameters(self) -> dict[str, Callable[[Draws], Floats]]:
        """The family's own parameters, which are reported among the measures and saved with the draws."""
        return {}

    def reported(self, names: list[Name], matrix: Floats, freedom: Floats) -> tuple[list[Name], Floats, Floats]:
        """The coefficients as published. `matrix` gives their values from the engine's coefficients and shape."""
        return names, matrix, freedom

    def above(self, curve: Curve, eta: Floats, draws: Draws) -> Iterator[Floats]:
        """The chance of exceeding each category but the last, if the family `has_thresholds`."""
        raise NotImplementedError

    def ends(self) -> dict[str, Floats]:
        """Each row's distance from each end of the outcome's range, by what is said of a category that lies there."""
        return {}

    def checks(self, size: Floats) -> dict[str, str]:
        """The family's own diagnostics, by their names in `analysis.checks.diagnostics`, with advice for a failure."""
        return {}

    def notes(self, point: Draws) -> Iterator[str]:
        """What the reader should know of the adjusted model's estimates."""
        yield from ()

    def mean(self, curve: Curve, eta: Floats, draws: Draws) -> Floats:
        """The outcome's mean, for predictors whose last axis is the draws."""
        return curve(eta)

    def further_parts(self) -> dict[str, Sample]:
        """The samples of any other parts of the outcome, such as the amounts of those who have any.

        Each has a likelihood of its own, in an ordinary family, and keeps all the strata and categories.
        """
        return {}

    def combined(self, own: Floats, further: Mapping[str, Floats]) -> Floats:
        """The whole outcome's mean (rows, draws), from this part's and those of the `further_parts`.

        Each is already averaged over the covariates that are not fixed.
        """
        raise NotImplementedError

    @abstractmethod
    def log_density(self, y: Floats, size: Floats, eta: Floats, draws: Draws) -> Floats:
        """The (observations, draws) log-likelihoods. `size` is each observation's trials or exposure."""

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

    def _overdispersion(self) -> dict[str, str]:
        wider = self.if_overdispersed
        remedy = f"family={wider!r}" if wider else "a `context` or covariate that explains it"
        return {
            "overdispersion": "The counts vary more than the model allows, so the VPC is too high and intervals too "
            f"narrow. Try {remedy}."
        }

    def _means(self, cell: Ints | None, sizes: Floats | None) -> tuple[Floats, Floats]:
        assert cell is not None
        weight = np.bincount(cell, self.counted(sizes)).astype(float)
        return np.bincount(cell, self.counted(self.outcome.values)) / weight, weight


def total(values: Floats | None) -> float:
    assert values is not None
    return float(values.sum())
