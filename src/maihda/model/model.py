"""One fitted model of a sample: its estimates, and its draws from whichever source the analysis asks for."""

import math
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.estimate import Fit
from maihda.engine.gaussian import CrossProducts
from maihda.inference.draws import Draws
from maihda.inference.posterior_sampler import Checks
from maihda.model.design.coding import Coding
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.mle import find_mle, pruned
from maihda.model.outcomes import Continuous
from maihda.model.priors.defaults import Alternative, Prior
from maihda.model.priors.stated import for_model
from maihda.model.uncertainty import posterior, source_for
from maihda.model.uncertainty.source import ModelDraws, Replicates, Source
from maihda.model.uncertainty.unequal_spread import CLEAR, ResidualSpread, spread
from maihda.spec import Spec

STORED_EFFECTS = 20_000_000  # strata × draws, to bound the memory
FEWEST_DRAWS = 1000  # to which that limit may cut the draws
FEWEST_WHOLE_DRAWS = 100  # the same, when they hold every context's and person's effect


@dataclass(frozen=True, eq=False)
class Model(Coding):
    """A quantity's estimate is its value at `point`, or in a Bayesian fit its centre over `draws`: `central` gives
    whichever applies. `fit` is the likelihood at those estimates, for what needs curvatures or tests. It differs from
    `mle` only in a Bayesian fit, or where `pooled` terms without evidence were set to zero.
    """

    name: str
    spec: Spec
    restricted: bool  # whether the likelihood is REML's
    mle: Fit  # the likelihood's maximum
    pooled: DimensionTerms | None = None  # terms of the dimensions that are random, each with its own variance
    part_fits: "dict[str, Model]" = field(default_factory=dict)  # the same model of any further parts of the outcome
    alternative: Alternative = Alternative()  # noqa: RUF009  it is immutable
    _drawn: list[ModelDraws] = field(default_factory=list, init=False)

    @property
    def design(self) -> Design:
        return self.mle.design

    @property
    def copies(self) -> "tuple[Model, ...]":
        """The fits of a sample's imputed copies, or else this one alone."""
        return (self,)

    @cached_property
    def parts(self) -> "dict[str, Model]":
        """The `part_fits` under this model's settings. Each has its own seed, so that their draws are independent."""
        return {
            part: replace(fit, spec=replace(self.spec, seed=self.spec.seed + (n << 32)), alternative=self.alternative)
            for n, (part, fit) in enumerate(self.part_fits.items(), 1)
        }

    # The estimates

    @cached_property
    def fit(self) -> Fit:
        """The likelihood at the estimates, which for a Bayesian fit are the posterior's centre."""
        if self.source.gives_estimates and self.draws and self.checks:
            return posterior.at_centre(self, self.draws, self.checks.passed)
        return pruned(self.mle, self.cells, self.pooled)

    @cached_property
    def point(self) -> Draws:
        """The estimates as a single draw, in the outcome's units."""
        return self.cells.response.in_units(Draws.at(self.fit))

    @property
    def central(self) -> Draws:
        """The draws whose centre is a quantity's estimate: the posterior's in a Bayesian fit, or else `point`."""
        return self.draws if self.source.gives_estimates and self.draws else self.point

    @cached_property
    def covariance(self) -> Floats:
        """The covariance matrix of the coefficients and the shape, allowing for the sampling design."""
        covariance = (self.deflated or self).fit.covariance
        if variance := self.cells.design_variance:
            errors = np.pad(variance.errors_in(self.design).coefficients, ((0, 0), (0, self.cells.response.n_shape)))
            covariance = covariance + errors.T @ errors
        return covariance * self.cells.response.scale**2

    def variance(self, draws: Draws, level: str, position: Floats) -> Floats:
        """The variance (draws,) of a level's effects, at a position or in a direction."""
        z = position[self.cells.levels[level]]
        return np.asarray(np.maximum(draws.covariances[list(self.cells.levels).index(level)] @ z @ z, 0))

    def other_variance(self, draws: Draws, position: Floats) -> Floats:
        """The variance (draws,) of the contexts and people together."""
        others = list(self.cells.levels)[1:]
        return sum((self.variance(draws, level, position) for level in others), np.zeros(len(draws)))

    @cached_property
    def log_likelihood(self) -> float:
        return self.with_constants(self.fit.optimum.point.value)

    def with_constants(self, value: float) -> float:
        """The engine's log-likelihood in the outcome's units and, as REML's depends on it, the reported coding."""
        observations, coding = self.cells.observations, self.reported[1]
        integrated = len(coding) if self.restricted else 0
        if isinstance(observations, CrossProducts):
            value -= (observations.rows - integrated) * math.log(self.cells.response.scale)
        return value + (float(np.linalg.slogdet(coding)[1]) if integrated else 0.0)

    @property
    def n_parameters(self) -> int:
        design, n_residual = self.design, 1 if self.cells.response.has_residual else 0
        return design.n_theta + design.n_dense - design.n_random + n_residual

    # The draws

    @cached_property
    def source(self) -> Source:
        return source_for(self.spec, self.cells)

    @property
    def n_draws(self) -> int:
        return min(self.spec.draws, max(STORED_EFFECTS // self.design.features[0].size, FEWEST_DRAWS))

    def drawn(self) -> ModelDraws:
        """The draws are made once. A `cached_property` would, in Python 3.11, let only one model draw at a time."""
        if not self._drawn:
            self._drawn.append(self.source.draw(self))
        return self._drawn[0]

    @property
    def draws(self) -> Draws | None:
        return self.drawn().draws

    @property
    def checks(self) -> Checks | None:
        return self.drawn().checks

    @cached_property
    def replicates(self) -> Replicates | None:
        return self.source.replicate(self)

    @cached_property
    def draws_with_all_effects(self) -> Draws:
        """Posterior draws that hold the effects of contexts and people too."""
        others = sum(term.width * term.levels for term in self.design.layout.terms[1:])
        if not others and self.draws:
            return self.draws
        affordable = max(STORED_EFFECTS // max(others, 1), FEWEST_WHOLE_DRAWS)
        return posterior.with_all_effects(self, min(self.n_draws, FEWEST_DRAWS, affordable))

    @cached_property
    def prior(self) -> Prior:
        return Prior(self, self.mle, for_model(self.spec.priors, self.name), self.alternative)

    def rng(self, purpose: str) -> np.random.Generator:
        """Each use of chance has its own stream, so that no result depends on what was asked for before it."""
        return np.random.Generator(np.random.SFC64([self.spec.seed, zlib.crc32(f"{self.name} {purpose}".encode())]))

    @cached_property
    def deflated(self) -> "Model | None":
        """The same model with its weights divided by the design effects, if its own are not and intervals need that."""
        variance = self.cells.design_variance
        if variance is None or self.cells.is_deflated:
            return None
        cells = variance.cells(deflated=True)
        return replace(self, cells=cells, mle=find_mle(self.name, self.spec, cells, self.effects, self.pooled))

    # The residuals of a Gaussian outcome

    @cached_property
    def spread(self) -> ResidualSpread | None:
        """How the residual variance differs between the strata."""
        cells = self.cells
        if not cells.response.has_residual:
            return None
        return spread(self._residuals, cells.stratum, cells.people, cells.main_effects.matrix)

    @property
    def spread_ratios(self) -> Floats:
        """Each stratum's residual variance over the average, or ones unless they clearly differ."""
        is_clear = self.spread is not None and self.spread.p_value < CLEAR
        return self.spread.ratios if self.spread and is_clear else np.ones(self.cells.sample.n_strata)

    @property
    def allows_for_spread(self) -> bool:
        """A Bayesian fit is the stated model's posterior, so only the likelihood's intervals are mended."""
        is_open = self.source.is_joint and not self.source.gives_estimates
        return is_open and self.spread is not None and self.spread.p_value < CLEAR

    @cached_property
    def smearing(self) -> float:
        """What a log outcome's residuals add to the log of its mean, beyond what normal ones would (Duan 1983)."""
        response = self.cells.response
        residuals = self._residuals * response.scale
        variances = np.average(residuals**2, weights=response.population) * self.spread_ratios[self.cells.stratum]
        return float(np.log(np.average(np.exp(residuals - variances / 2), weights=response.population)))

    @property
    def _residuals(self) -> Floats:
        """Each row's residual, on the engine's scale."""
        response = self.cells.response
        assert isinstance(response, Continuous)
        return np.asarray(response.standard() - self.mle.predictor())
