"""What intervals must allow for when a sample is weighted or clustered.

The design-based variance of the scores is split in two. The part that looks like main effects or covariates becomes
extra error in the coefficients. The rest is each stratum's design effect, which lowers its weight, so that it is not
mistaken for interaction. Few clusters give noisy estimates, so neither part may narrow an interval.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.estimate import Fit
from maihda.inference.draws import Errors
from maihda.model.design.cells import Cells, collapse, unfolded
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.mle import find_mle
from maihda.model.survey.scores import DesignEffects, Scores
from maihda.spec import Spec


@dataclass(frozen=True)
class DesignVariance:
    """It is measured on the adjusted model's residuals, each part when it is first needed, and serves every model."""

    plain: Cells  # with the weights as scaled, but not yet deflated by the design effects
    spec: Spec
    effects: DimensionTerms  # the adjusted model's

    def cells(self, deflated: bool) -> Cells:
        return replace(self._deflated if deflated else self.plain, design_variance=self)

    @cached_property
    def plain_mle(self) -> Fit:
        return find_mle("adjusted", self.spec, self.plain, self.effects)

    @cached_property
    def deflated_mle(self) -> Fit:
        return find_mle("adjusted", self.spec, self._deflated, self.effects)

    @property
    def effective_sizes(self) -> Floats:
        return self._measured.effective_sizes

    @property
    def freedom(self) -> float:
        return self._measured.freedom

    def errors_in(self, design: Design) -> Errors:
        """The design's errors in a model: what its coefficients can take up, and the rest, in its strata's effects."""
        features = design.flat_features[sum(design.pooled) :]
        in_means, in_covariates = np.split(self._errors, [features.shape[1]], axis=1)
        coefficients = np.linalg.solve(features @ features.T, features @ in_means.T).T
        fitted, shape = coefficients @ features, (-1, *design.features.shape[1:])
        rest = (in_means - fitted).reshape(shape)
        return Errors(np.hstack([coefficients, in_covariates]), fitted.reshape(shape), rest, self.freedom)

    @cached_property
    def _measured(self) -> DesignEffects:
        return self._scores(self.plain, self.plain_mle, None).design_effects()

    @cached_property
    def _deflated(self) -> Cells:
        return collapse(self.plain.sample, self.spec, self.plain, self._measured.ratios)

    @cached_property
    def _errors(self) -> Floats:
        return self._scores(self._deflated, self.deflated_mle, self._measured.ratios).errors()

    def _scores(self, cells: Cells, mle: Fit, design_effects: Floats | None) -> Scores:
        if cells.sample.outcome.trials is None or cells.sample.person:
            return Scores(cells, mle)
        people = collapse(unfolded(cells.sample), self.spec, self.plain, design_effects)
        return Scores(people, find_mle("adjusted", self.spec, people, self.effects))
