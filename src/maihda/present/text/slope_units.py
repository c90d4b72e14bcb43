"""What a slope is per, and whether it is shown as a difference or a ratio."""

import math

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.text.scales import on_link, ratio_name
from maihda.present.text.wording import outcome_name, term_name

_LARGEST_LOG_RATIO = 10


def readable_step(rows: pl.DataFrame) -> float:
    """The amount of a column, 1 or a smaller power of ten, per which these log ratios make readable ratios."""
    size = rows.select(pl.max_horizontal(pl.col("estimate", "conf_low", "conf_high").abs()).median()).item()
    return 10.0 ** -math.ceil(math.log10(size)) if size and _LARGEST_LOG_RATIO < size < math.inf else 1.0


def slope_step(result: Protected, term: str, scale: str = "link") -> float:
    overview = result.overview
    if scale != "link" or not ratio_name(overview) or term not in (overview.time, *overview.slopes):
        return 1.0
    return readable_step(result.slopes().filter(term=term))


def slope_name(result: Protected, term: str, scale: str = "link") -> str:
    """What a stratum's slope is, such as "odds ratio per unit of bmi"."""
    overview, step = result.overview, slope_step(result, term, scale)
    category = term != overview.time and term not in overview.slopes
    what = f"{'difference' if term != overview.time else 'change'} in {outcome_name(overview)}"
    if scale == "link":
        what = ratio_name(overview) or what + on_link(overview)
    if step != 1:
        unit = overview.time_unit if term == overview.time else None
        return f"{what} per {step:g} {unit or f'of {term}'}"
    if term == overview.time:
        return f"{what} per {overview.time_unit or f'unit of {term}'}"
    return f"{what} for {term_name(overview, term)}" if category else f"{what} per unit of {term}"


def slopes_shown(result: Protected, term: str, scale: str = "link") -> pl.DataFrame:
    """One term's slopes, as ratios where the link allows."""
    table = result.slopes(scale=scale).filter(term=term)
    ratios, values = scale == "link" and ratio_name(result.overview), pl.col(pl.Float64).exclude("p_direction")
    return table.with_columns((values * slope_step(result, term, scale)).exp()) if ratios else table
