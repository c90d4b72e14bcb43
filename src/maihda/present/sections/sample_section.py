"""Who was analysed."""

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, PERCENT, Column, Section, Table
from maihda.present.text.prose import capital, sentences
from maihda.present.text.wording import exclusion


def sample(result: Protected) -> Section:
    counts, sizes = result.sample(), result.sizes().filter(pl.col("strata") > 0)
    items = pl.Series([capital(exclusion(result.overview, item)) for item in counts["item"]])
    accounting = (Column("", items), Column("Number", counts["count"], COUNT))
    bands = (
        Column("People in the stratum", sizes["size"]),
        Column("Strata", sizes["strata"], COUNT),
        Column("Share of strata", sizes["share"], PERCENT),
        Column("People", sizes["people"], COUNT),
        Column("Strata this size or larger", sizes["strata"].cum_sum(reverse=True), COUNT),
        Column("Share this size or larger", sizes["share"].cum_sum(reverse=True), PERCENT),
    )
    overview = result.overview
    note = sentences(
        f"Of {overview.possible_strata:,} possible strata, {overview.strata:,} were observed.",
        "Sizes are unweighted." if result.spec.weights else "",
    )
    flow = Table("sample", "From the rows read to the sample analysed", accounting)
    return Section(tables=(flow, Table("sizes", "Strata by size", bands, note)))


def variables(result: Protected) -> Section:
    """The key between the labels and the column names that terms and notes use."""
    if not (labels := result.overview.labels):
        return Section()
    columns = (Column("Column", pl.Series(list(labels))), Column("Label", pl.Series(list(labels.values()))))
    return Section(tables=(Table("variables", "The variables", columns),))
