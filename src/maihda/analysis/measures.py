"""The table of summary measures, and that of the variances."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from maihda.analysis import partition, tables
from maihda.analysis.discrimination import auc
from maihda.analysis.intervals import measure
from maihda.arrays import Floats
from maihda.model.model import Model
from maihda.model.outcomes import Continuous, OverdispersedCount
from maihda.model.pair import Pair

MEDIAN_RATIOS = {"odds": "mor", "rate": "mrr"}


def measures(pair: Pair) -> pl.DataFrame:
    response = pair.cells.response
    rows = [("vpc", model.name, partition.vpc(model)) for model in pair.models]
    rows.append(("pcv", "adjusted", partition.pcv(pair)))
    if response.has_cases or response.has_counts:
        rows += [("vpc_outcome", model.name, partition.outcome_vpc(model)) for model in pair.models]
    if response.has_cases:
        rows += [("auc", model.name, auc(model)) for model in pair.models]
        rows.append(("auc_fixed", "adjusted", auc(pair.adjusted, with_strata=False)))
    if response.link.ratio:
        rows += [
            (MEDIAN_RATIOS[response.link.ratio], model.name, partition.median_ratio(model)) for model in pair.models
        ]
    if isinstance(response, OverdispersedCount):
        rows += [("theta", model.name, _theta(model, response)) for model in pair.models]
    return tables.from_rows({"measure": pl.String, "model": pl.String}, rows)


def variances(pair: Pair) -> pl.DataFrame:
    rows = [(model.name, *row) for model in pair.models for row in _variances(model)]
    return tables.from_rows({"model": pl.String, "level": pl.String, "term": pl.String}, rows)


def _variances(model: Model) -> Iterator[tuple[str, str, Floats]]:
    yield "stratum", "intercept", partition.reaching(model, 0, measure(model, partition.stratum_variance))
    response = model.cells.response
    if isinstance(response, Continuous):
        yield "residual", "intercept", measure(model, lambda draws: draws.residual)


def _theta(model: Model, response: OverdispersedCount) -> Floats:
    """θ, in the negative binomial variance μ + μ²/θ."""
    interval = measure(model, lambda draws: 1 / response.dispersion(draws))
    return interval if model.spec.intervals == "posterior" else interval * [1, np.nan, np.nan]
