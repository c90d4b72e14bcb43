"""The coefficients, and the record of each fit."""

import math

import numpy as np
import polars as pl
from scipy import special

from maihda.analysis import tables
from maihda.analysis.checks.criteria import criteria
from maihda.analysis.intervals import direction, measure
from maihda.analysis.variance.boundary import on_boundary
from maihda.arrays import Floats, bounded_exp
from maihda.engine.layout import Term
from maihda.errors import MaihdaError
from maihda.model.design.dimension_terms import Name
from maihda.model.model import Model
from maihda.model.pair import Pair

BAYES = "Bayesian sampling"


def coefficients(pair: Pair, exponentiate: bool, only: Model | None = None) -> pl.DataFrame:
    if exponentiate and not (pair.cells.response.link.ratio or pair.cells.response.is_logged):
        raise MaihdaError(
            f"Coefficients are odds or rate ratios only with a logit or log link, not {pair.cells.sample.outcome.link}."
        )
    return pl.concat([_of_model(model, exponentiate) for model in ([only] if only else pair.models)])


def _of_model(model: Model, exponentiate: bool) -> pl.DataFrame:
    names, matrix, freedom = reported(model)
    interval, tests = measure(model, lambda draws: draws.combined(matrix), np.mean), {}
    if model.source.gives_estimates:
        drawn, absent = model.central.combined(matrix), np.full(len(names), np.nan)
        error, freedom, p_value, tests = drawn.std(axis=1), absent, absent, {"p_direction": direction(drawn)}
    else:
        error, freedom = model.source.standard_errors(model, matrix, freedom)
        p_value = 2 * special.stdtr(freedom, -np.abs(interval[0] / error))
        half = special.stdtrit(freedom, (1 + model.spec.level) / 2) * error
        if model.source.has_t_intervals:
            interval[1:] = interval[0] - half, interval[0] + half
    if exponentiate:
        interval = bounded_exp(interval)
    labels = {
        field: pl.Series([name[index] for name in names], dtype=pl.String) for index, field in enumerate(Name._fields)
    }
    tests = {"std_error": error, "df": freedom, "p_value": p_value} | tests
    return tables.table({"model": [model.name] * len(names)} | labels | tables.interval(interval) | tests)


def reported(model: Model) -> tuple[list[Name], Floats, Floats]:
    """The names, the matrix that gives their values from the coefficients and shape, and the degrees of freedom."""
    (names, matrix), response, freedom = model.reported, model.cells.response, _containment(model)
    return response.reported(names, np.pad(matrix, ((0, 0), (0, response.n_shape))), freedom)


def _containment(model: Model) -> Floats:
    """Each coefficient is tested against the smallest grouping that it is constant within, or else the observations."""
    cells, terms, axes = model.cells, model.cells.layout.terms, model.cells.axes
    by_size = sorted(range(len(terms)), key=lambda index: terms[index].levels)
    owners = list[int]()
    for place in cells.places:
        columns = cells.layout.covariates[place]
        owners += [next((index for index in by_size if _is_constant(columns, terms[index])), -1)] * len(columns)
    owners += [len(terms) - 1] * len(axes.of_fixed)  # each person has a slope of their own
    freedom = {index: term.levels - 1 - owners.count(index) for index, term in enumerate(terms)}
    freedom[0] -= len(model.effects.matrix) - 1 + len(terms[0].slopes)
    freedom[-1] = cells.n_observations - max(term.levels for term in terms) - owners.count(-1)
    return np.maximum([freedom[owner] for owner in [0] * model.n_features + owners], 1).astype(float)


def _is_constant(columns: Floats, term: Term) -> bool:
    last = np.empty((len(columns), term.levels))
    last[:, term.codes] = columns
    return np.array_equal(last[:, term.codes], columns)


def fits(pair: Pair) -> pl.DataFrame:
    """Restricted likelihoods of models with different coefficients cannot be compared, nor can their AICs."""
    rows = []
    for model in pair.models:
        fit, parameters, boundary = model.fit, model.n_parameters, on_boundary(model)
        deviance = -2 * model.log_likelihood if model.cells.has_likelihood else np.nan
        rows.append(
            {
                "model": model.name,
                "method": fit.likelihood.name,
                "nodes": fit.likelihood.nodes,
                "log_likelihood": model.log_likelihood,
                "aic": deviance + 2 * parameters,
                "bic": deviance + math.log(model.cells.n_observations) * parameters,
                "parameters": parameters,
                "converged": fit.optimum.converged,
                "singular": bool(boundary),
                "boundary": ", ".join(boundary) or None,
                "iterations": fit.optimum.iterations,
            }
        )
        if model.source.gives_estimates and model.checks:
            rows[-1] |= dict.fromkeys(("nodes", "log_likelihood", "aic", "bic", "iterations")) | {"method": BAYES}
            rows[-1] |= criteria(model) | {"effective_draws": float(model.checks.effective_draws)}
    return pl.DataFrame(
        rows,
        schema_overrides={"nodes": pl.Int64, "iterations": pl.Int64, "boundary": pl.String}
        | dict.fromkeys(("log_likelihood", "aic", "bic"), pl.Float64),
    ).fill_nan(None)
