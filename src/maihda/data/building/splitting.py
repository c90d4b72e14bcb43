"""One table split into groups, such as countries or periods."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from maihda.arrays import Ints, number_groups
from maihda.data.building import selection as choosing
from maihda.data.cleaning import bins
from maihda.data.cleaning.codes import note_categories
from maihda.data.cleaning.columns import Column, Measured, Rows
from maihda.data.files.raw_table import RawTable
from maihda.data.questions.likely_codes import Missing, by_column
from maihda.data.questions.unmatched_missing import check_listed
from maihda.data.roles.contexts import nesting
from maihda.data.sample import Factor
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
    columns = choosing.read_columns(_only(table, by), coding, (), notes)
    choice = choosing.choose_rows(columns, table, coding, notes)
    kept = np.arange(len(table)) if choice.kept is None else choice.kept
    rows = Rows(table.describe_row, notes).take(kept)
    factors = [_categories(choosing.take(columns[name], kept, coding), coding, rows) for name in by]
    codes, example = number_groups((factor.codes, len(factor.labels)) for factor in factors)
    names = " and ".join(map(repr, by))
    if len(example) == 1:
        raise MaihdaError(f"There is only one group in {names}, so there is nothing to compare. Remove `by`.")
    if len(example) > MAX_GROUPS:
        raise MaihdaError(
            f"There are {len(example):,} groups in {names}, and the limit is {MAX_GROUPS}. Merge some with `recode` "
            "or `bins`, or use `context` in place of `by`."
        )
    if account := "; ".join(f"{reason}: {count:,}" for reason, count in choice.exclusions):
        notes.append(f"Some rows are in no group ({account}).")
    categories = [tuple(factor.labels[factor.codes[row]] for factor in factors) for row in example]
    members = np.split(kept[np.argsort(codes, kind="stable")], np.bincount(codes).cumsum()[:-1])
    used = _only(table, [name for name in table.columns if name not in by])
    parts = zip(_labels(categories), categories, members, strict=True)
    missing = by_column(_only(table, by), coding)
    return [
        GroupRows(label, own, replace(take(used, places), is_part=True), places, missing)
        for label, own, places in parts
    ], notes


def count_people(table: RawTable, spec: Spec) -> int:
    """The people with complete rows in a group that could not be analysed, or failing that its rows."""
    try:
        columns = choosing.read_columns(table, spec, nesting(spec, table.columns).columns, [])
        kept = choosing.choose_rows(columns, table, spec, []).kept
    except MaihdaError:
        return len(table) if table.repeats is None else int(table.repeats.sum())
    kept = np.arange(len(table)) if kept is None else kept

    def distinct(name: str) -> int:
        return len(np.unique(choosing.measured(columns[name]).values[kept]))

    if spec.person:
        return distinct(spec.person)
    people = choosing.people_read(columns, table, spec)
    total = len(kept) if people is None else people[kept].sum()
    return math.ceil(total / (distinct(spec.imputation) if spec.imputation else 1))


def _categories(column: Column, coding: Spec, rows: Rows) -> Factor:
    if isinstance(column, Measured) and isinstance(edges := coding.bins.get(column.name), tuple):
        column.span(rows, ", or remove the column from `bins`")
        column = bins.cut(column, edges)
    factor = column.coded().factor(None, rows.notes)
    if not coding.has_no_codes(factor.name):
        note_categories(factor, None, rows.notes)
    return factor


def _only(table: RawTable, names: Sequence[str]) -> RawTable:
    return replace(table, columns={name: table.columns[name] for name in names})


def take(table: RawTable, rows: Ints) -> RawTable:
    """Some rows, which messages still number as in the source."""
    return replace(
        table,
        columns={name: replace(raw, series=raw.series.alias("").gather(rows)) for name, raw in table.columns.items()},
        repeats=None if table.repeats is None else table.repeats[rows],
        first_rows=rows if table.first_rows is None else table.first_rows[rows],
    )


def _labels(categories: list[tuple[str, ...]]) -> Iterator[str]:
    """("a, b", "c") and ("a", "b, c") are different groups, so they are quoted if they would read alike."""
    are_distinct = len({", ".join(own) for own in categories}) == len(categories)
    return (", ".join(own if are_distinct else map(repr, own)) for own in categories)
