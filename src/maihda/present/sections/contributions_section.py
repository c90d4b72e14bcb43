"""Which dimensions carry the inequality."""

from functools import partial

from maihda.disclosure.protected import Protected
from maihda.present.document import PERCENT, Column, Figure, Finding, Section, Table
from maihda.present.figures import structure_figures
from maihda.present.sections.shared_columns import interval
from maihda.present.text import wording
from maihda.present.text.estimation_words import estimated, intervals_are
from maihda.present.text.prose import sentences

_CAPTION = "Each dimension's share of the variation between strata"
_HEADINGS = {
    "shapley": "Shapley share",
    "alone": "Alone",
    "stepwise": "Added in this order",
    "cumulative": "Cumulative",
}
_SHAPLEY = "A Shapley share is what a dimension's main effect adds to the PCV, averaged over the orders of adding them."


def contributions(result: Protected) -> Section:
    overview, table = result.overview, result.contributions()
    shapley = table.filter(method="shapley")
    first, *others = shapley.sort("estimate", descending=True, maintain_order=True).iter_rows(named=True)
    rest = ", ".join(f"{row['dimension']} {PERCENT.text(row['estimate'])}" for row in others)
    error = shapley.select("sampling_error").max().item()
    meaning = sentences(
        _SHAPLEY,
        "The shares add up to the PCV of all main effects.",
        "They are posterior means for these strata, so their sum can differ a little from the Bayesian PCV."
        if estimated(overview).is_sampled
        else "",
        "A share can be negative by chance when a dimension accounts for little."
        if (table["estimate"] < -0.0005).any()
        else "",
        f"The orders were sampled, with a standard error of up to {100 * error:.2g} percentage points."
        if error
        else "",
    )
    finding = Finding(
        "Contributions",
        f"Of the variation between strata{wording.where(overview)}, {first['dimension']} accounts for the most, "
        f"{PERCENT.of(first)}; then {rest}.",
        meaning,
    )
    columns = (
        Column("Dimension", shapley["dimension"]),
        *(interval(heading, table.filter(method=method), PERCENT) for method, heading in _HEADINGS.items()),
    )

    def note(shown_as: str) -> str:
        return sentences(meaning, intervals_are(overview, shown_as) if columns[1].has_limits else "")

    return Section(
        (finding,),
        (Table("contributions", _CAPTION, columns, note("Brackets")),),
        (Figure("contributions", _CAPTION, note("Lines"), partial(structure_figures.contributions, result)),),
        {"contributions": result.contributions},
    )
