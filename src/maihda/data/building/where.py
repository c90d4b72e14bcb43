"""Which rows meet a condition of `where`."""

import operator
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from maihda.arrays import Bools, Ints, outside
from maihda.data.cleaning import codes, times
from maihda.data.cleaning.columns import CellReader, Measured, Rows, text_codes_of
from maihda.data.cleaning.identifiers import read_identifiers
from maihda.data.cleaning.labels import number_label
from maihda.data.cleaning.matching import cells_with, require_cells
from maihda.data.files.raw_table import RawColumn
from maihda.data.sample import Time
from maihda.spec import Condition, Value

_FAILS = {  # for each limit, the test that a value fails it, and that in words
    "min": (operator.lt, "below {}"),
    "above": (operator.le, "{} or below"),
    "max": (operator.gt, "above {}"),
    "below": (operator.ge, "{} or above"),
}
_MOST_NAMED = 6


def judge(
    raw: RawColumn, condition: Condition, reader: CellReader, date_format: str | None, rows: Rows
) -> tuple[list[tuple[str, Bools]], Bools | None]:
    """The rows known to fail, by reason, and the gaps that leave a row's place unknown.

    A gap is none of the excluded values, so to drop the pregnant keeps the men who were never asked.
    """
    failures, gaps = [], None
    if condition.values or condition.excluded:
        column = _cells(raw, reader)
        if condition.values:
            found, gaps = _any_of(column, condition.values, rows), column.gaps
            failures.append((f"not {_named(column, condition.values)}", outside(~found, gaps)))
        if condition.excluded:
            failures.append((_named(column, condition.excluded), _any_of(column, condition.excluded, rows)))
    if condition.limits:
        column = times.read_time(raw, reader, date_format) if condition.has_dates else reader.measured(raw)
        gaps = column.gaps
        known = np.arange(len(column.values)) if gaps is None else np.flatnonzero(~gaps)
        if len(known):
            # An age of 999 is "at least 18". Notes on it are dropped if the user has said that it is real.
            theirs = replace(rows, notes=[]) if reader.has_no_codes else rows
            failures += _beyond(column, known, condition, times.holds_dates(raw), date_format, theirs)
    return [(f"excluded: {reader.name} is {reason}", fails) for reason, fails in failures], gaps


def _cells(raw: RawColumn, reader: CellReader) -> Measured:
    """Text stays text, of which there may be millions of different values."""
    if raw.series.dtype.is_numeric() or raw.series.dtype == pl.Boolean:
        return reader.measured(raw)
    text = raw.series.alias("")
    gaps = read_identifiers(raw, reader).gaps
    text = text.dt.date() if times.holds_dates(raw) else text
    return Measured(
        reader.name, np.full(len(text), np.nan), gaps, text=text.cast(pl.String), text_codes=text_codes_of(raw)
    )


def _any_of(column: Measured, values: tuple[Value, ...], rows: Rows) -> Bools:
    found = np.zeros(len(column.values), bool)
    for value in values:
        found |= cells_with(column, value) if rows.is_part else require_cells(column, value, "where")
    return found


def _named(column: Measured, values: tuple[Value, ...]) -> str:
    if len(values) > _MOST_NAMED:
        return f"one of the {len(values):,} values listed"
    labels = {number_label(code): label for code, label in column.value_labels.items()}
    return " or ".join(
        text if text in labels.values() else labels.get(text, text) for text in map(number_label, values)
    )


def _beyond(
    column: Measured, known: Ints, condition: Condition, is_date: bool, date_format: str | None, rows: Rows
) -> list[tuple[str, Bools]]:
    cells, theirs = column.take(known), rows.take(known)
    if condition.has_dates:
        years = cells.values if is_date else times.read_dates(cells, date_format, theirs)[0]
        values = times.to_series(years, Time(column.name, years, 0.0, is_date=True)).to_numpy()
    else:
        cells.span(theirs, ". For categories, list those to keep in `where`")
        values = cells.values
    failures, inside = [], np.ones(len(known), bool)
    for part, limit in condition.limits:
        test, words = _FAILS[part]
        fails = np.zeros(len(column.values), bool)
        fails[known] = test(values, np.datetime64(limit) if isinstance(limit, date) else limit)
        failures.append((words.format(number_label(limit)), fails))
        inside &= ~fails[known]
    if inside.any() and not condition.has_dates:
        codes.note_numbers(cells.take(np.flatnonzero(inside)), rows.notes)
    return failures
