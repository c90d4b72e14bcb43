"""Phrases and number styles that several tables, figures and findings share."""

from dataclasses import replace

import polars as pl

from maihda.analysis.overview import Overview
from maihda.present.document import PERCENT, Style, resolving
from maihda.present.protection import Protected

MODELS = {"null": "Null model", "adjusted": "Adjusted model"}
NOT_CONVERGED = "A model did not converge, so these results should not be relied on."


def interval_name(overview: Overview) -> str:
    return f"{overview.level * 100:g}% {overview.intervals} intervals" if overview.intervals else ""


def intervals_are(overview: Overview, shown_as: str = "Brackets") -> str:
    return f"{shown_as} show {interval_name(overview)}." if overview.intervals else ""


def sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def outcome_name(overview: Overview) -> str:
    return overview.outcome if overview.event is None else f"{overview.outcome} = {overview.event}"


def quantity(overview: Overview) -> str:
    """What a stratum's estimate is, such as "probability of diabetes = Yes"."""
    return f"{overview.unit} of {outcome_name(overview)}"


def is_probability(overview: Overview) -> bool:
    return overview.unit == "probability"


def fixed_part(result: Protected) -> str:
    return "chosen fixed effects" if result.spec.effects else "main effects"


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


def difference_unit(overview: Overview) -> str:
    return "percentage points" if is_probability(overview) else f"difference in {overview.unit}"


def identities(overview: Overview, row: dict[str, object]) -> str:
    return ", ".join(f"{each.name} = {row[each.column]}" for each in overview.dimensions)


def measure(result: Protected, name: str, model: str) -> tuple[float, float | None, float | None] | None:
    """A measure's estimate and limits, or None if it is undefined or does not apply."""
    rows = result.measures().filter(pl.col("estimate").is_not_null(), measure=name, model=model)
    return rows.select("estimate", "conf_low", "conf_high").row(0) if len(rows) else None
