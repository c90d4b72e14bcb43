"""The record of an analysis's keywords, in which each is declared once.

After a change to a declaration, run scripts/write_keyword_hints.py.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

from maihda.errors import MaihdaError
from maihda.spec import option_kinds as kinds
from maihda.spec import rules
from maihda.spec.conditions import Condition
from maihda.spec.family_options import FAMILIES, LINKS, families_for
from maihda.spec.limits import MAX_DEGREE, MAX_DRAWS
from maihda.spec.missing_codes import Code
from maihda.spec.schema import Option, Role, check_known, columns_in, declared, either, in_roles, without_none
from maihda.spec.values import Value, as_tuple

_LINKS_TO_CHOOSE = dict.fromkeys(link for family in FAMILIES.values() if len(family.links) > 1 for link in family.links)


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The keywords of `fit`, normalised and checked as far as is possible without the data.

    The annotations give the normalised types. Each option's kind says what else is accepted.
    """

    outcome: Annotated[
        str,
        Option(
            kinds.COLUMN,
            "Analysis",
            "The column to explain. A data file needs it.",
            "The column to explain.",
            role=Role.OUTCOME,
        ),
    ]
    strata: Annotated[
        tuple[str, ...],
        Option(
            kinds.COLUMNS,
            "Analysis",
            "The identity columns, whose combinations are the strata.",
            role=Role.PREDICTOR,
            in_describe=True,
        ),
    ]
    family: Annotated[
        str | None,
        Option(kinds.CHOICE, "Outcome", "{choices}. By default, chosen from the outcome.", choices=tuple(FAMILIES)),
    ] = None
    link: Annotated[str | None, Option(kinds.CHOICE, "Outcome", f"{either(_LINKS_TO_CHOOSE)}.", choices=LINKS)] = None
    event: Annotated[
        tuple[Value, ...], Option(kinds.VALUES, "Outcome", "The values that count as a case.", outcomes="cases")
    ] = ()
    trials: Annotated[
        str | None,
        Option(
            kinds.COLUMN,
            "Outcome",
            "The column of people at risk, if the outcome is a number of cases.",
            role=Role.SIZE,
            outcomes="cases",
        ),
    ] = None
    exposure: Annotated[
        str | None,
        Option(kinds.COLUMN, "Outcome", "The column of time at risk, for rates.", role=Role.SIZE, outcomes="counts"),
    ] = None
    order: Annotated[
        tuple[Value, ...],
        Option(kinds.VALUES, "Outcome", "An ordinal outcome's values, from low to high.", outcomes="ordered"),
    ] = ()
    frequency: Annotated[
        str | None,
        Option(
            kinds.COLUMN,
            "Outcome",
            "The column that says how many people a row stands for.",
            role=Role.SIZE,
            in_describe=True,
        ),
    ] = None
    covariates: Annotated[
        tuple[str, ...], Option(kinds.COLUMNS, "Analysis", "Columns to adjust both models for.", role=Role.PREDICTOR)
    ] = ()
    context: Annotated[
        tuple[str, ...],
        Option(
            kinds.COLUMNS,
            "Context and change",
            "Further groupings, such as schools. Write classes numbered within schools as school/class.",
            role=Role.CONTEXT,
            nests=True,
        ),
    ] = ()
    slopes: Annotated[
        tuple[str, ...],
        Option(
            kinds.COLUMNS,
            "Context and change",
            "Columns whose effect may differ by stratum.",
            role=Role.PREDICTOR,
            in_simulate=False,
        ),
    ] = ()
    person: Annotated[
        str | None,
        Option(
            kinds.COLUMN,
            "Context and change",
            "The column that identifies people who are seen repeatedly.",
            role=Role.PANEL,
            in_describe=True,
            in_simulate=False,
        ),
    ] = None
    time: Annotated[
        str | None,
        Option(
            kinds.COLUMN,
            "Context and change",
            "The column of occasions, as numbers or dates. Needs --person.",
            "The column of occasions, as numbers or dates. Needs `person`.",
            role=Role.PANEL,
            in_simulate=False,
        ),
    ] = None
    degree: Annotated[
        int,
        Option(
            kinds.WHOLE,
            "Context and change",
            f"The growth curve's degree, from 1 (a line) to {MAX_DEGREE}.",
            span=(1, MAX_DEGREE),
            needs="person",
            in_simulate=False,
        ),
    ] = 1
    stratum_slope: Annotated[
        bool,
        Option(
            kinds.SWITCH,
            "Context and change",
            "Whether strata differ in their change.",
            needs="person",
            in_simulate=False,
        ),
    ] = True
    reference_time: Annotated[
        float | str | None,  # a date is kept as text
        Option(
            kinds.TIME,
            "Context and change",
            "The baseline, as a number or a date. By default, the earliest time.",
            needs="person",
            in_simulate=False,
        ),
    ] = None
    categorical: Annotated[
        tuple[str, ...],
        Option(
            kinds.COLUMNS,
            "Data",
            "Numeric covariates that are categories.",
            applies_to=(Role.PREDICTOR,),
            in_describe=True,
        ),
    ] = ()
    reference: Annotated[
        Mapping[str, Value],
        Option(
            kinds.CATEGORY_BY_COLUMN,
            "Data",
            "Reference categories: sex=Male.",
            "Reference categories: `{'sex': 'Male'}`.",
            applies_to=(Role.PREDICTOR,),
        ),
    ] = field(default_factory=dict)
    effects: Annotated[
        tuple[tuple[str, ...], ...] | None,
        Option(
            kinds.TERMS,
            "Analysis",
            "The adjusted model's terms, if not all main effects: income age income:age.",
            "The adjusted model's terms, if not all main effects: `['income', 'age', 'income:age']`.",
        ),
    ] = None
    where: Annotated[
        Mapping[str, Condition],
        Option(
            kinds.CONDITIONS,
            "Data",
            'Keep rows by value or range: sex=Female country=UK,FR age=18..64 "bmi<60" "pregnant!=Yes".',
            "Keep rows by value or range: `{'country': ['UK', 'FR'], 'age': {'min': 18}, 'pregnant': {'not': 'Yes'}}`.",
            role=Role.FILTER,
            in_describe=True,
        ),
    ] = field(default_factory=dict)
    recode: Annotated[
        Mapping[str, Mapping[Value, Value]],  # each old value's new one
        Option(
            kinds.RECODINGS,
            "Data",
            'Merge or rename categories: "race:Mexican,Other Hispanic=Hispanic" sex:1=Male sex:2=Female.',
            "Merge or rename categories: `{'race': {'Hispanic': ['Mexican', 'Other Hispanic']}, 'sex': {1: 'Male'}}`.",
            applies_to=(Role.PREDICTOR, Role.OUTCOME, Role.BY),
            in_describe=True,
        ),
    ] = field(default_factory=dict)
    bins: Annotated[
        Mapping[str, tuple[float, ...] | int],  # cut points, or a number of groups
        Option(
            kinds.CUTS,
            "Data",
            "Cut a column at points, age=40,60, or into equal groups, income=4groups.",
            "Cut a column at points, `{'age': [40, 60]}`, or into equal groups, `{'income': 4}`.",
            applies_to=(Role.PREDICTOR, Role.BY),
            in_describe=True,
        ),
    ] = field(default_factory=dict)
    missing: Annotated[
        tuple[Code, ...] | Mapping[str, tuple[Code, ...]],
        Option(
            kinds.CODES,
            "Data",
            "Codes for no answer in all columns, -9 999, or by column: bmi=-9,999 y=-9..-1. For none, y=.",
            "Codes for no answer in all columns, `[-9, 999]`, or by column: `{'bmi': [-9, 999], 'y': {'max': -1}}`. "
            "For none, `{'y': []}`.",
            applies_to=tuple(Role),
            in_describe=True,
        ),
    ] = ()
    confirm: Annotated[
        tuple[str, ...],
        Option(
            kinds.CHOICES,
            "Data",
            "Answer a question about the layout: crossed (contexts), identical (people) or unstacked (rows).",
            choices=("crossed", "identical", "unstacked"),
            choice_noun="layout to `confirm`",
        ),
    ] = ()
    labels: Annotated[
        Mapping[str, str],
        Option(
            kinds.TEXT_BY_COLUMN,
            "Data",
            'What reports call the columns: "high_bp=high blood pressure" age_group=age.',
            "What reports call the columns: `{'high_bp': 'high blood pressure'}`.",
            applies_to=tuple(Role),
            in_simulate=False,
        ),
    ] = field(default_factory=dict)
    transform: Annotated[
        str | None,
        Option(
            kinds.CHOICE,
            "Data",
            "log, to model the outcome's logarithm and report means in its own units.",
            choices=("log",),
            outcomes="measurements",
        ),
    ] = None
    weights: Annotated[
        str | None, Option(kinds.COLUMN, "Survey design", "The column of sampling weights.", role=Role.DESIGN)
    ] = None
    weight_scaling: Annotated[
        str,
        Option(
            kinds.CHOICE,
            "Survey design",
            "What a stratum's weights sum to: effective (its effective size), size, overall or none.",
            choices=("effective", "size", "overall", "none"),
            needs="weights",
        ),
    ] = "effective"
    psu: Annotated[
        str | None,
        Option(
            kinds.COLUMN,
            "Survey design",
            "The column of primary sampling units, or country/cluster if they are numbered within countries.",
            role=Role.DESIGN,
            nests=True,
            shares=("context",),
        ),
    ] = None
    design_strata: Annotated[
        str | None,
        Option(
            kinds.COLUMN,
            "Survey design",
            "The column of the sampling design's strata.",
            role=Role.DESIGN,
            shares=("strata", "covariates", "context"),
        ),
    ] = None
    imputation: Annotated[
        str | None,
        Option(
            kinds.COLUMN,
            "Survey design",
            "The column that numbers imputed copies. Copy 0 is the original, and is not analysed.",
            role=Role.DESIGN,
        ),
    ] = None
    sheet: Annotated[
        str | int | None,
        Option(kinds.SHEET, "Data", "A workbook's sheet, by name or by number from 1.", in_describe=True),
    ] = None
    encoding: Annotated[
        str | None, Option(kinds.ENCODING, "Data", "A text file's encoding, if it is ambiguous.", in_describe=True)
    ] = None
    decimal: Annotated[
        str | None,
        Option(kinds.DECIMAL_MARK, "Data", "A text file's decimal mark, if it is ambiguous.", in_describe=True),
    ] = None
    date_format: Annotated[
        str | None,
        Option(
            kinds.DATE_FORMAT,
            "Data",
            "How dates are written, if it is ambiguous: %d/%m/%Y.",
            in_describe=True,
            in_simulate=False,
        ),
    ] = None
    method: Annotated[
        str | None,
        Option(
            kinds.CHOICE,
            "Estimation",
            "{choices}. By default, REML for Gaussian outcomes and ML for others.",
            choices=("reml", "ml", "bayes"),
        ),
    ] = None
    quadrature: Annotated[
        int | None, Option(kinds.WHOLE, "Estimation", "Quadrature nodes; 1 is the Laplace approximation.", span=(1, 99))
    ] = None
    priors: Annotated[
        Mapping[str, object],
        Option(
            kinds.PRIORS,
            "Estimation",
            'With --method bayes: "sex=Male~normal(0.2, 0.1)" "stratum~half_normal(0.5)", or an '
            "earlier study's results, earlier.json.",
            "With `method='bayes'`: `{'sex=Male': 'normal(0.2, 0.1)', 'stratum': 'half_normal(0.5)'}`, or an earlier "
            "study's analysis or .json file.",
        ),
    ] = field(default_factory=dict)
    intervals: Annotated[
        str,
        Option(
            kinds.CHOICE,
            "Estimation",
            "{choices}. The bootstrap is for the variances and their measures.",
            choices=("posterior", "conventional", "bootstrap"),
        ),
    ] = "posterior"
    min_cell: Annotated[
        int,
        Option(kinds.WHOLE, "Output", "Hide the results of strata with fewer people; 0 shows all.", in_describe=True),
    ] = 5
    draws: Annotated[
        int,
        Option(
            kinds.WHOLE,
            "Estimation",
            "Draws behind the intervals; 0 gives point estimates alone.",
            span=(0, MAX_DRAWS),
            in_simulate=False,
        ),
    ] = 4000
    level: Annotated[float, Option(kinds.FRACTION, "Estimation", "The intervals' level.")] = 0.95
    seed: Annotated[int, Option(kinds.WHOLE, "Estimation", "The seed of the draws.", in_simulate=False)] = 0

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        """A Spec from a user's keywords, in which None means the default."""
        check_known("option", keywords, OPTIONS)
        for name, example in (("outcome", "the column to explain"), ("strata", "the identity columns")):
            if keywords.get(name) is None:
                raise MaihdaError(f"`{name}` is required: name {example}.", keyword=name)
        given = without_none(keywords)
        # An empty dictionary is left out too, so that the record never holds the caller's own.
        spec = cls(**{name: value for name, value in given.items() if not OPTIONS[name].is_default(value)})
        rules.check_confirmed(spec)  # only here, since a variant without the design keeps the other keywords
        return spec

    def to_keywords(self) -> dict[str, Any]:
        """The keywords that are not at their defaults, as data for JSON or TOML that `from_keywords` takes back."""
        return {option.name: option.kind.write(getattr(self, option.name)) for option in self.given}

    def __post_init__(self) -> None:
        values = vars(self)  # the record is frozen, but its dictionary is not
        given = self.given
        for option in given:
            if not option.applies_to and option.kind is not kinds.TERMS:
                values[option.name] = option.read(values[option.name])
        # These have a fixed effect anyway.
        values["covariates"] = tuple([name for name in self.covariates if name not in (*self.slopes, self.time)])
        rules.check_roles(self, _IN_MODEL + _IN_DESIGN)
        for option in given:  # those that refer to the columns above
            if option.applies_to or option.kind is kinds.TERMS:
                columns = scope(option, values) if option.applies_to else self.strata
                values[option.name] = option.read(values[option.name], columns)
        rules.check_together(self)

    @property
    def given(self) -> list[Option]:
        """The options that are not at their defaults."""
        return [option for name, option in OPTIONS.items() if not option.is_default(getattr(self, name))]

    def without_columns(self, names: Collection[str]) -> Self:
        """The same analysis with these columns in no role, and without the keywords that concern only them.

        `where` stays, since the rows are still those that it chose.
        """
        values = dict(vars(self))
        for option in _IN_MODEL + _IN_DESIGN:
            kept = tuple([name for name in _written_names(self, [option]) if name not in names])
            values[option.name] = kept if option.kind.holds else next(iter(kept), None)
        for option in self.given:
            value = values[option.name]
            if option.applies_to:
                values[option.name] = only_about(option, value, set(scope(option, values)) - set(names))
            elif option.kind is kinds.TERMS:
                values[option.name] = [term for term in value if set(term) <= set(values["strata"])] or None
            elif option.needs and not values[option.needs]:
                values[option.name] = option.default
        return replace(self, **values)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the analysis uses, with contexts as they were written."""
        return tuple(dict.fromkeys([*self.modelled, *self.design, *self.where]))

    @property
    def design(self) -> tuple[str, ...]:
        """The columns that say how the sample was drawn and imputed."""
        return _written_names(self, _IN_DESIGN)

    @property
    def nestable(self) -> tuple[str, ...]:
        """The names that may stand for several columns, as school/class does."""
        return _written_names(self, _NESTING)

    @property
    def modelled(self) -> tuple[str, ...]:
        """The columns with a part in the model itself."""
        return _written_names(self, _IN_MODEL)

    @property
    def beyond_plain_sample(self) -> str | None:
        """The first keyword, if any, that only the multilevel models can honour."""
        keywords = (*(option.name for option in _IN_DESIGN), "transform")
        return next((keyword for keyword in keywords if getattr(self, keyword)), None)

    @property
    def is_bayes(self) -> bool:
        return self.method == "bayes"

    @property
    def implied_family(self) -> str | None:
        """The family, if the keywords settle it without a look at the outcome."""
        implied = (families_for(option.outcomes)[0] for option in _OF_FAMILIES if getattr(self, option.name))
        return self.family or next(implied, None)

    @property
    def outcome_is_amount(self) -> bool:
        """Whether the keywords say that the outcome's values are numbers, and not categories."""
        family = self.implied_family
        return bool(self.trials or (family and FAMILIES[family].values in ("measurements", "counts")))

    def missing_codes(self, column: str) -> tuple[Code, ...]:
        """A list for all columns spares those that hold no answers, in which 7 or 99 is a number like any other."""
        if not isinstance(self.missing, tuple):
            return self.missing.get(column, ())
        if not self.missing:
            return ()
        spared = (*columns_in(_NESTING, vars(self)), *self.design, self.person, self.time, self.trials, self.frequency)
        return () if column in spared else self.missing

    def has_no_codes(self, column: str) -> bool:
        """Whether `missing` gives the column an empty list, so that only its empty cells are gaps."""
        return not isinstance(self.missing, tuple) and self.missing.get(column) == ()


