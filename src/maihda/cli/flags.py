"""The keywords of `fit` and `save` as flags, and back again."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, get_args, get_origin

from cyclopts import Parameter

from maihda.cli.flag_values import conditions, missing_codes, recodings
from maihda.errors import MaihdaError
from maihda.spec import DESCRIBING, Spec

METHODS = (
    "simple, null, adjusted, structured, main_effects, main_effects_logistic, saturated, regression, cart, ctree, "
    "chaid, forest"
)
_HELP = {
    "Analysis": {
        "outcome": "The column to explain. A data file needs it.",
        "strata": "The identity columns, whose combinations are the strata.",
        "covariates": "Columns to adjust both models for.",
        "effects": "The adjusted model's terms, if not all main effects: income age income:age.",
    },
    "Survey design": {
        "weights": "The column of sampling weights.",
        "weight_scaling": "What a stratum's weights sum to: effective (its effective size), size, overall or none.",
        "psu": "The column of primary sampling units, or country/cluster if they are numbered within countries.",
        "design_strata": "The column of the sampling design's strata.",
        "imputation": "The column that numbers imputed copies. Copy 0 is the original, and is not analysed.",
    },
    "Outcome": {
        "family": "gaussian, binomial, poisson, negative_binomial or ordinal. By default, chosen from the outcome.",
        "link": "logit, probit or cloglog.",
        "event": "The values that count as a case.",
        "order": "An ordinal outcome's values, from low to high.",
        "trials": "The column of people at risk, if the outcome is a number of cases.",
        "exposure": "The column of time at risk, for rates.",
        "frequency": "The column that says how many people a row stands for.",
    },
    "Context and change": {
        "context": "Further groupings, such as schools. Write classes numbered within schools as school/class.",
        "slopes": "Columns whose effect may differ by stratum.",
        "person": "The column that identifies people who are seen repeatedly.",
        "time": "The column of occasions, as numbers or dates. Needs --person.",
        "degree": "The growth curve's degree, from 1 (a line) to 4.",
        "stratum_slope": "Whether strata differ in their change.",
        "reference_time": "The baseline, as a number or a date. By default, the earliest time.",
    },
    "Data": {
        "categorical": "Numeric covariates that are categories.",
        "reference": "Reference categories: sex=Male.",
        "where": 'Keep rows by value or range: sex=Female country=UK,FR age=18..64 "bmi<60" "pregnant!=Yes".',
        "recode": 'Merge or rename categories: "race:Mexican,Other Hispanic=Hispanic" sex:1=Male sex:2=Female.',
        "bins": "Cut a column at points, age=40,60, or into equal groups, income=4groups.",
        "missing": "Codes for no answer in all columns, -9 999, or by column: bmi=-9,999 y=-9..-1. For none, y=.",
        "confirm": "Answer a question about the layout: crossed (contexts), identical (people) or unstacked (rows).",
        "labels": 'What reports call the columns: "high_bp=high blood pressure" age_group=age.',
        "transform": "log, to model the outcome's logarithm and report means in its own units.",
        "sheet": "A workbook's sheet, by name or by number from 1.",
        "encoding": "A text file's encoding, if it is ambiguous.",
        "decimal": "A text file's decimal mark, if it is ambiguous.",
        "date_format": "How dates are written, if it is ambiguous: %d/%m/%Y.",
    },
    "Estimation": {
        "method": "reml, ml or bayes. By default, REML for Gaussian outcomes and ML for others.",
        "priors": 'With --method bayes: "sex=Male~normal(0.2, 0.1)" "stratum~half_normal(0.5)", or an '
        "earlier study's results, earlier.json.",
        "quadrature": "Quadrature nodes; 1 is the Laplace approximation.",
        "intervals": "posterior, conventional, or bootstrap (for the variances and their measures).",
        "draws": "Draws behind the intervals; 0 gives point estimates alone.",
        "level": "The intervals' level.",
        "seed": "The seed of the draws.",
    },
    "Output": {"min_cell": "Hide the results of strata with fewer people; 0 shows all."},
}


def _flag(field: dataclasses.Field[Any]) -> tuple[str, Any, Any]:
    """A keyword of Spec as a flag. Whatever holds several values arrives as a list of words."""
    several = any(get_origin(kind) in (tuple, Mapping) for kind in (field.type, *get_args(field.type)))
    group, text = next(((group, texts[field.name]) for group, texts in _HELP.items() if field.name in texts))
    negative = f"--no-{field.name.replace('_', '-')}" if field.default is True else ()
    parameter = Parameter(help=text, group=group, negative=negative, consume_multiple=1 if several else False)
    default = None if several or field.default is dataclasses.MISSING else field.default  # Spec says what is required
    return field.name, Annotated[list[str] if several else field.type, parameter], dataclasses.field(default=default)


class _Remembering:
    """Keeps the names of the flags that were typed, since a value alone cannot tell --seed 0 from the default."""

    __slots__ = ("typed",)
    typed: tuple[str, ...]

    def __new__(cls, **values: Any) -> Self:
        flags = super().__new__(cls)
        object.__setattr__(flags, "typed", tuple(values))
        return flags


def _flags(name: str, without: tuple[str, ...] = ()) -> type:
    fields = [_flag(field) for field in dataclasses.fields(Spec) if field.name not in without]
    flags = dataclasses.make_dataclass(name, fields, bases=(_Remembering,), frozen=True, kw_only=True)
    flags.__module__ = __name__  # cyclopts does not look inside what seems to be a class of the standard library
    return flags


if TYPE_CHECKING:
    Flags = _Remembering
    FitFlags = object
    DescribeFlags = object
else:
    Flags = _flags("Flags")
    DescribeFlags = _flags("DescribeFlags", tuple(set(vars(Flags())) - set(DESCRIBING)))
    FitFlags = _flags(  # of a fit to simulate from
        "FitFlags",
        (
            "draws",
            "seed",
            "labels",
            "slopes",
            "person",
            "time",
            "degree",
            "stratum_slope",
            "reference_time",
            "date_format",
        ),
    )

Out = Annotated[
    tuple[Path, ...],
    Parameter(
        help="A file to write. Repeat it for several. The report: .html, .docx, .md or .tex. Tables: .xlsx, .csv or "
        ".json. Figures: .png, .svg, .pdf or .tiff. Draws: .npz. An analysis file that repeats this run: .toml.",
        group="Output",
        show_default=False,
    ),
]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Further:
    """The options of `save`, as flags."""

    include: Annotated[
        list[str] | None,
        Parameter(
            name="--with",
            help="Further analyses to add: depth, structured, random, additive, contributions, contrasts, "
            "diagnostics, sensitivity (to priors), compare, importance, cross_validate, or all that apply: all.",
            group="Output",
            consume_multiple=1,
        ),
    ] = None
    versus: Annotated[
        list[str] | None,
        Parameter(help="Compare every stratum with these: sex=Male race=White.", group="Output", consume_multiple=1),
    ] = None
    group: Annotated[
        list[str] | None,
        Parameter(
            help="Compare just these strata with --versus: race=Black race=Asian.", group="Output", consume_multiple=1
        ),
    ] = None
    figures: Annotated[
        list[str] | None,
        Parameter(
            help="The figures to save as .png, .svg, .pdf or .tiff, by name or number, if not all: strata 3.",
            group="Output",
            consume_multiple=1,
        ),
    ] = None
    width: Annotated[
        str | None,
        Parameter(help="Those files' width: single, middle or double (the default), or millimetres.", group="Output"),
    ] = None
    methods: Annotated[
        list[str] | None,
        Parameter(
            help=f"The methods to compare or cross-validate, if not all that apply: {METHODS}.",
            group="Other methods",
            consume_multiple=1,
        ),
    ] = None
    interactions: Annotated[
        list[str] | None,
        Parameter(help="Add a regression with these: sex:race age:income.", group="Other methods", consume_multiple=1),
    ] = None
    folds: Annotated[
        int | None, Parameter(help="The folds of the cross-validation. By default, 10.", group="Other methods")
    ] = None
    permutations: Annotated[
        int | None,
        Parameter(help="The shuffles behind the forest's p-values. By default, 100.", group="Other methods"),
    ] = None


def keywords_of(flags: object) -> dict[str, Any]:
    keywords = vars(flags).copy()
    if words := keywords.get("where"):
        keywords["where"] = conditions(words)
    if words := keywords.get("recode"):
        keywords["recode"] = recodings(words)
    if words := keywords.get("reference"):
        keywords["reference"] = by_column("--reference", "sex=Male", words, str)
    if words := keywords.get("labels"):
        keywords["labels"] = by_column("--labels", '"sbp=blood pressure"', words, str)
    if words := keywords["bins"]:
        keywords["bins"] = by_column("--bins", "age=40,60 or income=4groups", words, _bins)
    if words := keywords["missing"]:
        keywords["missing"] = missing_codes(words)
    if words := keywords.get("priors"):
        keywords["priors"] = _priors(words)
    return keywords


def _priors(words: list[str]) -> Path | dict[str, str]:
    if len(words) == 1 and words[0].lower().endswith(".json"):
        return Path(words[0]).expanduser()
    priors = {}
    for word in words:
        term, _, prior = (part.strip() for part in word.rpartition("~"))  # a category may have a ~ in it
        if not term:
            raise MaihdaError(
                f'--priors cannot read {word!r}. Quote each prior, like "sex=Male~normal(0.2, 0.1)", '
                "or name one .json file of earlier results."
            )
        if term in priors:
            raise MaihdaError(f"--priors names {term!r} twice. Name it once.")
        priors[term] = prior
    return priors


def options_of(further: Further) -> dict[str, Any]:
    selections = {flag: _selection(f"--{flag}", getattr(further, flag)) for flag in ("versus", "group")}
    return given(vars(further) | selections)


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """A flag that was left out leaves the default to the function that it goes to."""
    return {name: value for name, value in values.items() if value is not None}


def _selection(flag: str, words: list[str] | None) -> dict[str, list[object]] | None:
    """A dimension is repeated for several categories, because a category may have a comma in it."""
    selection: dict[str, list[object]] = {}
    for word in words or ():
        for dimension, category in by_column(flag, "sex=Male", [word], str).items():
            selection.setdefault(dimension, []).append(category)
    return selection or None


def by_column(flag: str, example: str, words: list[str], read: Callable[[str], object]) -> dict[str, object]:
    values = {}
    for word in words:
        try:
            column, text = word.split("=", 1)
            value = read(text)
        except ValueError:
            raise MaihdaError(f"{flag} cannot read {word!r}. Write it like {example}.") from None
        if column in values:
            raise MaihdaError(f"{flag} names {column!r} twice. Name it once, like {example}.")
        values[column] = value
    return values


def _bins(text: str) -> int | list[float]:
    """A lone number is a cut point: age=65 must not make 65 groups."""
    groups = re.fullmatch(r"(\d+) ?groups", text)
    return int(groups[1]) if groups else [float(cut) for cut in text.split(",")]
