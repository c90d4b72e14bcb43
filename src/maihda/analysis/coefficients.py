"""The coefficients, and the record of each fit."""

import math
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import special

from maihda.analysis import tables
from maihda.analysis.intervals import measure
from maihda.arrays import Floats
from maihda.errors import MaihdaError
from maihda.model.effects import Name
from maihda.model.model import Model
from maihda.model.outcomes import Continuous, Ordered
from maihda.model.pair import Pair


def coefficients(pair: Pair, exponentiate: bool) -> pl.DataFrame:
    if exponentiate and not pair.cells.response.link.ratio:
        raise MaihdaError(
            f"Coefficients are odds or rate ratios only with a logit or log link, not {pair.cells.sample.outcome.link}."
        )
    return pl.concat([_of_model(model, exponentiate) for model in pair.models])


def _of_model(model: Model, exponentiate: bool) -> pl.DataFrame:
    names, matrix, freedom = reported(model)
    interval = measure(model, lambda draws: matrix @ np.hstack([draws.coefficients, draws.shape]).T)
    error = np.sqrt(np.vecdot(matrix @ model.fit.covariance, matrix)) * model.cells.response.scale
    p_value = 2 * special.stdtr(freedom, -np.abs(interval[0] / error))
    if model.spec.draws and model.spec.intervals == "conventional":
        half = special.stdtrit(freedom, (1 + model.spec.level) / 2) * error
        interval[1:] = interval[0] - half, interval[0] + half
    if exponentiate:
        interval = np.exp(np.minimum(interval, 700))
    labels = {
        field: pl.Series([name[index] for name in names], dtype=pl.String) for index, field in enumerate(Name._fields)
    }
    tests = {"std_error": error, "df": freedom, "p_value": p_value}
    return tables.table({"model": [model.name] * len(names)} | labels | tables.interval(interval) | tests)


def reported(model: Model) -> tuple[list[Name], Floats, Floats]:
    """The names, the matrix that gives their values from the coefficients and shape, and the degrees of freedom."""
    (names, matrix), response, freedom = model.reported, model.cells.response, _containment(model)
    matrix = np.pad(matrix, ((0, 0), (0, response.n_shape)))
    if not isinstance(response, Ordered):
        return names, matrix, freedom
    cuts = np.pad(np.eye(response.n_shape), ((1, 0), (len(names), 0))) - matrix[0]
    thresholds = [Name(f"threshold {low}|{high}") for low, high in pairwise(response.outcome.labels)]
    return thresholds + names[1:], np.vstack([cuts, matrix[1:]]), np.r_[np.full(len(cuts), freedom[0]), freedom[1:]]


def _containment(model: Model) -> Floats:
    """A coefficient is tested against the strata if it is constant within them, and otherwise against the people."""
    cells, n_strata = model.cells, model.cells.sample.n_strata
    between = [True] * len(model.effects.matrix)
    for place in cells.places:
        columns = cells.layout.covariates[place]
        last = np.empty((len(columns), n_strata))
        last[:, cells.stratum] = columns
        between += [np.array_equal(last[:, cells.stratum], columns)] * len(columns)
    within = cells.sizes.sum() - n_strata - between.count(False)
    return np.maximum(np.where(between, n_strata - sum(between), within), 1).astype(float)


def fits(pair: Pair) -> pl.DataFrame:
    """Restricted likelihoods of models with different coefficients cannot be compared, nor can their AICs."""
    rows = []
    for model in pair.models:
        design, fit, deviance = model.design, model.fit, -2 * model.log_likelihood
        parameters = design.n_theta + design.n_dense - design.n_random + isinstance(model.cells.response, Continuous)
        rows.append(
            {
                "model": model.name,
                "method": fit.likelihood.name,
                "nodes": fit.likelihood.nodes,
                "log_likelihood": model.log_likelihood,
                "aic": deviance + 2 * parameters,
                "bic": deviance + math.log(model.cells.sizes.sum()) * parameters,
                "parameters": parameters,
                "converged": fit.optimum.converged,
                "singular": tuple(fit.ranks) != design.widths,
                "iterations": fit.optimum.iterations,
            }
        )
    return pl.DataFrame(rows, schema_overrides={"nodes": pl.Int64})
