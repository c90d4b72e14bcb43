"""The sorts of value that a keyword can take: how each is read, and how it is written out again."""

import codecs
import math
from collections.abc import Callable, Mapping
from typing import Any

from maihda.errors import MaihdaError, unknown
from maihda.spec import values
from maihda.spec.conditions import as_conditions, written_conditions
from maihda.spec.missing_codes import as_missing, written_missing
from maihda.spec.schema import Option, OptionKind

Columns = tuple[str, ...]
Reader = Callable[[Option, Any, Columns], Any]
_JOURNAL_COLUMNS = {"single": 89.0, "middle": 140.0, "double": 183.0}  # millimetres
_NARROWEST, _WIDEST = 70, 400  # millimetres, of a figure


def _refused(option: Option, wanted: str, given: object) -> MaihdaError:
    return MaihdaError(f"`{option.name}` must be {wanted}, not {given!r}.", keyword=option.name)


def _only(is_valid: Callable[[Any], bool], wanted: str) -> Reader:
    """The reader of a value that has only one form."""

    def read(option: Option, given: Any, _: Columns) -> Any:
        if not is_valid(given):
            raise _refused(option, wanted, given)
        return given

    return read


def _by_column(read_one: Callable[[str, str, Any], Any]) -> Reader:
    """The reader of values by column, from one that takes the keyword, a column and its value."""
    return lambda option, given, columns: {
        name: read_one(option.name, name, value)
        for name, value in values.by_column(option.name, given, columns).items()
    }


def _column(option: Option, given: Any, columns: Columns) -> Any:
    if option.applies_to:
        values.check_among(option.name, given, columns)
    if not values.is_name(given):
        raise MaihdaError(f"`{option.name}` needs a column's name, as text, but got {given!r}.", keyword=option.name)
    return given


def _columns(option: Option, given: Any, columns: Columns) -> Columns:
    names = tuple([_column(option, name, columns) for name in values.as_tuple(option.name, given)])
    if option.is_required and not names:
        raise MaihdaError(
            f"`{option.name}` is empty. Name the identity columns, such as sex, ethnicity and income.",
            keyword=option.name,
        )
    return names


def _choice(option: Option, given: Any, _: Columns) -> str:
    choice = str(given).strip().lower().replace("-", "_").replace(" ", "_")
    if choice not in option.choices:
        raise unknown(f"{option.choice_noun or f'`{option.name}`'} called", given, option.choices, keyword=option.name)
    return choice


def _whole(option: Option, given: Any, _: Columns) -> int:
    low, high = option.span
    if not values.is_whole(given) or not low <= given <= high:
        span = f"from {low} to {high:,}" if high < math.inf else f"of {low} or more"
        raise _refused(option, f"a whole number {span}", given)
    return int(given)


def _encoding(option: Option, given: Any, _: Columns) -> Any:
    try:
        codecs.lookup(given)
        "".encode(given)  # refuses codecs, such as zlib, that are not for text
    except (LookupError, TypeError):
        message = f"There is no `{option.name}` called {given!r}. Try utf-8 or cp1252."
        raise MaihdaError(message, keyword=option.name) from None
    return given


def _priors(option: Option, given: Any, _: Columns) -> dict[str, object]:
    """Each term's prior. Those of one model, given under its name, become "null.stratum" and so on."""
    if given and not isinstance(given, Mapping):
        raise MaihdaError(
            f"`{option.name}` must give each term a prior, as in {{'stratum': 'half_normal(0.5)'}}.",
            keyword=option.name,
        )
    flat: dict[str, object] = {}
    for name, prior in (given or {}).items():
        is_model = isinstance(prior, Mapping)
        flat |= {f"{name}.{term}": each for term, each in prior.items()} if is_model else {str(name): prior}
    return {name: tuple(prior) if isinstance(prior, list) else prior for name, prior in flat.items()}


def _selection(option: Option, given: Any, strata: Columns) -> Any:
    if not isinstance(given, Mapping) or not given:
        raise MaihdaError(
            f'`{option.name}` must give categories by dimension, like {{"sex": "Male"}}.', keyword=option.name
        )
    for name in given:
        if name not in strata:
            raise unknown("dimension", name, strata, keyword=option.name)
    return given


