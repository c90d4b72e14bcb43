"""The data's description as text. It shows no value that fewer than `min_cell` people have, and so no extreme."""

import math

import numpy as np
import polars as pl

from maihda.analysis.sample.accounting import sizes_table
from maihda.analysis.sample.description import Inventory
from maihda.data.cleaning.labels import number_label
from maihda.present.document import COUNT, PERCENT, Column, Table, resolving
from maihda.present.formats import terminal
from maihda.present.text.prose import counted, sentences

_MOST_CATEGORIES = 30
_MOST_STRATA = 500


def written(found: Inventory) -> str:
    source = f"{found.source}: " if found.source else ""
    kept = f" {found.rows:,} of the rows are kept, and described here." if found.rows < found.rows_read else ""
    size = f"{counted(found.rows_read, 'row', 'rows')} and {counted(len(found.columns), 'column', 'columns')}"
    blocks = [terminal.wrap(f"{source}{size}.{kept}"), _columns(found), *(_strata(found) if found.dimensions else ())]
    if (found.categories["n"] < found.min_cell).any() or (found.sizes < found.min_cell).any():
        blocks.append(
            terminal.wrap(
                f"Values and strata of fewer than {found.min_cell} people are hidden. To show them, use --min-cell 0 "
                "(in Python, min_cell=0)."
            )
        )
    return "\n\n".join(blocks)


def _columns(found: Inventory) -> str:
    categories, lines = found.categories.partition_by("column", as_dict=True), []
    for row in found.columns.iter_rows(named=True):
        gaps = f"{row['missing']:,} missing ({row['missing'] / found.rows:.1%})" if row["missing"] else "none missing"
        distinct = f", {counted(row['distinct'], 'value', 'values')}" if row["distinct"] else ""
        label = f": {row['label']}" if row["label"] else ""
        lines.append(terminal.wrap(f"{row['column']}{label} [{row['type']}{distinct}, {gaps}]"))
        own, mean = categories.get((row["column"],)), ""
        if row["sd"] is not None and math.isfinite(row["sd"]) and row["n"] >= found.min_cell:
            style = resolving(row["sd"], 2)
            mean = f"Mean {style.bare(row['mean'])}, SD {style.bare(row['sd'])}{'.' if own is None else ', apart from'}"
        if detail := sentences(mean, "" if own is None else _categories(own, found.min_cell)):
            lines.append(terminal.wrap(detail, "    "))
    return "\n".join(lines)


def _categories(own: pl.DataFrame, min_cell: int) -> str:
    common = own.filter(pl.col("n") >= min_cell)
    parts = [
        f"{label} ({people:,})"
        if code is None or number_label(code) == label
        else f"{number_label(code)}={label} ({people:,})"
        for label, code, people in common.select("category", "code", "n").head(_MOST_CATEGORIES).iter_rows()
    ]
    if more := len(common) - len(parts):
        parts.append(f"{more:,} more")
    if rare := len(own) - len(common):
        parts.append(counted(rare, "rare value", "rare values"))
    return "; ".join(parts)


def _strata(found: Inventory) -> list[str]:
    sizes, min_cell = found.sizes, found.min_cell
    possible = math.prod(len(factor.labels) for factor in found.dimensions)
    dropped = "; ".join(f"{reason}: {count:,}" for reason, count in found.exclusions)
    summary = sentences(
        f"{int(sizes.sum()):,} people in {len(sizes):,} strata (of {possible:,} possible): "
        f"{' × '.join(factor.name for factor in found.dimensions)}.",
        f"Rows left out: {dropped}." if dropped else "",
        "Gaps in the outcome and covariates will make the strata smaller.",
    )
    bands = sizes_table(sizes).filter(pl.col("strata") > 0)
    by_size = (
        Column("People in the stratum", bands["size"]),
        Column("Strata", bands["strata"], COUNT),
        Column("Share of strata", bands["share"], PERCENT),
    )
    blocks = [terminal.wrap(summary), terminal.table(Table("sizes", "Strata by size", by_size))]
    if len(sizes) > _MOST_STRATA:
        return blocks
    columns = []
    for factor in found.dimensions:
        people = np.bincount(factor.codes, sizes)
        labels = [label if count >= min_cell else None for label, count in zip(factor.labels, people, strict=True)]
        columns.append(Column(factor.name, pl.Series(labels, dtype=pl.String).gather(factor.codes), missing="(rare)"))
    shown = pl.Series([size if size >= min_cell else None for size in sizes.tolist()], dtype=pl.Int64)
    columns.append(Column("People", shown, COUNT, missing=f"<{min_cell}"))
    return [*blocks, terminal.table(Table("strata", "The strata", tuple(columns)))]
