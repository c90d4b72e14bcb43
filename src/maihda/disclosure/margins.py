"""Small counts in tables whose rows add up, where hiding the small row alone would hide nothing."""

import polars as pl

_VALUES = ["n", "observations", "share", "mean", "sd", "outcome", "outcome_sd"]


def hide_small(table: pl.DataFrame, min_cell: int) -> pl.DataFrame:
    """A variable's categories add up to the total, so the smallest are hidden until they hold enough people."""
    variable = ("role", "variable")
    below = (pl.col("n").cum_sum() - pl.col("n")).over(variable)
    has_small = (pl.col("n").min().over(variable) < min_cell) & (pl.col("role") != "sample")
    hide = (pl.col("n") < min_cell) | (has_small & (below < min_cell))
    table = table.with_row_index().sort("n", "index")
    table = table.with_columns(suppressed=hide.fill_null(False)).sort("index")
    return blank(table.drop("index"), pl.col("suppressed"), _VALUES)


def blank(table: pl.DataFrame, where: pl.Expr | pl.Series, columns: list[str]) -> pl.DataFrame:
    return table.with_columns(pl.when(~where).then(table[name]).alias(name) for name in columns)
