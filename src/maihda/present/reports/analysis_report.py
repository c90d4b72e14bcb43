"""Gathers the sections into the one document that every writer consumes."""

from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from maihda.disclosure.protected import Protected, protect
from maihda.disclosure.release import Releasable
from maihda.present import figure_files
from maihda.present.document import Document, Figure, Section, Table
from maihda.present.reports import json_contents
from maihda.present.reports.further import OPTIONAL, requested
from maihda.present.sections import (
    bayes_section,
    contexts_section,
    depth_section,
    growth_section,
    measures_section,
    missingness_section,
    model_table_section,
    sample_section,
    slopes_section,
    strata_section,
    table_one_section,
    weighting_section,
)
from maihda.present.text import draft, wording
from maihda.present.text.prose import sentences
from maihda.present.text.scales import models_name

SECTIONS = (
    sample_section.sample,
    sample_section.variables,
    missingness_section.missingness,
    measures_section.partition,
    contexts_section.shares,
    measures_section.further_measures,
    weighting_section.design,
    growth_section.over_time,
    growth_section.trajectories,
    growth_section.rates,
    growth_section.support,
    slopes_section.slopes,
    strata_section.estimates,
    strata_section.extremes,
    strata_section.interactions,
    strata_section.shrinkage,
)


CLOSING = (measures_section.fit, bayes_section.fit)
_STANDARD = ("characteristics", "sizes", "models", "extremes", "distributions", "strata", "interactions")  # they lead

_Item = TypeVar("_Item", Table, Figure)


def describe(analysis: Releasable | Protected, *, brief: bool = False) -> Document:
    """A `brief` one is for the screen, and is spared the tables and models that only a file has room for."""
    result = protect(analysis)
    overview = result.overview
    include = set(result.options.include)
    if "depth" in include and depth_section.finds_structure(result):
        include.add("structured")
    whole = sum((section(result) for section in SECTIONS), Section())
    optional = {name: section(result) for name, section in OPTIONAL.items() if name in include}
    whole = sum((*optional.values(), *(section(result) for section in CLOSING)), whole)
    warnings = () if overview.converged else (wording.failure(overview),)

    if not brief:
        further = tuple(name for name in ("structured", "random") if f"{name}_strata" in whole.data)
        whole += table_one_section.characteristics(result) + model_table_section.models(result, further)
        whole += strata_section.every_stratum(result)

    def warned(item: _Item) -> _Item:  # tables and figures get copied out of a report
        return replace(item, note=sentences(*warnings, item.note))

    return Document(
        title=f"MAIHDA of {wording.outcome_name(overview)}" + (f" in {overview.source}" if overview.source else ""),
        description=_description(result),
        warnings=warnings,
        findings=whole.findings,
        tables=tuple(map(warned, sorted(whole.tables, key=_place))),
        figures=tuple(map(warned, sorted(whole.figures, key=_place))),
        data={**json_contents.tables(result), **whole.data},
        small_cells=wording.small_cells([result]),
        notes=(*result.notes, *whole.notes),
        software=wording.software(result.spec.seed),
        draft=partial(draft.of_analysis, result, {name: section.findings for name, section in optional.items()}),
        figure_files=figure_files.chosen(result.options.figures, result.options.width),
        main_data="strata",
        settings=json_contents.settings(result),
        draws=partial(json_contents.draws, result),
        inputs=result.inputs,
    )


def draft_text(analysis: Releasable, **options: Any) -> str:
    result = protect(analysis, options=requested(analysis.spec, **options))
    return draft.text(describe(result, brief=True).draft())


def _place(item: Table | Figure) -> int:
    return _STANDARD.index(item.name) if item.name in _STANDARD else len(_STANDARD)


def _description(result: Protected) -> str:
    overview = result.overview
    dimensions = " × ".join(wording.introduced(overview, dimension.name) for dimension in overview.dimensions)
    possible = f" (of {overview.possible_strata:,} possible)" if overview.possible_strata > overview.strata else ""
    covariates = "; ".join(
        f"{wording.named(overview, name)} ({coding})" for name, coding in overview.covariates.items()
    )
    return sentences(
        f"{wording.people(result)} in {overview.strata:,} strata{possible}: {dimensions}.",
        wording.dropped(overview, [result.sample()]),
        f"{overview.observations:,} observations; baseline is {overview.time} = {overview.baseline}."
        if overview.time
        else "",
        f"Covariates: {covariates}." if covariates else "",
        "Strata are assumed to change at one rate." if overview.time and not result.spec.stratum_slope else "",
        f"{models_name(overview)}, by {overview.estimation}.",
        "The models are of the outcome's logarithm." if overview.transform else "",
        f"Weighted by {result.spec.weights}." if result.spec.weights else "",
        f"Clustered by {result.spec.psu}." if result.spec.psu else "",
        f"Pooled over {overview.imputations} imputed copies." if overview.imputations else "",
        "Estimates are posterior means for coefficients and strata, and otherwise medians." * result.spec.is_bayes,
        wording.mixed_intervals_are(overview) or "Point estimates only.",
    )