def _figures(_: Option, given: Any, __: Columns) -> tuple[str, ...]:
    """Names or numbers, as text. Only a report knows which figures there are."""
    return tuple(map(str, given if isinstance(given, list | tuple) else [given]))


def _width(option: Option, given: Any, _: Columns) -> float:
    """A figure's width in millimetres."""
    text = str(given).removesuffix("mm").strip()
    millimetres = float(text) if text.replace(".", "", 1).isdecimal() else _JOURNAL_COLUMNS.get(text, 0)
    if not _NARROWEST <= millimetres <= _WIDEST:
        raise _refused(option, f"{', '.join(_JOURNAL_COLUMNS)} or {_NARROWEST} to {_WIDEST} millimetres", given)
    return millimetres


_CELL = "str | float | np.generic"
_BY_NAME = "Mapping[str, Any]"

COLUMN = OptionKind("column", "str", _column)
COLUMNS = OptionKind("columns", "str | Iterable[str]", _columns, holds=list)
CHOICE = OptionKind("choice", "str", _choice)
CHOICES = OptionKind(
    "choices",
    "str | Iterable[str]",
    lambda option, given, _: tuple([_choice(option, each, ()) for each in values.as_tuple(option.name, given)]),
    holds=list,
)
DECIMAL_MARK = OptionKind("decimal mark", "str", _only(lambda given: given in (".", ","), "'.' or ','"))
SWITCH = OptionKind("switch", "bool", _only(lambda given: isinstance(given, bool), "True or False"))
WHOLE = OptionKind("whole number", "SupportsIndex", _whole)
FRACTION = OptionKind(
    "fraction",
    "float",
    _only(lambda given: isinstance(given, float) and 0 < given < 1, "a fraction between 0 and 1, such as 0.95"),
)
VALUES = OptionKind(
    "values", f"{_CELL} | Iterable[{_CELL}]", lambda option, given, _: values.as_values(option.name, given), holds=list
)
TERMS = OptionKind(
    "terms",
    "str | Iterable[str | Iterable[str]]",
    lambda option, given, columns: values.terms_of(option.name, given, columns),
    holds=list,
)
TIME = OptionKind(
    "time",
    "str | SupportsFloat | date | np.datetime64[Any]",
    lambda option, given, _: values.as_time(option.name, given),
)
DATE_FORMAT = OptionKind(
    "date format",
    "str",
    _only(lambda given: isinstance(given, str) and "%" in given, "written like '%d/%m/%Y' or '%m/%d/%Y'"),
)
SHEET = OptionKind(
    "sheet",
    "str | SupportsIndex",
    _only(
        lambda given: isinstance(given, str) or (values.is_whole(given) and given > 0),
        "a sheet's name, or its number from 1",
    ),
)
ENCODING = OptionKind("encoding", "str", _encoding)
CATEGORY_BY_COLUMN = OptionKind(
    "category by column",
    f"Mapping[str, {_CELL}]",
    _by_column(lambda keyword, _, value: values.as_value(keyword, value)),
    holds=dict,
)
TEXT_BY_COLUMN = OptionKind("text by column", "Mapping[str, str]", _by_column(values.as_label), holds=dict)
CUTS = OptionKind("cuts", _BY_NAME, _by_column(values.as_cuts), holds=dict)
RECODINGS = OptionKind("recodings", _BY_NAME, _by_column(values.as_recoding), values.written_recodings, holds=dict)
CONDITIONS = OptionKind(
    "conditions", _BY_NAME, lambda _, given, __: as_conditions(given), written_conditions, holds=dict
)
CODES = OptionKind(
    "codes",
    f"{_CELL} | Iterable[Any] | {_BY_NAME}",
    lambda _, given, columns: as_missing(given, columns),
    written_missing,
    holds=dict,
)
PRIORS = OptionKind("priors", f"{_BY_NAME} | str | PathLike[str] | Analysis", _priors, holds=dict)

SELECTION = OptionKind("selection", _BY_NAME, _selection, holds=dict)
FIGURES = OptionKind("figures", "str | int | Sequence[str | int]", _figures, holds=list)
WIDTH = OptionKind("width", "str | float", _width)
