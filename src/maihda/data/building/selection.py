"""Reading the used columns' cells, and choosing the rows once, before anything else is decided."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from maihda.arrays import Bools, Floats, Ints, product
from maihda.data.building import where
from maihda.data.cleaning import recode, times
from maihda.data.cleaning.columns import CellReader, Column, Measured, Rows
from maihda.data.cleaning.identifiers import read_identifiers
from maihda.data.files.raw_table import RawColumn, RawTable
from maihda.data.roles import copies
from maihda.errors import MaihdaError
from maihda.spec import Spec

Reasons = Iterable[tuple[str, Bools | None]]


@dataclass(frozen=True)
class Choice:
    kept: Ints | None  # None for every row
    lost: Ints  # the rows that belong in the analysis, but have a gap
    exclusions: tuple[tuple[str, int], ...]


def read_columns(table: RawTable, spec: Spec, contexts: Container[str], notes: list[str]) -> dict[str, Column]:
    """The columns with a role. One that only `where` names is not among them."""
    used = (*spec.modelled, *spec.design)
    columns = {
        name: _read_column(name, table, spec, contexts, notes)
        for name in table.columns
        if name in used or name in contexts
    }
    for name, recoding in spec.recode.items():
        is_amount = name == spec.outcome and spec.outcome_is_amount
        if (is_amount or name in spec.bins) and recode.makes_words(recoding):
            raise MaihdaError(f"{name!r} is used as numbers, so `recode` can only give it numbers as new values.")
        if not table.is_part:
            recode.check(columns[name], recoding)
    return columns


def cell_reader(name: str, table: RawTable, spec: Spec, notes: list[str]) -> CellReader:
    return CellReader(
        name, spec.missing_codes(name), spec.decimal, table.likely_decimal, notes, spec.has_no_codes(name)
    )


def choose_rows(columns: Mapping[str, Column], table: RawTable, spec: Spec, notes: list[str]) -> Choice:
    """Rows that are outside the study go first, so that only the others count as missing."""
    outside: list[tuple[str, Bools | None]] = []
    gaps = [(f"missing {name}", column.gaps) for name, column in columns.items()]
    if spec.imputation:
        outside.append((f"not imputed ({spec.imputation} is 0)", measured(columns[spec.imputation]).values == 0))
    for name, condition in spec.where.items():
        reader, rows = cell_reader(name, table, spec, notes), Rows(table.describe_row, notes, is_part=table.is_part)
        failures, unknown = where.judge(table.columns[name], condition, reader, spec.date_format, rows)
        outside += failures
        gaps += [(f"missing {name}", unknown)] * (name not in columns)
    outside += [(f"{name} is 0", _is_zero(columns[name])) for name in (spec.frequency, spec.weights) if name]
    if size := spec.trials or spec.exposure:  # events in no trials or no time are kept, to be refused
        outside.append((f"{size} is 0", _is_zero(columns[size]) & _is_zero(columns[spec.outcome])))

    exclusions: list[tuple[str, int]] = []
    is_outside = _drop(outside, np.zeros(len(table), bool), table, exclusions)
    dropped = _drop(gaps, is_outside, table, exclusions)
    if not exclusions:
        return Choice(None, np.zeros(0, np.intp), ())
    if dropped.all():
        account = "; ".join(f"{reason}: {count:,}" for reason, count in exclusions)
        options = "`where` and `missing`" if spec.where else "`missing`"
        raise MaihdaError(f"No rows are left to analyse ({account}). Check these columns, and {options}.")
    return Choice(np.flatnonzero(~dropped), np.flatnonzero(dropped & ~is_outside), tuple(exclusions))


def take(column: Column, rows: Ints | None, spec: Spec) -> Column:
    """Some rows without gaps, with the values that `recode` gives them."""
    column = column if rows is None else column.take(rows)
    return recode.recode(column, spec.recode[column.name]) if column.name in spec.recode else column


def people_read(columns: Mapping[str, Column], table: RawTable, spec: Spec) -> Floats | None:
    """How many people each row stands for, before any is dropped or checked. An unknown number counts as none."""
    people = None if table.repeats is None else table.repeats.astype(np.float64)
    for name in filter(None, (spec.frequency, spec.trials)):
        column = measured(columns[name])
        is_known = np.isfinite(column.values) & (column.values > 0) & (True if column.gaps is None else ~column.gaps)
        people = product(people, np.where(is_known, column.floats(), 0))
    return people


def measured(column: Column) -> Measured:
    assert isinstance(column, Measured)  # as is every column that was read as numbers
    return column


def _is_zero(column: Column) -> Bools:
    is_zero: Bools = measured(column).values == 0
    return is_zero if column.gaps is None else is_zero & ~column.gaps


def _drop(reasons: Reasons, dropped: Bools, table: RawTable, exclusions: list[tuple[str, int]]) -> Bools:
    """Add to the rows dropped, and count each under its first reason."""
    for reason, applies in reasons:
        if applies is not None and applies.any() and (new := applies & ~dropped).any():
            dropped = dropped | new
            exclusions.append(
                (reason, int(np.count_nonzero(new) if table.repeats is None else table.repeats[new].sum()))
            )
    return dropped


def _read_column(name: str, table: RawTable, spec: Spec, contexts: Container[str], notes: list[str]) -> Column:
    reader, raw = cell_reader(name, table, spec, notes), table.columns[name]
    is_predictor = name in (*spec.strata, *spec.covariates, *spec.slopes)
    if not is_predictor and (name in (spec.person, spec.psu, spec.design_strata) or name in contexts):
        return read_identifiers(raw, reader)
    if name == spec.imputation:
        return copies.read_copies(raw, reader)
    if name == spec.time:
        return times.read_time(raw, reader, spec.date_format)
    return reader.read(raw, as_numbers=_wants_numbers(name, raw, spec))


def _wants_numbers(name: str, raw: RawColumn, spec: Spec) -> bool:
    """Whether text in this column should be read as numbers where it can be."""
    if name in spec.bins:
        return True
    if name in spec.strata or name in spec.categorical:
        return False
    if name in spec.covariates or name in spec.slopes:
        return not raw.is_categorical
    if name != spec.outcome or spec.outcome_is_amount:
        return True
    return not (spec.event or spec.order or raw.ordered)
