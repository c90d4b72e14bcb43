"""The tables of summary measures, variances and shares."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.analysis.growth import over_time
from maihda.analysis.intervals import variance_measure
from maihda.analysis.variance import vpc_pcv
from maihda.analysis.variance.auc import auc
from maihda.arrays import Floats
from maihda.inference.draws import Draws
from maihda.model.model import Model
from maihda.model.pair import Pair

MEDIAN_RATIOS = {"odds": "mor", "rate": "mrr"}


def measures(pair: Pair) -> pl.DataFrame:
    response, baseline = pair.cells.response, pair.cells.axes.baseline
    rows = [("vpc", model.name, vpc_pcv.share(model, baseline)) for model in pair.models]
    rows.append(("pcv", "adjusted", vpc_pcv.pcv(pair, baseline)))
    if response.has_outcome_share:
        rows += [("vpc_outcome", model.name, vpc_pcv.outcome_vpc(model, baseline)) for model in pair.models]
    if response.has_cases:
        rows += [("auc", model.name, auc(model)) for model in pair.models]
        rows.append(("auc_fixed", "adjusted", auc(pair.adjusted, with_strata=False)))
    if ratio := response.link.ratio:
        rows += [(MEDIAN_RATIOS[ratio], model.name, vpc_pcv.median_ratio(model, baseline)) for model in pair.models]
    for name, parameter in response.parameters().items():
        rows += [(name, model.name, _parameter(model, parameter)) for model in pair.models]
    keys = dict.fromkeys(("measure", "model", "term"), pl.String)
    return tables.from_rows(keys, [*((name, model, None, values) for name, model, values in rows), *_of_slopes(pair)])


def _of_slopes(pair: Pair) -> Iterator[tuple[str, str, str | None, Floats]]:
    axes = pair.cells.axes
    if axes.time:
        yield "vpc_intercept", "null", None, vpc_pcv.trajectory_vpc(pair.null, axes.baseline)
    for term, direction in axes.directions().items():
        is_time = axes.time is not None and term == axes.time.name
        if is_time:
            yield "vpc_slope", "null", term, vpc_pcv.trajectory_vpc(pair.null, direction)
            yield "yardstick", "null", term, np.array([over_time.mean_yardstick(pair.null), np.nan, np.nan])
        is_identified = not is_time or all(map(over_time.slope_is_identified, pair.models))
        yield "pcv_slope", "adjusted", term, vpc_pcv.pcv(pair, direction) if is_identified else np.full(3, np.nan)
        for model in pair.models:
            yield "slope_variance", model.name, term, vpc_pcv.variance(model, direction)


def shares(pair: Pair) -> pl.DataFrame:
    levels, baseline = [*pair.cells.levels, "residual"], pair.cells.axes.baseline
    rows = [(model.name, level, vpc_pcv.share(model, baseline, level)) for model in pair.models for level in levels]
    return tables.from_rows({"model": pl.String, "level": pl.String}, rows)


def variances(pair: Pair, only: Model | None = None) -> pl.DataFrame:
    rows = [(model.name, *row) for model in ([only] if only else pair.models) for row in variances_of(model)]
    return tables.from_rows({"model": pl.String, "level": pl.String, "term": pl.String}, rows)


def variances_of(model: Model) -> Iterator[tuple[str, str, Floats]]:
    axes = model.cells.axes
    for term, (level, entries) in enumerate(model.cells.levels.items()):
        for index, entry in enumerate(entries):
            yield level, axes.names[entry], vpc_pcv.variance(model, axes.report[entry], level)
            for other in entries[index + 1 :]:
                left, right = axes.report[entry, entries], axes.report[other, entries]
                yield level, f"{axes.names[entry]}:{axes.names[other]}", _covariance(model, term, left, right)
    if model.cells.response.has_residual:
        yield "residual", "intercept", variance_measure(model, lambda draws: draws.residual)


def _covariance(model: Model, term: int, left: Floats, right: Floats) -> Floats:
    return variance_measure(model, lambda draws: draws.covariances[term] @ left @ right)


def _parameter(model: Model, parameter: Callable[[Draws], Floats]) -> Floats:
    interval = variance_measure(model, parameter)
    return interval if model.source.is_joint else interval * [1, np.nan, np.nan]
