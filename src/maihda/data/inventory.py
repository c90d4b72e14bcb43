"""What a column holds, found without refusing any of it."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from maihda.arrays import Bools
from maihda.data.cleaning import codes, times
from maihda.data.cleaning.columns import CellReader, Column, Measured, Rows
from maihda.data.cleaning.identifiers import read_identifiers
from maihda.data.files.raw_table import RawColumn
from maihda.data.people import Census
from maihda.data.roles.predictors import MANY_CATEGORIES
from maihda.data.sample import Factor
from maihda.spec import MAX_CATEGORIES


@dataclass(frozen=True)
class Contents:
    """What one column holds."""

    kind: str
    gaps: Bools
    distinct: int = 0
    # (label, code, people). Of numbers: the values that are labelled, are text or may stand for no answer.
    categories: tuple[tuple[str, float | None, int], ...] = ()
    mean: float | None = None
    sd: float | None = None
    people: int = 0  # behind the mean


def contents(raw: RawColumn, reader: CellReader, census: Census) -> Contents:
    dtype = raw.series.dtype
    if raw.is_opaque:
        return Contents("other", raw.series.is_null().to_numpy())
    if dtype == pl.String and (raw.is_literal or reader.has_no_codes) and reader.measured(raw).text is None:
        raw, reader = replace(raw, is_literal=False), replace(reader, has_no_codes=False)  # NA among numbers is a gap
    identifiers = read_identifiers(raw, reader)
    gaps = np.zeros(len(raw.series), bool) if identifiers.gaps is None else identifiers.gaps
    if not len(present := np.flatnonzero(~gaps)):
        return Contents("empty", gaps)
    distinct, census = pl.Series(identifiers.values[present]).n_unique(), census.take(present)
    if dtype.is_temporal():
        return Contents("dates" if times.holds_dates(raw) else "times", gaps, distinct)
    if distinct > MANY_CATEGORIES and not raw.is_categorical:
        column = reader.measured(raw).take(present)
        is_labelled = np.isin(column.values, list(column.value_labels)).all()
        if (
            not (is_labelled or column.is_words(Rows(str, [], census.observations)))
            and np.isfinite(column.values).any()
        ):
            suspects = [] if reader.has_no_codes else codes.suspect_numbers(column, census.observations)
            return _numbers(column, suspects, census, Contents("numbers", gaps, distinct))
    if distinct > MAX_CATEGORIES:
        return Contents("numbers" if dtype.is_numeric() else "text", gaps, distinct)
    cells = reader.read(replace(raw, series=raw.series.alias("").gather(present)), as_numbers=False)
    categories = _categories(cells, census)
    is_text = not (raw.value_labels or raw.is_categorical or dtype == pl.Boolean)
    is_numbers = is_text and (dtype.is_numeric() or reader.measured(raw).text is None)
    return Contents("numbers" if is_numbers else "text" if is_text else "categories", gaps, distinct, categories)


def _categories(column: Column, census: Census) -> tuple[tuple[str, float | None, int], ...]:
    factor: Factor = column.coded().factor(None, [])
    people = census.count(factor.codes, len(factor.labels)).tolist()
    return tuple(zip(factor.labels, factor.coded_as or [None] * len(people), people, strict=True))


def _numbers(column: Measured, suspects: list[float], census: Census, found: Contents) -> Contents:
    """The mean leaves out the values that are listed, such as 999."""
    is_special = np.isin(column.values, list(column.value_labels)) | ~column.is_number()
    for code in suspects:
        is_special |= column.values == code
    special, plain = np.flatnonzero(is_special), np.flatnonzero(~is_special)
    cells = column.take(special)
    if 0 < pl.Series(cells.values if cells.text is None else cells.text).n_unique() <= MAX_CATEGORIES:
        found = replace(found, categories=_categories(cells, census.take(special)))
    census = census.take(plain)
    if not (people := census.total(len(plain))):
        return found
    values = column.floats()[plain]
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(np.average(values, weights=census.observations))
        variance = np.average((values - mean) ** 2, weights=census.observations)
    size = len(values) if census.observations is None else census.observations.sum()
    return replace(found, mean=mean, sd=float(np.sqrt(variance * size / max(size - 1, 1))), people=people)
