"""Predictions for new rows, and for combinations that nobody in the sample has."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.analysis.predictor import Predictor, Targets, summarised
from maihda.arrays import Floats, Ints, number_groups, number_values
from maihda.data.prepare import encode
from maihda.data.sample import Factor
from maihda.errors import MaihdaError, unknown
from maihda.model.model import Model
from maihda.spec import MAX_STRATA


def predict(model: Model, data: object, scale: str) -> pl.DataFrame:
    sample = model.cells.sample
    if data is None:
        sizes = [len(dimension.labels) for dimension in sample.dimensions]
        if math.prod(sizes) > MAX_STRATA:
            raise MaihdaError(f"There are {math.prod(sizes):,} combinations. Give predict() the rows that you want.")
        targets = targets_of(model, list(np.indices(sizes).reshape(len(sizes), -1)), [])
    else:
        targets = targets_of(model, *encode(data, model.spec, sample))
    keys = [number_values(values) for values in (*targets.codes, *targets.covariates.values())]
    distinct, examples = number_groups(keys)
    estimates = summarised(model, Predictor.estimate, targets.take(examples), scale)
    given = {}
    for index, values in targets.covariates.items():
        column = sample.covariates[index]
        name = tables.own_name(column.name, "_covariate", sample)
        given[name] = pl.Series(column.labels).gather(values) if isinstance(column, Factor) else pl.Series(values)
    seen = targets.stratum >= 0
    return tables.table(
        tables.labels(sample, targets.codes)
        | given
        | {"n": model.cells.sizes[targets.stratum] * seen, "in_sample": seen}
        | tables.interval(estimates[:, distinct])
    )


def targets_of(model: Model, codes: list[Ints], covariates: list[Floats | Ints | None]) -> Targets:
    sample = model.cells.sample
    pairs = zip(sample.dimensions, codes, strict=True)
    groups, examples = number_groups((np.concatenate([known.codes, new]), len(known.labels)) for known, new in pairs)
    strata = np.full(len(examples), -1)
    strata[groups[: sample.n_strata]] = np.arange(sample.n_strata)
    given = {index: values for index, values in enumerate(covariates) if values is not None}
    return Targets(codes, strata[groups[sample.n_strata :]], given)


def observed_at(model: Model, at: Mapping[str, object] | None) -> Targets:
    """The observed strata, with some covariates fixed."""
    targets, sample = Targets.observed(model), model.cells.sample
    if at is not None and not isinstance(at, Mapping):
        raise MaihdaError("`at` must give each covariate a value, as in {'bmi': 25}.")
    if not at:
        return targets
    for name, value in at.items():
        if name not in model.spec.covariates:
            raise unknown("covariate", name, model.spec.covariates)
        if (within := model.cells.covariates[model.spec.covariates.index(name)].within) is not None:
            raise MaihdaError(
                f"No value of {name!r} lies in every category of {model.spec.strata[within]!r}, so `at` cannot fix it. "
                "Use predict() for the rows that make sense."
            )
        if np.ndim(value):  # type: ignore[arg-type]
            raise MaihdaError(f"`at` needs one value for {name!r}, not {value!r}.")
    row = {name: factor.labels[0] for name, factor in zip(model.spec.strata, sample.dimensions, strict=True)}
    _, given = encode(row | dict(at), model.spec, sample)
    return replace(
        targets, covariates={index: np.repeat(v, len(targets)) for index, v in enumerate(given) if v is not None}
    )
