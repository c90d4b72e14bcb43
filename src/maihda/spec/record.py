"""The record of an analysis's keywords."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from maihda.errors import MaihdaError, unknown
from maihda.spec import rules
from maihda.spec.conditions import Condition
from maihda.spec.family_options import FAMILIES, FAMILIES_OF
from maihda.spec.missing_codes import Code
from maihda.spec.values import Value, nested_names

DESCRIBING = (  # the keywords that `describe` shares with `fit`
    *("strata", "where", "recode", "bins", "missing", "categorical", "frequency", "person"),
    *("sheet", "encoding", "decimal", "date_format", "min_cell"),
)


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
    missing: tuple[Code, ...] | Mapping[str, tuple[Code, ...]] = ()
    confirm: tuple[str, ...] = ()  # answers to the questions about the data's layout
    labels: Mapping[str, str] = field(default_factory=dict)  # what reports call the columns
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
        spec = cls(**{name: value for name, value in keywords.items() if value is not None})
        rules.check_confirmed(spec)  # only here, since a variant without the design keeps the other keywords
        return spec

    def __post_init__(self) -> None:
        rules.settle(self)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the analysis uses, with contexts as they were written."""
        return tuple(dict.fromkeys([*self.modelled, *self.design, *self.where]))

    @property
    def design(self) -> tuple[str, ...]:
        """The columns that say how the sample was drawn and imputed."""
        return tuple([name for keyword in rules.SECOND_ROLES if (name := getattr(self, keyword))])

    @property
    def nestable(self) -> tuple[str, ...]:
        """The names that may stand for several columns, as school/class does."""
        return (*self.context, self.psu) if self.psu else self.context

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
        for keyword, families in FAMILIES_OF.items():
            if getattr(self, keyword):
                return families[0]
        return None

    @property
    def outcome_is_amount(self) -> bool:
        """Whether the keywords say that the outcome's values are numbers, and not categories."""
        family = self.implied_family
        return bool(self.trials or (family and FAMILIES[family].values in ("measurements", "counts")))

    def missing_codes(self, column: str) -> tuple[Code, ...]:
        """A list for all columns spares those that hold no answers, in which 7 or 99 is a number like any other."""
        if not isinstance(self.missing, tuple):
            return self.missing.get(column, ())
        groupings = [part for name in self.nestable for part in (name, *nested_names(name))]
        if column in (*groupings, *self.design, self.person, self.time, self.trials, self.frequency):
            return ()
        return self.missing

    def has_no_codes(self, column: str) -> bool:
        """Whether `missing` gives the column an empty list, so that only its empty cells are gaps."""
        return not isinstance(self.missing, tuple) and self.missing.get(column) == ()


_KEYWORDS = dict.fromkeys(item.name for item in fields(Spec))
