"""How many digits an analysis's numbers get."""

from dataclasses import replace

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import PERCENT, Style, resolving
from maihda.present.text.scales import is_probability


def outcome_style(result: Protected) -> Style:
    if is_probability(result.overview):
        rare = (result.strata()["estimate"].drop_nulls() < 0.02).all()
        return replace(PERCENT, decimals=2) if rare else PERCENT
    estimate = pl.col("estimate")
    # Enough digits to tell strata apart, but not so many as to show rounding error where they are all alike.
    spread = pl.max_horizontal(estimate.max() - estimate.min(), estimate.abs().max() / 100)
    return resolving(result.strata().select(spread).item(), 3)


def difference_style(result: Protected) -> Style:
    return replace(outcome_style(result), suffix="", signed=True)


def variance_style(rows: pl.DataFrame) -> Style:
    return resolving(rows.select(pl.max_horizontal(pl.col("estimate", "conf_high").abs()).max()).item(), 4)


def sample_style(result: Protected) -> Style:
    """The style of the outcome's mean among people, which is given to about a hundredth of its SD."""
    mean, sd = result.characteristics().select("outcome", "outcome_sd").row(0)
    return outcome_style(result) if is_probability(result.overview) else resolving(sd or mean, 3)
