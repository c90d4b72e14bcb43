"""What every source of draws provides."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from maihda.arrays import Floats
from maihda.inference.draws import Draws
from maihda.inference.posterior_sampler import Checks

if TYPE_CHECKING:
    from maihda.model.model import Model


class ModelDraws(NamedTuple):
    """A model's draws in the outcome's units, and the sampler's checks if there was a sampler."""

    draws: Draws | None = None
    checks: Checks | None = None


class Replicates(NamedTuple):
    """Draws of the variances and coefficients alone, each from a fit to new data."""

    own: Draws | None  # None if most of the fits failed
    null: Draws | None  # the null model's, on the same data
    failures: list[str]  # why each of the other replicates could not be fitted


@dataclass(frozen=True)
class Source:
    """No draws, and so no intervals. A source holds nothing: what it makes is kept by the model."""

    is_joint: bool = False  # whether the parameters are drawn together, so that any function of them has an interval
    gives_estimates: bool = False  # whether an estimate is its draws' centre, not its value at the likelihood's maximum
    tests_zero: bool = False  # whether a variance's interval reaches zero unless a likelihood-ratio test rejects that
    has_t_intervals: bool = False  # whether the coefficients' limits are from their standard errors, not their draws

    def draw(self, model: "Model") -> ModelDraws:
        """Draws of every parameter, and of the strata's effects."""
        return ModelDraws()

    def replicate(self, model: "Model") -> Replicates | None:
        """Fits to new data, if the variances' intervals come from those."""
        return None

    def variance_draws(self, model: "Model", most: int | None = None) -> Draws | None:
        """Draws for a quantity that needs no random effects. A costly quantity may ask for at most so many."""
        return model.draws.take(slice(most)) if model.draws else None

    def paired_draws(self, null: "Model", adjusted: "Model") -> tuple[Draws, Draws] | None:
        """Both models' draws, if a comparison of their variances needs them.

        The adjusted model's alone usually do better, but they know nothing of priors that were stated for the null.
        """
        return (null.draws, adjusted.draws) if adjusted.spec.priors and null.draws and adjusted.draws else None

    def standard_errors(self, model: "Model", matrix: Floats, freedom: Floats) -> tuple[Floats, Floats]:
        """The standard errors and degrees of freedom of `matrix` times the coefficients and shape.

        `freedom` is what a simple random sample would give.
        """
        if design := model.cells.design_variance:
            freedom = np.minimum(freedom, np.rint(design.freedom))
        return np.sqrt(np.vecdot(matrix @ model.covariance, matrix)), freedom
