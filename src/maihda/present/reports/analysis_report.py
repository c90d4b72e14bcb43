"""Gathers the sections into the one document that every writer consumes."""

from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from maihda.disclosure.protected import Protected, protect
from maihda.disclosure.release import Releasable
from maihda.present.document import Document, Figure, Section, Table
from maihda.present.further_analyses import FURTHER
from maihda.present.reports import json_contents
from maihda.present.reports.further import further_section, requested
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
from maihda.present.text import draft, model_words, wording
from maihda.present.text.estimation_words import estimated
from maihda.present.text.prose import sentences

SECTIONS = (
    sample_section.sample,
    sample_section.variables,
    missingness_section.missingness,
    measures_section.partition,
    contexts_section.shares,
    measures_section.further_measures,
    weighting_section.design,
    growth_section.growth,
    slopes_section.slopes,
    strata_section.estimates,
    strata_section.extremes,
    strata_section.interactions,
    strata_section.shrinkage,
)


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
    optional = {name: further_section(name, result) for name in FURTHER if name in include}
    fit = bayes_section.fit if estimated(overview).is_sampled else measures_section.fit
    whole = sum(optional.values(), whole) + fit(result)
    warnings = () if overview.converged else (estimated(overview).warning,)

    if not brief:
        further = tuple(name for name in ("structured", "random") if f"{name}_strata" in whole.data)
        whole += table_one_section.characteristics(result) + model_table_section.models(result, further)
        whole += strata_section.every_stratum(result)

    def warned(item: _Item) -> _Item:  # tables and figures get copied out of a report
        return replace(item, note=sentences(*warnings, item.note))

    return Document(
        title=f"MAIHDA of {wording.outcome_name(overview)}" + (f" in {overview.source}" if overview.source else ""),
        description=model_words.of_analysis(result),
        warnings=warnings,
        findings=whole.findings,
        tables=tuple(map(warned, sorted(whole.tables, key=_place))),
        figures=tuple(map(warned, sorted(whole.figures, key=_place))),
        data={**{name: getattr(result, name) for name in json_contents.TABLES}, **whole.data},
        small_cells=wording.small_cells([result]),
        notes=(*result.notes, *whole.notes),
        software=wording.software(result.spec.seed),
        draft=partial(draft.of_analysis, result, {name: section.findings for name, section in optional.items()}),
        options=result.options,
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
