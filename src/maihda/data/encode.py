"""New rows in the coding of an analysed sample, as a prediction needs them."""

import numpy as np

from maihda.arrays import Floats, Ints
from maihda.data.building.selection import cell_reader, measured, take
from maihda.data.cleaning import bins, times
from maihda.data.cleaning.columns import Coded, Column, Measured, Rows
from maihda.data.cleaning.labels import as_number
from maihda.data.files.raw_table import Request
from maihda.data.files.read import read
from maihda.data.roles.predictors import find_category
from maihda.data.sample import Factor, Numeric, Sample, Time
from maihda.errors import MaihdaError, unknown
from maihda.spec import Spec


def encode(
    data: object, spec: Spec, sample: Sample, *, recode: bool = False
) -> tuple[list[Ints], list[Floats | Ints | None]]:
    """New rows in the sample's coding: the dimensions' codes, then the covariates, slope columns and time.

    The second list has None for a column that is absent, and an entry for time only if the sample has one.
    With `recode` the rows are written as the analysed data were, and otherwise as the results name the categories.
    """
    optional = tuple(filter(None, (*spec.covariates, *spec.slopes, spec.time)))
    table = read(data, Request(spec.strata, optional=optional, encoding=spec.encoding, strict=False))
    rows = Rows(table.describe_row, [])

    def complete(name: str, as_numbers: bool) -> Column:
        reader, raw = cell_reader(name, table, spec, []), table.columns[name]
        is_time = name == spec.time
        column = times.read_time(raw, reader, spec.date_format) if is_time else reader.read(raw, as_numbers=as_numbers)
        if column.gaps is not None and column.gaps.any():
            where = rows.describe(int(column.gaps.argmax()))
            raise MaihdaError(
                f"Column {name!r} has no value in {where}. A prediction needs one in every row.", column=name
            )
        return take(column, None, spec) if recode else column

    def categories(factor: Factor) -> Ints:
        column = complete(factor.name, as_numbers=bool(factor.edges))
        if isinstance(column, Measured) and factor.edges and not _has_bin_labels(column, factor):
            column.span(rows, ", or give the label of one of the groups")
            column = bins.cut(column, factor.edges)
        return _match(column.coded(), factor, rows)

    def values(fitted: Factor | Numeric | Time) -> Floats | Ints:
        if isinstance(fitted, Factor):
            return categories(fitted)
        column = measured(complete(fitted.name, as_numbers=True))
        if isinstance(fitted, Time):
            return times.encode_time(column, times.holds_dates(table.columns[fitted.name]), fitted, rows)
        column.span(rows)
        return column.floats()

    others = [each for each in (*sample.covariates, *sample.slopes, sample.time) if each]
    covariates = [values(each) if each.name in table.columns else None for each in others]
    return [categories(dimension) for dimension in sample.dimensions], covariates


def _has_bin_labels(column: Measured, factor: Factor) -> bool:
    return column.text is not None and find_category(factor, column.text[0]) is not None


def _match(column: Coded, factor: Factor, rows: Rows) -> Ints:
    recode = np.zeros(len(column.texts), np.intp)
    present, first_rows = np.unique(column.codes, return_index=True)
    for row, code in sorted(zip(first_rows.tolist(), present.tolist(), strict=True)):
        text = column.texts[code]
        found = find_category(factor, text)
        if found is None and column.numbers and all(as_number(label) is not None for label in factor.labels):
            found = find_category(factor, column.numbers[code])  # labelled now, but bare numbers in the fit
        if found is None:
            problem = unknown("such category as", text, factor.labels)
            raise MaihdaError(
                f"Column {factor.name!r} does not match the analysed data in {rows.describe(row)}. {problem}",
                column=factor.name,
            )
        recode[code] = found
    return recode[column.codes]
