"""Brings a new record's values to one form each, and refuses the keywords that do not go together."""

import codecs
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from maihda.errors import MaihdaError, unknown
from maihda.spec.conditions import as_conditions
from maihda.spec.family_options import FAMILIES, FAMILIES_OF
from maihda.spec.limits import FEWEST_BAYES_DRAWS, MAX_DEGREE, MAX_DRAWS, MAX_ORDINAL_CATEGORIES, MAX_STRATUM_EFFECTS
from maihda.spec.missing_codes import as_missing
from maihda.spec.values import (
    as_cuts,
    as_labels,
    as_recoding,
    as_time,
    as_tuple,
    as_value,
    as_values,
    by_column,
    check_among,
    is_whole,
    nested_names,
    terms_of,
)

if TYPE_CHECKING:
    from maihda.spec.record import Spec

_CHOICES = {
    "family": tuple(FAMILIES),
    "link": tuple(dict.fromkeys(link for family in FAMILIES.values() for link in family.links)),
    "method": ("reml", "ml", "bayes"),
    "intervals": ("posterior", "conventional", "bootstrap"),
    "transform": ("log",),
    "weight_scaling": ("effective", "size", "overall", "none"),
}
_LAYOUTS = ("crossed", "identical", "unstacked")  # what `confirm` can say of the data
_RANGES = {
    "degree": (1, MAX_DEGREE),
    "quadrature": (1, 99),
    "min_cell": (0, math.inf),
    "draws": (0, MAX_DRAWS),
    "seed": (0, math.inf),
}
_SEVERAL_COLUMNS = ("strata", "covariates", "context", "slopes")
_GROWTH_DEFAULTS = {"degree": 1, "stratum_slope": True, "reference_time": None}
_OPTIONAL = {"family", "link", "method", "quadrature", "transform"}
SECOND_ROLES = {  # the columns that describe the sample, with the other roles that each may have
    "weights": (),
    "psu": ("context",),
    "design_strata": ("strata", "covariates", "context"),
    "imputation": (),
}
_UNFIT_INTERVALS = {"bootstrap": tuple(SECOND_ROLES), "conventional": ("psu", "design_strata", "imputation")}


def settle(spec: "Spec") -> None:
    _settle_columns(spec)
    _settle_coding(spec)
    _settle_options(spec)
    _settle_growth(spec)
    _settle_survey(spec)
    if spec.priors or spec.is_bayes:
        _settle_bayes(spec)
    check_stratum_effects(spec, [1] * len(spec.slopes))
    if spec.effects is not None:
        _set(spec, "effects", terms_of("effects", spec.effects, spec.strata))
    if spec.event and spec.trials:
        raise MaihdaError("With `trials` the outcome is a number of cases, so `event` has no meaning. Remove one.")
    if family := spec.implied_family:
        check_family(spec, family)


def check_confirmed(spec: "Spec") -> None:
    """Refuse an answer to a question that this analysis cannot raise."""
    for layout, applies, reason in (
        ("crossed", spec.nestable, "without `context` or `psu`"),
        ("identical", spec.frequency, "without `frequency`"),
        ("unstacked", not spec.imputation, "with `imputation`"),
    ):
        if layout in spec.confirm and not applies:
            raise MaihdaError(f"confirm={layout!r} has no effect {reason}. Remove it.", keyword="confirm")


def check_family(spec: "Spec", family: str) -> None:
    """Refuse the keywords that would have no effect in this family."""
    for keyword, families in FAMILIES_OF.items():
        if getattr(spec, keyword) and family not in families:
            raise MaihdaError(
                f"`{keyword}` is for {' or '.join(families)} outcomes, but {spec.outcome!r} is modelled as "
                f"{family}. Remove `{keyword}`, or change `family`."
            )
    if spec.link and spec.link not in FAMILIES[family].links:
        raise MaihdaError(
            f"{spec.outcome!r} is modelled as {family}, which has no {spec.link} link. "
            f"Use {' or '.join(FAMILIES[family].links)} as `link`, or change `family`."
        )
    if spec.quadrature and FAMILIES[family].is_exact:
        raise MaihdaError(f"A {family} model is fitted exactly, so `quadrature` has no effect. Remove it.")


