"""Imputed copies of the data, stacked in one table. Copy 0 is the original, with its gaps."""

from dataclasses import replace

import numpy as np

from maihda.arrays import Floats, number_groups, number_values
from maihda.data.cleaning.columns import CellReader, Measured, Rows
from maihda.data.cleaning.labels import number_label
from maihda.data.files.raw_table import RawColumn
from maihda.data.sample import Grouping
from maihda.errors import MaihdaError

_ORIGINAL = ("Original data",)  # SPSS's label for copy 0


def read_copies(raw: RawColumn, reader: CellReader) -> Measured:
    """Each row's copy, where a gap is copy 0. The user's codes for missing answers, such as 9, do not apply."""
    column = replace(reader, missing=_ORIGINAL).measured(raw)
    return column if column.gaps is None else replace(column, values=np.where(column.gaps, 0, column.values), gaps=None)


def check_copies(column: Measured, rows: Rows, is_whole: bool) -> int:
    """The number of imputed copies. They are of one size in a whole file, but not in a group that is itself imputed."""
    column.span(rows)
    values = column.values
    column.refuse((values < 0) | (values % 1 != 0), rows, "imputed copies are numbered 1, 2, 3 and so on")
    numbers, codes = np.unique(values, return_inverse=True)
    sizes: Floats = np.bincount(codes, rows.weights)
    imputed = sizes[numbers > 0]
    if len(imputed) < 2:
        raise MaihdaError(
            f"Column {column.name!r} has {'one' if len(imputed) else 'no'} imputed copy, and pooling needs at least "
            "two. Export all the copies in long format, or remove `imputation`.",
            column=column.name,
        )
    # Stata's mlong has only the incomplete rows in each copy, so its original is longer than they are.
    if is_whole and imputed.min() < sizes.max():
        longest, shortest = sizes.argmax(), len(sizes) - len(imputed) + imputed.argmin()
        raise MaihdaError(
            f"The copies in {column.name!r} differ in size: copy {number_label(numbers[longest])} has "
            f"{sizes[longest]:,.0f} rows and copy {number_label(numbers[shortest])} has {sizes[shortest]:,.0f}. Each "
            "must hold everybody. Convert Stata's mlong or wide style with `mi convert flong`, and choose rows with "
            "`where` rather than deleting them.",
            column=column.name,
        )
    return len(imputed)


def make_copy(column: Measured, count: int) -> Grouping:
    codes, levels = number_values(column.values)
    if levels < count:
        raise MaihdaError(
            f"Only {levels} of the {count} copies in {column.name!r} have rows left to analyse. "
            "Check that every copy was filled in, and `where` and `missing`.",
            column=column.name,
        )
    return Grouping(column.name, codes, levels)


def within(copy: Grouping, person: Grouping) -> Grouping:
    """The people, numbered afresh in each copy."""
    codes, example = number_groups([(copy.codes, copy.levels), (person.codes, person.levels)])
    return Grouping(person.name, codes, len(example))
