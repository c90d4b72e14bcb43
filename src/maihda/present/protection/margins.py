"""Small cells in tables whose rows add up, where hiding the small row alone would hide nothing."""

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
    """A band's total gives its strata's sizes if it has only one, or if it is within one of the least or most possible.

    The totals add up to the sample, so one is never hidden alone.
    """
    strata, people = pl.col("strata"), pl.col("people")
    has_small = (strata.cum_sum() - strata < small_strata) & (strata > 0)  # bands run from small to large
    least = pl.Series(SIZE_BANDS)
    most = (least.shift(-1) - 1).fill_null(min_cell - 1).clip(upper_bound=max(min_cell - 1, 0))
    is_extreme = (people <= strata * least + 1) | (people >= strata * most - 1)
    telling = has_small & ((strata == 1) | (people < min_cell) | is_extreme)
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


def hide_pairs(effects: pl.DataFrame, min_cell: int) -> pl.DataFrame:
    """A pair's effects sum to zero both ways, so a small combination is hidden in a block of two by two or more."""
    parts = []
    for table in effects.partition_by("first", "second", maintain_order=True):
        small, hide = table.filter(pl.col("n").is_between(1, min_cell - 1)), pl.lit(True)
        for side in ("first_category", "second_category"):
            labels = set(small[side])
            if len(labels) == 1:
                others = table.filter(~pl.col(side).is_in(list(labels)))
                labels.add(others.sort(pl.col("n").sum().over(side), maintain_order=True)[side][0])
            hide &= pl.col(side).is_in(list(labels))
        parts.append(blank(table.with_columns(suppressed=hide), hide, ["n", "estimate", "conf_low", "conf_high"]))
    return pl.concat(parts)


def hide_nodes(table: pl.DataFrame, min_cell: int) -> pl.DataFrame:
    """A node is its parent less its siblings, so a small one is hidden with a line of others down to a leaf."""
    children: dict[int | None, list[tuple[int, int]]] = {}
    for node, parent, people in table.sort("n", "node").select("node", "parent", "n").iter_rows():
        children.setdefault(parent, []).append((node, people))
    hidden = set(table.filter(pl.col("n") < min_cell)["node"])
    for family in children.values():
        if 0 < sum(people for node, people in family if people < min_cell) < min_cell:
            line = [child for child in family if child[1] >= min_cell]
            while line:
                hidden.add(line[0][0])
                line = [child for child in children.get(line[0][0], []) if child[1] >= min_cell]
    table = table.with_columns(suppressed=pl.col("node").is_in(list(hidden)))
    return blank(table, pl.col("suppressed"), ["n", "estimate"])


def blank(table: pl.DataFrame, where: pl.Expr, columns: list[str]) -> pl.DataFrame:
    return table.with_columns(pl.when(~where).then(table[name]).alias(name) for name in columns)
