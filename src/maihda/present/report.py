"""Gathers the sections into the one document that every writer consumes."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from importlib.metadata import version
from typing import Any, TypeVar

from maihda.errors import MaihdaError, unknown
from maihda.present import wording
from maihda.present.document import Document, Figure, Section, Table
from maihda.present.options import Options
from maihda.present.protection import Protected, protect
from maihda.present.result import Result
from maihda.present.sections import contexts, contrasts, growth, models, sample, slopes, strata
from maihda.spec import Spec

SECTIONS = (
    sample.sample,
    models.partition,
    contexts.shares,
    models.further_measures,
    growth.over_time,
    growth.trajectories,
    growth.rates,
    growth.support,
    slopes.slopes,
    strata.estimates,
    strata.interactions,
    strata.shrinkage,
)
OPTIONAL = {"contrasts": contrasts.contrasts}  # what `include` and --with can name
CLOSING = (models.coefficients, models.fit)

_Item = TypeVar("_Item", Table, Figure)


def requested(spec: Spec, **keywords: Any) -> Options:
    """The options of a report, checked as far as they can be without the data."""
    valid = [field.name for field in fields(Options)]
    for keyword in keywords:
        if keyword not in valid:
            raise unknown("option of a report called", keyword, valid)
    given = keywords.get("include") or ()
    include = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for name in include:
        if not isinstance(name, str) or name not in OPTIONAL:
            raise unknown("further analysis called", name, OPTIONAL)
    options = Options(**keywords)
    for keyword, selection in (("versus", options.versus), ("group", options.group)):
        if selection is None:
            continue
        if not isinstance(selection, Mapping) or not selection:
            raise MaihdaError(f'`{keyword}` must give categories by dimension, like {{"sex": "Male"}}.')
        for name in selection:
            if name not in spec.strata:
                raise unknown("dimension", name, spec.strata)
        include.append("contrasts")
    if options.group and not options.versus:
        raise MaihdaError("`group` needs `versus`, the strata to compare it with.")
    return replace(options, include=tuple(name for name in OPTIONAL if name in include))


def describe(analysis: Result) -> Document:
    result = protect(analysis)
    overview = result.overview
    sections = (*SECTIONS, *(OPTIONAL[name] for name in result.options.include), *CLOSING)
    whole = sum((section(result) for section in sections), Section())
    warnings = () if overview.converged else (wording.NOT_CONVERGED,)

    def warned(item: _Item) -> _Item:  # tables and figures get copied out of a report
        return replace(item, note=wording.sentences(*warnings, item.note))

    return Document(
        title=f"MAIHDA of {wording.outcome_name(overview)}" + (f" in {overview.source}" if overview.source else ""),
        description=_description(result),
        warnings=warnings,
        findings=whole.findings,
        tables=tuple(map(warned, whole.tables)),
        figures=tuple(map(warned, whole.figures)),
        data=whole.data,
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
        f"{overview.observations:,} observations; baseline is {overview.time} = {overview.baseline}."
        if overview.time
        else "",
        f"Covariates: {covariates}." if covariates else "",
        "Strata are assumed to change at one rate." if overview.time and not result.spec.stratum_slope else "",
        f"{family}{link}{' growth' if overview.time else ''} models, by {overview.estimation}.",
        wording.intervals_are(overview) or "Point estimates only.",
    )


def _small_cells(result: Protected) -> str:
    if not result.hidden:
        return ""
    return (
        f"Own results are hidden for {wording.counted(result.hidden, 'stratum', 'strata')} of fewer than "
        f"{result.min_cell} people. To show them, use --min-cell 0 (in Python, min_cell=0)."
    )
