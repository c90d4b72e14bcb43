"""Checks of the adjusted model's assumptions, each with advice.

Most compare the data with replicas drawn from the fitted model, so they need no large-sample theory.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from maihda.analysis.checks.pointwise import Observed, predictors
from maihda.arrays import Floats, Ints
from maihda.inference.draws import Draws
from maihda.model.model import Model
from maihda.model.uncertainty.unequal_spread import CLEAR

REPLICAS = 400
MOST_OBSERVATIONS = 20_000
BATCH = 20  # replicas at a time
SIZE = 0.02  # of each check, since there are several


class Check(NamedTuple):
    check: str
    statistic: str
    observed: float
    expected: float | None
    p_value: float
    advice: str  # if it fails


@dataclass(frozen=True)
class _Batch:
    """(observations, replicas) for some draws."""

    model: Model
    draws: Draws
    size: Floats
    eta: Floats

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        mean, variance = self.model.cells.response.moments(self.size, self.eta, self.draws)
        return mean, np.maximum(variance, 1e-300)

    def standardised(self, y: Floats) -> Floats:
        return np.asarray((y - self.moments[0]) / np.sqrt(self.moments[1]))


class _Discrepancy(NamedTuple):
    check: str
    statistic: str
    of: Callable[[_Batch, Floats], Floats]
    two_sided: bool
    advice: str


def diagnostics(model: Model) -> pl.DataFrame:
    if model.spec.intervals != "posterior" or model.spec.draws < REPLICAS:
        model = replace(model, spec=replace(model.spec, intervals="posterior", draws=REPLICAS))
    checks = [_normality(model), *_spread(model), *_replicated(model)]
    table = pl.DataFrame(checks, schema=list(Check._fields), orient="row").cast({"expected": pl.Float64})
    flagged = pl.col("p_value") < SIZE
    advice = pl.when(flagged).then("advice").otherwise(pl.lit("No sign of a problem."))
    return table.select(pl.exclude("advice"), flagged=flagged, advice=advice)


def _normality(model: Model) -> Check:
    """Under the model, each draw of the strata's effects is itself a normal sample."""
    assert model.draws is not None
    effects = model.draws.strata[0, :MOST_OBSERVATIONS, :REPLICAS].T.astype(float)
    scores = special.ndtri((np.arange(effects.shape[1]) + 0.625) / (effects.shape[1] + 0.25))

    def straightness(values: Floats) -> Floats:
        return np.asarray(np.sort(values) @ scores / (values.std(axis=1) * np.sqrt(len(scores) * (scores @ scores))))

    observed, expected = straightness(effects), straightness(model.rng("normality").standard_normal(effects.shape))
    advice = (
        "A few strata depart much further from the additive pattern than the rest, so their estimates are shrunk too "
        "far. Look at depth() and the structured model, or add their interaction to `effects`."
    )
    p_value = float((np.sort(expected).searchsorted(observed).mean() + 1) / (len(expected) + 1))
    return Check(
        "normal stratum effects", "correlation with normal scores", observed.mean(), expected.mean(), p_value, advice
    )


def _spread(model: Model) -> Iterator[Check]:
    if model.spread is None:
        return
    low, high = np.sqrt(np.quantile(model.spread.ratios, [0.05, 0.95]))
    is_mended = model.spread.p_value < CLEAR and not model.spec.is_bayes
    advice = "The outcome is more spread out in some strata than in others. " + (
        "The default intervals allow for that; the estimates, the VPC and the tests use one average spread."
        if is_mended
        else "These intervals assume one spread, so they are too narrow for the more varied strata."
    )
    yield Check(
        "equal spread", "SD of the more varied strata over the less", high / low, 1.0, model.spread.p_value, advice
    )


