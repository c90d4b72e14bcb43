"""`describe`, and the description that it returns."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

import polars as pl

from maihda.analysis.sample.description import Inventory, inventory
from maihda.api.signatures import takes
from maihda.present.reports.description_report import written
from maihda.spec import DESCRIBING, OPTIONS

if TYPE_CHECKING:
    from maihda.api.keyword_hints import DescribeKeywords


@takes([OPTIONS[name] for name in DESCRIBING])
def describe(
    data: object, strata: Iterable[str] | None = None, **keywords: "Unpack[DescribeKeywords]"
) -> "Description":
    """List the columns of a file or table and, with `strata`, count the people in each stratum. Nothing is fitted.

    The keywords work as in `fit`. `recode`, `bins` and `categorical` are for the dimensions.
    """
    return Description(inventory(data, strata, keywords))


class Description:
    """The tables are complete. Only the printed text hides small cells."""

    def __init__(self, found: Inventory) -> None:
        self._found = found
        self.notes = list(found.notes)

    def columns(self) -> pl.DataFrame:
        """Each column's label, type, gaps and distinct values; for a measurement, the mean and SD of its `n` people."""
        return self._found.columns.clone()

    def categories(self) -> pl.DataFrame:
        """The people in each category. A measurement has only its labelled values, text and likely missing codes."""
        return self._found.categories.clone()

    def strata(self) -> pl.DataFrame:
        """The people in each observed stratum."""
        return self._found.strata()

    def __repr__(self) -> str:
        return written(self._found)
