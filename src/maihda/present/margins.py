"""Small cells in the tables of the sample, whose totals could give away what other rows and tables hide."""

import polars as pl

from maihda.analysis.accounting import SIZE_BANDS

_VALUES = ("n", "observations", "share", "mean", "sd", "outcome", "outcome_sd")


def hide_small(table: pl.DataFrame, min_cell: int) -> pl.DataFrame:
    """A variable's categories add up to the total, so the smallest are hidden until they hold enough people."""
    variable = ("role", "variable")
    below = (pl.col("n").cum_sum() - pl.col("n")).over(variable)
    has_small = (pl.col("n").min().over(variable) < min_cell) & (pl.col("role") != "sample")
    hide = (pl.col("n") < min_cell) | (has_small & (below < min_cell))
    table = table.with_row_index().sort("n", "index")
    table = table.with_columns(suppressed=hide.fill_null(False)).sort("index")
    return table.drop("index").with_columns(pl.when(~pl.col("suppressed")).then(pl.col(_VALUES)).name.keep())


def hide_bands(table: pl.DataFrame, small_strata: int, min_cell: int) -> pl.DataFrame:
    """A band's total gives its strata's sizes if it has only one, or if all are as small or as large as can be.

    The totals add up to the sample, so one is never hidden alone.
    """
    strata, people = pl.col("strata"), pl.col("people")
    has_small = (strata.cum_sum() - strata < small_strata) & (strata > 0)  # bands run from small to large
    least = pl.Series(SIZE_BANDS)
    most = (least.shift(-1) - 1).fill_null(min_cell - 1).clip(upper_bound=max(min_cell - 1, 0))
    telling = has_small & ((strata == 1) | (people < min_cell) | (people == strata * least) | (people == strata * most))
    other = ~telling & (strata > 0)
    hide = telling | ((telling.sum() == 1) & other & (other.cum_sum() == 1))
    return table.with_columns(pl.when(~hide).then(people).name.keep())


def coarsen(table: pl.DataFrame, exposed: set[tuple[str | None, str | None]], spread: float) -> pl.DataFrame:
    """A category's outcome less those of its large strata is that of its small ones.

    Where those are few people, which the `exposed` (variable, category) are, it is rounded until the difference is
    uncertain by the outcome's `spread`, to `decimals` places, or hidden if that would leave too little of it.
    """
    keys = table.select("role", "variable", "category").iter_rows()
    at_risk = pl.Series([role in ("sample", "dimension") and (name, label) in exposed for role, name, label in keys])
    decimals = pl.when(at_risk).then(-(2 * spread / pl.col("observations")).log10().ceil()).cast(pl.Int64)
    table = table.with_columns(decimals=decimals)
    step = pl.lit(10.0) ** -pl.col("decimals")
    table = table.with_columns(
        pl.when(step.is_null())
        .then(name)
        .when(step < 0.099 * spread)
        .then((pl.col(name) / step).round() * step)
        .alias(name)
        for name in ("outcome", "outcome_sd")
    )
    gives_total = (pl.col("role") == "outcome") & pl.lit((None, None) in exposed)
    table = table.with_columns(suppressed=pl.col("suppressed") | gives_total)
    return table.with_columns(pl.when(~gives_total).then(pl.col(_VALUES)).name.keep())