def _replicated(model: Model) -> Iterator[Check]:
    response, rng, observed = model.cells.response, model.rng("replicas"), Observed.of(model.cells)
    copies = rng.binomial(observed.count.astype(np.int64), min(MOST_OBSERVATIONS / observed.count.sum(), 1))
    observed = observed.take(np.repeat(np.arange(len(observed)), copies))
    discrepancies, results = list(_discrepancies(model, observed)), []
    for start in range(0, min(REPLICAS, len(model.draws_with_all_effects)), BATCH):
        draws = model.draws_with_all_effects.take(slice(start, start + BATCH))
        batch = _Batch(model, draws, observed.size[:, None], predictors(model, draws, observed.cell))
        replica = response.simulate(batch.size, batch.eta, draws, rng)
        real = np.broadcast_to(observed.y[:, None], replica.shape)
        results.append([[each.of(batch, y) for y in (real, replica)] for each in discrepancies])
    for each, (real, replica) in zip(discrepancies, np.concatenate(results, axis=2), strict=True):
        above = ((replica > real).sum() + (replica == real).sum() / 2 + 0.5) / (len(real) + 1)
        p_value = 2 * min(above, 1 - above) if each.two_sided else above
        yield Check(each.check, each.statistic, real.mean(), replica.mean(), p_value, each.advice)


def _discrepancies(model: Model, observed: Observed) -> Iterator[_Discrepancy]:
    cells, response = model.cells, model.cells.response
    stratum = cells.stratum[observed.cell]

    def by_stratum(batch: _Batch, y: Floats) -> Floats:
        variance = _totals(stratum, batch.moments[1])
        squares = _totals(stratum, y - batch.moments[0]) ** 2
        return np.asarray((squares / np.maximum(variance, 1e-300)).sum(axis=0) / (variance > 0).sum(axis=0))

    def groupings() -> list[Ints]:
        """The observations grouped by each dimension, and by the quartiles of each covariate."""
        columns = cells.layout.covariates[:10, observed.cell]
        quartiles = [np.searchsorted(np.unique(np.quantile(column, [0.25, 0.5, 0.75])), column) for column in columns]
        return [*(dimension.codes[stratum] for dimension in cells.sample.dimensions), *quartiles]

    yield _Discrepancy(
        "posterior predictive check",
        "mean squared standardised residual of the strata",
        by_stratum,
        False,
        "The strata's observed means lie further from the model than those of data simulated from it. Look for "
        "clustering that belongs in `context`, and at the other checks.",
    )
    own: dict[str, tuple[str, Callable[[_Batch, Floats], Floats], bool]] = {  # for the families to choose from
        "symmetric residuals": ("skewness", partial(_moment, 3), True),
        "overdispersion": ("mean squared Pearson residual", partial(_moment, 2), False),
        "excess zeros": ("share of zeros", lambda _, y: (y == 0).mean(axis=0), False),
        "proportional odds": ("largest standardised χ²", partial(_misfit, cache(groupings)), False),
    }
    for check, advice in response.checks(observed.size).items():
        yield _Discrepancy(check, *own[check], advice)


def _moment(power: int, batch: _Batch, y: Floats) -> Floats:
    return np.asarray((batch.standardised(y) ** power).mean(axis=0))


def _misfit(groupings: Callable[[], list[Ints]], batch: _Batch, y: Floats) -> Floats:
    """The misfit of the worst table of a grouping by the outcome's categories."""
    response = batch.model.cells.response
    chances = -np.diff([*response.above(response.link.inverse, batch.eta, batch.draws)], axis=0, prepend=1, append=0)
    worst = np.full(y.shape[1], -np.inf)
    for groups in groupings():
        counts = np.array(
            [[_totals(groups, values) for values in (y == code, chance)] for code, chance in enumerate(chances)]
        )
        freedom = max(counts.shape[2] * (len(chances) - 1), 1)
        statistic = ((counts[:, 0] - counts[:, 1]) ** 2 / (counts[:, 1] + 1e-9)).sum(axis=(0, 1))
        worst = np.maximum(worst, (statistic - freedom) / np.sqrt(2 * freedom))
    return worst


def _totals(groups: Ints, values: Floats) -> Floats:
    return np.array([np.bincount(groups, column) for column in values.T]).T
