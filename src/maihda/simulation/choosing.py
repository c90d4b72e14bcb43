"""From what the user gives as a design to a design object."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from maihda.errors import MaihdaError, unknown
from maihda.model.model import Model
from maihda.simulation.described import Described
from maihda.simulation.drawn import Drawn
from maihda.simulation.papers import DESIGNS
from maihda.simulation.study_design import StudyDesign
from maihda.spec.schema import check_known
from maihda.spec.toml import read_toml

Made = TypeVar("Made")
_OPTION = "option of this design called"


def choose(given: object, options: Mapping[str, Any]) -> StudyDesign:
    """`options` override what the design says itself."""
    if isinstance(given, Model):
        return made(lambda rows=None: Drawn.of(given, rows), options)
    if isinstance(given, str) and given in DESIGNS:
        return made(DESIGNS[given], options)
    if isinstance(given, str) and not given.lower().endswith(".toml"):
        error = unknown("design called", given, DESIGNS, keyword="design")
        raise error.reworded(f"{error} A design of your own goes in a .toml file.")
    if isinstance(given, str | PathLike | Mapping):
        settings = {**description(given), **options}
        return choose(settings.pop("design"), settings) if "design" in settings else made(Described, settings)
    if not isinstance(given, StudyDesign) or isinstance(given, type):
        raise MaihdaError("`design` must be a published design's name, a dict, a .toml file or the result of fit().")
    if not options:
        return given
    if not is_dataclass(given):
        raise MaihdaError(f"This design takes no options. Remove {', '.join(map(repr, options))}.")
    check_known(_OPTION, options, inspect.signature(type(given)).parameters)
    return replace(given, **options)


def description(given: object) -> Mapping[str, Any]:
    if isinstance(given, Mapping):
        return given
    if not isinstance(given, str | PathLike):
        raise MaihdaError(f"`design` must be a dict or a .toml file, not {type(given).__name__}.")
    return read_toml(Path(given).expanduser(), "design")


def made(maker: Callable[..., Made], options: Mapping[str, Any]) -> Made:
    parameters = inspect.signature(maker).parameters
    check_known(_OPTION, options, parameters)
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in options:
            raise MaihdaError(f"The design needs `{name}`. Add it.")
    return maker(**options)
