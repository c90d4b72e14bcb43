"""Effects that differ by stratum."""

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.analysis.growth.over_time import partition_at
from maihda.analysis.strata.predictor import Predictor, Targets, summarised
from maihda.arrays import Floats
from maihda.data.sample import Factor
from maihda.errors import MaihdaError
from maihda.model.model import Model
from maihda.model.pair import Pair

POINTS = 9  # along a numeric column
NUDGE = 0.01  # of an SD, on each side, for a rate of change in the outcome's units


def slopes(model: Model, scale: str) -> pl.DataFrame:
    cells, axes = model.cells, model.cells.axes
    if not axes.variables:
        raise MaihdaError("This analysis has no slopes. Fit one with `slopes`, or with `person` and `time`.")
    changes: dict[str, list[tuple[float, Floats]]] = {"intercept": [(1, axes.baseline)]} if axes.time else {}
    for term, direction in axes.directions().items():
        size = NUDGE / float(np.abs(direction).max())
        changes[term] = [(sign / (2 * size), axes.baseline + sign * size * direction) for sign in (1, -1)]
    for column, variable in zip(cells.sample.slopes, axes.slopes, strict=True):
        if isinstance(column, Factor):
            for name in variable.names:
                ends = (column.labels.index(str(name.category)), column.reference)
                changes[name.term] = [
                    (sign, axes.at(column.name, code)) for sign, code in zip((1, -1), ends, strict=True)
                ]
        elif np.isin(column.values, (0, 1)).all():
            changes[column.name] = [(1, axes.at(column.name, 1.0)), (-1, axes.at(column.name, 0.0))]
    return pl.concat([_effect(model, term, parts, scale) for term, parts in changes.items()])


def _effect(model: Model, term: str, parts: list[tuple[float, Floats]], scale: str) -> pl.DataFrame:
    """An effect is a weighted sum of each stratum's means at some positions."""

    def quantity(predictor: Predictor, targets: Targets) -> Floats:
        terms = (weight * np.stack(predictor.with_departure(targets.at(at)), axis=1) for weight, at in parts)
        return np.asarray(sum(terms))

    estimate, expected, departure = np.moveaxis(summarised(model, quantity, Targets.observed(model), scale), 2, 0)
    flagged = pl.Series(
        (departure[1] > 0) | (departure[2] < 0) if model.draws else [None] * len(departure[0]), dtype=pl.Boolean
    )
    return tables.table(
        tables.labels(model.cells.sample)
        | {"n": model.cells.sizes, "term": [term] * len(flagged)}
        | tables.interval(estimate)
        | tables.interval(expected, "expected")
        | tables.interval(departure, "interaction")
        | {"flagged": flagged}
    )


def along(pair: Pair) -> pl.DataFrame:
    """The VPC and PCV in each category of each slope column, or across the middle 95% of its values."""
    if not pair.cells.sample.slopes:
        raise MaihdaError("This analysis has no `slopes`. For a growth model, use over_time().")
    rows = []
    for column, variable in zip(pair.cells.sample.slopes, pair.cells.axes.slopes, strict=True):
        name, origin = column.name, 0.0
        points: list[tuple[str | None, float | None, float]]
        if isinstance(column, Factor):
            points = [(label, None, code) for code, label in enumerate(column.labels)]
        else:
            observed = column.values
            if variable.within is not None and variable.centres is not None:
                dimension = pair.cells.sample.dimensions[variable.within]
                observed = observed - variable.centres[dimension.codes[pair.cells.sample.stratum]]
                name, origin = f"{name} less its mean in {dimension.name}", variable.centres[0]
            values = np.unique(observed)
            if len(values) > POINTS:
                ends = np.quantile(
                    observed, [0.025, 0.975], weights=pair.cells.response.population, method="inverted_cdf"
                )
                values = np.unique(np.linspace(ends[0], ends[1], POINTS))
            points = [(None, value, origin + value) for value in values]
        for label, number, value in points:
            rows += [(name, label, number, *row) for row in partition_at(pair, pair.cells.axes.at(column.name, value))]
    keys = {"variable": pl.String, "value": pl.String, "at": pl.Float64, "measure": pl.String, "model": pl.String}
    return tables.from_rows(keys, rows)
