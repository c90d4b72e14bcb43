"""Merging and renaming a column's values. All change at once, so two can swap."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from maihda.arrays import Bools
from maihda.data.cleaning.columns import Coded, Column, Measured
from maihda.data.cleaning.labels import as_number, key, natural_order, number_label
from maihda.data.cleaning.matching import cells_with, number_of, require_cells
from maihda.errors import MaihdaError
from maihda.spec import Value


def check(column: Column, recoding: Mapping[Value, Value]) -> None:
    """Refuse an old value that no row has, or that is named twice, as by its label and by its code."""
    olds = list(recoding)
    named_by = np.full(len(column.codes if isinstance(column, Coded) else column.values), -1, np.int32)
    for position, old in enumerate(olds):
        cells = require_cells(column, old, "recode")
        if (earlier := named_by[cells].max()) >= 0 and recoding[olds[earlier]] != recoding[old]:
            raise MaihdaError(
                f"`recode` gives {olds[earlier]!r} and {old!r} different new values, but in {column.name!r} they are "
                "the same. Choose one.",
                keyword="recode",
                column=column.name,
            )
        named_by[cells] = position


def makes_words(recoding: Mapping[Value, Value]) -> bool:
    return any(number_of(new) is None for new in recoding.values())


def recode(column: Column, recoding: Mapping[Value, Value]) -> Column:
    """A column without gaps, as if the file had held the new values."""
    changes = [(cells, new) for old, new in recoding.items() if (cells := cells_with(column, old)).any()]
    if isinstance(column, Measured) and not makes_words(recoding):
        return _renumbered(column, changes)
    coded = column.coded()
    return _renamed(_in_order_of_codes(coded) if makes_words(recoding) else coded, changes)


def _in_order_of_codes(column: Coded) -> Coded:
    """Numbers in a text file keep their order under new names, as they do in a file that stores them as numbers."""
    if column.declared:
        return column
    numbers = {code: as_number(column.texts[code]) for code in np.flatnonzero(np.bincount(column.codes)).tolist()}
    if None in numbers.values():
        return column
    order = sorted(numbers, key=lambda code: natural_order(column.texts[code]))
    places = np.zeros(len(column.texts), np.int16)
    places[order] = np.arange(len(order))
    return replace(column, codes=places.take(column.codes), texts=[column.texts[code] for code in order], declared=True)


def _renumbered(column: Measured, changes: list[tuple[Bools, Value]]) -> Measured:
    is_float = column.values.dtype.kind == "f"
    values, text = column.values.astype(column.values.dtype if is_float else np.float64), column.text
    # A label describes its old code, and would mislead on whatever takes that code over.
    changed = {code for cells, _ in changes for code in np.unique(column.values[cells]).tolist()}
    labels = {code: label for code, label in column.value_labels.items() if code not in changed}
    for cells, new in changes:
        number = number_of(new)
        assert number is not None
        values[cells] = number
        if text is not None:
            text = text.clone().scatter(np.flatnonzero(cells), number_label(number))
        if column.values[cells.argmax()] in column.value_labels:  # so that a labelled covariate stays categorical
            labels.setdefault(number, number_label(number))
    return replace(column, values=values, gaps=None, value_labels=labels, text=text if np.isnan(values).any() else None)


def _renamed(column: Coded, changes: list[tuple[Bools, Value]]) -> Coded:
    """A merged category takes the place of its first member."""
    texts = list(column.texts)
    for cells, new in changes:
        for code in np.unique(column.codes[cells]).tolist():
            texts[code] = str(new)
    names = {key(str(new)): str(new) for _, new in changes}
    first: dict[str, int] = {}
    merged = list(range(len(texts)))
    for code in np.unique(column.codes).tolist():
        if (name := key(texts[code])) in names:
            texts[code], merged[code] = names[name], first.setdefault(name, code)
    codes = np.array(merged, np.int16).take(column.codes)
    return replace(column, codes=codes, texts=texts, numbers=(), text_codes={})
