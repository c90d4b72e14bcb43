"""The ladder from the null model through main effects to interactions of each order."""

from functools import partial

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, P_VALUE, PERCENT, Column, Figure, Finding, Section, Style, Table
from maihda.present.figures import structure_figures
from maihda.present.sections.shared_columns import interval
from maihda.present.text import wording
from maihda.present.text.estimation_words import estimated, interval_name, level
from maihda.present.text.number_styles import variance_style
from maihda.present.text.prose import sentences
from maihda.present.text.scales import are_latent

_CAPTION = "How deep the interactions go"
_STEPS = "Each step adds all terms of one order as fixed effects, until no clear variation is left between strata."


def finds_structure(result: Protected) -> bool:
    """Whether the ladder reached the two-way interactions."""
    return not result.depth().filter("selected", pl.col("order") >= 2).is_empty()


def depth(result: Protected) -> Section:
    overview, words = result.overview, estimated(result.overview)
    table = result.depth()
    unsettled = ", ".join(wording.step_name(order).lower() for order in table.filter(~pl.col("converged"))["order"])
    unsettled = f"Do not rely on the steps that did not converge: {unsettled}." if unsettled else ""
    reasons = sentences(*table["note"].drop_nulls())
    detail = sentences(_STEPS, "A small study can miss interactions that are there.", reasons)
    findings = [Finding("Depth", sentences(result.depth_verdict(), unsettled), detail)]
    if finds_structure(result):
        text = (
            "The ladder goes beyond the main effects. Where strata share an interaction, the adjusted model's "
            "(Model 2's) flags may mislead: compare them with the structured model's."
        )
        detail = (
            "Model 2 takes each stratum's interaction to be independent of the others. When strata share one, it "
            "shrinks small strata towards the wrong value. If no step reduces the variance and no pair interacts, "
            "there is no sign of that."
        )
        findings.append(Finding("Caution", text, detail))
    columns = (
        Column("Step", pl.Series(map(wording.step_label, table["order"]))),
        Column("Coefficients", table["coefficients"], COUNT),
        interval("Stratum variance", table, variance_style(table)),
        Column("PCV", table["pcv"], PERCENT),
        *([Column("DIC", table["dic"], Style(1))] if words.is_sampled else []),
        Column("p-value", table["p_value"], P_VALUE),
        Column("Variation left", table["variance_left"].replace_strict({True: "yes", False: "no"})),
    )
    is_drawn = words.is_sampled or overview.sampling or overview.imputations
    kind = interval_name(overview) if is_drawn else f"{level(overview)} profile-likelihood intervals"

    def note(shown_as: str, *more: str) -> str:
        intervals = f"{shown_as} show {kind}." if overview.intervals else ""
        return sentences(
            _STEPS, "The PCV is against the null model.", words.ladder, *more, intervals, reasons, unsettled
        )

    test = "The p-value is from a restricted likelihood-ratio test of no variance at that step."
    scale = are_latent(overview, "Variances")
    return Section(
        tuple(findings),
        (Table("depth", _CAPTION + wording.where(overview), columns, note("Brackets", test, scale)),),
        (
            Figure(
                "depth",
                _CAPTION,
                note("Lines", "The step chosen is in bold."),
                partial(structure_figures.depth, result),
            ),
        ),
        {"depth": result.depth},
    )
