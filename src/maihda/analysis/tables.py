"""The conventions that all tables share."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from maihda.analysis.overview import Dimension
from maihda.arrays import Floats, Ints
from maihda.data.sample import Factor, Numeric, Sample

INTERVAL = ("estimate", "conf_low", "conf_high")
_OURS = {
    *INTERVAL,
    *("n", "observed", "observed_low", "observed_high", "expected", "expected_low", "expected_high", "reliability"),
    *("rank", "rank_low", "rank_high", "flagged", "category", "in_sample", "model", "method", "measure", "time"),
    *("term", "suppressed", "p_direction", "interaction", "interaction_low", "interaction_high", "sampling_variance"),
    *("status", "contrast", "group", "versus", "n_versus"),
}


def own_name(name: str, suffix: str, sample: Sample) -> str:
    return free_name(name, suffix, (*sample.dimensions, *sample.covariates, *sample.slopes))


def free_name(name: str, suffix: str, columns: Iterable[Factor | Numeric]) -> str:
    """A column keeps its name in our tables, unless one of ours has it or Polars would take it for a pattern."""
    if name not in _OURS and name != "*" and not (name.startswith("^") and name.endswith("$")):
        return name
    taken, column = _OURS | {column.name for column in columns}, name + suffix
    while column in taken:
        column += suffix
    return column


def dimensions(sample: Sample) -> tuple[Dimension, ...]:
    return tuple(Dimension(d.name, own_name(d.name, "_dimension", sample), d.labels) for d in sample.dimensions)


def labels(sample: Sample, codes: list[Ints] | None = None) -> dict[str, pl.Series]:
    """The dimensions' columns, for the observed strata unless `codes` gives other combinations."""
    codes = codes or [factor.codes for factor in sample.dimensions]
    pairs = zip(dimensions(sample), codes, strict=True)
    return {dimension.column: pl.Series(dimension.labels, dtype=pl.String).gather(code) for dimension, code in pairs}


def interval(values: Floats, name: str | None = None) -> dict[str, Floats]:
    return dict(zip(INTERVAL if name is None else (name, f"{name}_low", f"{name}_high"), values, strict=True))


def table(columns: Mapping[str, Any]) -> pl.DataFrame:
    """What is undefined is null, never NaN."""
    return pl.DataFrame(dict(columns), nan_to_null=True)


def from_rows(keys: Mapping[str, type[pl.DataType]], rows: Iterable[tuple[Any, ...]]) -> pl.DataFrame:
    """Each row is its keys, then an interval."""
    *columns, values = zip(*rows, strict=True)
    series = {name: pl.Series(column, dtype=kind) for (name, kind), column in zip(keys.items(), columns, strict=True)}
    return table(series | interval(np.array(values, float).T))
