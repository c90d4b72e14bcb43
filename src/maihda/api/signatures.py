"""Shows in `help()` the keywords that a function takes as **keywords. Editors read them from keyword_hints.pyi."""

import inspect
import textwrap
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from maihda.spec.schema import Option

Function = TypeVar("Function", bound=Callable[..., Any])
HEADING = "Keywords:"


def takes(options: Iterable[Option]) -> Callable[[Function], Function]:
    """Put the options in a function's signature and docstring, unless it names them itself."""

    def documented(function: Any) -> Any:
        signature = inspect.signature(function)
        *own, rest = signature.parameters.values()
        added = [option for option in options if option.name not in signature.parameters]
        keywords = [
            inspect.Parameter(each.name, rest.KEYWORD_ONLY, default=rest.empty if each.is_required else each.default)
            for each in added
        ]
        function.__signature__ = signature.replace(parameters=[*own, *keywords])
        lines = [f"{option.name}: {option.python_help}" for option in added]
        function.__doc__ = f"{inspect.getdoc(function)}\n\n{HEADING}\n" + textwrap.indent("\n".join(lines), "    ")
        return function

    return documented
