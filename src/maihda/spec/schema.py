"""How a keyword is declared. Checks, flags, the keys of analysis files, type hints and the manual all come from it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import MISSING, dataclass, fields, replace
from enum import Enum
from typing import Any, NamedTuple, get_args

from maihda.errors import unknown
from maihda.spec.values import nested_names, plain

# What a keyword's columns are to the analysis, in the order in which an analysis lists its columns. BY is for the
# columns that split the data into groups, and FILTER for those that choose the rows.
Role = Enum("Role", ["OUTCOME", "PREDICTOR", "BY", "CONTEXT", "PANEL", "SIZE", "DESIGN", "FILTER"])
REQUIRED = object()  # in place of a default


class OptionKind(NamedTuple):
    """A sort of value. A front end needs one control for each, whatever the keyword."""

    name: str
    accepts: str  # the type hint of all that a user may write
    read: Callable[["Option", Any, tuple[str, ...]], Any]  # checks and normalises, given the columns in `applies_to`
    write: Callable[[Any], Any] = plain  # gives data for JSON or TOML that `read` takes back
    holds: type | None = None  # list for several values, and dict for values by name


@dataclass(frozen=True)
class Option:
    """A keyword's declaration, which goes in its record as `name: Annotated[type, Option(...)] = default`."""

    kind: OptionKind
    group: str  # its heading in help
    help: str  # with examples as flags take them; "{choices}" stands for their list
    python_help: str = ""  # if the examples differ in Python
    choices: tuple[str, ...] = ()
    choice_noun: str = ""  # what an error calls one of the choices, if not by the keyword
    span: tuple[int, float] = (0, float("inf"))  # of a whole number
    role: Role | None = None  # of the columns that it brings into the analysis
    nests: bool = False  # whether a name may stand for several columns, as school/class does
    shares: tuple[str, ...] = ()  # the keywords that may name its column as well
    applies_to: tuple[Role, ...] = ()  # the roles of the columns that it may say something about
    needs: str | None = None  # the keyword without which it has no effect
    outcomes: str | None = None  # the only sort of outcome that it is for, as in `FamilyOptions.values`
    in_describe: bool = False
    in_simulate: bool = True  # whether `maihda simulate` takes it for the fit that it draws from
    flag: str | None = None  # if it is not the keyword itself
    # These come from the record's field.
    name: str = ""
    annotation: Any = None
    default: Any = REQUIRED

    @property
    def is_required(self) -> bool:
        return self.default is REQUIRED

    @property
    def shown_default(self) -> str:
        """The default as help gives it, which is not at all if it is empty."""
        return "" if self.default in (REQUIRED, None, (), {}) else repr(self.default)

    def is_default(self, value: object) -> bool:
        return type(value) is type(self.default) and value == self.default

    def read(self, given: Any, columns: tuple[str, ...] = ()) -> Any:
        return self.kind.read(self, given, columns)


def declared(record: Any) -> dict[str, Option]:
    """The options of a dataclass, by keyword."""
    options = {}
    for field in fields(record):
        annotation, option = get_args(field.type)
        default = field.default if field.default_factory is MISSING else field.default_factory()
        text = option.help.replace("{choices}", either(option.choices))
        options[field.name] = replace(
            option,
            name=field.name,
            annotation=annotation,
            default=REQUIRED if default is MISSING else default,
            help=text,
            python_help=option.python_help or text,
        )
    return options


def either(words: Iterable[str]) -> str:
    """Alternatives in prose: a, b or c."""
    return " or ".join(", ".join(words).rsplit(", ", 1))


def without_none(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that were given a value. None asks for the default."""
    return {name: value for name, value in keywords.items() if value is not None}


def check_known(noun: str, names: Iterable[str], valid: Collection[str]) -> None:
    """Refuse a keyword that is not among `valid`."""
    for name in names:
        if name not in valid:
            raise unknown(noun, name, valid, keyword=name)


def names_in(option: Option, keywords: Mapping[str, Any]) -> list[str]:
    """The columns that an option names, with the parts of nested ones. The keywords need not have been checked."""
    given = keywords.get(option.name)
    names = [name for name in (given if isinstance(given, dict | list | tuple) else [given]) if isinstance(name, str)]
    return [*names, *(part for name in names for part in nested_names(name))] if option.nests else names


def in_roles(options: Collection[Option], roles: Iterable[Role]) -> tuple[Option, ...]:
    return tuple(option for role in roles for option in options if option.role is role)


def columns_in(options: Iterable[Option], keywords: Mapping[str, Any]) -> tuple[str, ...]:
    """The columns that the options name, each once."""
    return tuple(dict.fromkeys(name for option in options for name in names_in(option, keywords)))
