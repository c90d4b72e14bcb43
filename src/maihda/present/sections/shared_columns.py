"""Columns that several sections' tables share."""

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, DIRECTION, Column, Style
from maihda.present.text import wording
from maihda.present.text.wording import MODELS

Styles = Style | tuple[Style, ...]


def who(result: Protected, table: pl.DataFrame) -> list[Column]:
    columns = [
        Column(wording.heading(result.overview, each.name), table[each.column], is_dimension=True)
        for each in result.overview.dimensions
    ]
    return [*columns, Column("People", table["n"], COUNT, missing=f"<{result.min_cell}")]


def interval(heading: str, table: pl.DataFrame, style: Styles, name: str | None = None) -> Column:
    estimate, low, high = (name, f"{name}_low", f"{name}_high") if name else ("estimate", "conf_low", "conf_high")
    return Column(heading, table[estimate], style, (table[low], table[high]))


def grouped(labels: list[str]) -> pl.Series:
    """Each label in the first row of its run alone."""
    return pl.Series(["" if label == before else label for before, label in zip([None, *labels], labels, strict=False)])


def flags(table: pl.DataFrame) -> Column:
    return Column("Flagged", table["flagged"].replace_strict({True: "yes", False: ""}, return_dtype=pl.String))


def direction(table: pl.DataFrame) -> list[Column]:
    """The probability of direction, which only Bayesian tables have."""
    return [Column("Probability of direction", table["p_direction"], DIRECTION)] if "p_direction" in table else []


def side_by_side(rows: pl.DataFrame, keys: pl.DataFrame, styles: Styles) -> list[Column]:
    """Each model's interval for each row of `keys`."""
    return [
        interval(heading, keys.join(own, on=keys.columns, how="left", maintain_order="left", nulls_equal=True), styles)
        for model, heading in MODELS.items()
        for own in [rows.filter(model=model)]
    ]
