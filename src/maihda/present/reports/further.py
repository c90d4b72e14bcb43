"""The further analyses that a report can add, and the checks on a request for them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from numbers import Integral
from typing import Any

from maihda.analysis.comparison.methods import METHODS
from maihda.disclosure.protected import Protected
from maihda.disclosure.release import Withheld
from maihda.errors import MaihdaError, unknown
from maihda.present import figure_files
from maihda.present.document import Finding, Section
from maihda.present.sections import (
    additive_section,
    bayes_section,
    compare_section,
    contrasts_section,
    contributions_section,
    cross_validation_section,
    depth_section,
    diagnostics_section,
    importance_section,
    structured_section,
)
from maihda.spec import Spec, terms_of
from maihda.spec.report_options import ReportOptions


def _or_reason(
    label: str, section: Callable[[Protected], Section], excused: type[MaihdaError] = MaihdaError
) -> Callable[[Protected], Section]:
    """An analysis that these data do not allow says why, and does not cost the user the rest of the report."""

    def attempted(result: Protected) -> Section:
        try:
            return section(result)
        except excused as error:
            return Section((Finding(label, f"Not available. {error}"),))

    return attempted


OPTIONAL = {  # what `include` and --with can name
    "depth": _or_reason("Depth", depth_section.depth),
    "structured": _or_reason("Structured", structured_section.structured),
    "random": _or_reason("Random", structured_section.random),
    "additive": _or_reason("Additive", additive_section.additive),
    "contributions": _or_reason("Contributions", contributions_section.contributions),
    "contrasts": contrasts_section.contrasts,
    "diagnostics": _or_reason("Diagnostics", diagnostics_section.diagnostics),
    "sensitivity": _or_reason("Sensitivity", bayes_section.sensitivity),
    "compare": _or_reason("Methods", compare_section.compare, Withheld),
    "importance": _or_reason("Importance", importance_section.importance),
    "cross_validate": _or_reason("Prediction", cross_validation_section.cross_validate),
}


_IMPLIES = {"folds": "cross_validate", "permutations": "importance"}


def requested(spec: Spec, **keywords: Any) -> ReportOptions:
    """The options of a report, checked as far as they can be without the data."""
    valid = [field.name for field in fields(ReportOptions)]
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
    options = ReportOptions(**keywords)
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
