"""Which pairs of dimensions interact, and how, in the structured model."""

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.analysis.intervals import measure
from maihda.analysis.variance.boundary import critical_value, p_value
from maihda.arrays import Floats
from maihda.errors import MaihdaError
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.model import Model
from maihda.runner import progress


def pairs(model: Model) -> pl.DataFrame:
    """Each pair's SD is the root mean square of its effects over all its combinations."""
    pooled, rows, tests = _pooled(model), [], []
    terms = [term for term in pooled.terms if len(term) == 2]  # they come before any of three dimensions
    for block, term in enumerate(progress(terms, "Testing pairs", len(terms))):
        sizes = np.array([len(pooled.dimensions[index].labels) for index in term])
        index = len(model.cells.levels) + block
        interval = np.sqrt(_variance(model, index) * np.prod((sizes - 1) / sizes))
        tests.append(max(model.mle.gain_from(index, np.ones(1)), 0.0))
        is_tested = model.source.is_joint and not model.source.gives_estimates
        if is_tested and tests[-1] <= critical_value(1, model.spec.level):
            interval[1] = 0
        rows.append((*(pooled.dimensions[index].name for index in term), interval))
    p_values = p_value(np.array(tests), 0, 1)
    table = tables.from_rows({"first": pl.String, "second": pl.String}, rows)
    return table.with_columns(p_value=p_values, flagged=p_values < (1 - model.spec.level) / len(tests))


def pair_effects(model: Model) -> pl.DataFrame:
    """The pairs' effects on the link scale. They sum to zero over each dimension, so they hold no main effect."""
    pooled, parts, start = _pooled(model), [], 0
    for term, size in zip(pooled.terms, pooled.sizes, strict=True):
        if len(term) > 2:
            break
        first, second = (pooled.dimensions[index] for index in term)
        shape = len(first.labels), len(second.labels)
        rows, columns = np.indices(shape).reshape(2, -1)
        coding = DimensionTerms((first, second), ((0, 1),)).full([rows, columns])[1:]
        people = np.bincount(first.codes.astype(np.intp) * shape[1] + second.codes, model.cells.sizes, len(rows))
        keys = {
            "first": [first.name] * len(rows),
            "second": [second.name] * len(rows),
            "first_category": pl.Series(first.labels).gather(rows),
            "second_category": pl.Series(second.labels).gather(columns),
            "n": people.astype(np.int64),
        }
        parts.append(tables.table(keys | tables.interval(_effects(model, coding, slice(start, start := start + size)))))
    return pl.concat(parts)


def _variance(model: Model, term: int) -> Floats:
    return measure(model, lambda draws: draws.covariances[term][:, 0, 0])


def _effects(model: Model, coding: Floats, place: slice) -> Floats:
    return measure(model, lambda draws: (draws.pooled[:, place] @ coding).T, centre=np.mean)


def _pooled(model: Model) -> DimensionTerms:
    if not model.pooled or not model.pooled.terms:
        raise MaihdaError("With two dimensions, their pair is the strata themselves. Use interactions().")
    return model.pooled
