"""Who was dropped for missing data."""

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, PERCENT, Column, Section, Table
from maihda.present.text.wording import named


def missingness(result: Protected) -> Section:
    if not result.sample()["item"].str.starts_with("missing ").any():
        return Section()
    table, overview = result.missingness(), result.overview
    columns = (
        Column("Dimension", pl.Series([named(overview, name) for name in table["dimension"]])),
        Column("Category", table["category"], missing="(missing)"),
        Column("Rows", table["rows"], COUNT, missing="hidden"),
        Column("Dropped", table["dropped"], COUNT, missing="hidden"),
        Column("Share dropped", table["share"], PERCENT, missing="hidden"),
    )
    note = (
        "A row is dropped if any column that the analysis uses is missing. The counts are unweighted, and leave out "
        "rows that were excluded for other reasons."
    )
    return Section(
        tables=(Table("missingness", "Rows dropped for missing data", columns, note),),
        data={"missingness": result.missingness},
    )
