"""The terms of a model whose coefficients would give away a small cell, which is written {dimension: category}."""

import polars as pl


def revealing_terms(cells: list[dict[str, str]], terms: set[str], varying: list[str]) -> pl.Expr:
    """Among the multilevel models' `terms`, of which the `varying` have slopes by stratum."""
    hide = pl.lit(False)
    for cell in cells:
        parts = [f"{name}={label}" for name, label in cell.items()]
        if ":".join(parts) in terms:
            hide |= (pl.col("term") + ":").str.starts_with(":".join(parts) + ":")  # with its slopes
            if len(cell) == 1:
                hide |= pl.col("variable").is_null() & pl.col("term").str.contains(parts[0], literal=True)
        else:  # it involves a reference category, so the terms that are measured from it give it away
            own = pl.col("variable").is_in(list(cell)) | (pl.col("variable").is_null() & _names_any(cell))
            baseline = pl.col("variable").is_null() | pl.col("variable").is_in(varying)
            hide |= own | (baseline & own.any().over("model"))
    return hide.fill_null(False)


def measured_from(cell: dict[str, str], terms: set[str]) -> pl.Expr:
    """Which of a regression's terms are a cell's own or, if it involves reference categories, are measured from it."""
    parts = [part for name, label in cell.items() if (part := f"{name}={label}") in terms]
    if not parts:
        return (pl.col("term") == "intercept") | _names_any(cell)
    return pl.all_horizontal((":" + pl.col("term") + ":").str.contains(f":{part}:", literal=True) for part in parts)


def _names_any(cell: dict[str, str]) -> pl.Expr:
    return pl.col("term").str.contains_any([f"{name}=" for name in cell])
