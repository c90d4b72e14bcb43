"""The one list of an analysis's tables. `Groups.table` and the disclosure layer both read it."""

from collections.abc import Callable
from enum import Enum, auto
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec

import polars as pl

from maihda.threads import numerical

if TYPE_CHECKING:
    from maihda.analysis.results import Results

Options = ParamSpec("Options")
Method = Callable[Concatenate["Results", Options], pl.DataFrame]


class About(Enum):
    """Whom a table's rows are about, which decides what of it may be published."""

    SAMPLE = auto()  # everybody at once: it is only rounded
    STRATA = auto()  # one stratum each, named by its dimensions' columns: the small ones are hidden
    PREDICTIONS = auto()  # the same, but the `expected` columns, which come from the fixed part alone, stay
    OTHERS = auto()  # any other people: it is not published unless `Protected` has a method for it


TABLES: dict[str, About] = {}


def table(about: About, by_part: bool = False) -> Callable[[Method[Options]], Method[Options]]:
    """Declare a method of `Results` to be a table. If it is asked for without options, it is made only once.

    For an outcome of several parts, a table `by_part` has each part's rows in turn.
    """

    def declare(method: Method[Options]) -> Method[Options]:
        name = method.__name__
        TABLES[name] = about

        @numerical
        def make(results: "Results", /, *arguments: Options.args, **keywords: Options.kwargs) -> pl.DataFrame:
            if not (by_part and results._parts):
                return method(results, *arguments, **keywords)
            parts = {part: method(each, *arguments, **keywords) for part, each in results._parts.items()}
            return pl.concat(rows.select(pl.lit(part).alias("part"), pl.all()) for part, rows in parts.items())

        @wraps(method)
        def remembered(results: "Results", /, *arguments: Options.args, **keywords: Options.kwargs) -> pl.DataFrame:
            if arguments or keywords:
                return make(results, *arguments, **keywords)
            if name not in results._tables:
                results._tables[name] = make(results, *arguments, **keywords)
            return results._tables[name].clone()

        return remembered

    return declare
