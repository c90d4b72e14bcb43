"""Tables that set the methods side by side."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from scipy import special

from maihda.analysis import tables
from maihda.analysis.comparison.inputs import values_of
from maihda.analysis.comparison.methods import TREES, Comparison
from maihda.arrays import Ints, bounded_exp
from maihda.errors import MaihdaError, unknown
from maihda.runner import progress

if TYPE_CHECKING:
    from maihda.analysis.comparison.trees.learn import Learner

Methods = str | Sequence[str] | None


def compare(comparison: Comparison, methods: Methods) -> pl.DataFrame:
    cells, chosen, parts = comparison.pair.cells, comparison.chosen(methods), []
    for method in progress(chosen, "Comparing methods", len(chosen)):
        fitted = comparison.fitted(method)
        table = tables.table(tables.labels(cells.sample) | {"n": cells.sizes} | tables.interval(fitted.interval))
        parts.append(
            table.insert_column(0, pl.lit(method).alias("method")).with_columns(status=pl.lit(fitted.status, pl.String))
        )
    return pl.concat(parts)


def coefficients(comparison: Comparison, methods: Methods) -> pl.DataFrame:
    """Risk or odds ratios for a binary outcome, whose `std_error` stays that of their log. Numbers are centred."""
    reach, parts = special.ndtri((1 + comparison.pair.spec.level) / 2), []
    for method in comparison.chosen(methods):
        if method not in ("main_effects", "main_effects_logistic", "regression"):
            continue
        if fit := comparison.fitted(method).regression:
            units = fit.coding.units[fit.kept]
            estimate, error = fit.coefficients / units, np.sqrt(np.maximum(fit.covariance.diagonal(), 0)) / units
            interval = estimate + reach * error * np.array([[0], [-1], [1]])
            parts.append(
                tables.table(
                    {"method": [method] * len(units), "term": [fit.coding.names[index] for index in fit.kept]}
                    | tables.interval(bounded_exp(interval) if fit.link.ratio else interval)
                    | {"std_error": error, "p_value": 2 * special.ndtr(-np.abs(estimate / error))}
                )
            )
    numbers = dict.fromkeys((*tables.INTERVAL, "std_error", "p_value"), pl.Float64)
    return pl.concat(parts) if parts else pl.DataFrame(schema={"method": pl.String, "term": pl.String} | numbers)


def learner(comparison: Comparison, method: str, valid: Sequence[str] = TREES) -> "Learner":
    if method not in valid:
        raise unknown("tree called", method, valid)
    fitted = comparison.fitted(method)
    if fitted.learner is None:
        raise MaihdaError(str(fitted.status))
    return fitted.learner


def leaves(comparison: Comparison, method: str) -> Ints:
    """The leaf of each row of the sample, as a position among the tree's nodes."""
    from maihda.analysis.comparison.trees.tree import Tree

    tree = learner(comparison, method)
    assert isinstance(tree, Tree)
    return tree.ends([values_of(column) for column in comparison.inputs_of(method).columns])


def splits(comparison: Comparison) -> pl.DataFrame:
    """`used` is null for a tree that could not be grown."""
    rows = []
    for method in comparison.chosen(TREES if comparison.is_binary else TREES[:2]):
        if method in TREES:
            grown = comparison.fitted(method).learner
            rows += [
                (method, column.name, grown and column.name in grown.splits()) for column in comparison.inputs.columns
            ]
    return pl.DataFrame(rows, {"method": pl.String, "variable": pl.String, "used": pl.Boolean}, orient="row")