def check_stratum_effects(spec: "Spec", widths: Sequence[int]) -> None:
    """Refuse too many effects for each stratum, given how many columns each of `slopes` takes."""
    of_time = spec.degree if spec.time and spec.stratum_slope else 0
    if (total := 1 + of_time + sum(widths)) > MAX_STRATUM_EFFECTS:
        parts = [(spec.time, of_time), *zip(spec.slopes, widths, strict=True)]
        account = ", ".join(f"{width} for {name!r}" for name, width in parts if width)
        raise MaihdaError(
            f"Each stratum would have {total} effects (its intercept, {account}), and the limit is "
            f"{MAX_STRATUM_EFFECTS}. Move columns from `slopes` to `covariates`, or merge categories."
        )


def _set(spec: "Spec", name: str, value: object) -> None:
    object.__setattr__(spec, name, value)


def _settle_columns(spec: "Spec") -> None:
    for keyword in (*_SEVERAL_COLUMNS, "categorical"):
        _set(spec, keyword, as_tuple(keyword, getattr(spec, keyword)))
    if not spec.strata:
        raise MaihdaError("`strata` is empty. Name the identity columns, such as sex, ethnicity and income.")
    if spec.slopes or spec.time is not None:  # these have a fixed effect anyway
        _set(spec, "covariates", tuple([name for name in spec.covariates if name not in (*spec.slopes, spec.time)]))
    roles: dict[str, str] = {}
    single = ("person", "time", "trials", "exposure", "frequency", *SECOND_ROLES)
    for keyword in ("outcome", *_SEVERAL_COLUMNS, *single):
        given = getattr(spec, keyword)
        if given is None and keyword != "outcome":
            continue
        for name in given if keyword in _SEVERAL_COLUMNS else (given,):
            if not isinstance(name, str) or not name.strip():
                raise MaihdaError(f"`{keyword}` needs a column's name, as text, but got {name!r}.")
            if name in roles and roles[name] not in SECOND_ROLES.get(keyword, ()):
                where = f"twice in `{keyword}`" if roles[name] == keyword else f"in `{roles[name]}` and `{keyword}`"
                raise MaihdaError(f"Column {name!r} is named {where}. A column has one role: name it once.")
            roles[name] = keyword


def _settle_coding(spec: "Spec") -> None:
    predictors = spec.strata + spec.covariates + spec.slopes
    for name in spec.categorical:
        check_among("categorical", name, predictors)
    _set(spec, "event", as_values("event", spec.event))
    _set(spec, "order", as_values("order", spec.order))
    if spec.order and not 2 <= len(spec.order) <= MAX_ORDINAL_CATEGORIES:
        raise MaihdaError(f"`order` must list 2 to {MAX_ORDINAL_CATEGORIES} outcome values, from low to high.")
    reference = by_column("reference", spec.reference, predictors)
    _set(spec, "reference", {name: as_value("reference", value) for name, value in reference.items()})
    _set(spec, "bins", {name: as_cuts(name, cuts) for name, cuts in by_column("bins", spec.bins, predictors).items()})
    _set(spec, "where", as_conditions(spec.where))
    recode = by_column("recode", spec.recode, (*predictors, spec.outcome))
    _set(spec, "recode", {name: as_recoding(name, recoding) for name, recoding in recode.items()})
    if not isinstance(spec.missing, tuple) or spec.missing or not isinstance(spec.labels, dict) or spec.labels:
        parts = [part for name in spec.nestable for part in nested_names(name)]
        columns = tuple(dict.fromkeys([*spec.columns, *parts]))
        _set(spec, "missing", as_missing(spec.missing, columns))
        _set(spec, "labels", as_labels(spec.labels, columns))


def _settle_growth(spec: "Spec") -> None:
    if not isinstance(spec.stratum_slope, bool):
        raise MaihdaError(f"`stratum_slope` must be True or False, not {spec.stratum_slope!r}.")
    if (spec.person is None) != (spec.time is None):
        given, absent = ("time", "person") if spec.person is None else ("person", "time")
        other = "slopes" if spec.person is None else "context"
        raise MaihdaError(f"A growth model needs `{absent}` as well as `{given}`. Add it, or use `{other}` instead.")
    if spec.date_format is not None:
        if spec.person is None and not any(condition.has_dates for condition in spec.where.values()):
            raise MaihdaError("`date_format` is for growth models and for dates in `where`. Remove it.")
        if not (isinstance(spec.date_format, str) and "%" in spec.date_format):
            raise MaihdaError(f"`date_format` must be written like '%d/%m/%Y' or '%m/%d/%Y', not {spec.date_format!r}.")
    if spec.person is None:
        for keyword, default in _GROWTH_DEFAULTS.items():
            if getattr(spec, keyword) != default:
                raise MaihdaError(f"`{keyword}` is for growth models. Remove it, or add `person` and `time`.")
        return
    if spec.frequency:
        raise MaihdaError("With `person`, each row is one person at one time, so it has no `frequency`. Remove one.")
    if spec.reference_time is not None:
        _set(spec, "reference_time", as_time(spec.reference_time))


