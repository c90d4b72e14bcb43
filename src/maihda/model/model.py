"""One fitted model of a sample."""

import math
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakSet

import numpy as np
from scipy import special

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.estimate import Fit, Observations
from maihda.engine.families import Gaussian
from maihda.engine.gaussian import CrossProducts
from maihda.engine.likelihood import LARGEST_SD
from maihda.engine.optimise import Optimum
from maihda.errors import MaihdaError
from maihda.inference.draws import Draws
from maihda.inference.posterior_sampler import Checks, posterior
from maihda.inference.profile_draws import conventional
from maihda.model.design.coding import Coding
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.mle import find_mle
from maihda.model.outcomes import Continuous
from maihda.model.priors.defaults import Alternative, Prior
from maihda.model.priors.stated import for_model
from maihda.model.uncertainty.unequal_spread import CLEAR, ResidualSpread, spread
from maihda.runner.together import has_spare_core, together
from maihda.spec import Spec

STORED_EFFECTS = 20_000_000  # strata × draws
FEWEST_DRAWS = 1000  # to which that limit may cut the draws
SLOW = 5_000_000  # cells or levels × draws
GATE = 0.2  # shared among the pooled interactions' tests, which with one or two effects each are conservative
KEPT_ABOVE = 0.5  # likelihood-ratio statistic


