"""The keywords of `fit` and `save` as flags."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from cyclopts import Parameter

from maihda.present.further_analyses import SAVE_OPTIONS
from maihda.spec.option_kinds import WIDTH
from maihda.spec.record import BY, OPTIONS
from maihda.spec.report_options import ENDINGS_HELP
from maihda.spec.schema import Option

Spread = Parameter(name="*")  # each key of such an argument is a flag of its own


def _flag(option: Option) -> Any:
    """An option's annotation for Cyclopts. Whatever holds several values arrives as a list of words."""
    parameter = Parameter(
        name=option.flag,
        help=option.help,
        group=option.group,
        negative=f"--no-{option.name.replace('_', '-')}" if option.default is True else (),
        consume_multiple=1 if option.kind.holds else False,
        show_default=option.shown_default.strip("'") or False,
    )
    single = str if option.kind is WIDTH else option.annotation  # a width may be typed by name
    return Annotated[list[str] if option.kind.holds else single, parameter]


def _flags(options: Iterable[Option]) -> Any:
    """The type of a dictionary that holds only the flags that were typed. Spec says which are required."""
    return TypedDict("Flags", {option.name: _flag(option) for option in options}, total=False)  # type: ignore[operator]


if TYPE_CHECKING:
    RunFlags = dict[str, Any]
    DescribeFlags = dict[str, Any]
    FitFlags = dict[str, Any]
else:
    RunFlags = _flags([*OPTIONS.values(), *SAVE_OPTIONS.values(), BY])
    DescribeFlags = _flags(option for option in OPTIONS.values() if option.in_describe)
    FitFlags = _flags(option for option in OPTIONS.values() if option.in_simulate)

Out = Annotated[
    tuple[Path, ...],
    Parameter(
        help=f"A file to write. Repeat it for several. {ENDINGS_HELP} An analysis file that repeats this run: .toml.",
        group="Output",
        show_default=False,
    ),
]