def _settle_survey(spec: "Spec") -> None:
    if spec.weight_scaling != "effective" and not spec.weights:
        raise MaihdaError("`weight_scaling` has no effect without `weights`. Remove it, or add `weights`.")
    for keyword in _UNFIT_INTERVALS.get(spec.intervals, ()):
        if getattr(spec, keyword):
            raise MaihdaError(
                f"intervals={spec.intervals!r} cannot allow for `{keyword}`. Remove `intervals`: the default can."
            )
    if spec.design_strata and not (spec.psu or spec.weights):
        raise MaihdaError("`design_strata` has no effect without `psu` or `weights`. Remove it, or add them.")


def _settle_bayes(spec: "Spec") -> None:
    if not spec.is_bayes:
        raise MaihdaError("`priors` need method='bayes'.")
    if spec.quadrature or spec.intervals != "posterior":
        raise MaihdaError("method='bayes' samples the posterior, so it takes neither `quadrature` nor `intervals`.")
    if spec.draws < FEWEST_BAYES_DRAWS:
        raise MaihdaError(
            f"With method='bayes' the estimates come from the draws, so `draws` must be {FEWEST_BAYES_DRAWS} or more."
        )
    if not isinstance(spec.priors, Mapping):
        raise MaihdaError("`priors` must give each term a prior, as in {'stratum': 'half_normal(0.5)'}.")
    flat: dict[str, object] = {}
    for name, prior in spec.priors.items():
        flat |= (
            {f"{name}.{term}": each for term, each in prior.items()}
            if isinstance(prior, Mapping)
            else {str(name): prior}
        )
    _set(spec, "priors", flat)


def _settle_options(spec: "Spec") -> None:
    _set(spec, "confirm", as_tuple("confirm", spec.confirm))
    for layout in spec.confirm:
        if layout not in _LAYOUTS:
            raise unknown("layout to `confirm` called", layout, _LAYOUTS)
    for keyword, choices in _CHOICES.items():
        value = getattr(spec, keyword)
        if value not in choices and not (value is None and keyword in _OPTIONAL):
            choice = str(value).strip().lower().replace("-", "_").replace(" ", "_")
            if choice not in choices:
                raise unknown(f"`{keyword}` called", value, choices)
            _set(spec, keyword, choice)
    for keyword, (low, high) in _RANGES.items():
        value = getattr(spec, keyword)
        if value is None and keyword in _OPTIONAL:
            continue
        if not is_whole(value) or not low <= value <= high:
            span = f"from {low} to {high:,}" if high < math.inf else f"of {low} or more"
            raise MaihdaError(f"`{keyword}` must be a whole number {span}, not {value!r}.")
        _set(spec, keyword, int(value))
    if not isinstance(spec.level, float) or not 0 < spec.level < 1:
        raise MaihdaError(f"`level` must be a fraction between 0 and 1, such as 0.95, not {spec.level!r}.")
    if not (spec.sheet is None or isinstance(spec.sheet, str) or (is_whole(spec.sheet) and spec.sheet > 0)):
        raise MaihdaError(f"`sheet` must be a sheet's name, or its number from 1, not {spec.sheet!r}.")
    if spec.decimal not in (None, ".", ","):
        raise MaihdaError(f"`decimal` must be '.' or ',', not {spec.decimal!r}.")
    if spec.encoding is not None:
        try:
            codecs.lookup(spec.encoding)
            "".encode(spec.encoding)  # refuses codecs, such as zlib, that are not for text
        except (LookupError, TypeError):
            raise MaihdaError(f"There is no `encoding` called {spec.encoding!r}. Try utf-8 or cp1252.") from None
