"""Inequality over time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.analysis.strata.predictor import Predictor, Targets, summarised
from maihda.analysis.variance import vpc_pcv
from maihda.analysis.variance.boundary import p_value
from maihda.arrays import Floats
from maihda.data.cleaning.times import label, to_numbers, to_series
from maihda.data.sample import Time
from maihda.errors import MaihdaError
from maihda.model.design.cells import Cells
from maihda.model.imputed import pooled_statistic
from maihda.model.model import Model
from maihda.model.pair import Pair, refit

MOST_OBSERVED_TIMES = 12
EVEN_TIMES = 11
# The yardstick as a share of the variance of the strata's slopes, from which the slope PCV is too low, or unsupported.
YARDSTICK_BIASES, YARDSTICK_SWAMPS = 1 / 3, 0.7
FARTHEST = 5  # spans of the data, beyond their ends


def over_time(pair: Pair, times: object) -> pl.DataFrame:
    time, values = _times(pair.cells, times)
    rows = [(value, *row) for value in values for row in partition_at(pair, pair.cells.axes.at(time.name, value))]
    table = tables.from_rows({"time": pl.Float64, "measure": pl.String, "model": pl.String}, rows)
    return table.with_columns(time=to_series(table["time"].to_numpy(), time))


def partition_at(pair: Pair, position: Floats) -> Iterator[tuple[str, str, Floats]]:
    yield from (("vpc", model.name, vpc_pcv.share(model, position)) for model in pair.models)
    yield "pcv", "adjusted", vpc_pcv.pcv(pair, position)
    yield from (("variance", model.name, vpc_pcv.variance(model, position)) for model in pair.models)


def trajectories(model: Model, times: object, scale: str) -> pl.DataFrame:
    cells, observed = model.cells, Targets.observed(model)
    time, values = _times(cells, times)
    parts = [
        summarised(model, Predictor.estimate, observed.at(cells.axes.at(time.name, value)), scale) for value in values
    ]
    return tables.table(
        tables.labels(cells.sample, [np.repeat(codes, len(values)) for codes in observed.codes])
        | {"n": np.repeat(cells.sizes, len(values)), "time": to_series(np.tile(values, len(observed)), time)}
        | tables.interval(np.stack(parts, axis=2).reshape(3, -1))
    )


def structures(pair: Pair) -> pl.DataFrame:
    """The null model with and without the strata's slopes on time. Both have the same fixed effects."""
    _time(pair.cells)
    spec = (
        replace(pair.spec, method=None, priors={}) if pair.spec.is_bayes else pair.spec
    )  # the test is the likelihood's
    sloped, level = (
        pair.null if (variant := replace(spec, stratum_slope=choice)) == pair.spec else refit(pair, pair.null, variant)
        for choice in (True, False)
    )
    fewer = sloped.n_parameters - level.n_parameters
    values, parameters = np.array([[model.log_likelihood, model.n_parameters] for model in (sloped, level)]).T
    gains = [
        2 * (more.log_likelihood - less.log_likelihood) for more, less in zip(sloped.copies, level.copies, strict=True)
    ]
    return tables.table(
        {
            "structure": ["intercept and slope", "intercept only"],
            "log_likelihood": values,
            "parameters": parameters.astype(np.int64),
            "aic": 2 * (parameters - values) * (1 if pair.cells.has_likelihood else np.nan),
            "p_value": np.array([np.nan, p_value(pooled_statistic(np.array(gains), fewer), fewer - 1, fewer)]),
        }
    )


def yardstick(model: Model) -> pl.DataFrame:
    columns = {"n": model.cells.sizes, "sampling_variance": _sampling_variances(model)}
    return tables.table(tables.labels(model.cells.sample) | columns)


def mean_yardstick(model: Model) -> float:
    variances = _sampling_variances(model)
    return float(np.nanmean(variances)) if np.isfinite(variances).any() else np.nan


def _sampling_variances(model: Model) -> Floats:
    """The variance of each stratum's slope at the baseline, from its own people alone. NaN if they cannot give one."""
    time, axes = _time(model.cells), model.cells.axes
    if not axes.stratum_slope:
        raise MaihdaError("With stratum_slope=False the strata have no slopes to measure.")
    direction = axes.directions()[time.name][axes.of_stratum]
    values, vectors = np.linalg.eigh(np.moveaxis(model.fit.information[0], -1, 0))
    total = ((direction @ vectors) ** 2 / values).sum(axis=1) * model.point.residual[0]
    noise = total - direction @ model.point.covariances[0][0] @ direction
    return np.where(values[:, 0] > 1e-9 * values[:, -1], noise, np.nan)


def slope_is_identified(model: Model) -> bool:
    """Not if the strata's level and rate of change have a covariance matrix of rank one or less."""
    axes, root = model.cells.axes, model.design.roots(model.fit.theta[None])[0][0]
    level_and_rate = np.array([axes.baseline, axes.directions()[_time(model.cells).name]])[:, axes.of_stratum]
    return bool(np.linalg.matrix_rank(level_and_rate / np.abs(level_and_rate).max(axis=1, keepdims=True) @ root) == 2)


def refuse_distant(values: Floats, time: Time) -> None:
    """Such a time is nearly always in another unit or from another origin."""
    first, last = min(time.values.min(), time.reference), max(time.values.max(), time.reference)
    distant = values[np.maximum(first - values, values - last) > FARTHEST * np.ptp(time.values)]
    if len(distant):
        raise MaihdaError(
            f"{time.name} = {label(distant[0], time)} is far outside the data, which run from "
            f"{label(time.values.min(), time)} to {label(time.values.max(), time)}. Give times as the column has them."
        )


def _time(cells: Cells) -> Time:
    if cells.sample.time is None:
        raise MaihdaError("This is for growth models. Fit one with `person` and `time`.")
    return cells.sample.time


def _times(cells: Cells, asked: object) -> tuple[Time, Floats]:
    time = _time(cells)
    if asked is not None:
        refuse_distant(values := to_numbers(asked, time), time)
        return time, values
    observed = np.unique(time.values)
    if len(observed) <= MOST_OBSERVED_TIMES:
        return time, observed
    return time, to_numbers(to_series(np.linspace(observed[0], observed[-1], EVEN_TIMES), time).to_list(), time)
