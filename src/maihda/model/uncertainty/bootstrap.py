"""The parametric bootstrap: new strata, contexts, people and outcomes from a fitted model, each fitted again.

It serves the variances and the measures made from them. The strata are redrawn, so their intervals are the posterior's.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from maihda.arrays import Floats
from maihda.data.sample import Sample
from maihda.engine.design import Design
from maihda.errors import MaihdaError
from maihda.inference.draws import Draws
from maihda.model.design.cells import Cells, collapse
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.mle import find_mle, pruned
from maihda.model.uncertainty.posterior import Posterior
from maihda.model.uncertainty.source import Replicates
from maihda.runner import Failure, replicate
from maihda.spec import Spec
from maihda.threads import numerical

if TYPE_CHECKING:
    from maihda.model.model import Model

MOST_REPLICATES = 1000
MOST_ROWS = 5_000_000


@dataclass(frozen=True)
class Bootstrap(Posterior):
    def replicate(self, model: "Model") -> Replicates:
        if model.cells.n_observations > MOST_ROWS and not model.cells.response.has_cases:
            raise MaihdaError(
                f"The bootstrap is limited to {MOST_ROWS:,} rows. Use the default intervals.", keyword="intervals"
            )
        seeds = model.rng("bootstrap").integers(2**62, size=min(model.spec.draws, MOST_REPLICATES)).tolist()
        function = _Replicator(model.spec, model.cells, model.design, model.effects, model.pooled, model.point)
        results = replicate(function, seeds, label=f"Bootstrapping the {model.name} model")
        failures = [result.reason for result in results if isinstance(result, Failure)]
        fits = [result for result in results if not isinstance(result, Failure)]
        if len(fits) < len(failures):
            return Replicates(None, None, failures)
        null, own = (Draws.joined([fit[index] for fit in fits]) for index in (-1, 0))
        return Replicates(own, null, failures)

    def variance_draws(self, model: "Model", most: int | None = None) -> Draws:
        _, own = self.paired_draws(model, model)
        return own

    def paired_draws(self, null: "Model", adjusted: "Model") -> tuple[Draws, Draws]:
        """Both models are fitted to each replicate of the adjusted model."""
        assert adjusted.replicates is not None
        own, of_null, failures = adjusted.replicates
        if own is None or of_null is None:
            raise MaihdaError(
                f"Most bootstrap replicates failed. {failures[0]} Use the default intervals.", keyword="intervals"
            )
        return of_null, own


@dataclass(frozen=True)
class _Replicator:
    """One replicate, with all that a worker needs. It gives the model's estimates, and last the null model's."""

    spec: Spec
    cells: Cells
    design: Design
    effects: DimensionTerms
    pooled: DimensionTerms | None
    point: Draws

    @numerical
    def __call__(self, seed: int) -> list[Draws]:
        rng, layout, point = np.random.default_rng(seed), self.cells.layout, self.point
        terms = [
            rng.multivariate_normal(
                np.zeros(term.width), covariance[0], term.levels, method="eigh", check_valid="ignore"
            ).T[None]
            for term, covariance in zip(layout.terms, point.covariances, strict=False)  # pooled terms follow
        ]
        variances = np.repeat(np.ravel(point.covariances[len(terms) :]), self.design.pooled or 0)
        coefficients = np.hstack([rng.normal(0, np.sqrt(variances))[None], point.coefficients])
        features = len(self.design.features)
        terms[0] = terms[0] + np.tensordot(coefficients[:, :features], self.design.features, 1)
        eta = layout.predictor(terms, coefficients[:, features:])[0]
        cells = collapse(
            _redrawn(self.cells, eta if self.cells.cell is None else eta[self.cells.cell], point, rng), self.spec
        )
        fits = [pruned(find_mle("bootstrap", self.spec, cells, self.effects, self.pooled), cells, self.pooled)]
        if self.effects.terms:
            fits.append(find_mle("bootstrap", self.spec, cells, DimensionTerms(cells.sample.dimensions, ())))
        if not all(fit.optimum.converged for fit in fits):
            raise MaihdaError("The fit did not converge.")
        return [replace(cells.response.in_units(Draws.at(fit)), strata=np.zeros((0, 0, 1)), others=[]) for fit in fits]


def _redrawn(cells: Cells, eta: Floats, point: Draws, rng: np.random.Generator) -> Sample:
    sample, response = cells.sample, cells.response
    if response.has_cases:  # identical rows are as good as so many trials
        sample = replace(sample, frequency=None, outcome=replace(sample.outcome, trials=response.people))
    elif sample.frequency is not None:
        rows = np.repeat(np.arange(len(eta)), sample.frequency.astype(np.intp))
        sample, eta = replace(sample.take(rows), frequency=None), eta[rows]
    outcome = sample.outcome
    size = outcome.size
    values = response.simulate(size[:, None], eta[:, None], point, rng)[:, 0].astype(float)
    if np.ptp(values / size) == 0 or len(outcome.labels) > len(np.unique(values)):
        raise MaihdaError("The simulated outcome lacks some of its values.")
    return replace(sample, outcome=replace(outcome, values=values))