@dataclass(frozen=True, eq=False)
class Model(Coding):
    name: str
    spec: Spec
    restricted: bool
    mle: Fit  # the likelihood's maximum
    pooled: DimensionTerms | None = None  # terms of the dimensions that are random, each with its own variance
    alternative: Alternative = Alternative()  # noqa: RUF009  it is immutable
    companions: "WeakSet[Model]" = field(default_factory=WeakSet, init=False)  # whose draws will be wanted too

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"companions": set()}  # weak references cannot be pickled

    @cached_property
    def fit(self) -> Fit:
        """The likelihood at the estimates, which for a Bayesian fit are the posterior's centre."""
        if not self.spec.is_bayes:
            return self._pruned(self.pooled) if self.pooled else self.mle
        draws, checks = self._standard
        assert draws is not None and checks is not None
        roots = []
        for covariance in draws.covariances:
            relative = covariance / draws.residual[:, None, None]
            sd, mean = np.sqrt(np.median(relative.diagonal(0, 1, 2), axis=0)), relative.mean(axis=0)
            roots.append((sd / np.sqrt(mean.diagonal()))[:, None] * np.linalg.cholesky(mean))
        centre = np.concatenate([self.design.theta(roots), draws.coefficients.mean(axis=0), draws.shape.mean(axis=0)])
        likelihood = self.mle.likelihood
        return Fit(likelihood, Optimum(likelihood(centre[: len(self.mle.optimum.point.at)]), 0, checks.passed))

    @property
    def copies(self) -> "tuple[Model, ...]":
        """The fits of a sample's imputed copies, or else this one alone."""
        return (self,)

    @cached_property
    def covariance(self) -> Floats:
        """Of the coefficients and the shape, allowing for the sampling design."""
        if self.cells.deflated:
            return self._deflated.covariance
        covariance = self.fit.covariance
        if self.cells.allowance:
            errors = np.pad(self._design_errors[0], ((0, 0), (0, self.cells.response.n_shape)))
            covariance = covariance + errors.T @ errors
        return covariance * self.cells.response.scale**2

    @property
    def design(self) -> Design:
        return self.mle.design

    @cached_property
    def point(self) -> Draws:
        return self._in_units(Draws.at(self.fit))

    @property
    def n_draws(self) -> int:
        return min(self.spec.draws, max(STORED_EFFECTS // self.design.features[0].size, FEWEST_DRAWS))

    @cached_property
    def draws(self) -> Draws | None:
        return None if self._standard[0] is None else self._in_units(self._standard[0])

    @property
    def checks(self) -> Checks | None:
        return self._standard[1]

    @cached_property
    def whole(self) -> Draws:
        """Posterior draws that hold the effects of contexts and people too."""
        others = sum(term.width * term.levels for term in self.design.layout.terms[1:])
        if not others and self.draws:
            return self.draws
        count = min(self.n_draws, FEWEST_DRAWS, max(STORED_EFFECTS // max(others, 1), 100))
        return self._in_units(
            posterior(self.mle, self._drawn_from, self.prior.priors, count, self.rng("whole"), True)[0]
        )

    @cached_property
    def spread(self) -> ResidualSpread | None:
        """Of a Gaussian outcome within the strata."""
        cells = self.cells
        if not cells.response.has_residual:
            return None
        return spread(self._residuals, cells.stratum, cells.people, cells.main_effects.matrix)

    @cached_property
    def smearing(self) -> float:
        """For a log outcome: what the residuals add to the mean's log, beyond what normal ones would (Duan 1983)."""
        response = self.cells.response
        residuals = self._residuals * response.scale
        variances = np.average(residuals**2, weights=response.population) * self.spread_ratios[self.cells.stratum]
        return float(np.log(np.average(np.exp(residuals - variances / 2), weights=response.population)))

    @property
    def spread_ratios(self) -> Floats:
        """Each stratum's residual variance over the average, where they clearly differ."""
        is_clear = self.spread is not None and self.spread.p_value < CLEAR
        return self.spread.ratios if self.spread and is_clear else np.ones(self.cells.sample.n_strata)

    @property
    def allows_for_spread(self) -> bool:
        """A Bayesian fit is the stated model's posterior, so only the likelihood's intervals are mended."""
        is_open = self.spec.draws > 0 and self.spec.intervals != "conventional" and not self.spec.is_bayes
        return is_open and self.spread is not None and self.spread.p_value < CLEAR

    def variance(self, draws: Draws, level: str, position: Floats) -> Floats:
        """Of a level's effects, at a position or in a direction."""
        z = position[self.cells.levels[level]]
        return np.asarray(np.maximum(draws.covariances[list(self.cells.levels).index(level)] @ z @ z, 0))

    def other_variance(self, draws: Draws, position: Floats) -> Floats:
        """Of the contexts and people together."""
        return sum(
            (self.variance(draws, level, position) for level in list(self.cells.levels)[1:]), np.zeros(len(draws))
        )

    @cached_property
    def prior(self) -> Prior:
        return Prior(self, self.mle, for_model(self.spec.priors, self.name), self.alternative)

    def rng(self, purpose: str) -> np.random.Generator:
        """Each use of chance has its own stream, so that no result depends on what was asked for before it."""
        return np.random.Generator(np.random.SFC64([self.spec.seed, zlib.crc32(f"{self.name} {purpose}".encode())]))

    @cached_property
    def log_likelihood(self) -> float:
        return self.with_constants(self.fit.optimum.point.value)

    def with_constants(self, value: float) -> float:
        """A restricted likelihood depends on the coding, and is given for the reported one."""
        observations = self.cells.observations
        integrated = len(self.reported[1]) if self.restricted else 0
        if isinstance(observations, CrossProducts):
            value -= (observations.rows - integrated) * math.log(self.cells.response.scale)
        return value + (float(np.linalg.slogdet(self.reported[1])[1]) if integrated else 0.0)

    @property
    def n_parameters(self) -> int:
        design = self.design
        return design.n_theta + design.n_dense - design.n_random + isinstance(self.cells.observations, CrossProducts)

    @cached_property
    def _standard(self) -> tuple[Draws | None, Checks | None]:
        """The draws, on the engine's scale. If they are slow to make, a companion's are made on another core."""
        levels = sum(term.levels for term in self.cells.layout.terms)
        size = levels if isinstance(self.cells.observations, CrossProducts) else len(self.cells.stratum)
        other = next((model for model in self.companions if "_standard" not in vars(model)), None)
        if other is None or size * self.n_draws < SLOW or self.spec.intervals == "conventional" or not has_spare_core():
            return self._draw()
        own, theirs = together(self._draw, other._draw)
        if theirs:
            vars(other)["_standard"] = theirs
        return own

    def _draw(self) -> tuple[Draws | None, Checks | None]:
        if not self.spec.draws:
            return None, None
        if self.spec.intervals == "conventional":
            baseline = self.cells.axes.baseline[self.cells.axes.of_stratum]
            return conventional(self.fit, baseline, self.n_draws, self.spec.level, self.rng("draws")), None
        if self.cells.deflated:
            return self._deflated._draw()
        draws, checks = posterior(self.mle, self._drawn_from, self.prior.priors, self.n_draws, self.rng("draws"))
        largest = max(np.median(covariance[:, 0, 0]) for covariance in draws.covariances)
        if largest > LARGEST_SD**2 and not self.cells.response.has_residual:
            raise MaihdaError(
                f"The {self.name} model's draws ran off to a standard deviation above {LARGEST_SD:g} on the link's "
                "scale: the groups all but determine the outcome. Check it for extreme values, or merge categories."
            )
        if self.cells.allowance:
            draws = draws.disturbed(*self._design_errors, self.cells.allowance.freedom, self.rng("design"))
        return draws, checks

    @cached_property
    def _deflated(self) -> "Model":
        """The same model with the weights that the intervals use."""
        cells = self.cells.deflated
        assert cells is not None
        return replace(self, cells=cells, mle=find_mle(self.name, self.spec, cells, self.effects, self.pooled))

    @cached_property
    def _design_errors(self) -> tuple[Floats, Floats, Floats]:
        """The design's independent errors in the coefficients, in the means that these give, and in the rest."""
        allowance, features = self.cells.allowance, self.design.flat_features[sum(self.design.pooled) :]
        assert allowance is not None
        coefficients = np.linalg.solve(features @ features.T, features @ allowance.strata.T).T
        fitted, shape = coefficients @ features, (-1, *self.design.features.shape[1:])
        rest = allowance.strata - fitted
        return np.hstack([coefficients, allowance.covariates]), fitted.reshape(shape), rest.reshape(shape)

    @property
    def _residuals(self) -> Floats:
        """Of a Gaussian outcome, on the engine's scale."""
        response = self.cells.response
        assert isinstance(response, Continuous)
        return np.asarray(response.standard() - self.mle.predictor())

    @property
    def _drawn_from(self) -> Observations:
        cells = self.cells
        if not self.allows_for_spread:
            return cells.observations
        assert isinstance(cells.response, Continuous) and isinstance(cells.observations, CrossProducts)
        counted = cells.response.counted(None)
        outcome = Gaussian(
            cells.response.standard(), (1 if counted is None else counted) / self.spread_ratios[cells.stratum]
        )
        return replace(CrossProducts.of(cells.layout, outcome), rows=cells.observations.rows)

    def _pruned(self, pooled: DimensionTerms) -> Fit:
        """Pooled interactions count only if one of them is clear, and then not those without any evidence.

        Left to maximum likelihood, a third of the terms that do not exist would count, and under additivity the
        estimates' errors would be 30% larger than the adjusted model's.
        """
        terms = enumerate(pooled.terms, len(self.cells.levels))
        evidence = {index: self.mle.evidence(index) for index, term in terms if len(term) > 1}
        is_clear = any(value > special.ndtri(GATE / len(evidence)) ** 2 for value in evidence.values())
        return self.mle.without([index for index, value in evidence.items() if not is_clear or value < KEPT_ABOVE])

    def _in_units(self, draws: Draws) -> Draws:
        return draws.rescaled(self.cells.response.centre, self.cells.response.scale)
