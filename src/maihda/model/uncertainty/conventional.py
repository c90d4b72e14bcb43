"""The intervals that the literature reports, which ignore the uncertainty of the variances."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from maihda.inference.profile_draws import conventional
from maihda.model.uncertainty.source import ModelDraws, Source

if TYPE_CHECKING:
    from maihda.model.model import Model


@dataclass(frozen=True)
class Conventional(Source):
    """Profile intervals for the variances, t intervals for the coefficients, and the effects' conditional variances."""

    has_t_intervals: bool = True

    def draw(self, model: "Model") -> ModelDraws:
        axes = model.cells.axes
        baseline = axes.baseline[axes.of_stratum]
        draws = conventional(model.fit, baseline, model.n_draws, model.spec.level, model.rng("draws"))
        return ModelDraws(model.cells.response.in_units(draws))
