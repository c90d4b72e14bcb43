"""`describe`, and the description that it returns."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from maihda.analysis.sample.description import Inventory, inventory
from maihda.present.reports.description_report import written


def describe(data: object, strata: Sequence[str] | None = None, **keywords: Any) -> "Description":
    """List the columns of a file or table and, with `strata`, count the people in each stratum. Nothing is fitted.

    These keywords work as in `fit`: `where`, `missing`, `frequency`, `person`, `min_cell`, those for reading a file,
    and for the dimensions `recode`, `bins` and `categorical`.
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
