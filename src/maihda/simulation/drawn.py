"""A design drawn from a fitted analysis."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from maihda.analysis.strata.predictor import Predictor, Targets
from maihda.arrays import Floats, or_ones
from maihda.data.sample import Factor
from maihda.errors import MaihdaError
from maihda.inference.draws import Draws
from maihda.model.model import Model
from maihda.simulation.described import MOST_ROWS
from maihda.simulation.study_design import Replicate, check_dimension_names, check_whole, free_name, labelled


@dataclass(frozen=True, eq=False)
class Drawn:
    """The sample's people, and the adjusted model's coefficients and variances.

    Each replicate draws new interactions, context effects and outcomes. With `rows`, it also draws that many people
    from the sample, with replacement.
    """

    model: Model = field(repr=False)
    point: Draws = field(repr=False)
    rows: int | None = None

    @classmethod
    def of(cls, model: Model, rows: int | None = None) -> Self:
        cells, spec = model.cells, model.spec
        if spec.person or spec.slopes:
            raise MaihdaError("Growth and slope models cannot be simulated. Fit without `person`, `time` and `slopes`.")
        if used := spec.beyond_plain_sample:
            raise MaihdaError(f"A fit with `{used}` cannot be simulated. Fit without it.")
        check_dimension_names(spec.strata)
        most = MOST_ROWS["binomial" if cells.response.has_cases else "gaussian"]
        check_whole("rows", cells.n_observations if rows is None else rows, 2, most)
        return cls(replace(model), model.point, rows)  # a copy, without the draws

    @property
    def data(self) -> pl.DataFrame:
        """The rows that were fitted, with their outcome, its trials or exposure, and their frequency."""
        sample = self.model.cells.sample
        columns = {"outcome": sample.outcome.values, "size": sample.outcome.size, "frequency": sample.repeats}
        return self._people.hstack(
            [pl.Series(free_name(name, self._people.columns), columns[name]) for name in columns]
        )

    def simulate(self, rng: np.random.Generator) -> Replicate:
        cells, point = self.model.cells, self.point
        sample, response, outcome = cells.sample, cells.response, cells.sample.outcome
        own, *contexts = (
            rng.normal(0, np.sqrt(covariance[0, 0, 0]), term.levels)
            for term, covariance in zip(cells.layout.terms, point.covariances, strict=True)
        )
        eta = self._fixed + own[sample.stratum]
        for effects, context in zip(contexts, sample.contexts, strict=True):
            eta += effects[context.codes]

        people = or_ones(response.people, len(eta))
        counts = people.astype(np.int64) if self.rows is None else rng.multinomial(self.rows, people / people.sum())
        rows = np.flatnonzero(counts) if response.has_cases else np.repeat(np.arange(len(eta)), counts)
        base = counts if response.has_cases else outcome.size
        values = response.simulate(base[rows, None], eta[rows, None], point, rng)[:, 0]
        if outcome.labels:
            values = np.array(outcome.scores)[values]
        keywords = self._keywords
        columns = [pl.Series(outcome.name, values)]
        columns += [pl.Series(keywords[name], base[rows]) for name in ("trials", "exposure") if name in keywords]

        predictor, targets = Predictor(self.model, point), Targets.observed(self.model)
        truth = predictor.mean(predictor.expected(targets) + own[:, None], targets)[:, 0]
        known = [pl.Series("truth", truth), pl.Series("interacts", np.abs(own) > 0)]
        strata = pl.DataFrame(
            [*(labelled(factor.codes, factor.labels, factor.name) for factor in sample.dimensions), *known]
        )
        return Replicate(self._people[rows].hstack(columns), keywords, strata)

    @cached_property
    def _fixed(self) -> Floats:
        """Each row's predictor, without any random effect."""
        model, cells, coefficients = self.model, self.model.cells, self.point.coefficients[0]
        eta = (coefficients[: model.n_features] @ model.effects.matrix)[cells.stratum]
        eta += coefficients[model.n_features :] @ cells.layout.covariates
        return np.asarray(eta if cells.cell is None else eta[cells.cell])

    @cached_property
    def _people(self) -> pl.DataFrame:
        sample = self.model.cells.sample
        columns = [labelled(factor.codes[sample.stratum], factor.labels, factor.name) for factor in sample.dimensions]
        columns += [
            labelled(column.codes, column.labels, column.name)
            if isinstance(column, Factor)
            else pl.Series(column.name, column.values)
            for column in sample.covariates
        ]
        contexts = zip(self._keywords["context"], sample.contexts, strict=True)
        return pl.DataFrame(columns + [pl.Series(name, context.codes) for name, context in contexts])

    @cached_property
    def _keywords(self) -> dict[str, Any]:
        spec, sample = self.model.spec, self.model.cells.sample
        kept = ("outcome", "strata", "covariates", "effects", "method", "quadrature", "priors", "intervals", "level")
        keywords = {name: getattr(spec, name) for name in kept} | {
            "family": sample.outcome.family,
            "link": spec.link,
            "order": sample.outcome.scores,
            "categorical": [column.name for column in sample.covariates if isinstance(column, Factor)],
            "context": [free_name(f"context {index}", spec.columns) for index in range(1, len(sample.contexts) + 1)],
        }
        if self.model.cells.response.has_cases:
            return keywords | {"trials": free_name("people", spec.columns)}
        return keywords | ({"exposure": spec.exposure} if spec.exposure else {})
