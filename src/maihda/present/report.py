"""Gathers the sections into the one document that every writer consumes."""

from dataclasses import replace
from importlib.metadata import version
from typing import TypeVar

from maihda.present import wording
from maihda.present.document import Document, Figure, Table
from maihda.present.protection import Protected, protect
from maihda.present.result import Result
from maihda.present.sections import models, sample, strata

SECTIONS = (
    sample.sample,
    models.partition,
    strata.estimates,
    strata.interactions,
    strata.shrinkage,
    models.coefficients,
    models.fit,
)

_Item = TypeVar("_Item", Table, Figure)


def describe(analysis: Result) -> Document:
    result = protect(analysis)
    overview = result.overview
    sections = [section(result) for section in SECTIONS]
    warnings = () if overview.converged else (wording.NOT_CONVERGED,)

    def warned(item: _Item) -> _Item:  # tables and figures get copied out of a report
        return replace(item, note=wording.sentences(*warnings, item.note))

    return Document(
        title=f"MAIHDA of {wording.outcome_name(overview)}" + (f" in {overview.source}" if overview.source else ""),
        description=_description(result),
        warnings=warnings,
        findings=tuple(finding for section in sections for finding in section.findings),
        tables=tuple(warned(table) for section in sections for table in section.tables),
        figures=tuple(warned(figure) for section in sections for figure in section.figures),
        small_cells=_small_cells(result),
        notes=tuple(result.notes),
        software=f"maihda {version('maihda')}, seed {result.spec.seed}",
    )


def _description(result: Protected) -> str:
    overview = result.overview
    dimensions = " × ".join(dimension.name for dimension in overview.dimensions)
    possible = f" (of {overview.possible_strata:,} possible)" if overview.possible_strata > overview.strata else ""
    link = "" if overview.link == "identity" else f" {overview.link}"
    family = wording.capital(overview.family.replace("_", " "))
    covariates = "; ".join(f"{name} ({coding})" for name, coding in overview.covariates.items())
    return wording.sentences(
        f"{overview.people:,} people in {overview.strata:,} strata{possible}: {dimensions}.",
        f"Covariates: {covariates}." if covariates else "",
        f"{family}{link} models, by {overview.estimation}.",
        wording.intervals_are(overview) or "Point estimates only.",
    )


def _small_cells(result: Protected) -> str:
    if not result.hidden:
        return ""
    return (
        f"Own results are hidden for {wording.counted(result.hidden, 'stratum', 'strata')} of fewer than "
        f"{result.min_cell} people. To show them, use --min-cell 0 (in Python, min_cell=0)."
    )
