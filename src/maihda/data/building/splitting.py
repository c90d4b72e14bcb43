"""One table split into groups, such as countries or periods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from maihda.arrays import Ints, number_groups
from maihda.data.building import selection as choosing
from maihda.data.cleaning.columns import Rows
from maihda.data.files.raw_table import RawTable
from maihda.data.questions.likely_codes import Missing, by_column
from maihda.data.questions.unmatched_missing import check_listed
from maihda.data.roles.contexts import nesting
from maihda.data.roles.predictors import make_factor
from maihda.errors import MaihdaError
from maihda.spec import Spec

MAX_GROUPS = 250


@dataclass(frozen=True)
class GroupRows:
    """A group's rows, before any is dropped."""

    label: str
    categories: tuple[str, ...]  # one for each column of `by`
    table: RawTable
    rows: Ints  # its places in the whole table
    missing: Missing = field(default_factory=dict)  # what `missing` says of the columns of `by`


def split(table: RawTable, by: Sequence[str], coding: Spec) -> tuple[list[GroupRows], list[str]]:
    """The groups in the order of their categories, with notes. `coding` has `by` as categorical covariates."""
    notes: list[str] = []
    if not isinstance(coding.missing, tuple):  # a list for all columns is checked with the others
        check_listed(table, coding)
    columns = choosing.read_columns(table.only(by), coding, (), notes)
    choice = choosing.choose_rows(columns, table, coding, notes)
    kept = np.arange(len(table)) if choice.kept is None else choice.kept
    rows = Rows(table.describe_row, notes).take(kept)
    factors = [make_factor(choosing.take(columns[name], kept, coding), coding, rows) for name in by]
    codes, example = number_groups((factor.codes, len(factor.labels)) for factor in factors)
    names = " and ".join(map(repr, by))
    if len(example) == 1:
        raise MaihdaError(
            f"There is only one group in {names}, so there is nothing to compare. Remove `by`.",
            keyword="by",
            column=by[0],
        )
    if len(example) > MAX_GROUPS:
        raise MaihdaError(
            f"There are {len(example):,} groups in {names}, and the limit is {MAX_GROUPS}. Merge some with `recode` "
            "or `bins`, or use `context` in place of `by`.",
            keyword="by",
            column=by[0],
        )
    if account := "; ".join(f"{reason}: {count:,}" for reason, count in choice.exclusions):
        notes.append(f"Some rows are in no group ({account}).")
    categories = [tuple(factor.labels[factor.codes[row]] for factor in factors) for row in example]
    members = np.split(kept[np.argsort(codes, kind="stable")], np.bincount(codes).cumsum()[:-1])
    used = table.only(name for name in table.columns if name not in by)
    parts = zip(_labels(categories), categories, members, strict=True)
    missing = by_column(table.only(by), coding)
    return [
        GroupRows(label, own, replace(used.take(places), is_part=True), places, missing) for label, own, places in parts
    ], notes


def count_people(table: RawTable, spec: Spec) -> int:
    """The people with complete rows in a group that could not be analysed, or failing that its rows."""
    try:
        columns = choosing.read_columns(table, spec, nesting(spec, table.columns).columns, [])
        kept = choosing.choose_rows(columns, table, spec, []).kept
    except MaihdaError:
        return table.rows_in_source()
    kept = np.arange(len(table)) if kept is None else kept
    return choosing.census_read(columns, table, spec, kept).total(len(kept))


def _labels(categories: list[tuple[str, ...]]) -> Iterator[str]:
    """("a, b", "c") and ("a", "b, c") are different groups, so they are quoted if they would read alike."""
    are_distinct = len({", ".join(own) for own in categories}) == len(categories)
    return (", ".join(own if are_distinct else map(repr, own)) for own in categories)
