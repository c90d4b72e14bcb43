"""Measurements, as they are or on their logarithm."""

import numpy as np

from maihda.arrays import Floats, Ints, product
from maihda.data.sample import Sample
from maihda.engine import families
from maihda.engine.estimate import Observations
from maihda.engine.gaussian import CrossProducts
from maihda.engine.layout import Layout
from maihda.engine.links import Log
from maihda.inference.draws import Draws
from maihda.model.outcomes.response import Response, Variation, total
from maihda.model.survey.weight_scaling import Weights


class Continuous(Response):
    unit = "mean"
    collapses = False
    has_residual = True

    def observations(self, layout: Layout, cell: Ints | None, example: Ints | slice) -> Observations:
        # Without the sampling weights: a huge one would shrink the scale, and with it the priors and the intervals.
        values, frequency = self.outcome.values, self.sample.frequency
        rows = len(values) if frequency is None else frequency.sum()
        self.centre = total(product(values, frequency)) / rows
        centred = values - self.centre
        self.scale = float(np.sqrt(centred @ product(centred, frequency) / (rows - 1)))  # type: ignore[operator]
        centred *= 1 / self.scale
        return CrossProducts.of(layout, families.Gaussian(centred, self.counted(None)))

    def standard(self) -> Floats:
        return (self.outcome.values - self.centre) / self.scale

    def row_scores(self, layout: Layout, eta: Floats, shape: Floats) -> Floats:
        return np.asarray(self.counted(self.standard() - eta))

    def level_one(self, variation: Variation) -> Floats:
        return variation.draws.residual

    def checks(self, size: Floats) -> dict[str, str]:
        return {
            "symmetric residuals": "The residuals are skewed. Means are still estimated well in large strata; in small "
            "ones intervals may be lopsided. Consider analysing the outcome's logarithm, or a count or ordinal family."
        }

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
