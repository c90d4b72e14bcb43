"""Draws from the posterior, which give the default intervals and the whole of a Bayesian fit."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from maihda.engine.estimate import Fit, Observations
from maihda.engine.families import Gaussian
from maihda.engine.gaussian import CrossProducts
from maihda.engine.likelihood import LARGEST_SD
from maihda.engine.optimise import Optimum
from maihda.errors import MaihdaError
from maihda.inference.draws import Draws
from maihda.inference.posterior_sampler import Checks, posterior
from maihda.model.outcomes import Continuous
from maihda.model.uncertainty.source import ModelDraws, Source

if TYPE_CHECKING:
    from maihda.model.model import Model


@dataclass(frozen=True)
class Posterior(Source):
    is_joint: bool = True

    def draw(self, model: "Model") -> ModelDraws:
        draws, checks = self.sample(model)
        return ModelDraws(model.cells.response.in_units(draws), checks)

    def sample(self, model: "Model") -> tuple[Draws, Checks]:
        """The draws on the engine's scale."""
        draws, checks = posterior(model.mle, _observed(model), model.prior.priors, model.n_draws, model.rng("draws"))
        largest = max(np.median(covariance[:, 0, 0]) for covariance in draws.covariances)
        if largest > LARGEST_SD**2 and not model.cells.response.has_residual:
            raise MaihdaError(
                f"The {model.name} model's draws ran off to a standard deviation above {LARGEST_SD:g} on the link's "
                "scale: the groups all but determine the outcome. Check it for extreme values, or merge categories."
            )
        return draws, checks


def with_all_effects(model: "Model", count: int) -> Draws:
    """Posterior draws that hold the effects of contexts and people too, in the outcome's units."""
    draws, _ = posterior(model.mle, _observed(model), model.prior.priors, count, model.rng("whole"), whole=True)
    return model.cells.response.in_units(draws)


def at_centre(model: "Model", draws: Draws, has_converged: bool) -> Fit:
    """The likelihood at the centre of some draws: their median SDs, and their mean correlations and coefficients."""
    response, roots = model.cells.response, []
    draws = draws.rescaled(-response.centre / response.scale, 1 / response.scale)
    for covariance in draws.covariances:
        relative = covariance / draws.residual[:, None, None]
        sd, mean = np.sqrt(np.median(relative.diagonal(0, 1, 2), axis=0)), relative.mean(axis=0)
        roots.append((sd / np.sqrt(mean.diagonal()))[:, None] * np.linalg.cholesky(mean))
    centre = np.concatenate([model.design.theta(roots), draws.coefficients.mean(axis=0), draws.shape.mean(axis=0)])
    likelihood = model.mle.likelihood
    return Fit(likelihood, Optimum(likelihood(centre[: len(model.mle.optimum.point.at)]), 0, has_converged))


def _observed(model: "Model") -> Observations:
    """The outcome as the sampler sees it. Where strata differ in spread, the more varied ones count for less."""
    cells = model.cells
    if not model.allows_for_spread:
        return cells.observations
    assert isinstance(cells.response, Continuous) and isinstance(cells.observations, CrossProducts)
    counted = cells.response.counted(None)
    weights = (1 if counted is None else counted) / model.spread_ratios[cells.stratum]
    outcome = Gaussian(cells.response.standard(), weights)
    return replace(CrossProducts.of(cells.layout, outcome), rows=cells.observations.rows)
