"""The checks on a request for further analyses, and the sections that answer it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from numbers import Integral
from pkgutil import resolve_name
from typing import Any

from maihda.disclosure.protected import Protected
from maihda.disclosure.release import Withheld
from maihda.errors import MaihdaError, unknown
from maihda.present import figure_files
from maihda.present.document import Finding, Section
from maihda.present.further_analyses import FURTHER
from maihda.spec import Spec, terms_of
from maihda.spec.report_options import METHODS, ReportOptions

OPTIONAL = tuple(FURTHER)  # what `include` and --with can name, besides "all"
_EXCUSED: dict[str, tuple[type[MaihdaError], ...]] = {"all": (MaihdaError,), "small cells": (Withheld,), "none": ()}


def further_section(name: str, result: Protected) -> Section:
    """An analysis that these data do not allow says why, and does not cost the user the rest of the report."""
    analysis = FURTHER[name]
    section: Callable[[Protected], Section] = resolve_name(f"maihda.present.sections.{analysis.section}")
    try:
        return section(result)
    except _EXCUSED[analysis.excused] as error:
        return Section((Finding(analysis.label, f"Not available. {error}"),))


def requested(spec: Spec, **keywords: Any) -> ReportOptions:
    """The options of a report, checked as far as they can be without the data."""
    valid = [field.name for field in fields(ReportOptions)]
    for keyword in keywords:
        if keyword not in valid:
            raise unknown("option of a report called", keyword, valid)
    given = keywords.get("include") or ()
    include = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for name in include:
        if not isinstance(name, str) or name not in (*OPTIONAL, "all"):
            raise unknown("further analysis called", name, (*OPTIONAL, "all"))
        if name != "all" and (obstacle := FURTHER[name].obstacle(spec)):
            raise MaihdaError(f"{name!r} {obstacle}")
    if "all" in include:
        include = [name for name, each in FURTHER.items() if not each.obstacle(spec)]
    options = ReportOptions(**keywords)
    for keyword, selection in (("versus", options.versus), ("group", options.group)):
        if selection is None:
            continue
        if not isinstance(selection, Mapping) or not selection:
            raise MaihdaError(f'`{keyword}` must give categories by dimension, like {{"sex": "Male"}}.')
        for name in selection:
            if name not in spec.strata:
                raise unknown("dimension", name, spec.strata)
    if options.group and not options.versus:
        raise MaihdaError("`group` needs `versus`, the strata to compare it with.")
    _check_methods(spec, options)
    figure_files.chosen(options.figures, options.width)
    include += [name for name, each in FURTHER.items() if any(keywords.get(key) is not None for key in each.implied_by)]
    if (options.methods or options.interactions) and "cross_validate" not in include:
        include.append("compare")
    return replace(options, include=tuple(name for name in FURTHER if name in include))


def _check_methods(spec: Spec, options: ReportOptions) -> None:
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
