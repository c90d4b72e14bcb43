"""Gathers the sections into the one document that every writer consumes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

from maihda.analysis.methods import METHODS
from maihda.errors import MaihdaError, unknown
from maihda.present import contents, draft, figure_files, wording
from maihda.present.document import Document, Figure, Finding, Section, Table
from maihda.present.options import Options
from maihda.present.protection import Protected, protect
from maihda.present.result import Result
from maihda.present.sections import (
    additive,
    bayes,
    characteristics,
    compare,
    contexts,
    contrasts,
    contributions,
    cross_validation,
    depth,
    diagnostics,
    growth,
    importance,
    missingness,
    models,
    sample,
    sampling,
    side_by_side,
    slopes,
    strata,
    structured,
)
from maihda.spec import Spec, terms_of

SECTIONS = (
    sample.sample,
    sample.variables,
    missingness.missingness,
    models.partition,
    contexts.shares,
    models.further_measures,
    sampling.design,
    growth.over_time,
    growth.trajectories,
    growth.rates,
    growth.support,
    slopes.slopes,
    strata.estimates,
    strata.extremes,
    strata.interactions,
    strata.shrinkage,
)


def _or_reason(label: str, section: Callable[[Protected], Section]) -> Callable[[Protected], Section]:
    """An analysis that these data do not allow says why, and does not cost the user the rest of the report."""

    def attempted(result: Protected) -> Section:
        try:
            return section(result)
        except MaihdaError as error:
            return Section((Finding(label, f"Not available. {error}"),))

    return attempted


OPTIONAL = {  # what `include` and --with can name
    "depth": _or_reason("Depth", depth.depth),
    "structured": _or_reason("Structured", structured.structured),
    "random": _or_reason("Random", structured.random),
    "additive": _or_reason("Additive", additive.additive),
    "contributions": _or_reason("Contributions", contributions.contributions),
    "contrasts": contrasts.contrasts,
    "diagnostics": _or_reason("Diagnostics", diagnostics.diagnostics),
    "sensitivity": _or_reason("Sensitivity", bayes.sensitivity),
    "compare": compare.compare,
    "importance": _or_reason("Importance", importance.importance),
    "cross_validate": _or_reason("Prediction", cross_validation.cross_validate),
}
_IMPLIES = {"folds": "cross_validate", "permutations": "importance"}
CLOSING = (models.fit, bayes.fit)
_STANDARD = ("characteristics", "sizes", "models", "extremes", "distributions", "strata", "interactions")  # they lead

_Item = TypeVar("_Item", Table, Figure)


def requested(spec: Spec, **keywords: Any) -> Options:
    """The options of a report, checked as far as they can be without the data."""
    valid = [field.name for field in fields(Options)]
    for keyword in keywords:
        if keyword not in valid:
            raise unknown("option of a report called", keyword, valid)
    given = keywords.get("include") or ()
    include = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    unsuited = _unsuited(spec)
    for name in include:
        if not isinstance(name, str) or name not in (*OPTIONAL, "all"):
            raise unknown("further analysis called", name, (*OPTIONAL, "all"))
        if name in unsuited:
            raise MaihdaError(unsuited[name])
    if "all" in include:
        include = [name for name in OPTIONAL if name not in unsuited]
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
    _check_methods(spec, options)
    figure_files.chosen(options.figures, options.width)
    include += [section for keyword, section in _IMPLIES.items() if keyword in keywords]
    if (options.methods or options.interactions) and "cross_validate" not in include:
        include.append("compare")
    return replace(options, include=tuple(name for name in OPTIONAL if name in include))


def _check_methods(spec: Spec, options: Options) -> None:
    methods = [options.methods] if isinstance(options.methods, str) else options.methods or ()
    for method in methods:
        if method not in METHODS:
            raise unknown("method called", method, METHODS)
    if options.interactions:
        terms_of("interactions", options.interactions, spec.strata)
    elif "regression" in methods:
        raise MaihdaError("The method 'regression' needs `interactions`, such as sex:race.")
    for keyword, least in (("folds", 2), ("permutations", 0)):
        if not isinstance(value := getattr(options, keyword), Integral) or value < least:
            raise MaihdaError(f"`{keyword}` must be a whole number, {least} or more, not {value!r}.")


def _unsuited(spec: Spec) -> dict[str, str]:
    """The further analyses that do not apply, and why."""
    reasons = {}
    if not spec.is_bayes:
        reasons["sensitivity"] = "'sensitivity' tries other priors, so it needs --method bayes (method='bayes')."
    for name in ("importance", "cross_validate") if spec.person else ():
        reasons[name] = f"{name!r} is for outcomes measured once for each person. Leave it out."
    for name in ("compare", "importance", "cross_validate") if spec.beyond_plain_sample else ():
        reasons[name] = f"{name!r} cannot allow for `{spec.beyond_plain_sample}`. Leave one of them out."
    if len(spec.strata) < 3:
        reasons["structured"] = (
            "'structured' needs three or more dimensions: with two, their pair is the strata themselves. Leave it out."
        )
    return reasons


def describe(analysis: Result | Protected, *, brief: bool = False) -> Document:
    """A `brief` one is for the screen, and is spared the tables and models that only a file has room for."""
    result = protect(analysis)
    overview = result.overview
    include = set(result.options.include)
    if "depth" in include and depth.finds_structure(result):
        include.add("structured")
    whole = sum((section(result) for section in SECTIONS), Section())
    optional = {name: section(result) for name, section in OPTIONAL.items() if name in include}
    whole = sum((*optional.values(), *(section(result) for section in CLOSING)), whole)
    warnings = () if overview.converged else (wording.failure(overview),)

    if not brief:
        further = tuple(name for name in ("structured", "random") if f"{name}_strata" in whole.data)
        whole += characteristics.characteristics(result) + side_by_side.models(result, further)
        whole += strata.every_stratum(result)

    def warned(item: _Item) -> _Item:  # tables and figures get copied out of a report
        return replace(item, note=wording.sentences(*warnings, item.note))

    return Document(
        title=f"MAIHDA of {wording.outcome_name(overview)}" + (f" in {overview.source}" if overview.source else ""),
        description=_description(result),
        warnings=warnings,
        findings=whole.findings,
        tables=tuple(map(warned, sorted(whole.tables, key=_place))),
        figures=tuple(map(warned, sorted(whole.figures, key=_place))),
        data={**contents.tables(result), **whole.data},
        small_cells=wording.hidden_strata(result.hidden, result.min_cell),
        notes=(*result.notes, *whole.notes),
        software=wording.software(result.spec.seed),
        draft=partial(draft.of_analysis, result, {name: section.findings for name, section in optional.items()}),
        figure_files=figure_files.chosen(result.options.figures, result.options.width),
        main_data="strata",
        settings=contents.settings(result),
        draws=partial(contents.draws, result),
        inputs=result.inputs,
    )


def draft_text(analysis: Result, **options: Any) -> str:
    result = protect(analysis, options=requested(analysis.spec, **options))
    return draft.text(describe(result, brief=True).draft())


def _place(item: Table | Figure) -> int:
    return _STANDARD.index(item.name) if item.name in _STANDARD else len(_STANDARD)


def _description(result: Protected) -> str:
    overview = result.overview
    dimensions = " × ".join(wording.introduced(overview, dimension.name) for dimension in overview.dimensions)
    possible = f" (of {overview.possible_strata:,} possible)" if overview.possible_strata > overview.strata else ""
    link = "" if overview.family == "gaussian" else f" {overview.link}"
    family = wording.capital(overview.family.replace("_", " "))
    covariates = "; ".join(
        f"{wording.named(overview, name)} ({coding})" for name, coding in overview.covariates.items()
    )
    return wording.sentences(
        f"{overview.people:,} people in {overview.strata:,} strata{possible}: {dimensions}.",
        f"{overview.observations:,} observations; baseline is {overview.time} = {overview.baseline}."
        if overview.time
        else "",
        f"Covariates: {covariates}." if covariates else "",
        "Strata are assumed to change at one rate." if overview.time and not result.spec.stratum_slope else "",
        f"{family}{link}{' growth' if overview.time else ''} models, by {overview.estimation}.",
        "The models are of the outcome's logarithm." if overview.transform else "",
        f"Weighted by {result.spec.weights}." if result.spec.weights else "",
        f"Clustered by {result.spec.psu}." if result.spec.psu else "",
        f"Pooled over {overview.imputations} imputed copies." if overview.imputations else "",
        "Estimates are posterior means for coefficients and strata, and otherwise medians." * result.spec.is_bayes,
        wording.mixed_intervals_are(overview) or "Point estimates only.",
    )
