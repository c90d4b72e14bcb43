"""Which cells hold a value that the user named, by its label in any spelling or by its code."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from maihda.arrays import Bools, outside
from maihda.data.cleaning.columns import Coded, Column, Measured
from maihda.data.cleaning.identifiers import keys_of
from maihda.data.cleaning.labels import as_number, key, listing, natural_order, number_label, tidy
from maihda.errors import MaihdaError
from maihda.spec import MAX_CATEGORIES, Value


def cells_with(column: Column, value: Value) -> Bools:
    """A gap matches nothing. Text is tried as a label before it is tried as a code, and a number the other way."""
    wanted = label_key(value, column.text_codes)
    if isinstance(column, Coded):
        return outside(np.array([key(text) == wanted for text in column.texts]).take(column.codes), column.gaps)
    labelled = [code for code, label in column.value_labels.items() if key(label) == wanted]
    number = number_of(value)
    is_code = number is not None and (not labelled or (not isinstance(value, str) and number in column.value_labels))
    found = np.zeros(len(column.values), bool)
    for code in [number] if is_code else labelled:
        found |= column.values == code
    if column.text is not None:
        texts = column.text.drop_nulls().unique()
        found |= column.text.is_in(texts.filter(keys_of(texts) == wanted).to_list()).fill_null(False).to_numpy()
    return outside(found, column.gaps)


def label_key(value: Value, text_codes: Mapping[str, str]) -> str:
    """The key of the label that a value names, in a column whose codes are text. Its exact code is the best match."""
    wanted = key(str(value))
    if isinstance(value, str) and wanted in text_codes:
        return wanted
    exact = [label for label, code in text_codes.items() if code == str(value)]
    return [*exact, *(label for label, code in text_codes.items() if key(code) == wanted), wanted][0]


def require_cells(column: Column, value: Value, keyword: str) -> Bools:
    found = cells_with(column, value)
    if not found.any():
        choices = _choices(column)
        remedy = f"Choose from {listing(choices, 20)}." if choices else "Check the value and the column."
        raise MaihdaError(
            f"`{keyword}` names {value!r}, which no row of {column.name!r} has. {remedy}",
            keyword=keyword,
            column=column.name,
        )
    return found


def number_of(value: Value) -> float | None:
    """Whole numbers stay whole, so that long identifiers keep every digit."""
    if not isinstance(value, str):
        return value
    number = as_number(value)
    return int(key(value)) if number is not None and "." not in key(value) else number


def _choices(column: Column) -> list[str]:
    """The column's values, unless there are too many for them to be categories."""
    if column.gaps is not None:
        column = column.take(np.flatnonzero(~column.gaps))
    if isinstance(column, Measured):
        cells = pl.Series(column.values) if column.text is None else column.text
        if not 0 < cells.n_unique() <= MAX_CATEGORIES:
            return []
        if column.text is None:
            labels = column.value_labels
            return [
                f"{tidy(labels[code])} ({number_label(code)})" if code in labels else number_label(code)
                for code in np.unique(column.values)
            ]
        column = column.coded()
    return sorted({tidy(column.texts[code]) for code in np.unique(column.codes)}, key=natural_order)
