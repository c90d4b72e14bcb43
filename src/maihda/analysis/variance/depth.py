"""How deep the interactions go: the ladder of Bell, Holman and Jones (2019)."""

import math
from dataclasses import replace
from numbers import Integral

import polars as pl

from maihda.analysis import tables
from maihda.analysis.checks.criteria import criteria
from maihda.analysis.variance import vpc_pcv
from maihda.analysis.variance.boundary import critical_value, p_value
from maihda.errors import MaihdaError
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.model import Model
from maihda.model.pair import Pair
from maihda.model.variants import terms_up_to, with_effects
from maihda.runner import progress
from maihda.spec import Spec

SIZE = 0.05  # of each step's test
STEP_DRAWS = 1000
_SCHEMA = {
    "order": pl.Int64,
    **dict.fromkeys((*tables.INTERVAL, "pcv"), pl.Float64),
    "coefficients": pl.Int64,
    **dict.fromkeys(("log_likelihood", "statistic", "p_value", "dic"), pl.Float64),
    **dict.fromkeys(("converged", "variance_left", "selected"), pl.Boolean),
    "note": pl.String,
}


def depth(pair: Pair) -> pl.DataFrame:
    """Add each order's interactions as fixed effects until no stratum variance is left, and never the last order."""
    spec, baseline, rows = pair.spec, pair.cells.axes.baseline, list[dict[str, object]]()
    # The restricted likelihood, because with many fixed effects maximum likelihood seldom finds a variance.
    intervals = "posterior" if pair.sample.survey or pair.sample.copy else "conventional"
    tested = replace(
        spec, method="reml", quadrature=None, priors={}, intervals=intervals, draws=min(spec.draws, STEP_DRAWS)
    )
    z, estimates = baseline[pair.cells.axes.of_stratum], []
    for order in progress(range(len(spec.strata)), "Climbing the ladder", len(spec.strata)):
        try:
            model = step(pair, order, tested)
            shown = step(pair, order, replace(spec, priors={}, draws=tested.draws)) if spec.is_bayes else model
            interval = vpc_pcv.variance(shown, baseline)
            if math.isinf(statistic := max(model.fit.gain_from(0, z), 0.0)):
                raise MaihdaError("The model cannot be fitted without its stratum variance, so that cannot be tested.")
        except MaihdaError as error:
            rows.append({"order": order, "note": str(error)})
            break
        estimates.append(interval[0])
        rows.append(
            {"order": order, "pcv": 1 - interval[0] / estimates[0] if order and estimates[0] else None}
            | tables.interval(interval)
            | {"coefficients": len(model.reported[0]), "log_likelihood": model.log_likelihood, "statistic": statistic}
            | {"p_value": float(p_value(statistic, len(z) - 1, len(z))), "converged": model.fit.optimum.converged}
            | {"dic": criteria(shown)["dic"] if spec.is_bayes else None}
            | {"variance_left": bool(statistic > critical_value(len(z), 1 - SIZE))}
        )
        if not rows[-1]["variance_left"]:
            break
    table = pl.DataFrame(rows, schema=_SCHEMA).fill_nan(None)
    return table.with_columns(selected=pl.col("order") == len(estimates) - 1)


def step(pair: Pair, order: int, spec: Spec) -> Model:
    sample = pair.cells.sample
    if not isinstance(order, Integral) or not 0 <= order < len(sample.dimensions):
        raise MaihdaError(f"`order` must be a whole number from 0 to {len(sample.dimensions) - 1}, not {order!r}.")
    terms = terms_up_to(int(order), len(sample.dimensions))
    if len(DimensionTerms(sample.dimensions, terms).matrix) >= sample.n_strata:
        raise MaihdaError(
            f"The terms up to order {order} use up all {sample.n_strata} strata that have people in them."
        )
    return with_effects(pair, terms, spec)


def verdict(ladder: pl.DataFrame) -> str:
    chosen = ladder.filter("selected")
    if chosen.is_empty():
        return f"The ladder could not be started. {ladder['note'][0]}"
    order, is_left = chosen.select("order", "variance_left").row(0)
    added = _NAMES.get(order, f"{order}-way interactions")
    if not is_left and order == 0:
        return "The strata differ no more than chance would make them."
    if not is_left:
        return f"The differences between strata go no deeper than {added}: with those, no clear variation is left."
    after = f"after the {added}" if order else "in the null model"
    if ladder["note"].drop_nulls().len():
        return f"Variation between strata is left {after}, and the next step could not be fitted."
    return f"Variation between strata is left even {after}, so what remains is particular to single strata."


_NAMES = {1: "main effects", 2: "two-way interactions", 3: "three-way interactions", 4: "four-way interactions"}
