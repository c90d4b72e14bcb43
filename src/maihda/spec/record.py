"""The record of an analysis's keywords, and the rules for which of them go together."""

import codecs
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from maihda.errors import MaihdaError, unknown
from maihda.spec.conditions import Condition, as_conditions
from maihda.spec.limits import (
    FEWEST_BAYES_DRAWS,
    LINKS,
    MAX_DEGREE,
    MAX_DRAWS,
    MAX_ORDINAL_CATEGORIES,
    MAX_STRATUM_EFFECTS,
)
from maihda.spec.values import (
    Value,
    as_cuts,
    as_missing,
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

DESCRIBING = (  # the keywords that `describe` shares with `fit`
    *("strata", "where", "recode", "bins", "missing", "categorical", "frequency", "person"),
    *("sheet", "encoding", "decimal", "date_format", "min_cell"),
)
_FAMILIES_OF = {  # keywords that only some families take, and that imply the first of them
    "trials": ("binomial",),
    "event": ("binomial",),
    "exposure": ("poisson", "negative_binomial"),
    "order": ("ordinal",),
    "transform": ("gaussian",),
}
_CHOICES = {
    "family": tuple(LINKS),
    "link": ("identity", "logit", "probit", "cloglog", "log"),
    "method": ("reml", "ml", "bayes"),
    "intervals": ("posterior", "conventional", "bootstrap"),
    "transform": ("log",),
    "weight_scaling": ("effective", "size", "overall", "none"),
}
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
_SECOND_ROLES = {  # the columns that describe the sample, with the other roles that each may have
    "weights": (),
    "psu": ("context",),
    "design_strata": ("strata", "covariates", "context"),
    "imputation": (),
}
_UNFIT_INTERVALS = {"bootstrap": tuple(_SECOND_ROLES), "conventional": ("psu", "design_strata", "imputation")}


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The keywords of `fit`, normalised and checked as far as is possible without the data.

    The annotations give the normalised types. Lists and lone values are accepted wherever a tuple is shown.
    """

    outcome: str
    strata: tuple[str, ...]
    family: str | None = None
    link: str | None = None
    event: tuple[Value, ...] = ()
    order: tuple[Value, ...] = ()
    trials: str | None = None
    exposure: str | None = None
    frequency: str | None = None
    covariates: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    slopes: tuple[str, ...] = ()
    person: str | None = None
    time: str | None = None
    degree: int = 1
    stratum_slope: bool = True
    reference_time: float | str | None = None  # a date is kept as text
    categorical: tuple[str, ...] = ()
    reference: Mapping[str, Value] = field(default_factory=dict)
    effects: tuple[tuple[str, ...], ...] | None = None
    where: Mapping[str, Condition] = field(default_factory=dict)
    recode: Mapping[str, Mapping[Value, Value]] = field(default_factory=dict)  # each old value's new one
    bins: Mapping[str, tuple[float, ...] | int] = field(default_factory=dict)  # cut points, or a number of groups
    missing: tuple[Value, ...] | Mapping[str, tuple[Value, ...]] = ()
    transform: str | None = None
    weights: str | None = None
    weight_scaling: str = "effective"
    psu: str | None = None
    design_strata: str | None = None
    imputation: str | None = None
    sheet: str | int | None = None  # a name, or a number from 1
    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    method: str | None = None
    quadrature: int | None = None
    priors: Mapping[str, object] = field(default_factory=dict)
    intervals: str = "posterior"
    min_cell: int = 5
    draws: int = 4000
    level: float = 0.95
    seed: int = 0

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        """A Spec from a user's keywords, in which None means the default."""
        for name in keywords:
            if name not in _KEYWORDS:
                raise unknown("option", name, _KEYWORDS)
        for name, example in (("outcome", "the column to explain"), ("strata", "the identity columns")):
            if keywords.get(name) is None:
                raise MaihdaError(f"`{name}` is required: name {example}.")
        return cls(**{name: value for name, value in keywords.items() if value is not None})

    def __post_init__(self) -> None:
        self._settle_columns()
        self._settle_coding()
        self._settle_options()
        self._settle_growth()
        self._settle_survey()
        if self.priors or self.is_bayes:
            self._settle_bayes()
        self.check_stratum_effects([1] * len(self.slopes))
        if self.effects is not None:
            self._set("effects", terms_of("effects", self.effects, self.strata))
        if self.event and self.trials:
            raise MaihdaError("With `trials` the outcome is a number of cases, so `event` has no meaning. Remove one.")
        if family := self.implied_family:
            self.check_family(family)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the analysis uses, with contexts as they were written."""
        return tuple(dict.fromkeys([*self.modelled, *self.design, *self.where]))

    @property
    def design(self) -> tuple[str, ...]:
        """The columns that say how the sample was drawn and imputed."""
        return tuple([name for keyword in _SECOND_ROLES if (name := getattr(self, keyword))])

    @property
    def modelled(self) -> tuple[str, ...]:
        """The columns with a part in the model itself."""
        single = [name for name in (self.person, self.time, self.trials, self.exposure, self.frequency) if name]
        return (self.outcome, *self.strata, *self.covariates, *self.slopes, *self.context, *single)

    @property
    def beyond_plain_sample(self) -> str | None:
        """The first keyword, if any, that only the multilevel models can honour."""
        keywords = ("weights", "psu", "design_strata", "imputation", "transform")
        return next((keyword for keyword in keywords if getattr(self, keyword)), None)

    @property
    def is_bayes(self) -> bool:
        return self.method == "bayes"

    @property
    def implied_family(self) -> str | None:
        """The family, if the keywords settle it without a look at the outcome."""
        if self.family:
            return self.family
        for keyword, families in _FAMILIES_OF.items():
            if getattr(self, keyword):
                return families[0]
        return None

    def missing_codes(self, column: str) -> tuple[Value, ...]:
        return self.missing if isinstance(self.missing, tuple) else self.missing.get(column, ())

    def check_family(self, family: str) -> None:
        """Refuse the keywords that would have no effect in this family."""
        for keyword, families in _FAMILIES_OF.items():
            if getattr(self, keyword) and family not in families:
                raise MaihdaError(
                    f"`{keyword}` is for {' or '.join(families)} outcomes, but {self.outcome!r} is modelled as "
                    f"{family}. Remove `{keyword}`, or change `family`."
                )
        if self.link and self.link not in LINKS[family]:
            raise MaihdaError(
                f"{self.outcome!r} is modelled as {family}, which has no {self.link} link. "
                f"Use {' or '.join(LINKS[family])} as `link`, or change `family`."
            )
        if self.quadrature and family == "gaussian":
            raise MaihdaError("A gaussian model is fitted exactly, so `quadrature` has no effect. Remove it.")

    def check_stratum_effects(self, widths: Sequence[int]) -> None:
        """Refuse too many effects for each stratum, given how many columns each of `slopes` takes."""
        of_time = self.degree if self.time and self.stratum_slope else 0
        if (total := 1 + of_time + sum(widths)) > MAX_STRATUM_EFFECTS:
            parts = [(self.time, of_time), *zip(self.slopes, widths, strict=True)]
            account = ", ".join(f"{width} for {name!r}" for name, width in parts if width)
            raise MaihdaError(
                f"Each stratum would have {total} effects (its intercept, {account}), and the limit is "
                f"{MAX_STRATUM_EFFECTS}. Move columns from `slopes` to `covariates`, or merge categories."
            )

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _settle_columns(self) -> None:
        for keyword in (*_SEVERAL_COLUMNS, "categorical"):
            self._set(keyword, as_tuple(keyword, getattr(self, keyword)))
        if not self.strata:
            raise MaihdaError("`strata` is empty. Name the identity columns, such as sex, ethnicity and income.")
        if self.slopes or self.time is not None:  # these have a fixed effect anyway
            self._set("covariates", tuple([name for name in self.covariates if name not in (*self.slopes, self.time)]))
        roles: dict[str, str] = {}
        single = ("person", "time", "trials", "exposure", "frequency", *_SECOND_ROLES)
        for keyword in ("outcome", *_SEVERAL_COLUMNS, *single):
            given = getattr(self, keyword)
            if given is None and keyword != "outcome":
                continue
            for name in given if keyword in _SEVERAL_COLUMNS else (given,):
                if not isinstance(name, str) or not name.strip():
                    raise MaihdaError(f"`{keyword}` needs a column's name, as text, but got {name!r}.")
                if name in roles and roles[name] not in _SECOND_ROLES.get(keyword, ()):
                    where = f"twice in `{keyword}`" if roles[name] == keyword else f"in `{roles[name]}` and `{keyword}`"
                    raise MaihdaError(f"Column {name!r} is named {where}. A column has one role: name it once.")
                roles[name] = keyword

    def _settle_coding(self) -> None:
        predictors = self.strata + self.covariates + self.slopes
        for name in self.categorical:
            check_among("categorical", name, predictors)
        self._set("event", as_values("event", self.event))
        self._set("order", as_values("order", self.order))
        if self.order and not 2 <= len(self.order) <= MAX_ORDINAL_CATEGORIES:
            raise MaihdaError(f"`order` must list 2 to {MAX_ORDINAL_CATEGORIES} outcome values, from low to high.")
        reference = by_column("reference", self.reference, predictors)
        self._set("reference", {name: as_value("reference", value) for name, value in reference.items()})
        self._set(
            "bins", {name: as_cuts(name, cuts) for name, cuts in by_column("bins", self.bins, predictors).items()}
        )
        self._set("where", as_conditions(self.where))
        recode = by_column("recode", self.recode, (*predictors, self.outcome))
        self._set("recode", {name: as_recoding(name, recoding) for name, recoding in recode.items()})
        if not isinstance(self.missing, tuple) or self.missing:
            parts = [part for name in self.context for part in nested_names(name)]
            self._set("missing", as_missing(self.missing, tuple(dict.fromkeys([*self.columns, *parts]))))

    def _settle_growth(self) -> None:
        if not isinstance(self.stratum_slope, bool):
            raise MaihdaError(f"`stratum_slope` must be True or False, not {self.stratum_slope!r}.")
        if (self.person is None) != (self.time is None):
            given, absent = ("time", "person") if self.person is None else ("person", "time")
            other = "slopes" if self.person is None else "context"
            raise MaihdaError(
                f"A growth model needs `{absent}` as well as `{given}`. Add it, or use `{other}` instead."
            )
        if self.date_format is not None:
            if self.person is None and not any(condition.has_dates for condition in self.where.values()):
                raise MaihdaError("`date_format` is for growth models and for dates in `where`. Remove it.")
            if not (isinstance(self.date_format, str) and "%" in self.date_format):
                raise MaihdaError(
                    f"`date_format` must be written like '%d/%m/%Y' or '%m/%d/%Y', not {self.date_format!r}."
                )
        if self.person is None:
            for keyword, default in _GROWTH_DEFAULTS.items():
                if getattr(self, keyword) != default:
                    raise MaihdaError(f"`{keyword}` is for growth models. Remove it, or add `person` and `time`.")
            return
        if self.frequency:
            raise MaihdaError(
                "With `person`, each row is one person at one time, so it has no `frequency`. Remove one."
            )
        if self.reference_time is not None:
            self._set("reference_time", as_time(self.reference_time))

    def _settle_survey(self) -> None:
        if self.weight_scaling != "effective" and not self.weights:
            raise MaihdaError("`weight_scaling` has no effect without `weights`. Remove it, or add `weights`.")
        for keyword in _UNFIT_INTERVALS.get(self.intervals, ()):
            if getattr(self, keyword):
                raise MaihdaError(
                    f"intervals={self.intervals!r} cannot allow for `{keyword}`. Remove `intervals`: the default can."
                )
        if self.design_strata and not (self.psu or self.weights):
            raise MaihdaError("`design_strata` has no effect without `psu` or `weights`. Remove it, or add them.")

    def _settle_bayes(self) -> None:
        if not self.is_bayes:
            raise MaihdaError("`priors` need method='bayes'.")
        if self.quadrature or self.intervals != "posterior":
            raise MaihdaError("method='bayes' samples the posterior, so it takes neither `quadrature` nor `intervals`.")
        if self.draws < FEWEST_BAYES_DRAWS:
            raise MaihdaError(
                f"With method='bayes' the estimates come from the draws, so `draws` must be {FEWEST_BAYES_DRAWS} or "
                "more."
            )
        if not isinstance(self.priors, Mapping):
            raise MaihdaError("`priors` must give each term a prior, as in {'stratum': 'half_normal(0.5)'}.")
        flat: dict[str, object] = {}
        for name, prior in self.priors.items():
            flat |= (
                {f"{name}.{term}": each for term, each in prior.items()}
                if isinstance(prior, Mapping)
                else {str(name): prior}
            )
        self._set("priors", flat)

    def _settle_options(self) -> None:
        for keyword, choices in _CHOICES.items():
            value = getattr(self, keyword)
            if value not in choices and not (value is None and keyword in _OPTIONAL):
                choice = str(value).strip().lower().replace("-", "_").replace(" ", "_")
                if choice not in choices:
                    raise unknown(f"`{keyword}` called", value, choices)
                self._set(keyword, choice)
        for keyword, (low, high) in _RANGES.items():
            value = getattr(self, keyword)
            if value is None and keyword in _OPTIONAL:
                continue
            if not is_whole(value) or not low <= value <= high:
                span = f"from {low} to {high:,}" if high < math.inf else f"of {low} or more"
                raise MaihdaError(f"`{keyword}` must be a whole number {span}, not {value!r}.")
            self._set(keyword, int(value))
        if not isinstance(self.level, float) or not 0 < self.level < 1:
            raise MaihdaError(f"`level` must be a fraction between 0 and 1, such as 0.95, not {self.level!r}.")
        if not (self.sheet is None or isinstance(self.sheet, str) or (is_whole(self.sheet) and self.sheet > 0)):
            raise MaihdaError(f"`sheet` must be a sheet's name, or its number from 1, not {self.sheet!r}.")
        if self.decimal not in (None, ".", ","):
            raise MaihdaError(f"`decimal` must be '.' or ',', not {self.decimal!r}.")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "".encode(self.encoding)  # refuses codecs, such as zlib, that are not for text
            except (LookupError, TypeError):
                raise MaihdaError(f"There is no `encoding` called {self.encoding!r}. Try utf-8 or cp1252.") from None


_KEYWORDS = dict.fromkeys(item.name for item in fields(Spec))
