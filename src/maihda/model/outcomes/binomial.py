"""Cases and non-cases, one to a row or out of trials."""

import numpy as np
from scipy import special

from maihda.arrays import Floats, Ints
from maihda.engine import families
from maihda.engine.estimate import Observations
from maihda.engine.layout import Layout
from maihda.engine.links import Latent
from maihda.inference.draws import Draws
from maihda.model.outcomes.response import Response, Variation, total


class Cases(Response):
    unit = "probability"
    bounds = 0, 1
    has_cases = has_outcome_share = True
    outcome_share_draws = 2000

    def observations(self, layout: Layout, cell: Ints | None, example: Ints | slice) -> Observations:
        assert isinstance(self.link, Latent)
        cases, trials, constant = self.outcome.values, self.outcome.trials, 0.0
        if trials is not None:
            constant = -total(self.counted(np.log1p(trials) + special.betaln(cases + 1, trials - cases + 1)))
        return families.Binomial(self.link, *self._means(cell, trials), constant=constant)

    def outcome_share(self, variation: Variation) -> Floats:
        chances, weights = variation.stratum_means()
        mean = weights @ chances
        return np.asarray(weights @ (chances - mean) ** 2 / (mean * (1 - mean) + 1e-300))

    def ends(self) -> dict[str, Floats]:
        return {"has no events": self.outcome.values, "has only events": self.outcome.size - self.outcome.values}

    def checks(self, size: Floats) -> dict[str, str]:
        return self._overdispersion() if size.max() > 1 else {}

    def simple_limits(self, mean: Floats, base: Floats, squares: Floats, n: Floats, level: float) -> Floats:
        """Wilson's interval."""
        pull = special.ndtri((1 + level) / 2) ** 2 / n
        centre, half = mean + pull / 2, np.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
        return np.array(
            [np.minimum((centre - half) / (1 + pull), mean), np.maximum((centre + half) / (1 + pull), mean)]
        ).clip(0, 1)

    def log_density(self, y: Floats, size: Floats, eta: Floats, draws: Draws) -> Floats:
        """It lacks the binomial coefficient, so that it is the same for cases out of trials as for their people."""
        assert isinstance(self.link, Latent)
        return size * self.link.bernoulli(y / size, eta, 0)[0]

    def moments(self, size: Floats, eta: Floats, draws: Draws) -> tuple[Floats, Floats]:
        chance = self.link.inverse(eta)
        return size * chance, size * chance * (1 - chance)

    def simulate(self, size: Floats, eta: Floats, draws: Draws, rng: np.random.Generator) -> Floats:
        return rng.binomial(size.astype(np.int64), self.link.inverse(eta))
