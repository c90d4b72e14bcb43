"""What was allowed for in a survey, and the measures with and without its design."""

import polars as pl

from maihda.analysis.overview import Overview, Sampling
from maihda.disclosure.protected import Protected
from maihda.present.document import Column, Finding, Section, Table
from maihda.present.sections.shared_columns import interval
from maihda.present.text.estimation_words import estimated, intervals_are
from maihda.present.text.measure_names import MEASURES
from maihda.present.text.prose import capital, sentences

SCALINGS = {
    "effective": "scaled within each stratum to sum to its effective size",
    "size": "scaled within each stratum to sum to its number of people",
    "overall": "scaled to sum to the whole sample's number of people",
    "none": "not scaled",
}


def _allowed_for(overview: Overview, design: Sampling) -> str:
    """Exactly what the estimates and the intervals take into account."""
    within = (
        f" in {design.design_strata[1]:,} design strata ({design.design_strata[0]})" if design.design_strata else ""
    )
    whose = "each person's whole likelihood" if overview.time else "the likelihood"
    weighting = (
        f"Sampling weights ({design.weights}) enter {whose}, {SCALINGS[design.scaling]}; means use them as given."
        if design.scaling
        else "There are no sampling weights."
    )
    if not estimated(overview).allows_for_design:
        clustering = "The intervals treat the scaled weights as counts."
    elif design.psu:
        lowered = (
            " Each stratum's design effect lowers its weight in the estimates too."
            if design.scaling in (None, "effective")
            else ""
        )
        clustering = (
            f"Intervals allow for {design.psu[1]:,} primary sampling units ({design.psu[0]}){within}, drawn with "
            f"replacement, with {design.freedom:,} degrees of freedom.{lowered}"
        )
    else:
        clustering = f"People are taken to be sampled independently{within}, without clustering."
    return sentences(weighting, clustering)


def design(result: Protected) -> Section:
    overview = result.overview
    if overview.sampling is None:
        return Section()
    rows = result.weighting().filter(pl.col("measure").is_in(list(MEASURES)))
    keys = rows.filter(weighting="design").select("measure", "model")
    styles = tuple(MEASURES[name].style for name in keys["measure"])
    allowing, ignoring = (
        ("Weighted", "Unweighted") if overview.sampling.weights else ("Allowing for clusters", "Ignoring them")
    )
    columns = (
        Column("", pl.Series([MEASURES[name].name for name in keys["measure"]])),
        Column("Model", pl.Series(map(capital, keys["model"]))),
        interval(allowing, rows.filter(weighting="design"), styles),
        interval(ignoring, rows.filter(weighting="unweighted"), styles),
    )
    note = sentences(
        _allowed_for(overview, overview.sampling), "The last column ignores the design.", intervals_are(overview)
    )
    plain = {name: rows.filter(weighting="unweighted", measure=name)["estimate"][0] for name in ("vpc", "pcv")}
    without = " and ".join(
        f"the {name.upper()} is {MEASURES[name].style.text(value)}"
        for name, value in plain.items()
        if value is not None
    )
    finding = Finding(
        "Design",
        f"The sample is worth about {overview.sampling.effective_people:,} people. Ignoring its design, {without}.",
        _allowed_for(overview, overview.sampling),
    )
    table = Table("weighting", "The measures with and without the sampling design", columns, note)
    return Section((finding,), (table,), data={"weighting": result.weighting})
