"""Each level's share of the variation, when there are more levels than strata and people."""

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import PERCENT, Column, Finding, Section, Table
from maihda.present.sections.shared_columns import side_by_side
from maihda.present.text import wording
from maihda.present.text.estimation_words import intervals_are
from maihda.present.text.prose import capital, sentences
from maihda.present.text.scales import are_latent
from maihda.present.text.wording import level_name


def shares(result: Protected) -> Section:
    overview = result.overview
    if not wording.has_levels(overview):
        return Section()
    rows = result.shares()
    levels = rows.select("level").unique(maintain_order=True)
    labels = pl.Series([capital(level_name(overview, level)) for level in levels["level"]])
    note = sentences(
        "The null model's share between strata is the VPC.",
        "The adjusted model's shares are of the variation that its fixed effects leave.",
        are_latent(overview, "Shares"),
        intervals_are(overview, of_variances=True),
    )
    caption = f"Each level's share of the variation{wording.where(overview)}"
    table = Table("shares", caption, (Column("", labels), *side_by_side(rows, levels, PERCENT)), note)
    null = {level: rest for level, *rest in rows.filter(model="null").drop("model").iter_rows()}
    parts = [
        f"{PERCENT.text(*null[name])} lies between the {count:,} {name} groups" for name, count in overview.contexts
    ]
    finding = Finding(
        "Context",
        f"A further {', and '.join(parts)}.",
        "Each level's share allows for the others. Stratum estimates are averaged over the contexts, "
        "so that strata are compared as if they were spread over them alike.",
    )
    return Section((finding,) if parts else (), (table,), data={"shares": result.shares})
