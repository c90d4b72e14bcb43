"""The checks on a request for further analyses, and the sections that answer it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from maihda.disclosure.protected import Protected
from maihda.disclosure.release import Withheld
from maihda.errors import MaihdaError
from maihda.present.document import Finding, Section
from maihda.present.further_analyses import FURTHER, SAVE_OPTIONS
from maihda.spec import Spec
from maihda.spec.report_options import ReportOptions
from maihda.spec.schema import check_known, without_none

_EXCUSED: dict[str, tuple[type[MaihdaError], ...]] = {"all": (MaihdaError,), "small cells": (Withheld,), "none": ()}


def further_section(name: str, result: Protected) -> Section:
    """An analysis that these data do not allow says why, and does not cost the user the rest of the report."""
    analysis = FURTHER[name]
    section: Callable[[Protected], Section] = resolve_name(f"maihda.present.sections.{analysis.section}")
    try:
        return section(result)
    except _EXCUSED[analysis.excused] as error:
        return Section((Finding(analysis.label, f"Not available. {error}"),))


def read_options(keywords: Mapping[str, Any], strata: tuple[str, ...] = ()) -> ReportOptions:
    """The keywords of `save`, each checked by its kind. None means the default."""
    given = without_none(keywords)
    check_known("option of a report called", given, SAVE_OPTIONS)
    if not given.get("interactions"):  # an empty list asks for none, where that of `effects` would be a mistake
        given.pop("interactions", None)
    return ReportOptions(**{name: SAVE_OPTIONS[name].read(value, strata) for name, value in given.items()})


def requested(spec: Spec, **keywords: Any) -> ReportOptions:
    """The options of a report, checked as far as they can be without the data."""
    options = read_options(keywords, spec.strata)
    include = list(options.include)
    for name in include:
        if name != "all" and (obstacle := FURTHER[name].obstacle(spec)):
            raise MaihdaError(f"{name!r} {obstacle}", keyword="include")
    if options.group and not options.versus:
        raise MaihdaError("`group` needs `versus`, the strata to compare it with.", keyword="group")
    if "regression" in (options.methods or ()) and not options.interactions:
        raise MaihdaError("The method 'regression' needs `interactions`, such as sex:race.", keyword="methods")
    if "all" in include:
        include = [name for name, each in FURTHER.items() if not each.obstacle(spec)]
    include += [name for name, each in FURTHER.items() if any(keywords.get(key) is not None for key in each.implied_by)]
    if (options.methods or options.interactions) and "cross_validate" not in include:
        include.append("compare")
    return replace(options, include=tuple(name for name in FURTHER if name in include))
