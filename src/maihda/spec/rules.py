"""Refuses the keywords that do not go together. Each keyword's own value has been checked by its kind."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from maihda.errors import MaihdaError
from maihda.spec.family_options import FAMILIES, families_for
from maihda.spec.limits import FEWEST_BAYES_DRAWS, MAX_ORDINAL_CATEGORIES, MAX_STRATUM_EFFECTS
from maihda.spec.schema import Option, Role
from maihda.spec.values import as_tuple

if TYPE_CHECKING:
    from maihda.spec.record import Spec


def check_roles(spec: "Spec", options: Iterable[Option]) -> None:
    """Refuse a column that two of these options name, unless the later one shares its column with the earlier."""
    roles: dict[str, str] = {}
    for option in options:
        keyword = option.name
        for name in as_tuple(keyword, getattr(spec, keyword)):
            if name in roles and roles[name] not in option.shares:
                where = f"twice in `{keyword}`" if roles[name] == keyword else f"in `{roles[name]}` and `{keyword}`"
                raise MaihdaError(
                    f"Column {name!r} is named {where}. A column has one role: name it once.",
                    keyword=keyword,
                    column=name,
                )
            roles[name] = keyword


def check_together(spec: "Spec") -> None:
    if spec.order and not 2 <= len(spec.order) <= MAX_ORDINAL_CATEGORIES:
        raise MaihdaError(
            f"`order` must list 2 to {MAX_ORDINAL_CATEGORIES} outcome values, from low to high.", keyword="order"
        )
    _check_growth(spec)
    for option in spec.given:
        _check_has_effect(spec, option)
    if spec.design_strata and not (spec.psu or spec.weights):
        raise MaihdaError(
            "`design_strata` has no effect without `psu` or `weights`. Remove it, or add them.", keyword="design_strata"
        )
    _check_bayes(spec)
    check_stratum_effects(spec, [1] * len(spec.slopes))
    if spec.event and spec.trials:
        raise MaihdaError(
            "With `trials` the outcome is a number of cases, so `event` has no meaning. Remove one.", keyword="event"
        )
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
    for option in spec.given:
        if option.outcomes not in (None, FAMILIES[family].values):
            raise MaihdaError(
                f"`{option.name}` is for {' or '.join(families_for(option.outcomes))} outcomes, but {spec.outcome!r} "
                f"is modelled as {family}. Remove `{option.name}`, or change `family`.",
                keyword=option.name,
            )
    if spec.link and spec.link not in FAMILIES[family].links:
        raise MaihdaError(
            f"{spec.outcome!r} is modelled as {family}, which has no {spec.link} link. "
            f"Use {' or '.join(FAMILIES[family].links)} as `link`, or change `family`.",
            keyword="link",
        )
    if spec.quadrature and FAMILIES[family].is_exact:
        raise MaihdaError(
            f"A {family} model is fitted exactly, so `quadrature` has no effect. Remove it.", keyword="quadrature"
        )


def check_stratum_effects(spec: "Spec", widths: Sequence[int]) -> None:
    """Refuse too many effects for each stratum, given how many columns each of `slopes` takes."""
    of_time = spec.degree if spec.time and spec.stratum_slope else 0
    if (total := 1 + of_time + sum(widths)) > MAX_STRATUM_EFFECTS:
        parts = [(spec.time, of_time), *zip(spec.slopes, widths, strict=True)]
        account = ", ".join(f"{width} for {name!r}" for name, width in parts if width)
        raise MaihdaError(
            f"Each stratum would have {total} effects (its intercept, {account}), and the limit is "
            f"{MAX_STRATUM_EFFECTS}. Move columns from `slopes` to `covariates`, or merge categories.",
            keyword="slopes",
        )


def _check_has_effect(spec: "Spec", option: Option) -> None:
    name, needs = option.name, option.needs
    if needs == "person" and not spec.person:
        raise MaihdaError(f"`{name}` is for growth models. Remove it, or add `person` and `time`.", keyword=name)
    if needs and not getattr(spec, needs):
        raise MaihdaError(f"`{name}` has no effect without `{needs}`. Remove it, or add `{needs}`.", keyword=name)
    is_honoured = spec.intervals == "posterior" or (spec.intervals, name) == ("conventional", "weights")
    if option.role is Role.DESIGN and not is_honoured:
        raise MaihdaError(
            f"intervals={spec.intervals!r} cannot allow for `{name}`. Remove `intervals`: the default can.",
            keyword="intervals",
        )


def _check_growth(spec: "Spec") -> None:
    if (spec.person is None) != (spec.time is None):
        given, absent, other = ("time", "person", "slopes") if spec.person is None else ("person", "time", "context")
        raise MaihdaError(
            f"A growth model needs `{absent}` as well as `{given}`. Add it, or use `{other}` instead.", keyword=absent
        )
    if spec.date_format and not spec.person and not any(condition.has_dates for condition in spec.where.values()):
        raise MaihdaError(
            "`date_format` is for growth models and for dates in `where`. Remove it.", keyword="date_format"
        )
    if spec.person and spec.frequency:
        raise MaihdaError(
            "With `person`, each row is one person at one time, so it has no `frequency`. Remove one.",
            keyword="frequency",
        )


def _check_bayes(spec: "Spec") -> None:
    if spec.priors and not spec.is_bayes:
        raise MaihdaError("`priors` need method='bayes'.", keyword="priors")
    if spec.is_bayes and (spec.quadrature or spec.intervals != "posterior"):
        raise MaihdaError(
            "method='bayes' samples the posterior, so it takes neither `quadrature` nor `intervals`.",
            keyword="quadrature" if spec.quadrature else "intervals",
        )
    if spec.is_bayes and spec.draws < FEWEST_BAYES_DRAWS:
        raise MaihdaError(
            f"With method='bayes' the estimates come from the draws, so `draws` must be {FEWEST_BAYES_DRAWS} or more.",
            keyword="draws",
        )
