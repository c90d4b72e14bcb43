"""Ordered categories, as a latent scale cut at thresholds."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from maihda.arrays import Floats, Ints
from maihda.data.sample import Sample
from maihda.engine import families
from maihda.engine.estimate import Observations
from maihda.engine.layout import Layout
from maihda.engine.links import Latent
from maihda.inference.draws import Draws
from maihda.model.design.dimension_terms import Name
from maihda.model.outcomes.response import Curve, Response
from maihda.model.survey.weight_scaling import Weights


class Ordered(Response):
    unit = "expected score"
    has_thresholds = True

    def __init__(self, sample: Sample, weights: Weights) -> None:
        super().__init__(sample, weights)
        self.n_shape = len(self.outcome.labels) - 2

    @property
    def scores(self) -> Floats:
        return np.array(self.outcome.scores, float)[self.outcome.values.astype(np.intp)]

    def keys(self) -> list[Floats]:
        return [self.outcome.values]

    def observations(self, layout: Layout, cell: Ints | None, example: Ints | slice) -> Observations:
        assert isinstance(self.link, Latent)
        _, weight = self._means(cell, None)
        return families.Ordinal(self.link, self.outcome.values[example], weight, categories=len(self.outcome.labels))

    def reported(self, names: list[Name], matrix: Floats, freedom: Floats) -> tuple[list[Name], Floats, Floats]:
        cuts = np.pad(np.eye(self.n_shape), ((1, 0), (len(names), 0))) - matrix[0]
        thresholds = [Name(f"threshold {low}|{high}") for low, high in pairwise(self.outcome.labels)]
        return thresholds + names[1:], np.vstack([cuts, matrix[1:]]), np.r_[np.full(len(cuts), freedom[0]), freedom[1:]]

    def ends(self) -> dict[str, Floats]:
        values = self.outcome.values
        return {"has only the lowest outcome": values, "has only the highest outcome": values.max() - values}

    def checks(self, size: Floats) -> dict[str, str]:
        advice = (
            "Some dimension or covariate does not shift all thresholds alike, so one odds ratio hides a pattern. "
            "Analyse the outcome as binary at each threshold that matters."
        )
        return {"proportional odds": advice} if self.n_shape else {}

    def above(self, curve: Curve, eta: Floats, draws: Draws) -> Iterator[Floats]:
        return (curve(eta - cut) for cut in (0.0, *draws.shape.T))

    def mean(self, curve: Curve, eta: Floats, draws: Draws) -> Floats:
        steps = zip(np.diff(self.outcome.scores), self.above(curve, eta, draws), strict=True)
        return np.asarray(self.outcome.scores[0] + sum(step * chance for step, chance in steps))

    def log_density(self, y: Floats, size: Floats, eta: Floats, draws: Draws) -> Floats:
        assert isinstance(self.link, Latent)
        family = families.Ordinal(self.link, y[:, 0], size[:, 0], categories=len(self.outcome.labels))
        return family.derivatives(eta.T, draws.shape, 0)[0].T

    def moments(self, size: Floats, eta: Floats, draws: Draws) -> tuple[Floats, Floats]:
        """The mean and variance of the category's code."""
        above = np.array([*self.above(self.link.inverse, eta, draws)])
        mean = above.sum(axis=0)
        return mean, np.tensordot(2 * np.arange(len(above)) + 1, above, 1) - mean**2

    def simulate(self, size: Floats, eta: Floats, draws: Draws, rng: np.random.Generator) -> Floats:
        return np.asarray((rng.random(eta.shape) < np.array([*self.above(self.link.inverse, eta, draws)])).sum(axis=0))

    def on_link(self, means: Floats) -> Floats:
        return np.full_like(means, np.nan)
