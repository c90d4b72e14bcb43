"""Inequality over time."""

from functools import partial

import polars as pl

from maihda.analysis.growth.over_time import YARDSTICK_BIASES, YARDSTICK_SWAMPS
from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, P_VALUE, PERCENT, Column, Figure, Finding, Section, Style, Table, resolving
from maihda.present.figures import curve_figures
from maihda.present.sections import slopes_section
from maihda.present.sections.shared_columns import side_by_side
from maihda.present.text import wording
from maihda.present.text.estimation_words import estimated, intervals_are, likelihood_name
from maihda.present.text.number_styles import variance_style
from maihda.present.text.prose import capital, counted, sentences
from maihda.present.text.wording import quantity

_MEASURES = {
    "vpc_intercept": "Trajectory VPC of the baseline level",
    "vpc_slope": "Trajectory VPC of the rate of change",
    "pcv": "PCV of the baseline level",
    "pcv_slope": "PCV of the rate of change",
    "slope_variance": "Variance of the rate of change between strata",
    "yardstick": "Sampling variance of one stratum's rate (yardstick)",
}
_WHICH_VPC = (
    "Trajectory VPCs leave out the variation between a person's occasions, so they answer another question than the "
    "VPC and cannot be compared with it. Report the VPC, which cross-sectional studies report too, unless your "
    "question is about trajectories; then give these with their intervals, beside the two PCVs."
)


def growth(result: Protected) -> Section:
    time = result.overview.time
    if time is None:
        return Section()
    whole = _over_time(result, time) + _trajectories(result)
    if not result.spec.stratum_slope:
        return whole
    return whole + slopes_section.in_each_stratum(result, time, "Change") + _support(result)


def _over_time(result: Protected, time: str) -> Section:
    rows, caption = result.over_time(), "The VPC and the PCV over time"
    vpc = rows.filter(measure="vpc", model="null")
    times = slopes_section.places(time, vpc["time"])
    first, last = (PERCENT.of(vpc.row(end, named=True)) for end in (0, -1))
    finding = Finding(
        "Over time",
        f"The VPC goes from {first} at {time} = {times.values[0]} to {last} at {times.values[-1]}.",
        "The VPC moves with the variation among people as well as with that between strata: "
        "the stratum variance shows whether the strata themselves draw apart."
        if result.spec.stratum_slope
        else "Strata are assumed to change alike, so the VPC moves only with the variation within them. "
        "If they do draw apart, it understates their share at later times.",
    )
    table = slopes_section.shares_table(result, rows, times, "over-time", caption)
    figure = Figure(
        "over-time", caption, slopes_section.shares_note(result, "Bands"), partial(curve_figures.over_time, result)
    )
    return Section((finding,), (table,), (figure,), {"over_time": result.over_time})


def _trajectories(result: Protected) -> Section:
    overview = result.overview
    single = curve_figures.by_stratum(result)
    note = sentences(
        "Estimates from the adjusted model.",
        f"Each panel picks out {'one stratum' if single else 'the strata with one identity'}; the others are grey.",
        intervals_are(overview, "Bands", of_variances=True) if single else "",
        "A trajectory may run beyond the times at which its stratum was observed.",
        f"Not drawn: {counted(result.hidden, 'small stratum', 'small strata')}." if result.hidden else "",
    )
    caption = f"{capital(quantity(overview))} over time in every stratum"
    figure = Figure("trajectories", caption, note, partial(curve_figures.trajectories, result))
    rows = result.measures().filter(pl.col("term").is_null() | (pl.col("term") == overview.time))
    names = pl.Series("measure", [name for name in _MEASURES if name in rows["measure"]])
    variance = variance_style(rows.filter(measure="slope_variance"))
    styles = tuple(variance if name in ("slope_variance", "yardstick") else PERCENT for name in names)
    table = Table(
        "trajectory-measures",
        f"How trajectories differ{wording.where(overview)}",
        (Column("", names.replace(_MEASURES)), *side_by_side(rows, names.to_frame(), styles)),
        sentences(_WHICH_VPC, intervals_are(overview, of_variances=True)),
    )
    data = {"trajectories": result.trajectories, "slopes": result.slopes}
    return Section(tuple(_trajectory_vpcs(result)), (table,), (figure,), data)


def _support(result: Protected) -> Section:
    """Whether the data can tell the strata's rates of change apart."""
    rows = result.structures()
    columns = (
        Column("Strata differ in", rows["structure"]),
        Column(likelihood_name(result.overview), rows["log_likelihood"], Style(1)),
        Column("Parameters", rows["parameters"], COUNT),
        Column("AIC", rows["aic"], Style(1)),
        Column("p-value", rows["p_value"], P_VALUE),
    )
    note = (
        "Both are null models with the same fixed effects, and the lower AIC is preferred. With few strata the "
        "comparison has little power: it often favours dropping differences in slope that are there."
    ) + (" It is by likelihood, and uses no priors." if estimated(result.overview).is_sampled else "")
    table = Table("structures", "Do strata change at different rates?", columns, note)
    return Section(
        tuple(_yardstick(result)), (table,), data={"structures": result.structures, "yardstick": result.yardstick}
    )


def _trajectory_vpcs(result: Protected) -> list[Finding]:
    rows = result.measures().drop_nulls("estimate").filter(model="null")
    parts = [
        f"{PERCENT.text(*row)} of the differences in {what}"
        for name, what in (("vpc_intercept", "baseline level"), ("vpc_slope", "rate of change"))
        for row in rows.filter(measure=name).select("estimate", "conf_low", "conf_high").iter_rows()
    ]
    text = f"Among people, strata account for {' and '.join(parts)}."
    return [Finding("Trajectory VPCs", text, _WHICH_VPC, in_summary=False)] if parts else []


def _yardstick(result: Protected) -> list[Finding]:
    variance = result.measure("slope_variance", "null", result.overview.time)
    noise = result.measures().filter(measure="yardstick")["estimate"].drop_nulls()
    if variance is None or noise.is_empty():
        return []
    style, weak = resolving(min(noise[0], variance[0] or noise[0]), 2), noise[0] > YARDSTICK_BIASES * variance[0]
    verdict = "support dividing the former into additive and interaction parts"
    if noise[0] > YARDSTICK_SWAMPS * variance[0]:
        verdict = f"do not {verdict}"
    elif weak:
        verdict = "probably understate the additive share"
    text = (
        f"The variance of the strata's rates of change is {style.text(variance[0])}, and the sampling variance of one "
        f"rate is {style.text(noise[0])}: the data {verdict}."
    )
    detail = (
        "With about a dozen strata, the additive share is understated once the sampling variance reaches a third of "
        "the variance between strata, and means little when the two are alike. More strata, people and occasions help."
    )
    return [Finding("Yardstick", text, detail, in_summary=weak)]