OPTIONS = declared(Spec)
DESCRIBING = tuple(name for name, option in OPTIONS.items() if option.in_describe)
BY = Option(  # the argument of `fit_groups`, which is no keyword of each group's analysis
    kinds.COLUMNS,
    "Analysis",
    "Analyse each group of these columns, such as each country, and compare the groups.",
    role=Role.BY,
    name="by",
    default=None,
)
BY_COLUMN = {  # the keywords that give values by column
    name: option for name, option in OPTIONS.items() if option.kind.holds is dict and (option.applies_to or option.role)
}
WITH_ROLES = in_roles([*OPTIONS.values(), BY], Role)

_IN_MODEL = tuple(option for option in WITH_ROLES if option.role not in (Role.BY, Role.DESIGN, Role.FILTER))
_IN_DESIGN = in_roles(WITH_ROLES, [Role.DESIGN])
_NESTING = tuple(option for option in WITH_ROLES if option.nests)
_OF_FAMILIES = tuple(option for option in OPTIONS.values() if option.outcomes)


def scope(option: Option, keywords: Mapping[str, Any]) -> tuple[str, ...]:
    """The columns that an option may say something about, given the other keywords, checked or not."""
    return columns_in(in_roles(WITH_ROLES, option.applies_to), keywords)


def is_about_columns(option: Option, value: object) -> bool:
    """Whether the value names columns of other keywords. A list of codes for all columns does not."""
    return bool(option.applies_to) and isinstance(value, dict if option.kind.holds is dict else list | tuple)


def only_about(option: Option, value: Any, columns: Collection[str]) -> Any:
    """A value without what it says of any other columns."""
    if not is_about_columns(option, value):
        return value
    names = [name for name in value if name in columns]
    return {name: value[name] for name in names} if isinstance(value, dict) else names


def _written_names(spec: Spec, options: Collection[Option]) -> tuple[str, ...]:
    """The names in these options, with school/class as one."""
    given = vars(spec)
    return tuple([name for each in options if given[each.name] for name in as_tuple(each.name, given[each.name])])
