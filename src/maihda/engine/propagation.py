"""The likelihood by expectation propagation (Hall, Johnstone, Ormerod, Wand and Yu 2020).

Laplace's approximation looks at the random effects' mode alone, and understates their variance when each has only a
few binary outcomes. This one matches their mean and variance instead, at a few times the cost.
"""

from dataclasses import replace

import numpy as np

from maihda.arrays import Floats
from maihda.engine.laplace import Conditional, LaplaceLikelihood
from maihda.engine.sensitivity import sensitivity
from maihda.engine.sites import Sites

_ROUNDS = 100  # many times what a fit that settles needs
_SETTLED = 1e-11  # the mean squared change of the sites below which the gradient is smooth enough to climb
_LIGHT = 1e-3  # added to each site's weight, so that the change of an almost empty one does not dominate
_PROGRESS = 0.7  # a round that leaves more of the change than this may be oscillating,
_DAMPING = 0.8  # so later rounds take this share of their step,
_MOST_DAMPED = 0.4  # down to this


class PropagationLikelihood(LaplaceLikelihood):
    """The parameters are Laplace's. Each evaluation starts from the sites that the last one settled on."""

    approximation = "expectation propagation"
    noise = 1e-2  # each cell's integral is numerical, so the value follows the gradient only this closely
    sites: Sites | None = None

    def conditional(self, theta: Floats, offset: Floats, shape: Floats) -> Conditional:
        if self.sites is None:
            super().conditional(theta, offset, shape)
            self.sites = Sites.at(self.family, self.eta, shape)
        sites = replace(self.sites, shape=shape, score=self.sites.slope(self.sites.eta, shape))
        damping, before = 1.0, np.inf
        for _ in range(_ROUNDS):
            factor, effects, mean = self.solve(theta, sites, offset)
            found = sensitivity(factor, self.integrated, covariances=True)
            assert found.covariance is not None
            variance, residuals = self.design.layout.variance(found.covariance), sites.slope(mean, shape)
            matched, evidence = sites.propagate(
                self.family, mean, variance, shape, damping, self.design.layout.leaf.power
            )
            scale = matched.weight + _LIGHT
            of_slopes = (matched.slope(mean, shape) - residuals) ** 2 / scale
            change = float(np.mean(of_slopes + ((matched.weight - sites.weight) / scale) ** 2)) / damping**2
            sites = matched
            if change < _SETTLED:
                break
            if not change < _PROGRESS * before:
                damping = max(_DAMPING * damping, _MOST_DAMPED)
            before = change
        else:
            raise np.linalg.LinAlgError("Expectation propagation did not settle.")
        self.sites = sites
        value = evidence + self.family.normaliser(shape)[0] - residuals @ (mean - offset) / 2 + self.log_volume(factor)
        return Conditional(factor, effects, float(value), residuals, sites.shape_score, found, None)
