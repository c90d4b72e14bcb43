"""Predictions for new rows, and for combinations that nobody in the sample has."""

import math
from collections.abc import Mapping

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.analysis.growth.over_time import refuse_distant
from maihda.analysis.strata.predictor import Predictor, Targets, summarised
from maihda.arrays import Floats, Ints, number_groups, number_values
from maihda.data.cleaning.times import to_series
from maihda.data.encode import encode
from maihda.data.sample import Factor, Numeric, Sample, Time
from maihda.errors import MaihdaError, unknown
from maihda.model.model import Model
from maihda.spec import MAX_STRATA

Given = dict[str, Floats | Ints]  # the values or codes of some covariates, slope columns or time


def predict(model: Model, data: object, scale: str) -> pl.DataFrame:
    sample = model.cells.sample
    if data is None:
        sizes = [len(dimension.labels) for dimension in sample.dimensions]
        if math.prod(sizes) > MAX_STRATA:
            raise MaihdaError(f"There are {math.prod(sizes):,} combinations. Give predict() the rows that you want.")
        codes, given = list(np.indices(sizes).reshape(len(sizes), -1)), Given()
    else:
        codes, given = _encoded(model, data, recode=True)
    targets = targets_for(model, codes, given)
    distinct, examples = number_groups(number_values(values) for values in (*reversed(given.values()), *codes))
    estimates = summarised(model, Predictor.estimate, targets.take(examples), scale)
    echoed = {
        tables.own_name(column.name, "_covariate", sample): _as_given(column, given[column.name])
        for column in _columns(sample)
        if column.name in given
    }
    seen = targets.stratum >= 0
    return tables.table(
        tables.labels(sample, codes)
        | echoed
        | {"n": model.cells.sizes[targets.stratum] * seen, "in_sample": seen}
        | tables.interval(estimates[:, distinct])
    )


def expected(model: Model, strata: pl.DataFrame, scale: str) -> pl.DataFrame:
    """The additive prediction for each row of labels, which is null if the model lacks one of its categories."""
    codes = [
        labels.replace_strict(factor.labels, range(len(factor.labels)), default=-1).to_numpy()
        for labels, factor in zip(strata, model.cells.sample.dimensions, strict=True)
    ]
    targets = targets_for(model, [each.clip(0) for each in codes], {})
    values = summarised(model, Predictor.additive, targets, scale)
    return tables.table(tables.interval(np.where(np.min(codes, axis=0) < 0, np.nan, values), "expected"))


def observed_at(model: Model, at: Mapping[str, object] | None) -> Targets:
    """The observed strata, with some covariates, slope columns or time fixed."""
    observed, sample = Targets.observed(model), model.cells.sample
    if at is not None and not isinstance(at, Mapping):
        raise MaihdaError("`at` must give each column a value, as in {'bmi': 25}.")
    if not at:
        return observed
    names = [column.name for column in _columns(sample)]
    for name, value in at.items():
        if name not in names:
            raise unknown("covariate", name, names)
        if np.ndim(value):  # type: ignore[arg-type]
            raise MaihdaError(f"`at` needs one value for {name!r}, not {value!r}.")
    for covariate in (*model.cells.covariates, *model.cells.axes.slopes):
        if covariate.name in at and covariate.within is not None:
            raise MaihdaError(
                f"No value of {covariate.name!r} lies in every category of {model.spec.strata[covariate.within]!r}, so "
                "`at` cannot fix it. Use predict() for the rows that make sense."
            )
    row = {name: factor.labels[0] for name, factor in zip(model.spec.strata, sample.dimensions, strict=True)}
    _, given = _encoded(model, row | dict(at))
    return targets_for(model, observed.codes, {name: np.repeat(value, len(observed)) for name, value in given.items()})


def _columns(sample: Sample) -> list[Factor | Numeric | Time]:
    return [*sample.covariates, *sample.slopes, *([sample.time] if sample.time else [])]


def _encoded(model: Model, data: object, recode: bool = False) -> tuple[list[Ints], Given]:
    codes, others = encode(data, model.spec, model.cells.sample, recode=recode)
    pairs = zip(_columns(model.cells.sample), others, strict=True)
    return codes, {column.name: values for column, values in pairs if values is not None}


def targets_for(model: Model, codes: list[Ints], given: Given) -> Targets:
    sample = model.cells.sample
    if sample.time and sample.time.name in given:
        refuse_distant(given[sample.time.name], sample.time)
    pairs = zip(sample.dimensions, codes, strict=True)
    groups, examples = number_groups((np.concatenate([known.codes, new]), len(known.labels)) for known, new in pairs)
    strata = np.full(len(examples), -1)
    strata[groups[: sample.n_strata]] = np.arange(sample.n_strata)
    covariates = {index: given[column.name] for index, column in enumerate(sample.covariates) if column.name in given}
    return Targets(codes, strata[groups[sample.n_strata :]], covariates, model.cells.axes.positions(given, codes))


def _as_given(column: Factor | Numeric | Time, values: Floats | Ints) -> pl.Series:
    if isinstance(column, Factor):
        return pl.Series(column.labels).gather(values)
    return to_series(values, column) if isinstance(column, Time) else pl.Series(values)
