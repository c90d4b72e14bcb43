"""A model's priors: the defaults, widened where the data need it, and whatever the user stated."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from maihda.engine.estimate import Fit
from maihda.engine.gaussian import CrossProducts
from maihda.inference.approximation import Approximation
from maihda.inference.prior_densities import Priors, SdPrior, fitting_sd
from maihda.model.design.coding import Coding
from maihda.model.priors.stated import Terms, informed

INTERCEPT_SD = 10.0  # on the link's scale
LARGE_EFFECTS = 2.0  # the length of a term's coefficients, beyond which a prior SD of one would pull them in
WEAK_SD = 5.0
INFINITE_ERROR = 30.0  # a standard error, on the link's scale, that only an estimate on its way to infinity has


class Alternative(NamedTuple):
    """Default priors of another width or shape."""

    sd: SdPrior = SdPrior()
    coefficient_sd: float = 1.0


@dataclass(frozen=True)
class Prior:
    """The priors of one model, on the engine's scale. A Gaussian model's coefficients have flat ones by default."""

    coding: Coding
    mle: Fit
    stated: dict[str, object]
    alternative: Alternative

    @cached_property
    def priors(self) -> Priors:
        size = self.mle.design.of_shape.start - self.mle.design.n_random
        observations = self.coding.cells.observations
        precision, pull = np.zeros((size, size)), np.zeros(size)
        if not isinstance(observations, CrossProducts):
            sds = np.full(size, self.alternative.coefficient_sd)
            sds[0] = INTERCEPT_SD
            for place, sd in self.widened.values():
                sds[place] *= sd
            precision = np.diag(sds**-2)
            pull[0] = observations.start()[0] / INTERCEPT_SD**2
        priors = Priors(precision, pull, other_sds=self.alternative.sd)
        return informed(priors, self.stated, self.terms) if self.stated else priors

    @cached_property
    def widened(self) -> dict[str, tuple[slice, float]]:
        """The terms whose effects are too large for the default prior, which would pull them in, and their prior SD."""
        family, place = self.coding.cells.observations, self.mle.design.of_coefficients
        if isinstance(family, CrossProducts):
            return {}
        estimates = self.mle.solution.effects.dense[0, place]
        large = {
            name: block for name, block in self.coding.blocks.items() if math.hypot(*estimates[block]) > LARGE_EFFECTS
        }
        if not large:
            return {}
        if self.mle.optimum.converged and self.mle.covariance.diagonal()[: len(estimates)].max() < INFINITE_ERROR**2:
            covariance = self.mle.covariance
        else:  # the likelihood has no finite maximum, but a very weak prior shows how large the effects must be
            theta = np.clip(self.mle.theta, -1, 1)
            weak = Priors(np.eye(len(estimates)) / WEAK_SD**2, np.zeros(len(estimates)))
            stand_in = Approximation(self.mle.design, family, weak, theta, family.start()[1]).surrogate()
            factor, mean = stand_in.solve(theta[None], np.ones(1))
            estimates = factor.colour(mean).dense[0, place]
            covariance = factor.root[0, :, place].T @ factor.root[0, :, place]
        sds = {name: fitting_sd(estimates[block], covariance[block, block]) for name, block in large.items()}
        return {name: (large[name], sd) for name, sd in sds.items() if sd > 1}

    @cached_property
    def terms(self) -> Terms:
        """The names that a stated prior may have, with what turns the engine's parameters into the user's."""
        (names, matrix), response, axes = self.coding.reported, self.coding.cells.response, self.coding.cells.axes
        coefficients = {
            name.term: (row * response.scale, row[0] * response.centre) for name, row in zip(names, matrix, strict=True)
        }
        if response.has_thresholds:
            del coefficients["intercept"]
        sds: dict[str, tuple[tuple[int, int] | None, float]] = (
            {"residual": (None, response.scale)} if response.has_residual else {}
        )
        for term, (level, entries) in enumerate(self.coding.cells.levels.items()):
            sds[level] = (term, 0), response.scale
            for column, entry in enumerate(entries):
                if entry and np.count_nonzero(axes.report[entry]) == 1:
                    sds[f"{level}:{axes.names[entry]}"] = (
                        (term, column),
                        response.scale * abs(axes.report[entry, entry]),
                    )
        return Terms(coefficients, sds)
